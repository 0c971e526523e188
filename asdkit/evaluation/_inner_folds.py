"""Folds inside scikit-learn's own estimators, made to keep each person on one side."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegressionCV, RidgeClassifierCV
from sklearn.model_selection import (
    GridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
    check_cv,
)
from sklearn.pipeline import Pipeline

from asdkit._labels import encode_labels
from asdkit._phenotypes import subject_groups
from asdkit._splits import Rows
from asdkit.evaluation._folds import split_rows, takes_groups

_SPLIT_FRAMES = (
    CalibratedClassifierCV
    | GridSearchCV
    | RandomizedSearchCV
    | StackingClassifier
    | TunedThresholdClassifierCV
)
_SPLIT_ARRAYS = (
    LogisticRegressionCV | RFECV | RidgeClassifierCV | SequentialFeatureSelector
)


class IndexSplitter:
    """A splitter for an inner search, with people and groups read from the index."""

    def __init__(self, cv: Any, groups: str | None = None) -> None:
        self.cv = cv
        self.groups = groups

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        groups = self.groups if groups is None and takes_groups(self.cv) else groups
        return split_rows(self.cv, X, encode_labels(y)[1], groups)

    def get_n_splits(self, X: Any, y: Any, groups: Any = None) -> int:
        return sum(1 for _ in self.split(X, y, groups))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.cv!r})"


def split_by_index(step: Any, X: Any, groups: str | None) -> None:
    """Let a step that passes X to its splitter read people and groups from it."""
    # The halving searches cannot be imported without enabling them for everyone.
    halves = hasattr(step, "aggressive_elimination")
    if (halves or isinstance(step, _SPLIT_FRAMES)) and _needs_index(step.cv, X):
        step.cv = _index_splitter(step.cv, groups)


@contextmanager
def ready_folds(model: Any, X: Any, y: Any) -> Iterator[None]:
    """Lend folds, for one fit, to the steps that drop X's index and then split."""
    lent = [(step, step.cv) for step in _array_steps(model) if _needs_index(step.cv, X)]
    for step, cv in lent:
        step.cv = list(_index_splitter(cv, None).split(X, y))
    yield
    for step, cv in lent:
        step.cv = cv


def _array_steps(model: Any) -> list[Any]:
    # Only in a pipeline is a step sure to be fitted on the model's own rows.
    if type(model) is Pipeline:
        return [inner for _, step in model.steps for inner in _array_steps(step)]
    # Folds would also change the score of this one's closed-form leave-one-out.
    if isinstance(model, RidgeClassifierCV) and model.cv is None:
        return []
    return [model] if isinstance(model, _SPLIT_ARRAYS) else []


def _needs_index(cv: Any, X: Any) -> bool:
    is_splitter = hasattr(cv, "split") and not isinstance(cv, str | IndexSplitter)
    return (cv is None or isinstance(cv, Integral) or is_splitter) and (
        takes_groups(cv) or subject_groups(X) is not None
    )


def _index_splitter(cv: Any, groups: str | None) -> IndexSplitter:
    return IndexSplitter(check_cv(cv, [0, 1], classifier=True), groups)
