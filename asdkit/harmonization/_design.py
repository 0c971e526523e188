"""Index levels as the columns of a regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from asdkit._labels import UNLABELLED, labelled_rows, restates_labels
from asdkit._phenotypes import require_phenotype
from asdkit._validation import name_rows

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


def read_levels(X: Any, names: str | Sequence[str], y: Any) -> Levels:
    """Record what the named levels hold, refusing any that is the diagnosis."""
    check_consistent_length(X, y)
    levels: Levels = {}
    for name in [names] if isinstance(names, str) else names:
        values = require_phenotype(X, name).dropna().infer_objects()
        if name.casefold() in DIAGNOSIS or (
            y is not None and restates_labels(X, name, class_codes(y))
        ):
            raise ValueError(
                f"The phenotype {name!r} restates the diagnosis, so transform would "
                "read the labels of test subjects. Leave it out."
            )
        if values.empty:
            raise ValueError(f"The phenotype {name!r} is missing for every subject.")
        numeric = name.casefold() not in CATEGORICAL and _holds_numbers(values)
        levels[name] = None if numeric else np.asarray(values.unique(), dtype=object)
    return levels


def _holds_numbers(values: pd.Series) -> bool:
    # One "n/a" makes a column of ages text. As categories, they would fit everyone.
    if isinstance(values.dtype, pd.CategoricalDtype):
        return False
    return pd.to_numeric(values, errors="coerce").notna().mean() > 0.5


def category_places(values: pd.Series, categories: Any) -> NDArray[np.intp]:
    """Return each value's place among the categories; -1 if missing or unseen."""
    return pd.Index(categories, dtype=object).get_indexer(values.astype(object))


def design_matrix(X: Any, levels: Levels, n_rows: int) -> Matrix:
    """Return numbers and one-hot categories, with NaN where missing or unseen."""
    blocks = [np.empty((n_rows, 0))]
    for name, categories in levels.items():
        values = require_phenotype(X, name)
        if categories is None:
            blocks.append(_numbers(X, name, values)[:, None])
        else:
            places = category_places(values, categories)[:, None]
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
    left, sizes, right = np.linalg.svd(design / scales, full_matrices=False)
    kept = sizes > 1e-9
    return (right[kept].T / sizes[kept] / scales[:, None]) @ (left[:, kept].T @ values)


def column_sizes(design: Matrix) -> Matrix:
    return np.sqrt(np.nansum(design**2, axis=0))


def _numbers(X: Any, name: str, values: pd.Series) -> Matrix:
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = np.flatnonzero(~np.isfinite(numbers) & values.notna().to_numpy())
    if len(bad):
        raise ValueError(
            f"The phenotype {name!r} must be a finite number or missing, but is "
            f"{values.iloc[bad[0]]!r} in {name_rows(X, bad)}."
        )
    return numbers
