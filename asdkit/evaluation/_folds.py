"""Cross-validation splits that keep each person on one side."""

from collections.abc import Iterator
from copy import copy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.utils import check_random_state, check_scalar

from asdkit._labels import UNLABELLED, encode_labels
from asdkit._phenotypes import find_phenotype, number_people, require_phenotype
from asdkit._splits import Rows
from asdkit._validation import name_rows
from asdkit.evaluation._target import check_rows_match, take_rows

_LEAVE_GROUPS_OUT = model_selection.LeaveOneGroupOut | model_selection.LeavePGroupsOut
_BLIND_TO_GROUPS = (
    model_selection.KFold
    | model_selection.LeaveOneOut
    | model_selection.RepeatedKFold
    | model_selection.RepeatedStratifiedKFold
    | model_selection.ShuffleSplit
    | model_selection.StratifiedKFold
    | model_selection.StratifiedShuffleSplit
)


class Split(NamedTuple):
    """One fold of one repeat, with its training and test rows as positions in X."""

    repeat: int
    fold: int
    train: Rows
    test: Rows


def make_splits(
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    n_repeats: int = 1,
    groups: Any = None,
    random_state: Any = 0,
) -> list[Split]:
    """Return the folds that :func:`evaluate` uses for the same arguments.

    Parameters
    ----------
    X, y, cv, n_repeats, groups, random_state
        As in :func:`evaluate`.

    Returns
    -------
    list of Split
        Test rows are labelled. Training rows include the unlabelled rows, apart
        from those of a person or a group under test.

    Examples
    --------
    >>> from asdkit import with_phenotypes
    >>> X = with_phenotypes([[0.0]] * 4, site=["UM", "UM", "NYU", "NYU"])
    >>> make_splits(X, [0, 1, 0, 1], cv="site")[0]
    Split(repeat=0, fold=0, train=array([0, 1]), test=array([2, 3]))
    """
    check_rows_match(X, y)
    check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
    codes, seed = encode_labels(y)[1], fix_seed(random_state)
    if not hasattr(cv, "split") and np.iterable(cv):
        cv = list(cv)
    if isinstance(cv, str) and groups is not None:
        _refuse_other_groups(X, groups)
    splits: list[Split] = []
    for run in range(n_repeats):
        splitter = _splitter(cv, groups, seed, run)
        # A splitter repeats itself as soon as it tests a row for the second time.
        tested = np.ones(len(codes), dtype=bool)
        repeat, fold = splits[-1].repeat if splits else -1, 0
        for train, test in split_rows(splitter, X, codes, groups):
            if tested[test].any():
                repeat, fold, tested[:] = repeat + 1, 0, False
            _refuse_one_class(codes[train], X, test)
            splits.append(Split(repeat, fold, train, test))
            tested[test], fold = True, fold + 1
    if not splits:
        raise ValueError(f"cv={cv!r} gives no fold with a labelled test subject.")
    return splits


def takes_groups(splitter: Any) -> bool:
    """Say whether a scikit-learn splitter needs groups."""
    return hasattr(splitter, "get_metadata_routing") and bool(
        splitter.get_metadata_routing().consumes("split", ["groups"])
    )


def fix_seed(random_state: Any) -> int:
    """Return an integer seed as it is, and draw one otherwise."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def reseed(cv: Any, seed: int, repeat: int) -> Any:
    """Return a splitter that shuffles reproducibly, and anew in each repeat."""
    if not (hasattr(cv, "random_state") and getattr(cv, "shuffle", True)):
        return cv
    own = seed if cv.random_state is None else cv.random_state
    if isinstance(own, Integral) and (repeat or cv.random_state is None):
        cv = copy(cv)
        cv.random_state = (int(own) + repeat) % 2**32
    return cv


def _splitter(cv: Any, groups: Any, seed: int, repeat: int) -> Any:
    if isinstance(cv, Integral) and groups is None:
        cv = model_selection.StratifiedKFold(cv, shuffle=True)
    elif isinstance(cv, Integral):
        cv = model_selection.StratifiedGroupKFold(cv, shuffle=True)
    if isinstance(cv, str) and cv.casefold() == "site":
        return model_selection.LeaveOneGroupOut()
    if isinstance(cv, model_selection.PredefinedSplit):
        return list(cv.split())
    if isinstance(cv, str) or not (isinstance(cv, list) or hasattr(cv, "split")):
        raise ValueError(
            "cv must be a number of folds, 'site', a splitter or a list of "
            f"(train, test) rows; got {cv!r}."
        )
    return reseed(cv, seed, repeat)


def split_rows(
    splitter: Any, X: Any, codes: Rows, groups: Any
) -> Iterator[tuple[Rows, Rows]]:
    """Yield the splitter's folds, with no test person among the training rows."""
    people = number_people(X)
    folds: Iterator[tuple[Rows, Rows]]
    if isinstance(splitter, list):
        rows = np.arange(len(codes))
        folds = ((rows[np.asarray(a)], rows[np.asarray(b)]) for a, b in splitter)
    else:
        folds = _split_labelled(splitter, X, codes, people, groups)
    for train, test in folds:
        train = train[~np.isin(people[train], people[test])]
        test = test[codes[test] != UNLABELLED]
        if len(test):
            yield train, test


