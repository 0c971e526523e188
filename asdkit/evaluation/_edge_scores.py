"""How much each edge matters to a fitted model, traced back through its steps."""

from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from asdkit._compose import estimators_in
from asdkit._edges import count_regions, edge_names, numbered_regions, split_edge_name
from asdkit._splits import Rows
from asdkit._validation import input_feature_names
from asdkit.evaluation._alignment import align_columns, column_names, holds_scans
from asdkit.evaluation._subjectwise import is_subjectwise
from asdkit.evaluation._target import positive_class, take_rows

METHODS = ("auto", "selector", "haufe")


class EdgeScores(NamedTuple):
    """Each edge's score, and the folds' choices if the model made any."""

    names: list[str]
    scores: NDArray[np.float64]
    # None where the model ranks edges and chooses none.
    chosen: NDArray[np.bool_] | None = None
    inner_frequency: NDArray[np.float64] | None = None


class EdgeReader:
    """The edges of one X as fitted models see them; shared work is done once."""

    def __init__(self, X: Any) -> None:
        self.X = X
        self._scans = holds_scans(X)
        self._shared: dict[str, Any] = {}

    def edges(self, model: Any, rows: Rows | None = None) -> Any:
        """Return the edges that enter the model."""
        first, X = _steps_of(model)[0], self.X
        if self._scans and is_subjectwise(first):
            key = joblib.hash(first)
            if key not in self._shared:
                self._shared[key] = _embed(first, X)
            X = self._shared[key]
        elif self._scans:
            return _embed(first, X if rows is None else take_rows(X, rows))
        else:
            names = getattr(first, "feature_names_in_", None)
            X = align_columns(X, names, getattr(first, "n_features_in_", None))
        return X if rows is None else take_rows(X, rows)

    def score(
        self, model: Any, method: str, positive: Any, rows: Rows | None = None
    ) -> EdgeScores:
        """Score every edge, on these rows of X."""
        if method not in METHODS:
            raise ValueError(f"method must be one of {METHODS}; got {method!r}.")
        steps = _steps_of(model)
        check_is_fitted(steps[-1])
        names = self._names(steps[0])
        steps = steps[1:] if self._scans else steps
        kept, ranked = _follow_edges(steps, names)
        if method != "haufe" and ranked is not None:
            return ranked
        if method == "selector" or not steps or not hasattr(steps[-1], "coef_"):
            raise ValueError(
                "The model gives the edges no score. That takes a selector with "
                "scores_, such as DFSSelector or SelectKBest, applied to the edges "
                "(method='selector'), or a last step with coef_ (method='haufe')."
            )
        scores = np.zeros(len(names))
        scores[kept] = _haufe_pattern(steps, self.edges(model, rows), kept, positive)
        return EdgeScores(names, scores)

    def _names(self, first: Any) -> list[str]:
        if self._scans and not hasattr(first, "n_regions_"):
            raise ValueError(
                "X holds time series, so the model must start with Connectivity, but "
                f"it starts with {type(first).__name__}. Pass edges, or one member "
                "of an ensemble."
            )
        if self._scans:
            return first.get_feature_names_out().tolist()
        names = list(getattr(first, "feature_names_in_", column_names(self.X) or ()))
        if not names:
            regions = numbered_regions(count_regions(np.shape(self.X)[1]))
            return edge_names(regions).tolist()
        if not all(map(split_edge_name, names)):
            raise ValueError(
                f"The columns of X, such as {names[0]!r}, do not name edges as "
                "'<region> -- <region>'. Pass Connectivity's output."
            )
        return names


def _embed(connectivity: Any, X: Any) -> Any:
    X = align_columns(X, connectivity.regions_, connectivity.n_regions_)
    return connectivity.transform(X)


def _steps_of(model: Any) -> list[Any]:
    if hasattr(model, "best_estimator_"):
        return _steps_of(model.best_estimator_)
    if isinstance(model, Pipeline):
        return [inner for _, step in model.steps for inner in _steps_of(step)]
    return [] if model is None or model == "passthrough" else [model]


def _follow_edges(steps: list[Any], names: list[str]) -> tuple[Rows, EdgeScores | None]:
    """Return the edges that pass the selectors, and the last selector's scores."""
    kept, ranked = np.arange(len(names)), None
    for step in steps:
        if isinstance(step, SelectorMixin):
            if getattr(step, "scores_", None) is not None:
                ranked = _selector_scores(step, kept, names)
            kept = kept[step.get_support()]
            if ranked is not None:
                ranked = ranked._replace(chosen=np.isin(np.arange(len(names)), kept))
        elif not _keeps_columns(step):
            if ranked is None and any(map(is_subjectwise, estimators_in(step))):
                raise ValueError(
                    f"{type(step).__name__} turns the edges into other measures, so "
                    "the model gives single edges no score."
                )
            break
    return kept, ranked


def _keeps_columns(step: Any) -> bool:
    if not (hasattr(step, "get_feature_names_out") and hasattr(step, "n_features_in_")):
        return False
    return np.array_equal(step.get_feature_names_out(), input_feature_names(step))


def _selector_scores(selector: Any, seen: Rows, names: list[str]) -> EdgeScores:
    scores = np.zeros(len(names))
    scores[seen] = np.where(np.isnan(selector.scores_), 0, selector.scores_)
    if len(getattr(selector, "fold_weights_", ())) < 2:
        return EdgeScores(names, scores)
    frequency, n_kept = np.zeros(len(names)), selector.get_support().sum()
    frequency[seen] = np.mean(
        [strongest(weights, n_kept) for weights in selector.fold_weights_], axis=0
    )
    return EdgeScores(names, scores, inner_frequency=frequency)


def strongest(scores: NDArray[Any], count: int) -> NDArray[np.bool_]:
    """Mark the largest scores by magnitude, none of them zero."""
    marked = np.zeros(len(scores), dtype=bool)
    marked[np.argsort(-np.abs(scores), kind="stable")[:count]] = True
    return marked & (scores != 0)


def _haufe_pattern(steps: list[Any], edges: Any, kept: Rows, positive: Any) -> Any:
    """Return cov(edge, output) / var(output), which needs no step to be inverted."""
    features = edges
    for step in steps[:-1]:
        features = step.transform(features)
    classifier = steps[-1]
    positive = positive_class(classifier.classes_, positive)
    output = np.asarray(features, dtype=float) @ np.ravel(classifier.coef_)
    output -= output.mean()
    if not output.any():
        raise ValueError(
            f"{type(classifier).__name__} gives every subject the same output, so no "
            "edge matters to it. Lower its penalty, or pass more subjects."
        )
    values = edges.to_numpy() if isinstance(edges, pd.DataFrame) else np.asarray(edges)
    # A constant edge would get its rounding error as a score.
    pattern = np.where(np.ptp(values, axis=0), output @ values, 0) / (output @ output)
    return pattern[kept] if positive == classifier.classes_[1] else -pattern[kept]
