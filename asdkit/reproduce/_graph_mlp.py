"""The fits behind Kazeminejad and Sotero (2020): signs x densities x repeats."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from asdkit._phenotypes import require_phenotype
from asdkit.datasets import Cohort
from asdkit.evaluation._fitting import respond
from asdkit.graph import GraphTheoryFeatures
from asdkit.pipelines import make_graph_mlp
from asdkit.reproduce._pieces import Piece, Pieces
from asdkit.reproduce._protocols import Labels, correlate, draw_labels

SIGNS = ("pos", "neg", "abs")
GRAPH, WITH_PCA, MALES = "graph", "graph + PCA", "graph, males"

FULL_DENSITIES = tuple(percent / 100 for percent in range(20, 51, 2))
FULL_REPEATS = {GRAPH: 5, WITH_PCA: 5, MALES: 5}


@dataclass(frozen=True)
class Grid:
    """What to run. The leak-free protocol fixes the middle one of the densities."""

    densities: tuple[float, ...] = (0.2, 0.36, 0.5)
    repeats: Mapping[str, int] = field(
        default_factory=lambda: {GRAPH: 3, WITH_PCA: 1, MALES: 1}
    )
    most_shuffled_repeats: int = 1
    pca: bool | int = True
    mlp_params: Mapping[str, Any] = field(default_factory=dict)

    def make_model(self, variant: str) -> Any:
        """Return the pipeline whose work the fits share out."""
        model = make_graph_mlp(pca=variant == WITH_PCA and self.pca, strict=False)
        model["mlp"].set_params(**self.mlp_params)
        return model

    @property
    def fixed_density(self) -> float:
        """The density that is chosen before any fit."""
        return sorted(self.densities)[len(self.densities) // 2]


class Fit(NamedTuple):
    """One round of leaving out each site.

    Without a density, the measures are averaged over several, as `make_graph_mlp` does.
    """

    variant: str
    shuffled: bool
    sign: str
    density: float | None
    repeat: int

    def seed(self, run_seed: int, fold: int) -> int:
        """Seed a network. Densities share seeds, and so their validation subjects."""
        entropy = [run_seed, self.repeat, fold, SIGNS.index(self.sign)]
        return int(np.random.default_rng(entropy).integers(2**31))


@dataclass(frozen=True)
class Results:
    """Each fit's out-of-site predictions, and a row of scores per fit and site."""

    predictions: dict[Fit, Piece]
    folds: pd.DataFrame


@dataclass(frozen=True)
class _Study:
    rows: dict[str, NDArray[np.intp]]
    labels: dict[tuple[str, bool], Labels]
    graphs: dict[tuple[str, float | None], NDArray[np.float32]]
    components: list[NDArray[np.float32]]
    grid: Grid
    seed: int


def run_grid(
    cohort: Cohort,
    grid: Grid,
    folder: Path,
    *,
    seed: int,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Results:
    """Leave out each site, for every variant, sign, density and repeat."""
    settings = (seed, grid.pca, grid.mlp_params)
    pieces = Pieces(folder, cohort, settings, n_jobs=n_jobs, verbose=verbose)
    edges = correlate(cohort, "pearson").to_numpy()
    is_male = (require_phenotype(cohort.target, "sex") == "male").to_numpy()
    rows = {v: np.flatnonzero(is_male | (v != MALES)) for v in grid.repeats}
    labels = {
        (variant, shuffled): draw_labels(
            cohort.target.iloc[rows[variant]], "site", shuffled, seed
        )
        for variant, shuffled in product(rows, (False, True))
    }
    splits = labels[WITH_PCA, False].splits
    projected = pieces.compute(
        "Principal components",
        _project,
        (edges, splits, grid),
        range(len(splits)),
    )
    components = [piece["components"] for piece in projected.values()]
    graphs = _measure_graphs(edges, grid.densities)

    study = _Study(rows, labels, graphs, components, grid, seed)
    done = pieces.compute("Rounds over the sites", _leave_sites_out, study, _plan(grid))
    tables = []
    for fit, piece in done.items():
        split = labels[fit.variant, fit.shuffled]
        sites = cohort.site.to_numpy()[rows[fit.variant]]
        keys = fit._asdict() | {"site": [sites[s.test[0]] for s in split.splits]}
        scores = split.score(piece).assign(validation_loss=piece["validation_loss"])
        tables.append(pd.DataFrame(keys).astype({"density": float}).join(scores))
    return Results(done, pd.concat(tables, ignore_index=True))


def _plan(grid: Grid) -> list[Fit]:
    return [
        Fit(variant, shuffled, sign, density, repeat)
        for (variant, n_repeats), shuffled, sign in product(
            grid.repeats.items(), (False, True), SIGNS
        )
        for density in sorted(grid.densities) + ([] if shuffled else [None])
        for repeat in range(n_repeats)
        if not shuffled or repeat < grid.most_shuffled_repeats
    ]


def _measure_graphs(
    edges: NDArray[Any], densities: tuple[float, ...]
) -> dict[tuple[str, float | None], NDArray[np.float32]]:
    graphs: dict[tuple[str, float | None], NDArray[np.float32]] = {}
    for sign in SIGNS:
        transformer = GraphTheoryFeatures(sign, list(densities), strict=False)
        features = transformer.fit_transform(edges).astype(np.float32)
        blocks = np.hsplit(features, len(densities))
        graphs |= {(sign, d): b.copy() for d, b in zip(densities, blocks, strict=True)}
        usual = make_graph_mlp(sign, strict=False)["graph"]
        graphs[sign, None] = np.ascontiguousarray(
            usual.fit_transform(edges), np.float32
        )
    return graphs


def _project(shared: tuple[Any, ...], fold: int) -> Piece:
    edges, splits, grid = shared
    features = grid.make_model(WITH_PCA)["features"].set_params(measures="drop")
    components = features.fit(edges[splits[fold].train]).transform(edges)
    return {"components": components.to_numpy(dtype=np.float32)}


def _leave_sites_out(study: _Study, fit: Fit) -> Piece:
    y, splits = study.labels[fit.variant, fit.shuffled]
    graph = study.graphs[fit.sign, fit.density][study.rows[fit.variant]]
    piece = {"y_pred": np.zeros_like(y), "score": np.zeros(len(y))}
    losses = []
    for _, fold, train, test in splits:
        X = graph
        if fit.variant == WITH_PCA:
            scaled = StandardScaler().fit(graph[train]).transform(graph)
            X = np.hstack([scaled, study.components[fold]])
        model = study.grid.make_model(fit.variant)["mlp"]
        model.set_params(random_state=fit.seed(study.seed, fold)).fit(
            X[train], y[train]
        )
        responses = respond(model, X[test], 1)
        for name, values in piece.items():
            values[test] = responses[name]
        losses.append(model.validation_loss_curve_[model.best_epoch_])
    return piece | {"validation_loss": np.array(losses)}
