"""The fits behind Shao et al. (2021): classifiers x selectors x feature counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import resources
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from asdkit.datasets import Cohort
from asdkit.evaluation._edge_scores import strongest
from asdkit.evaluation._fitting import respond
from asdkit.mlp import RegularizedMLPClassifier
from asdkit.pipelines import make_dfs_gcn
from asdkit.population import PopulationGCNClassifier, population_graph
from asdkit.reproduce._boosting import BoostedStumps
from asdkit.reproduce._elimination import elimination_scores
from asdkit.reproduce._pieces import Piece, Pieces
from asdkit.reproduce._protocols import (
    LEAK_FREE,
    PAPER,
    SHUFFLED,
    Labels,
    correlate,
    draw_labels,
)
from asdkit.selection import fisher_score

PROTOCOLS = (PAPER, LEAK_FREE, SHUFFLED)
NO_SELECTOR = "none"
AS_PRINTED = "GCN, eq. 9 as printed"

DEFAULT_COUNTS = (40, 80, 160, 400, 800)
# The paper names its nine counts only in a figure; these include all of its Table 3.
FULL_COUNTS = (*DEFAULT_COUNTS, 200, 250, 300, 600, 700, 900, 2000, 2500, 3000, 6000)


def read_published(name: str) -> pd.DataFrame:
    """Return the paper's ``cohort`` (Table 1), ``scores`` (2, 3) or ``connections``."""
    with resources.files(__package__).joinpath(f"shao_{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def _published_counts() -> dict[tuple[str, str], int]:
    scores = read_published("scores").set_index(["selector", "model"])
    counts = scores["n_features"].to_dict()
    return counts | {("DFS", AS_PRINTED): counts["DFS", "GCN"]}


def _classifiers() -> dict[str, Any]:
    gcn = make_dfs_gcn()["gcn"]
    return {
        "SVM": SVC(kernel="linear"),
        "GP": GaussianProcessClassifier(),
        "Logistic": LogisticRegression(max_iter=1000),
        "AdaBoost": BoostedStumps(n_estimators=100),
        "GCN": gcn,
        "MLP": RegularizedMLPClassifier(
            (16, 16, 16),
            l1=0,
            l2=[5e-4] * 4,
            dropout=0.2,
            learning_rate=5e-3,
            batch_size=None,
            early_stopping=True,
            patience=30,
            plateau_patience=None,
        ),
        AS_PRINTED: clone(gcn).set_params(similarity="dcor-as-printed"),
    }


@dataclass(frozen=True)
class Grid:
    """What to run.

    ``fixed_counts`` lists each (selector, classifier) with the feature count that the
    leak-free protocol reports. The paper's protocol picks among ``counts``.
    """

    counts: tuple[int, ...] = DEFAULT_COUNTS
    n_folds: int = 10
    fixed_counts: Mapping[tuple[str, str], int] = field(
        default_factory=_published_counts
    )
    dfs: Any = field(default_factory=lambda: make_dfs_gcn()["dfs"])
    classifiers: Mapping[str, Any] = field(default_factory=_classifiers)

    def describe_estimators(self) -> dict[str, dict[str, Any]]:
        """Return each estimator's parameters, but for those that every fit sets."""
        return {
            name: {
                key: value
                for key, value in estimator.get_params().items()
                if key not in ("k", "random_state")
            }
            for name, estimator in {"DFS": self.dfs, **self.classifiers}.items()
        }


class Ranking(NamedTuple):
    """A selector's fit on one fold's training subjects or, without a fold, on all."""

    selector: str
    shuffled: bool
    fold: int | None


class Fit(NamedTuple):
    """One classifier's cross-validation on the best features of a ranking."""

    selector: str
    model: str
    n_features: int
    shuffled: bool
    ranked_on_all: bool

    def ranking(self, fold: int) -> Ranking:
        """Return the ranking that this fold uses."""
        fold_or_all = None if self.ranked_on_all else fold
        return Ranking(self.selector, self.shuffled, fold_or_all)


@dataclass(frozen=True)
class Results:
    """The edges, each ranking's scores for them, and a row of scores per fold."""

    edges: pd.DataFrame
    rankings: dict[Ranking, NDArray[np.float64]]
    folds: pd.DataFrame


@dataclass(frozen=True)
class _Study:
    edges: pd.DataFrame
    labels: dict[bool, Labels]
    grid: Grid
    seed: int
    rankings: dict[Ranking, NDArray[np.float64]] = field(default_factory=dict)


def run_grid(
    cohort: Cohort,
    grid: Grid,
    folder: Path,
    *,
    seed: int,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Results:
    """Rank the edges and cross-validate the classifiers under every protocol."""
    settings = (seed, grid.n_folds, grid.describe_estimators())
    pieces = Pieces(folder, cohort, settings, n_jobs=n_jobs, verbose=verbose)
    edges = correlate(cohort, "correlation")
    labels = {
        shuffled: draw_labels(cohort.target, grid.n_folds, shuffled, seed)
        for shuffled in (False, True)
    }
    # Thousands of edge names would travel to a worker with every task.
    study = _Study(edges.set_axis(range(edges.shape[1]), axis=1), labels, grid, seed)

    plan = _plan(grid, edges.shape[1])
    needed = [
        fit.ranking(fold)
        for (_, fit), fold in product(plan, range(grid.n_folds))
        if fit.selector != NO_SELECTOR
    ]
    for ranking, piece in pieces.compute("Rankings", _rank, study, needed).items():
        study.rankings[ranking] = piece["scores"]

    # The longest go first, so that no worker is left alone with one at the end.
    fits = sorted((fit for _, fit in plan), key=lambda fit: -fit.n_features)
    done = pieces.compute("Cross-validations", _cross_validate, study, fits)
    folds = pd.concat(
        {
            (fit.selector, fit.model, protocol, fit.n_features): (
                labels[fit.shuffled].score(done[fit]).assign(n_kept=done[fit]["n_kept"])
            )
            for protocol, fit in plan
        },
        names=["selector", "model", "protocol", "n_features"],
    )
    return Results(edges, study.rankings, folds.droplevel(-1).reset_index())


def _plan(grid: Grid, n_edges: int) -> list[tuple[str, Fit]]:
    """List each protocol's fits. Without a selector, two protocols share theirs."""
    plan = []
    for ((selector, model), fixed), protocol in product(
        grid.fixed_counts.items(), PROTOCOLS
    ):
        selects = selector != NO_SELECTOR
        if model == AS_PRINTED or not selects:
            counts = [fixed]
        else:
            counts = [*grid.counts, fixed] if protocol == LEAK_FREE else [*grid.counts]
        on_all = protocol != LEAK_FREE or not selects
        plan += [
            (protocol, Fit(selector, model, k, protocol == SHUFFLED, on_all))
            for k in sorted({min(k, n_edges) for k in counts})
        ]
    return plan


def _rank(study: _Study, ranking: Ranking) -> Piece:
    y, splits = study.labels[ranking.shuffled]
    rows = np.arange(len(y)) if ranking.fold is None else splits[ranking.fold].train
    X, y = study.edges.iloc[rows], y[rows]
    if ranking.selector == "DFS":
        dfs = clone(study.grid.dfs).set_params(k="all", random_state=study.seed)
        return {"scores": dfs.fit(X, y).scores_}
    score = {"RFE": elimination_scores, "Fisher": fisher_score}[ranking.selector]
    return {"scores": score(X, y)}


def _cross_validate(study: _Study, fit: Fit) -> Piece:
    @lru_cache(maxsize=1)  # A ranking made on all subjects serves every fold.
    def prepare(ranking: Ranking) -> tuple[pd.DataFrame, Any]:
        X = _select(study, ranking, fit.n_features)
        return X, _prepare(study.grid.classifiers[fit.model], X)

    y, splits = study.labels[fit.shuffled]
    piece = {"y_pred": np.zeros_like(y), "score": np.zeros(len(y))}
    n_kept = []
    for _, fold, train, test in splits:
        X, template = prepare(fit.ranking(fold))
        model = clone(template)
        if "random_state" in model.get_params():
            model.set_params(random_state=study.seed + fold)
        if isinstance(model, PopulationGCNClassifier):
            # As in the paper, test subjects are nodes of the graph, without labels.
            model.fit(X, np.where(np.isin(np.arange(len(y)), train), y, np.nan))
        else:
            model.fit(X.iloc[train], y[train])
        responses = respond(model, X.iloc[test], 1)
        for name, values in piece.items():
            values[test] = responses[name]
        n_kept.append(X.shape[1])
    return piece | {"n_kept": np.array(n_kept)}


def _select(study: _Study, ranking: Ranking, n_features: int) -> pd.DataFrame:
    if ranking.selector == NO_SELECTOR:
        return study.edges
    return study.edges.loc[:, strongest(study.rankings[ranking], n_features)]


def _prepare(model: Any, X: pd.DataFrame) -> Any:
    """Give a GCN its similarities ready-made, as they do not depend on the labels."""
    if not isinstance(model, PopulationGCNClassifier):
        return model
    similarities = population_graph(X, (), model.similarity)
    return clone(model).set_params(similarity=lambda *_: similarities)
