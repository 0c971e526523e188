"""Class labels, among which NaN or None marks an unlabelled subject."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from asdkit._phenotypes import number_people, require_phenotype

UNLABELLED = -1
_BEYOND_CHANCE = 1e-3
# What a missing label becomes when numpy or a table turns it into text.
_WRITTEN_BLANKS = ("", "nan", "n/a", "<na>")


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
    for label in classes.tolist():
        if str(label).strip().casefold() in _WRITTEN_BLANKS:
            raise ValueError(
                f"y holds the text {label!r}, which would count as a class. Mark "
                "unlabelled subjects with NaN or None, in a list or a Series."
            )
    if len(classes) == 1:
        raise ValueError(
            f"y holds only one class, {classes.tolist()[0]!r}; at least two are needed."
        )
    if len(classes) > 2 and -1 in classes.tolist():
        raise ValueError(
            f"y holds -1 beside other classes: {classes.tolist()}. Mark unlabelled "
            "subjects with NaN or None; if -1 is a real class, give it another code."
        )
    codes = np.full(len(y), UNLABELLED, dtype=np.intp)
    codes[labelled] = places
    return classes, codes


def restates_labels(X: Any, name: str, codes: NDArray[np.intp]) -> bool:
    """Say whether a phenotype gives each person's class, beyond what chance would."""
    people = pd.DataFrame(
        {
            "value": pd.factorize(require_phenotype(X, name))[0],
            "label": codes,
            "person": number_people(X),
        }
    )
    people = people[codes != UNLABELLED].drop_duplicates()
    # A score that only patients have gives the class away by being missing.
    known = people[people["value"] >= 0]
    return _tells_classes_apart(people) or _tells_classes_apart(known)


def _tells_classes_apart(people: pd.DataFrame) -> bool:
    if not people.drop_duplicates(["value", "label"])["value"].is_unique:
        return False
    # The chance that everyone is in the class of the first person with their value.
    shares = people["label"].value_counts(normalize=True)
    followers = people["label"][people["value"].duplicated()]
    return bool(np.log(followers.map(shares)).sum() < np.log(_BEYOND_CHANCE))


def _as_vector(y: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and np.ndim(y) == 1:
        # numpy would turn a NaN among strings into the word "nan".
        y = pd.Series(y)
    if isinstance(y, pd.Series) and not isinstance(y.dtype, np.dtype):
        y = y.astype(object) if y.hasnans else y.astype(object).infer_objects()
    return column_or_1d(np.asarray(y), warn=True)
