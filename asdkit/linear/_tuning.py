"""The choice of a penalty, and between all edges and a few, on held-out rows."""

from typing import NamedTuple

import numpy as np

from asdkit._splits import Rows
from asdkit.linear._ridge import ALPHAS, Array, Folds, held_out_path, primal_path

EDGE_COUNTS = (4, 8, 16, 32, 64, 128)
# Few edges must beat all edges by this many standard errors to be preferred.
MARGIN = 1.5


class Choice(NamedTuple):
    alpha: float
    n_edges: int | None
    scores: Array
    errors: Array


def choose(
    features: Array, kernel: Array, targets: Array, folds: Folds, people: Rows
) -> Choice:
    """Return the settings with the least squared error on held-out rows."""
    dense = _best_penalty(held_out_path(kernel, targets, folds), targets, None)
    counts = [count for count in EDGE_COUNTS if 2 * count <= features.shape[1]]
    if not counts:
        return dense
    paths = _few_edge_paths(features, targets, folds, counts)
    few = min(
        (_best_penalty(path, targets, count) for count, path in paths.items()),
        key=lambda choice: choice.errors.sum(),
    )
    # A person's scans err together, so they are one observation.
    gains = np.bincount(people, dense.errors - few.errors)[np.unique(people)]
    return few if gains.sum() > MARGIN * gains.std() * len(gains) ** 0.5 else dense


def strongest_edges(features: Array, targets: Array, count: int) -> Rows:
    """Return the columns whose class means differ most, strongest first."""
    return _rank(targets.T @ features, targets.sum(axis=0), _spread(features), count)


def unit_rows(features: Array) -> Array:
    """Return factors that standardise columns, to a mean squared row norm of 1."""
    return 1 / (_spread(features) * features.shape[1] ** 0.5)


def _spread(features: Array) -> Array:
    # The features are centred already.
    squares = np.einsum("ij,ij->j", features, features) / len(features)
    return np.sqrt(np.where(squares > 0, squares, 1))


def _rank(sums: Array, sizes: Array, spread: Array, count: int) -> Rows:
    means = sums / np.maximum(sizes, 1)[:, None]
    between = sizes @ (means - sums.sum(axis=0) / sizes.sum()) ** 2 / spread**2
    top = np.argpartition(-between, count)[:count]
    return top[np.argsort(-between[top], kind="stable")]


def _few_edge_paths(
    features: Array, targets: Array, folds: Folds, counts: list[int]
) -> dict[int, Array]:
    paths: dict[int, Array] = {
        count: np.zeros((len(ALPHAS), *targets.shape)) for count in counts
    }
    sums, spread = targets.T @ features, _spread(features)
    for train, test in folds:
        train_sums = sums - targets[test].T @ features[test]
        top = _rank(train_sums, targets[train].sum(axis=0), spread, counts[-1])
        strongest = features[:, top].astype(np.float64)
        for count, path in paths.items():
            few = strongest[:, :count] * unit_rows(strongest[:, :count])
            path[:, test] = primal_path(few[train], targets[train], few[test])
    return paths


def _best_penalty(path: Array, targets: Array, n_edges: int | None) -> Choice:
    # Calibration will rescale the scores, so shrinkage as such is no error.
    scores, wanted = path - path.mean(axis=1, keepdims=True), targets - targets.mean(0)
    overlap, energy = (scores * wanted).sum(axis=(1, 2)), (scores**2).sum(axis=(1, 2))
    slopes = np.maximum(overlap, 0) / np.where(energy > 0, energy, 1)
    errors = ((slopes[:, None, None] * scores - wanted) ** 2).sum(axis=2)
    best = errors.sum(axis=1).argmin()
    return Choice(float(ALPHAS[best]), n_edges, path[best], errors[best])
