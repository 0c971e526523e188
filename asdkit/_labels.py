"""Class labels, among which NaN or None marks an unlabelled subject."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from asdkit._phenotypes import as_text

UNLABELLED = -1
# What a missing label becomes when numpy or a table turns it into text.
_WRITTEN_BLANKS = ("", "nan", "n/a", "<na>")
# Each can name one of two classes, but as a third it more likely marks a blank.
_BLANK_CODES = ("-1", "-99", "-999", "-9999", "na", "none", "null", "?", "missing")


def labelled_rows(y: Any) -> NDArray[np.bool_]:
    """Mark the rows that have a label."""
    return ~pd.isna(_as_vector(y))


def encode_labels(y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes and each row's place among them.

    Unlabelled rows get the code ``UNLABELLED``.
    """
    y = _as_vector(y)
    labelled = labelled_rows(y)
    if not labelled.any():
        raise ValueError("y holds no label: every value is NaN or None.")
    labels = y[labelled]
    if labels.dtype == object:
        # Numbers become objects beside a None, and stay so in a subset without it.
        labels = pd.Series(labels).infer_objects().to_numpy()
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    classes, places = np.unique(labels, return_inverse=True)
    words = as_text(pd.Series(classes)).str.strip().str.casefold()
    for label, word in zip(classes.tolist(), words, strict=True):
        if word in _WRITTEN_BLANKS:
            raise ValueError(
                f"y holds the text {label!r}, which would count as a class. Mark "
                "unlabelled subjects with NaN or None, in a list or a Series."
            )
        if word in _BLANK_CODES and len(classes) > 2:
            raise ValueError(
                f"y holds {label!r} beside other classes: {classes.tolist()}. Mark "
                f"unlabelled subjects with NaN or None; if {label!r} is a real class, "
                "give it another code."
            )
    if len(classes) == 1:
        raise ValueError(
            f"y holds only one class, {classes.tolist()[0]!r}; at least two are needed."
        )
    codes = np.full(len(y), UNLABELLED, dtype=np.intp)
    codes[labelled] = places
    return classes, codes


def class_weights(
    class_weight: Any, classes: NDArray[Any], codes: NDArray[np.intp]
) -> NDArray[Any]:
    """Return a weight per class, from what ``encode_labels`` returns."""
    weights = compute_class_weight(
        class_weight, classes=classes, y=classes[codes[codes != UNLABELLED]]
    )
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError(
            f"class_weight must be finite, at least 0 and not all 0: {class_weight}."
        )
    return np.asarray(weights)


def _as_vector(y: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and np.ndim(y) == 1:
        # numpy would turn a NaN among strings into the word "nan".
        y = pd.Series(y)
    if isinstance(y, pd.Series) and not isinstance(y.dtype, np.dtype):
        y = y.astype(object) if y.hasnans else y.astype(object).infer_objects()
    return column_or_1d(np.asarray(y), warn=True)
