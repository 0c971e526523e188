"""Work that depends on one subject alone, done once for all folds.

An estimator is rewritten to take row numbers, on the same index, in place of X. Its
subject-wise steps become look-ups in tables that were computed once, and
:func:`restore` puts the real steps back into the fitted estimator.
"""

from copy import copy
from pickle import PicklingError
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from asdkit._compose import estimators_in
from asdkit._validation import like_input
from asdkit.evaluation._target import take_rows

_ROWS, _MODEL = "asdkit:rows", "asdkit:model"


def is_subjectwise(step: Any) -> bool:
    """Say whether a step's output for a subject depends on that subject alone."""
    return bool(getattr(step, "subjectwise", False))


def row_numbers(X: Any) -> Any:
    """Return what a rewritten estimator takes in place of X."""
    return like_input(np.arange(len(X))[:, None], X, ["row"])


class Rewriter:
    """Rewrite estimators over one X, computing each distinct step once.

    With ``restorable=False``, scikit-learn's own steps get arrays where no later step
    needs the index: they are slow to inspect a frame of thousands of edges.
    """

    def __init__(self, X: Any, n_jobs: int | None, restorable: bool) -> None:
        self.X = X
        self.n_jobs = n_jobs
        self.restorable = restorable
        self._done: dict[tuple[int, Any], _Stored] = {}
        self._arrays: dict[int, Any] = {}

    def rewrite(self, estimator: Any) -> Any:
        """Return the estimator's counterpart that takes ``row_numbers(X)``."""
        return self._on(self.X, estimator)

    def _on(self, table: Any, estimator: Any) -> Any:
        if estimator is None or estimator == "drop":
            return estimator
        if estimator == "passthrough":
            identity = FunctionTransformer(feature_names_out="one-to-one")
            return _Stored(identity.fit(table), table)
        if is_subjectwise(estimator):
            return self._compute(table, estimator)
        kind, new = type(estimator), copy(estimator)
        if not any(map(is_subjectwise, estimators_in(estimator))):
            return self._feed(table, estimator)
        if kind is Pipeline:
            return self._on_pipeline(table, new)
        if kind is GridSearchCV and not callable(estimator.refit):
            return self._on_search(table, new)
        if kind is FeatureUnion:
            new.transformer_list = self._on_each(table, new.transformer_list)
        elif kind is VotingClassifier or (
            kind is StackingClassifier and not new.passthrough
        ):
            new.estimators = self._on_each(table, new.estimators)
        elif kind is CalibratedClassifierCV:
            new.estimator = self._on(table, new.estimator)
        else:
            return self._feed(table, estimator)
        return new

    def _on_each(self, table: Any, members: Any) -> list[tuple[str, Any]]:
        return [(name, self._on(table, member)) for name, member in members]

    def _on_pipeline(self, table: Any, pipeline: Pipeline) -> Any:
        pipeline.steps = steps = list(pipeline.steps)
        for k, (name, step) in enumerate(steps):
            if is_subjectwise(step):
                stored = self._compute(table, step)
                steps[k], table = (name, _Stored(stored.step, None)), stored.table
            elif step is not None and step != "passthrough":
                # A pipeline's memory would write the table to disk with the step.
                nested = any(map(is_subjectwise, estimators_in(step)))
                if nested and pipeline.memory is None:
                    steps[k] = name, self._on(table, step)
                    return pipeline
                break
        return self._feed(table, pipeline)

    def _on_search(self, table: Any, search: GridSearchCV) -> GridSearchCV:
        candidates = [
            self._on(table, clone(search.estimator).set_params(**clone(p, safe=False)))
            for p in ParameterGrid(search.param_grid)
        ]
        original = _Stored((search.estimator, search.param_grid), None)
        search.estimator = Pipeline([(_ROWS, original), (_MODEL, candidates[0])])
        search.param_grid = {_MODEL: candidates}
        return search

    def _compute(self, table: Any, step: Any) -> "_Stored":
        try:
            key = id(table), joblib.hash(clone(step))
        except PicklingError:
            key = id(table), object()
        if key not in self._done:
            step = clone(step)
            lend_jobs = step.get_params(deep=False).get("n_jobs", 1) is None
            if lend_jobs:
                step.set_params(n_jobs=self.n_jobs)
            self._done[key] = _Stored(step, step.fit_transform(table))
            if lend_jobs:
                step.set_params(n_jobs=None)
        return self._done[key]

    def _feed(self, table: Any, estimator: Any) -> Pipeline:
        if not self.restorable and _arrays_suffice(table, estimator):
            if id(table) not in self._arrays:
                self._arrays[id(table)] = np.ascontiguousarray(table.to_numpy())
            table, estimator = self._arrays[id(table)], clone(estimator)
            for step in estimators_in(estimator):
                if hasattr(step, "set_output") and not isinstance(step, Pipeline):
                    step.set_output(transform="default")
        return Pipeline([(_ROWS, _Stored(None, table)), (_MODEL, estimator)])


