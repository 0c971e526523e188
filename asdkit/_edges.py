"""The order and names of edges: the lower triangle row by row, as in nilearn."""

from collections.abc import Sequence
from functools import lru_cache
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

SEPARATOR = " -- "


def edge_indices(n_regions: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the row and the column of each edge: (1, 0), (2, 0), (2, 1), ..."""
    return np.tril_indices(n_regions, k=-1)


def count_regions(n_edges: int) -> int:
    """Return the number of regions that have this many edges between them."""
    n_regions = (1 + isqrt(1 + 8 * n_edges)) // 2
    fewer = n_regions * (n_regions - 1) // 2
    if fewer != n_edges:
        raise ValueError(
            f"X has {n_edges} features, which is no triangle of a matrix: {n_regions} "
            f"regions have {fewer} edges and {n_regions + 1} have {fewer + n_regions}. "
            "Pass every edge, before any feature selection."
        )
    return n_regions


def numbered_regions(n_regions: int) -> list[str]:
    """Return the names of regions that have none: their positions."""
    return [str(region) for region in range(n_regions)]


def edge_names(regions: Sequence[Any]) -> NDArray[np.object_]:
    """Name every edge by its two regions."""
    names = np.array([str(region) for region in regions], dtype=object)
    for name in names:
        if SEPARATOR in name:
            raise ValueError(
                f"The region name {name!r} contains {SEPARATOR!r}, which separates "
                "the two regions in an edge's name. Rename the region."
            )
    rows, columns = edge_indices(len(names))
    return (names + SEPARATOR)[rows] + names[columns]


def split_edge_name(name: Any) -> tuple[str, str] | None:
    """Return the two regions of an edge's name, or None if it names no edge."""
    first, separator, second = str(name).partition(SEPARATOR)
    return (first, second) if separator else None


def regions_of(columns: Sequence[Any]) -> list[str] | None:
    """Return the regions whose edges these columns name, or None if they name none."""
    n_regions = count_regions(len(columns))
    # Each row of the triangle starts with its edge to the first region.
    pairs = [split_edge_name(columns[r * (r - 1) // 2]) for r in range(1, n_regions)]
    named = [pair for pair in pairs if pair is not None]
    if not named or len(named) < len(pairs):
        return None
    regions = [named[0][1], *(pair[0] for pair in named)]
    if not np.array_equal(edge_names(regions), np.asarray(columns, dtype=object)):
        raise ValueError(
            "The columns of X name edges, but are not all the edges of one atlas in "
            "the order that Connectivity gives them. Do not sort or select columns "
            "before this step."
        )
    return regions


def to_edges(matrices: NDArray[Any]) -> NDArray[Any]:
    """Flatten (..., n_regions, n_regions) matrices to (..., n_edges) rows."""
    *leading, n_regions, _ = matrices.shape
    return matrices.reshape(*leading, n_regions**2).take(_flat_places(n_regions), -1)


def to_matrices(edges: NDArray[Any], diagonal: float = 0.0) -> NDArray[Any]:
    """Unfold (..., n_edges) rows to symmetric (..., n_regions, n_regions) matrices."""
    n_regions = count_regions(edges.shape[-1])
    matrices = np.full((*edges.shape[:-1], n_regions, n_regions), diagonal, edges.dtype)
    rows, columns = edge_indices(n_regions)
    matrices[..., rows, columns] = matrices[..., columns, rows] = edges
    return matrices


@lru_cache(maxsize=1)
def _flat_places(n_regions: int) -> NDArray[np.intp]:
    rows, columns = edge_indices(n_regions)
    return rows * n_regions + columns
