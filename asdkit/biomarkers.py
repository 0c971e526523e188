"""The connections behind a fitted model's predictions."""

import re
import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils import check_scalar

from asdkit._edges import SEPARATOR, numbered_regions, split_edge_name
from asdkit._phenotypes import number_people
from asdkit._validation import name_some
from asdkit.evaluation import Evaluation
from asdkit.evaluation._alignment import refuse_other_form
from asdkit.evaluation._edge_scores import EdgeReader, EdgeScores, strongest
from asdkit.evaluation._screening import note_shared_people, refuse_shared_scans
from asdkit.evaluation._target import read_target, row_index

__all__ = ["connection_scores", "count_connections", "top_connections"]

N_TOP = 30
_SIDES = {"l": "left", "lh": "left", "left": "left"}
_SIDES |= {"r": "right", "rh": "right", "right": "right"}
_SIDES |= {"bilateral": "midline", "midline": "midline"}


def top_connections(
    model: Any,
    X: Any,
    y: Any,
    *,
    n: int = N_TOP,
    folds: Evaluation | None = None,
    regions: pd.DataFrame | None = None,
    method: str = "auto",
    held_out: tuple[Any, Any] | None = None,
    positive: Any = None,
) -> pd.DataFrame:
    """Return the connections that matter most to a model, as in Shao et al.'s Table 4.

    Parameters
    ----------
    model : fitted estimator or Evaluation
        A selector, linear classifier, pipeline or search. The scores of an
        ``Evaluation`` are averaged over its fold models.
    X, y
        The subjects that the model was fitted or evaluated on.
    n : int, default=30
        The number of connections. Those whose score is 0, or that the selectors of
        every model dropped, are never listed.
    folds : Evaluation, optional
        The same model, evaluated on X with ``return_estimators=True``.
    regions : DataFrame, optional
        A cohort's ``regions``. Without it, hemispheres are read from region names.
    method : {"auto", "selector", "haufe"}, default="auto"
        As in :func:`connection_scores`.
    held_out : (X, y), optional
        Other people, on whom to measure and test the group differences.
    positive : label, optional
        As in :func:`asdkit.evaluation.evaluate`.

    Returns
    -------
    DataFrame
        Indexed by rank: ``edge``, ``region_1``, ``region_2``, ``hemisphere_1``,
        ``hemisphere_2``, ``hemisphere`` (left, right, inter or midline), ``score``,
        ``frequency``, ``mean_asd``, ``mean_control``, ``difference``, ``direction``
        (under or over in ASD) and ``descriptive``.

        ``frequency`` is the share of folds that select the edge or, for Haufe
        patterns, rank it in their top ``n``. Without fold models it comes from
        ``DFSSelector``'s inner folds, or is NaN. ``descriptive`` is True when the
        group means come from the subjects that chose the edges, which inflates their
        difference; ``held_out`` makes it False and adds Welch's ``p_value``.

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from asdkit import Connectivity
    >>> from asdkit.datasets import make_cohort
    >>> cohort = make_cohort(n_regions=10, random_state=0)
    >>> X, y = cohort.timeseries, cohort.target
    >>> model = make_pipeline(Connectivity(), RidgeClassifier()).fit(X, y)
    >>> table = top_connections(model, X, y, n=3)
    >>> set(table["edge"]) <= set(cohort.planted_edges.index)
    True
    """
    table, _ = rank_connections(
        model, X, y, n, folds, regions, method, held_out, positive
    )
    return table


