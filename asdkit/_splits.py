"""Splits inside ``fit``: stratified, of labelled rows, with each person on one side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from asdkit._labels import UNLABELLED

Rows = NDArray[np.intp]


def stratified_folds(
    codes: Rows, groups: Rows | None, n_splits: int, random_state: Any
) -> list[tuple[Rows, Rows]]:
    """Return the training and held-out rows of up to ``n_splits`` shuffled folds.

    Small cohorts get fewer folds. The only person of a class is never held out;
    if that leaves nobody, there is one fold that holds nothing out.
    """
    rows, person, by_class = _shuffled_people(codes, groups, random_state)
    dealt = np.concatenate([np.empty(0, np.intp), *by_class])
    n_splits = max(1, min(n_splits, len(dealt)))
    fold = np.full(person.max() + 1, -1)
    fold[dealt] = np.arange(len(dealt)) % n_splits
    return [(rows[fold[person] != k], rows[fold[person] == k]) for k in range(n_splits)]


def validation_split(
    codes: Rows, groups: Rows | None, fraction: float, random_state: Any
) -> tuple[Rows, Rows]:
    """Return training rows and a validation share of each class's people.

    Every class keeps someone to train on, so the share can be empty.
    """
    rows, person, by_class = _shuffled_people(codes, groups, random_state)
    held_out = np.zeros(person.max() + 1, dtype=bool)
    for people in by_class:
        count = min(max(1, round(fraction * len(people))), len(people) - 1)
        held_out[people[:count]] = fraction > 0
    return rows[~held_out[person]], rows[held_out[person]]


def _shuffled_people(
    codes: Rows, groups: Rows | None, random_state: Any
) -> tuple[Rows, Rows, list[Rows]]:
    """Return labelled rows, each row's person, and each class's people if several."""
    rows = np.flatnonzero(codes != UNLABELLED)
    _, first, person = np.unique(
        rows if groups is None else groups[rows], return_index=True, return_inverse=True
    )
    person_code = codes[rows[first]]
    order = check_random_state(random_state).permutation(len(first))
    by_class = [order[person_code[order] == code] for code in np.unique(person_code)]
    return rows, person, [people for people in by_class if len(people) > 1]