def _split_labelled(
    splitter: Any, X: Any, codes: Rows, people: Rows, groups: Any
) -> Iterator[tuple[Rows, Rows]]:
    """Split the labelled rows, then add the unlabelled to the training side."""
    rows = np.flatnonzero(codes != UNLABELLED)
    unlabelled = np.flatnonzero(codes == UNLABELLED)
    blind = isinstance(splitter, _BLIND_TO_GROUPS)
    if blind and groups is not None:
        raise ValueError(
            f"{type(splitter).__name__} would ignore groups. Pass a number of folds or "
            "a group splitter such as StratifiedGroupKFold."
        )
    groups = _read_groups(splitter, X, people, groups, rows)
    if blind:
        folds = _split_people(splitter, codes[rows], people[rows])
    else:
        arguments = [] if groups is None else [groups[rows]]
        labelled = take_rows(X, rows) if len(unlabelled) else X
        folds = splitter.split(labelled, codes[rows], *arguments)
    for train, test in folds:
        train, test, extra = rows[train], rows[test], unlabelled
        if groups is not None:
            extra = extra[~np.isin(groups[extra], groups[test])]
        yield np.union1d(train, extra) if len(extra) else train, test


def _split_people(
    splitter: Any, codes: Rows, people: Rows
) -> Iterator[tuple[Rows, Rows]]:
    first = np.flatnonzero(~pd.Index(people).duplicated())
    for train, test in splitter.split(first, codes[first]):
        if len(first) == len(people):
            yield train, test
        else:
            yield (
                np.flatnonzero(np.isin(people, people[first[train]])),
                np.flatnonzero(np.isin(people, people[first[test]])),
            )


def _read_groups(
    splitter: Any, X: Any, people: Rows, groups: Any, labelled: Rows
) -> Rows | None:
    if groups is None and isinstance(splitter, _LEAVE_GROUPS_OUT):
        groups = "site"
    if groups is None:
        return people if takes_groups(splitter) else None
    name = groups if isinstance(groups, str) else "group"
    values = require_phenotype(X, name) if isinstance(groups, str) else groups
    check_rows_match(X, values, "groups")
    numbers = pd.factorize(np.asarray(values, dtype=object), sort=True)[0]
    missing = labelled[numbers[labelled] < 0]
    if len(missing):
        raise ValueError(f"The {name} is missing for {name_rows(X, missing)}.")
    if len(np.unique(numbers[labelled])) < 2:
        raise ValueError(
            f"Every labelled subject has the same {name}, so none can be held out. "
            "Pass a number of folds as cv."
        )
    return numbers


def _refuse_other_groups(X: Any, groups: Any) -> None:
    sites = find_phenotype(X, "site")
    values = require_phenotype(X, groups) if isinstance(groups, str) else groups
    numbers = pd.factorize(np.asarray(values, dtype=object))[0]
    if sites is not None and not np.array_equal(pd.factorize(sites)[0], numbers):
        raise ValueError(
            "cv='site' leaves out one site at a time, but groups are not the sites. "
            "Leave out groups, or pass cv=LeaveOneGroupOut() to hold out each of them."
        )


def _refuse_one_class(codes: Rows, X: Any, test: Rows) -> None:
    if len(np.unique(codes[codes != UNLABELLED])) < 2:
        raise ValueError(
            f"Holding out {name_rows(X, test)} leaves fewer than two classes to train "
            "on. Use other folds, or more subjects of the rarer class."
        )