def rank_connections(
    model: Any,
    X: Any,
    y: Any,
    n: int = N_TOP,
    folds: Evaluation | None = None,
    regions: pd.DataFrame | None = None,
    method: str = "auto",
    held_out: tuple[Any, Any] | None = None,
    positive: Any = None,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table of `top_connections` and every edge's score, in one pass."""
    check_scalar(n, "n", Integral, min_val=1)
    if isinstance(model, Evaluation) and positive is None:
        positive = model.positive
    positive = read_target(X, y, positive).positive
    reader = EdgeReader(X)
    scored = _score_models(model, reader, method, positive)
    scores = np.mean([fold.scores for fold in scored], axis=0)
    used = [f.scores != 0 if f.chosen is None else f.chosen for f in scored]
    candidates = np.flatnonzero(np.any(used, axis=0) & (scores != 0))
    top = candidates[np.argsort(-np.abs(scores[candidates]), kind="stable")[:n]]
    table = _name_regions(scored[0].names, top, regions)
    table["score"] = scores[top]
    if folds is not None and folds is not model:
        scored = _score_models(folds, reader, method, positive)
    frequency = _frequency(scored, n)
    table["frequency"] = np.nan if frequency is None else frequency[top]

    fitted = model.estimators[0] if isinstance(model, Evaluation) else model
    if held_out is not None:
        refuse_other_form(X, held_out[0])
        refuse_shared_scans(X, held_out[0])
        for doubt in note_shared_people(X, held_out[0]):
            warnings.warn(doubt, UserWarning, stacklevel=2)
        reader, y = EdgeReader(held_out[0]), held_out[1]
    edges = np.asarray(reader.edges(fitted))[:, top]
    asd, control = _group_people(edges, reader.X, y, positive)
    table["mean_asd"], table["mean_control"] = asd.mean(axis=0), control.mean(axis=0)
    table["difference"] = table["mean_asd"] - table["mean_control"]
    table["direction"] = np.sign(table["difference"]).map({-1: "under", 1: "over"})
    table["descriptive"] = held_out is None
    if held_out is not None:
        table["p_value"] = stats.ttest_ind(asd, control, equal_var=False).pvalue
    return table, scores


def connection_scores(
    model: Any, X: Any, *, method: str = "auto", positive: Any = None
) -> pd.Series:
    """Return how much every connection matters to a model.

    Parameters
    ----------
    model : fitted estimator or Evaluation
        As in :func:`top_connections`.
    X : DataFrame, Series, array or list of length n_scans
        The time series or edges that the model was fitted or evaluated on.
    method : {"auto", "selector", "haufe"}, default="auto"
        ``"selector"`` takes the ``scores_`` of the last selector that sees edges.
        ``"haufe"`` takes a linear classifier's pattern (Haufe et al. 2014): each
        edge's covariance with the model's output, over the output's variance. It is
        positive where the edge rises towards ASD, and 0 where a selector dropped the
        edge. ``"auto"`` prefers a selector.
    positive : label, optional
        As in :func:`asdkit.evaluation.evaluate`.

    Returns
    -------
    Series of shape (n_edges,)
        Indexed by edge name, in the order of the edges.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> X = [[0.1, 0.5, 0.2], [0.2, 0.6, 0.4], [0.2, 0.1, 0.3], [0.1, 0.2, 0.4]]
    >>> connection_scores(SelectKBest(k=1).fit(X, [0, 0, 1, 1]), X).idxmax()
    '2 -- 0'
    """
    if isinstance(model, Evaluation) and positive is None:
        positive = model.positive
    scored = _score_models(model, EdgeReader(X), method, positive)
    scores = np.mean([fold.scores for fold in scored], axis=0)
    return pd.Series(scores, index=pd.Index(scored[0].names, name="edge"), name="score")


def count_connections(table: pd.DataFrame) -> pd.Series:
    """Count a table's connections by hemisphere and by direction.

    Parameters
    ----------
    table : DataFrame
        From :func:`top_connections`.

    Returns
    -------
    Series
        The counts ``left``, ``right``, ``inter``, ``under`` and ``over``, and
        ``midline`` if there are such connections.

    Examples
    --------
    >>> table = pd.DataFrame({"hemisphere": ["left"] * 2, "direction": ["under"] * 2})
    >>> count_connections(table).to_dict()
    {'left': 2, 'right': 0, 'inter': 0, 'under': 2, 'over': 0}
    """
    words = [*table["hemisphere"].dropna(), *table["direction"].dropna()]
    names = ["left", "right", "inter", "midline", "under", "over"]
    counts = {name: words.count(name) for name in names}
    if not counts["midline"]:
        del counts["midline"]
    return pd.Series(counts, name="connections")


def _score_models(
    model: Any, reader: EdgeReader, method: str, positive: Any
) -> list[EdgeScores]:
    if not isinstance(model, Evaluation):
        return [reader.score(model, method, positive)]
    if not model.estimators:
        raise ValueError(
            "The evaluation kept no fold models. Evaluate with return_estimators=True."
        )
    if not row_index(reader.X).equals(model.training_index):
        raise ValueError(
            "X must be the rows that were evaluated, in the same order; after "
            "evaluate_transfer, the training cohort."
        )
    return [
        reader.score(fitted, method, positive, split.train)
        for fitted, split in zip(model.estimators, model.splits, strict=True)
    ]


def _frequency(scored: list[EdgeScores], n: int) -> np.ndarray | None:
    """Return the share of folds, or of a lone model's own, that chose each edge."""
    if len(scored) == 1:
        return scored[0].inner_frequency
    chosen = [strongest(f.scores, n) if f.chosen is None else f.chosen for f in scored]
    return np.mean(chosen, axis=0)


def _group_people(edges: Any, X: Any, y: Any, positive: Any) -> tuple[Any, Any]:
    """Return the ASD and the control rows, with each person's scans averaged."""
    target = read_target(X, y, positive)
    keys = [target.is_positive[target.labelled], number_people(X)[target.labelled]]
    people = pd.DataFrame(edges[target.labelled]).groupby(keys).mean()
    is_asd = people.index.get_level_values(0).to_numpy(dtype=bool)
    return people.to_numpy()[is_asd], people.to_numpy()[~is_asd]


def _name_regions(
    names: list[str], top: Any, regions: pd.DataFrame | None
) -> pd.DataFrame:
    pairs = [split_edge_name(names[edge]) or () for edge in top]
    rank = pd.RangeIndex(1, len(top) + 1, name="rank")
    table = pd.DataFrame(pairs, index=rank, columns=["region_1", "region_2"])
    sides: dict[str, Any] = {}
    if regions is not None:
        known = regions["name"].astype(str).tolist()
        used, numbers = set(table.to_numpy().flat), numbered_regions(len(known))
        complete = len(names) == len(known) * (len(known) - 1) // 2
        if not used <= set(known) and used <= set(numbers) and complete:
            table = table.map(dict(zip(numbers, known, strict=True)).get)
        elif not used <= set(known):
            raise ValueError(
                f"regions lacks {name_some(sorted(used - set(known)))}. Pass the table "
                "of the model's atlas."
            )
        sides = dict(zip(known, regions.get("hemisphere", ()), strict=False))
    first, second = (
        [_side_in(sides.get(name)) or _side_in(name) for name in table[column]]
        for column in table
    )
    table.insert(0, "edge", table["region_1"] + SEPARATOR + table["region_2"])
    table["hemisphere_1"], table["hemisphere_2"] = first, second
    table["hemisphere"] = list(map(_side_of_edge, first, second))
    return table


def _side_in(text: object) -> str | None:
    words = re.split(r"[\W_]+", str(text).casefold())
    sides = {_SIDES[word] for word in words if word in _SIDES}
    return sides.pop() if len(sides) == 1 else None


def _side_of_edge(first: str | None, second: str | None) -> str | None:
    if first is None or second is None:
        return None
    if "midline" in (first, second):
        return "midline"
    return first if first == second else "inter"