def restore(value: Any) -> Any:
    """Turn a rewritten estimator, fitted or not, back into one that takes X."""
    kind = type(value)
    if kind is _Stored:
        return value.step
    if kind is list or kind is tuple:
        return kind(map(restore, value))
    if kind is Pipeline and value.steps[0][0] == _ROWS:
        return restore(value.steps[1][1])
    if kind is GridSearchCV and _MODEL in value.param_grid:
        return _restore_search(copy(value))
    if kind not in _MEMBERS:
        return value
    value = copy(value)
    for name in vars(value).keys() & _MEMBERS[kind]:
        setattr(value, name, restore(getattr(value, name)))
    for calibrated in getattr(value, "calibrated_classifiers_", ()):
        calibrated.estimator = restore(calibrated.estimator)
    for name, member in getattr(value, "named_estimators_", {}).items():
        value.named_estimators_[name] = restore(member)
    return _forget_row_numbers(value)


_MEMBERS = {
    Pipeline: {"steps"},
    FeatureUnion: {"transformer_list"},
    VotingClassifier: {"estimators", "estimators_"},
    StackingClassifier: {"estimators", "estimators_"},
    CalibratedClassifierCV: {"estimator"},
}


def _restore_search(search: GridSearchCV) -> GridSearchCV:
    search.estimator, search.param_grid = search.estimator.steps[0][1].step
    if hasattr(search, "best_estimator_"):
        candidates = list(ParameterGrid(search.param_grid))
        search.best_estimator_ = restore(search.best_estimator_)
        search.best_params_ = candidates[search.best_index_]
        results = search.cv_results_
        del results[f"param_{_MODEL}"]
        results["params"] = candidates
        for name, column in pd.DataFrame(candidates, dtype=object).items():
            unset = [name not in candidate for candidate in candidates]
            results[f"param_{name}"] = np.ma.array(column.to_numpy(), mask=unset)
    return _forget_row_numbers(search)


def _forget_row_numbers(estimator: Any) -> Any:
    if list(vars(estimator).get("feature_names_in_", ())) == ["row"]:
        del estimator.feature_names_in_
    return estimator


def _arrays_suffice(table: Any, estimator: Any) -> bool:
    """Say whether a classifier has no step that could read the index or the columns."""
    return (
        isinstance(table, pd.DataFrame)
        and hasattr(estimator, "predict")
        and set(table.dtypes.to_numpy()) <= {np.dtype("f4"), np.dtype("f8")}
        and all(
            type(step) is _Stored
            or (
                type(step).__module__.startswith("sklearn.")
                and not isinstance(step, ColumnTransformer | FunctionTransformer)
                and not {"cv", "categorical_features"} & vars(step).keys()
            )
            for step in estimators_in(estimator)
        )
    )


class _Stored(BaseEstimator):
    """A stand-in for ``step`` that looks rows up in a table, or passes them on."""

    def __init__(self, step: Any, table: Any) -> None:
        self.step = step
        self.table = table

    def __sklearn_clone__(self) -> "_Stored":
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def fit(self, X: Any, y: Any = None) -> "_Stored":
        return self

    def transform(self, X: Any) -> Any:
        return X if self.table is None else take_rows(self.table, np.asarray(X)[:, 0])

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        if self.table is None:
            return input_features
        columns = getattr(self.table, "columns", None)
        return None if columns is None else np.asarray(columns, dtype=object)
