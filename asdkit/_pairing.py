"""Labels beside the rows of X, with which they are paired by position."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from asdkit._labels import encode_labels
from asdkit._phenotypes import find_phenotype


def encode_paired_labels(X: Any, y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return ``encode_labels(y)``, once y is seen to hold a label for each row of X."""
    classes, codes = encode_labels(y)
    check_consistent_length(X, codes)
    # scikit-learn's permutation_test_score shuffles y with its index, so an error
    # would break that test, and aligning y would undo it.
    if len(mismatched_rows(X, y)):
        warnings.warn(
            "X and y list different subjects, or another order, but rows are paired by "
            "position. Reorder y, or pass y.to_numpy() if it is shuffled on purpose.",
            stacklevel=4,
        )
    return classes, codes


def mismatched_rows(X: Any, y: Any) -> NDArray[np.intp]:
    """Return the rows at which X and an equally long y name different subjects."""
    in_x, in_y = find_phenotype(X, "subject"), find_phenotype(y, "subject")
    if in_x is None or in_y is None:
        return np.empty(0, dtype=np.intp)
    return np.flatnonzero((in_x.astype(str) != in_y.astype(str)) & in_x.notna())
