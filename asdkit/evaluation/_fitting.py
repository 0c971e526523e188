"""One estimator on one fold: its set-up, its fit and its predictions."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from asdkit._compose import estimators_in, keep_index
from asdkit._splits import Rows
from asdkit.evaluation._alignment import holds_scans
from asdkit.evaluation._folds import reseed
from asdkit.evaluation._inner_folds import ready_folds, split_by_index
from asdkit.evaluation._subjectwise import is_subjectwise, restore
from asdkit.evaluation._target import Target, take_rows

Responses = dict[str, NDArray[Any]]


def prepare(
    estimator: Any,
    X: Any,
    *,
    seed: int,
    repeat: int = 0,
    groups: Any = None,
    one_job: bool = False,
) -> Any:
    """Return a clone that is seeded, keeps the index and splits people, not scans."""
    estimator = clone(estimator)
    _refuse_unsuitable(estimator, X)
    rng = np.random.default_rng([seed, repeat])
    for step in list(estimators_in(estimator)):
        if is_subjectwise(step):
            continue
        params = step.get_params(deep=False)
        if "random_state" in params and params["random_state"] is None:
            step.set_params(random_state=int(rng.integers(2**31)))
        elif isinstance(params.get("random_state"), Integral):
            step.set_params(random_state=(params["random_state"] + repeat) % 2**32)
        if one_job and params.get("n_jobs") is not None:
            step.set_params(n_jobs=1)
        if "cv" in params:
            step.set_params(cv=reseed(params["cv"], seed, repeat))
        split_by_index(step, X, groups if isinstance(groups, str) else None)
    if isinstance(X, pd.DataFrame | pd.Series):
        keep_index(estimator)
    for step in estimators_in(estimator):
        # A stack cannot name its output when its members take time series.
        if isinstance(step, StackingClassifier) and not step.passthrough:
            step.set_output(transform="default")
    return estimator


def _refuse_unsuitable(estimator: Any, X: Any) -> None:
    predicts = is_classifier(estimator) or hasattr(estimator, "predict")
    if not predicts or is_regressor(estimator):
        raise ValueError(
            f"{type(estimator).__name__} does not predict classes. Pass a classifier, "
            "or a pipeline that ends in one."
        )
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError(
            "The estimator takes a precomputed kernel or distances, but X is split by "
            "rows alone. Pass features, and name the kernel or metric instead."
        )
    if holds_scans(X) and all(
        type(step).__module__.startswith("sklearn.")
        and not isinstance(step, DummyClassifier | FunctionTransformer)
        for step in estimators_in(estimator)
    ):
        raise ValueError(
            "X holds time series, but the estimator needs a row of features per "
            "subject. Start the pipeline with asdkit.Connectivity()."
        )


def takes_unlabelled(estimator: Any) -> bool:
    """Say whether every step that learns from labels is asdkit's, and so skips NaN."""
    return all(
        isinstance(step, Pipeline)
        or any(base.__module__.startswith("asdkit.") for base in type(step).__mro__)
        or not (
            is_classifier(step)
            or isinstance(step, SelectorMixin)
            or get_tags(step).target_tags.required
        )
        for step in estimators_in(estimator)
    )


@dataclass(frozen=True)
class Job:
    """What all folds share: rewritten estimators and the row numbers they take."""

    estimators: list[Any]
    rows: Any
    return_estimators: bool = False

    def run(self, task: tuple[int, Target, Rows, Rows]) -> tuple[Responses, Any]:
        """Fit one of the estimators on the training rows and predict the test rows."""
        which, target, train, test = task
        model = fit(clone(self.estimators[which]), self.rows, target, train)
        responses = respond(model, take_rows(self.rows, test), target.positive)
        return responses, restore(model) if self.return_estimators else None


def fit(model: Any, X: Any, target: Target, rows: Rows) -> Any:
    """Fit on these rows, with the labels on X's index."""
    X, y = take_rows(X, rows), target.labels(rows)
    if isinstance(X, pd.DataFrame | pd.Series):
        y = pd.Series(y, index=X.index)
    with ready_folds(model, X, y):
        model.fit(X, y)
    return model


def respond(model: Any, X: Any, positive: Any) -> Responses:
    """Return labels, scores and probabilities, transforming X only once."""
    model, X = final_step(model, X)
    place = np.asarray(model.classes_).tolist().index(positive)
    labels = np.asarray(model.predict(X))
    score = probability = np.full(len(labels), np.nan)
    if hasattr(model, "predict_proba"):
        score = probability = np.asarray(model.predict_proba(X), dtype=float)[:, place]
    # The order of scikit-learn's own "roc_auc" scorer.
    if hasattr(model, "decision_function"):
        score = np.asarray(model.decision_function(X), dtype=float)
        score = score[:, place] if score.ndim == 2 else score if place else -score
    if np.isnan(score).any():
        raise ValueError(
            f"{type(model).__name__} gives NaN scores, or has neither predict_proba "
            "nor decision_function, and AUC needs one. For a VotingClassifier, pass "
            "voting='soft'."
        )
    return {"y_pred": labels, "score": score, "probability": probability}


def final_step(model: Any, X: Any) -> tuple[Any, Any]:
    """Return a fitted model's last step, and X as that step receives it."""
    while True:
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif type(model) is Pipeline:
            for _, step in model.steps[:-1]:
                X = X if step is None or step == "passthrough" else step.transform(X)
            model = model[-1]
        else:
            return model, X
