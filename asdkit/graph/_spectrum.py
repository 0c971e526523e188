"""Products with the adjacency matrix, and its leading eigenvector by Lanczos' method.

Power iteration needs about n**2 steps on a chain of n nodes and never settles on a
bipartite graph. Lanczos needs about n there, and some twenty on a brain graph.
"""

import math

import numpy as np
from numpy.typing import NDArray

from asdkit._compile import aligned_zeros, kernel, subroutine
from asdkit.graph._bitsets import (
    Floats,
    Integers,
    Nodes,
    Words,
    list_neighbours,
    neighbour_buffers,
)
from asdkit.graph._machine import LANES, fill, load, store, total, where

_TOLERANCE = 2e-12  # Of the residual, relative to the eigenvalue.
_NOISE = 1e-10  # Smaller entries are left over outside the leading component.
_MAX_RESTARTS = 100


def sum_over_neighbours(graphs: Words, values: Floats) -> Floats:
    """Multiply each graph's adjacency matrix by its row of ``values``."""
    sums = np.empty((len(graphs), _padded(graphs.shape[1])))
    _multiply_each(graphs.view(np.uint32), values, sums)
    return sums[:, : graphs.shape[1]]


def leading_eigenvectors(graphs: Words, degrees: Integers) -> Floats:
    """Give each graph's non-negative leading eigenvector, or zeros if it has no edge.

    Where components tie for the largest eigenvalue, the result is the projection of a
    constant vector on their eigenspace, which does not depend on the order of nodes.
    """
    n_nodes = graphs.shape[1]
    vectors = np.zeros((len(graphs), _padded(n_nodes)))
    vectors[:, :n_nodes] = degrees > 0
    max_steps = n_nodes + 32
    basis = aligned_zeros(max_steps + 1, vectors.shape[1])
    tridiagonal = np.zeros((3, max_steps + 1))
    buffers = neighbour_buffers(degrees)
    strips = graphs.view(np.uint32)
    if not _lanczos(graphs, strips, degrees, *buffers, basis, tridiagonal, vectors):
        raise np.linalg.LinAlgError("Eigenvector centrality did not converge.")
    magnitudes = np.abs(vectors[:, :n_nodes])
    return np.where(magnitudes > _NOISE, magnitudes, 0.0)


def _padded(n_nodes: int) -> int:
    return -(-n_nodes // LANES) * LANES


@subroutine
def _multiply(strips: NDArray[np.uint32], vector: Floats, product: Floats) -> None:
    for strip in range(len(product) // LANES):
        sums = fill(0.0)
        for node in range(len(strips)):
            sums = where(strips[node, strip], sums + fill(vector[node]), sums)
        store(product, strip, sums)


@kernel
def _multiply_each(
    strips: NDArray[np.uint32], vectors: Floats, products: Floats
) -> None:
    for index in range(len(strips)):
        _multiply(strips[index], vectors[index], products[index])


@subroutine
def _dot(left: Floats, right: Floats) -> float:
    sums = fill(0.0)
    for strip in range(len(left) // LANES):
        sums = sums + load(left, strip) * load(right, strip)
    return total(sums)


@subroutine
def _combine(target: Floats, scale: float, other: Floats, weight: float) -> None:
    """Set ``target`` to ``scale * target + weight * other``."""
    for strip in range(len(target) // LANES):
        scaled = fill(scale) * load(target, strip)
        store(target, strip, scaled + fill(weight) * load(other, strip))


@kernel
def _lanczos(
    graphs: Words,
    strips: NDArray[np.uint32],
    degrees: Integers,
    starts: Words,
    neighbours: Nodes,
    basis: Floats,
    tridiagonal: Floats,
    vectors: Floats,
) -> bool:
    """Turn each starting vector into the eigenvector. Return whether all converged."""
    n_nodes = graphs.shape[1]
    alpha, beta, weights = tridiagonal[0], tridiagonal[1], tridiagonal[2]
    for index in range(len(graphs)):
        vector = vectors[index]
        volume = max_degree = 0
        for node in range(n_nodes):
            volume += degrees[index, node]
            max_degree = max(max_degree, degrees[index, node])
        if volume == 0:
            continue
        sparse = 12 * volume < n_nodes * n_nodes  # Neighbour lists then beat the masks.
        if sparse:
            list_neighbours(graphs[index], starts, neighbours)

        # The basis is not kept orthogonal, so a late check can misjudge the residual.
        # Only a restart's first step, which measures it directly, ends the search.
        for _ in range(_MAX_RESTARTS):
            _combine(basis[0], 0.0, vector, 1 / math.sqrt(_dot(vector, vector)))
            size, next_check, converged = 0, 10, False
            while not converged and size < len(basis) - 1:
                current, following = basis[size], basis[size + 1]
                if sparse:
                    for node in range(n_nodes):
                        value = 0.0
                        for edge in range(starts[node], starts[node + 1]):
                            value += current[neighbours[edge]]
                        following[node] = value
                else:
                    _multiply(strips[index], current, following)
                if size:
                    _combine(following, 1.0, basis[size - 1], -beta[size - 1])
                alpha[size] = _dot(following, current)
                _combine(following, 1.0, current, -alpha[size])
                norm = beta[size] = math.sqrt(_dot(following, following))
                size += 1
                if size >= next_check or norm < 1e-3 or size == len(basis) - 1:
                    next_check = size + 3 + size // 16
                    top = _top_eigenpair(alpha, beta, size, max_degree + 1.0, weights)
                    tolerance = _TOLERANCE if size == 1 else _TOLERANCE / 4
                    converged = norm * abs(weights[size - 1]) <= tolerance * top
                if not converged:
                    _combine(following, 1 / norm, current, 0.0)
            for step in range(size):
                _combine(vector, 1.0 if step else 0.0, basis[step], weights[step])
            if converged and size == 1:
                break
        else:
            return False
    return True


@subroutine
def _top_eigenpair(
    alpha: Floats, beta: Floats, size: int, bound: float, vector: Floats
) -> float:
    """Give a tridiagonal matrix's largest eigenvalue, and write its unit vector."""
    # Laguerre's method descends to the top root of the characteristic polynomial,
    # which is the product of the pivots of (value - matrix).
    value = bound
    for _ in range(200):
        inverse = slope = bend = first = second = 0.0
        for row in range(size):
            pull = beta[row - 1] * beta[row - 1] * inverse if row else 0.0
            pivot = value - alpha[row] - pull
            if pivot <= 0:  # At the root, within rounding.
                first = math.inf
                break
            inverse = 1 / pivot
            bend = pull * (bend - 2 * slope * slope) * inverse
            slope = (1 + pull * slope) * inverse
            first += slope
            second += slope * slope - bend
        spread = (size - 1) * (size * second - first * first)
        step = size / (first + (math.sqrt(spread) if spread > 0 else 0.0))
        value -= step
        if step <= 1e-15 * value:
            break

    # From the last row up the entries grow, which keeps the recurrence stable.
    vector[size], vector[size - 1] = 0.0, 1.0
    squares = 1.0
    for row in range(size - 1, 0, -1):
        entry = (value - alpha[row]) * vector[row] - beta[row] * vector[row + 1]
        vector[row - 1] = entry / beta[row - 1]
        squares += vector[row - 1] * vector[row - 1]
    for row in range(size):
        vector[row] /= math.sqrt(squares)
    return value
