"""Training on one cohort and predicting another."""

import warnings
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from asdkit._labels import UNLABELLED, labelled_rows
from asdkit._validation import name_rows, name_some
from asdkit.evaluation._alignment import (
    align_columns,
    align_phenotypes,
    are_numbered,
    column_names,
    holds_scans,
    refuse_other_form,
)
from asdkit.evaluation._evaluate import describe, settle_unlabelled, tabulate
from asdkit.evaluation._fitting import fit, prepare, respond
from asdkit.evaluation._folds import Split, fix_seed
from asdkit.evaluation._result import Evaluation
from asdkit.evaluation._screening import (
    note_forms,
    note_lengths,
    note_preprocessing,
    note_shared_people,
    refuse_shared_scans,
)
from asdkit.evaluation._target import (
    Target,
    check_rows_match,
    positive_class,
    read_target,
    row_index,
)

# The parameters through which new subjects could affect each other, switched off.
_INDEPENDENT = {"inference": "independent", "new_sites": "keep"}


def evaluate_transfer(
    estimator: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any = None,
    *,
    positive: Any = None,
    random_state: Any = 0,
) -> Evaluation:
    """Train on one cohort and score on another, each subject predicted independently.

    Regions are aligned by name. Another atlas, sex or handedness codes that share
    nothing, and a scan on both sides are errors. Plainly different preprocessing, and
    ids on both sides, give a warning and a note.

    Parameters
    ----------
    estimator : classifier
        As in :func:`evaluate`. It is cloned.
    X_train, y_train
        The training cohort, as X and y in :func:`evaluate`.
    X_test : DataFrame, Series, array or list of length n_scans
        The test cohort, in the form of ``X_train``. Phenotypes that it lacks are taken
        as missing.
    y_test : array-like of shape (n_scans,), optional
        Coded like ``y_train``; it may hold one class. Unlabelled rows are predicted
        but not scored.
    positive, random_state
        As in :func:`evaluate`.

    Returns
    -------
    Evaluation
        With one fold. ``estimators[0]`` is the fitted model.

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from asdkit import Connectivity
    >>> from asdkit.datasets import make_cohort
    >>> cohort = make_cohort(n_subjects=60, n_regions=10, random_state=0)
    >>> X, y = cohort.timeseries, cohort.target
    >>> model = make_pipeline(Connectivity(), RidgeClassifier())
    >>> result = evaluate_transfer(model, X[:40], y[:40], X[40:], y[40:])
    >>> result.scores[["n_train", "n_test"]].to_numpy()
    array([[40, 20]])
    """
    target, seed = read_target(X_train, y_train, positive), fix_seed(random_state)
    test_target = _in_training_codes(X_test, y_test, target)
    X_test, remarks = _align_cohorts(X_train, X_test)
    refuse_shared_scans(X_train, X_test)
    doubts = note_preprocessing(X_train, X_test) + note_shared_people(X_train, X_test)
    doubts += note_lengths(estimator, X_train, target)
    for doubt in doubts:
        warnings.warn(doubt, UserWarning, stacklevel=2)

    whole = Split(0, 0, np.arange(len(X_train)), np.arange(len(X_test)))
    splits, unlabelled = settle_unlabelled(estimator, target, [whole])
    model = prepare(estimator, X_train, seed=seed)
    remarks += [
        f"{type(step).__name__} ran with {name}={value!r}, so that test subjects do "
        "not affect each other."
        for step in _steps_in(model)
        for name, value in _couplings(step).items()
    ]
    model = _make_independent(model)
    model = fit(model, X_train, target, splits[0].train)
    responses = respond(model, X_test, target.positive)
    if 0 < test_target.labelled.sum() < len(X_test):
        count = (~test_target.labelled).sum()
        remarks.append(
            f"Unlabelled test scans: {count}. They are predicted, not scored."
        )
    return Evaluation(
        predictions=tabulate(X_test, test_target, splits, [responses]),
        positive=target.positive,
        splits=splits,
        n_train=[int(target.labelled.sum())],
        estimators=[model],
        settings=describe(estimator, "another cohort", 1, seed, target),
        remarks=doubts + remarks + unlabelled,
        training_index=row_index(X_train),
    )


