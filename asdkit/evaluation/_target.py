"""A two-class target, and which of its classes is the positive one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from asdkit._labels import UNLABELLED, encode_labels
from asdkit._pairing import mismatched_rows
from asdkit._phenotypes import find_phenotype
from asdkit._validation import name_rows
from asdkit.datasets._participants import WORDS


@dataclass(frozen=True)
class Target:
    """Labels as places among the sorted classes; ``UNLABELLED`` where there is none."""

    classes: NDArray[Any]
    codes: NDArray[np.intp]
    positive: Any

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return self.codes != UNLABELLED

    @property
    def is_positive(self) -> NDArray[np.bool_]:
        return self.codes == self.classes.tolist().index(self.positive)

    def labels(self, rows: Any = slice(None)) -> NDArray[Any]:
        """Return these rows' labels, with NaN for the unlabelled."""
        codes = self.codes[rows]
        labels = self.classes[codes]
        if (codes == UNLABELLED).any():
            labels = labels.astype(float if labels.dtype.kind in "iuf" else object)
            labels[codes == UNLABELLED] = np.nan
        return labels


def read_target(X: Any, y: Any, positive: Any = None) -> Target:
    """Check y against X and find its positive class."""
    check_rows_match(X, y)
    classes, codes = encode_labels(y)
    return Target(classes, codes, positive_class(classes, positive))


def positive_class(classes: Any, positive: Any = None) -> Any:
    """Return the class that stands for ASD, where the labels leave no doubt."""
    classes = np.asarray(classes).tolist()
    if len(classes) != 2:
        raise ValueError(
            f"Sensitivity, specificity and AUC need two classes, but there are "
            f"{len(classes)}: {classes}. Merge classes, or mark some as NaN."
        )
    if positive is not None:
        if positive not in classes:
            raise ValueError(f"positive={positive!r} is none of the classes {classes}.")
        return classes[classes.index(positive)]
    if set(classes) in ({0, 1}, {-1, 1}):
        return max(classes)
    words = [WORDS["target"].get(str(label).strip().casefold()) for label in classes]
    candidates = [
        label
        for label, word, other in zip(classes, words, words[::-1], strict=True)
        if word == "asd" or other == "control"
    ]
    if len(candidates) != 1:
        raise ValueError(
            f"The labels {classes} do not say which class is ASD. Name it with "
            "positive=... (in ABIDE's DX_GROUP, 1 is ASD and 2 is control)."
        )
    return candidates[0]


def check_rows_match(X: Any, y: Any, name: str = "y") -> None:
    """Refuse values that are not those of X's rows, in X's order."""
    if issparse(X):
        raise ValueError("X is a sparse matrix. Pass X.toarray().")
    if y is None:
        return
    if len(X) != len(y):
        raise ValueError(f"X has {len(X)} rows, but {name} has {len(y)}.")
    differ = mismatched_rows(X, y)
    in_x, in_y = row_index(X), row_index(y)
    # Ids may also be y's whole index, under a name such as participant_id.
    ids = find_phenotype(X, "subject")
    if in_y.name is not None and in_y.name in in_x.names:
        ids = pd.Series(in_x.get_level_values(in_y.name))
    if in_y.name is not None and ids is not None and _same_values(ids, in_y):
        differ = np.flatnonzero((np.asarray(ids) != np.asarray(in_y)) & ids.notna())
    if len(differ):
        raise ValueError(
            f"X and {name} list different subjects, or another order, at "
            f"{name_rows(X, differ)}. Rows are paired by position: reorder {name}."
        )


def _same_values(ids: pd.Series, index: pd.Index) -> bool:
    return bool(ids.isin(index).all() and index.isin(ids).all())


def take_rows(X: Any, rows: NDArray[np.intp]) -> Any:
    """Select rows by position from pandas, an array or a list of time series."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    return X[rows] if isinstance(X, np.ndarray) else [X[row] for row in rows]


def row_index(X: Any) -> pd.Index:
    """Return X's index, or its rows' positions."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.index
    return pd.RangeIndex(len(X))
