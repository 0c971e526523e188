"""Index levels as the columns of a regression."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import pinv
from sklearn.utils import check_consistent_length

from asdkit._labels import UNLABELLED, labelled_rows
from asdkit._leakage import refuse_restated_labels
from asdkit._phenotypes import as_text, require_phenotype
from asdkit._validation import name_some, numeric_phenotype

Matrix = NDArray[np.float64]
# Each level's categories, or None for a level of numbers.
Levels = dict[str, NDArray[np.object_] | None]

# Categories even when they are coded as numbers.
CATEGORICAL = ("site", "sex", "handedness", "session")
DIAGNOSIS = ("diagnosis", "dx", "dx_group", "asd", "autism", "target", "label")


def class_codes(y: Any) -> NDArray[np.intp]:
    """Number y's values, without asking that there be two classes."""
    labelled = labelled_rows(y)
    codes = np.full(len(labelled), UNLABELLED)
    codes[labelled] = pd.factorize(np.ravel(np.asarray(y, dtype=object))[labelled])[0]
    return codes


def read_levels(X: Any, names: str | Sequence[str], y: Any, parameter: str) -> Levels:
    """Record what the levels named by a parameter hold, refusing the diagnosis."""
    if not isinstance(names, Collection):
        raise ValueError(
            f"{parameter} must name an index level, or list several; got {names!r}. "
            "() means none."
        )
    check_consistent_length(X, y)
    codes = None if y is None else class_codes(y)
    levels: Levels = {}
    for name in [names] if isinstance(names, str) else names:
        values = require_phenotype(X, name).dropna().infer_objects()
        if name.casefold() in DIAGNOSIS:
            raise ValueError(
                f"The phenotype {name!r} restates the diagnosis, so transform would "
                "read the labels of test subjects. Leave it out."
            )
        if values.empty:
            raise ValueError(f"The phenotype {name!r} is missing for every subject.")
        if codes is not None:
            refuse_restated_labels(X, name, codes)
        numeric = name.casefold() not in CATEGORICAL and _holds_numbers(values)
        levels[name] = None if numeric else _categories(name, values)
    return levels


def _holds_numbers(values: pd.Series) -> bool:
    # One "n/a", or decimal commas, make ages text. As categories, they fit everyone.
    if isinstance(values.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_string_dtype(values.dtype):
        values = values.astype(str).str.replace(",", ".")
    return pd.to_numeric(values, errors="coerce").notna().mean() > 0.5


def _categories(name: str, values: pd.Series) -> NDArray[np.object_]:
    categories = values.to_numpy(dtype=object)[~as_text(values).duplicated()]
    if len(categories) > max(2, len(values) / 2):
        raise ValueError(
            f"The phenotype {name!r} has {len(categories)} categories in {len(values)} "
            f"rows ({name_some(categories.tolist())}), so fitting them would erase the "
            "features. Convert it to numbers, or merge categories."
        )
    return categories


def category_places(values: pd.Series, categories: Any) -> NDArray[np.intp]:
    """Return each value's place among the categories; -1 if missing or unseen."""
    return pd.Index(as_text(pd.Series(categories))).get_indexer(as_text(values))


def design_matrix(X: Any, levels: Levels, n_rows: int) -> Matrix:
    """Return numbers and one-hot categories, with NaN where missing or unseen."""
    blocks = [np.empty((n_rows, 0))]
    for name, categories in levels.items():
        if categories is None:
            blocks.append(numeric_phenotype(X, name)[:, None])
        else:
            places = category_places(require_phenotype(X, name), categories)[:, None]
            one_hot = places == np.arange(len(categories))
            blocks.append(np.where(places < 0, np.nan, one_hot))
    return np.hstack(blocks)


def centre(design: Matrix, means: Matrix) -> Matrix:
    """Subtract the training means, which also stand in for unknown values."""
    return np.nan_to_num(design - means)


def least_squares(design: Matrix, values: Matrix, scales: Matrix) -> Matrix:
    """Regress values on a centred design; a column without variation gets 0.

    ``scales`` are the columns' sizes before centring, by which rounding is judged.
    """
    scales = np.where(scales > 0, scales, 1)
    return pinv(design / scales, atol=1e-9, rtol=0) / scales[:, None] @ values


def column_sizes(design: Matrix) -> Matrix:
    return np.sqrt(np.nansum(design**2, axis=0))