def apply_model(model: Any, X: Any, *, positive: Any = None) -> pd.DataFrame:
    """Predict new subjects with a fitted model, each independently of the others.

    Parameters
    ----------
    model : fitted classifier
        It is left unchanged.
    X : DataFrame, Series, array or list of length n_scans
        Time series or features, as in ``fit``. Regions are aligned by name.
    positive : label, optional
        As in :func:`evaluate`.

    Returns
    -------
    DataFrame of shape (n_scans, 3)
        ``y_pred``, ``score`` and ``probability`` on X's index, as in
        :class:`Evaluation`.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"b -- a": [0.1, 0.9], "c -- a": [0.5, 0.5]})
    >>> model = LogisticRegression().fit(X, ["control", "ASD"])
    >>> new = pd.DataFrame({"a -- c": [0.4], "a -- b": [0.8]})
    >>> apply_model(model, new)["y_pred"].tolist()
    ['ASD']
    """
    check_is_fitted(model)
    positive = positive_class(model.classes_, positive)
    X = align_columns(X, *_fitted_columns(model, holds_scans(X)))
    if any(_couplings(step) for step in _steps_in(model)):
        model = _make_independent(deepcopy(model))
    return pd.DataFrame(respond(model, X, positive), index=row_index(X))


def _align_cohorts(X_train: Any, X_test: Any) -> tuple[Any, list[str]]:
    scans = holds_scans(X_train)
    refuse_other_form(X_train, X_test)
    table = next(iter(X_train)) if scans else X_train
    names, width = column_names(table), np.shape(table)[-1]
    X_test = align_columns(X_test, names, width)
    found = column_names(next(iter(X_test)) if scans else X_test)
    X_test, remarks = align_phenotypes(X_train, X_test)
    if found is None and names is not None and isinstance(X_test, pd.DataFrame):
        X_test = X_test.set_axis(names, axis=1)
    if names is None or found is None or are_numbered(names):
        remarks.append("Regions have no names, so they were matched by position.")
    return X_test, remarks + note_forms(X_train, X_test)


def _in_training_codes(X: Any, y: Any, training: Target) -> Target:
    check_rows_match(X, y)
    codes = np.full(len(X), UNLABELLED)
    if y is not None:
        labels = np.asarray(y, dtype=object).ravel()
        places = {label: k for k, label in enumerate(training.classes.tolist())}
        rows = np.flatnonzero(labelled_rows(labels))
        codes[rows] = [places.get(label, UNLABELLED) for label in labels[rows]]
        foreign = rows[codes[rows] == UNLABELLED]
        if len(foreign):
            raise ValueError(
                f"y_test holds {name_some(pd.unique(labels[foreign]).tolist())} in "
                f"{name_rows(X, foreign)}, but the training classes are "
                f"{list(places)}. Code both cohorts alike."
            )
    return Target(training.classes, codes, training.positive)


def _fitted_columns(model: Any, scans: bool) -> tuple[Any, int | None]:
    """Return the names and the number of the regions, or features, seen in fit."""
    if not scans:
        names = getattr(model, "feature_names_in_", None)
        return names, getattr(model, "n_features_in_", None)
    for step in _steps_in(model):
        if hasattr(step, "n_regions_"):
            return step.regions_, step.n_regions_
    return None, None


def _make_independent(model: Any) -> Any:
    for step in _steps_in(model):
        if _couplings(step):
            step.set_params(**_couplings(step))
    return model


def _couplings(step: BaseEstimator) -> dict[str, Any]:
    return {
        name: value
        for name, value in _INDEPENDENT.items()
        if isinstance(vars(step).get(name), str) and vars(step)[name] != value
    }


def _steps_in(value: Any) -> Iterator[BaseEstimator]:
    """Yield the estimators inside one, the fitted copies in an ensemble included."""
    if isinstance(value, BaseEstimator):
        yield value
        value = vars(value)
    elif hasattr(value, "calibrators"):
        value = [value.estimator]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _steps_in(item)
