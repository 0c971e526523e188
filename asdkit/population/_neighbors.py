"""Each subject's strongest edges, found without holding all the weights at once."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import gen_batches

from asdkit._compile import kernel

_TILE = 2048


def strongest_edges(
    weigh: Callable[[slice, slice], NDArray[np.float32]],
    shape: tuple[int, ...],
    n_neighbors: int,
    *,
    symmetric: bool = False,
) -> sparse.csr_array:
    """Keep each row's largest weights, of a matrix that ``weigh`` gives tile by tile.

    Ties go to the earlier column. Only half of a ``symmetric`` matrix is asked for.
    """
    n_rows, n_columns = shape
    weights = np.zeros((n_rows, min(n_neighbors, n_columns)), dtype=np.float32)
    neighbors = np.zeros(weights.shape, dtype=np.int32)
    for rows, columns in product(
        gen_batches(n_rows, _TILE), gen_batches(n_columns, _TILE)
    ):
        if symmetric and columns.start < rows.start:
            continue
        tile = np.ascontiguousarray(weigh(rows, columns))
        _offer_to_rows(tile, columns.start, weights[rows], neighbors[rows])
        if symmetric and columns != rows:
            _offer_to_columns(tile, rows.start, weights[columns], neighbors[columns])
    starts = np.arange(n_rows + 1, dtype=np.int32) * weights.shape[1]
    edges = sparse.csr_array((weights.ravel(), neighbors.ravel(), starts), shape=shape)
    edges.eliminate_zeros()
    edges.sort_indices()
    return edges


@kernel
def _offer_to_rows(tile: Any, first: int, weights: Any, neighbors: Any) -> None:
    for i in range(tile.shape[0]):
        weakest = weights[i, -1]
        for j in range(tile.shape[1]):
            if tile[i, j] > weakest:
                weakest = _insert(weights[i], neighbors[i], tile[i, j], first + j)


@kernel
def _offer_to_columns(tile: Any, first: int, weights: Any, neighbors: Any) -> None:
    # Reading a transposed tile instead would miss the cache at every step.
    weakest = weights[:, -1].copy()
    for i in range(tile.shape[0]):
        for j in range(tile.shape[1]):
            if tile[i, j] > weakest[j]:
                weakest[j] = _insert(weights[j], neighbors[j], tile[i, j], first + i)


@kernel
def _insert(weights: Any, neighbors: Any, weight: float, neighbor: int) -> Any:
    """Insert an edge into a descending list, and return the weakest that remains."""
    place = len(weights) - 1
    while place > 0 and weights[place - 1] < weight:
        weights[place], neighbors[place] = weights[place - 1], neighbors[place - 1]
        place -= 1
    weights[place], neighbors[place] = weight, neighbor
    return weights[-1]
