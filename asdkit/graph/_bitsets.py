"""Binary graphs as bitsets, and how connectivity becomes them.

A graph is an array of shape ``(n_nodes, n_words)``: bit ``j % 64`` of word ``j // 64``
in row ``i`` is the edge between ``i`` and ``j``. Viewed as uint32, a row holds one lane
mask for each *strip* of ``LANES`` consecutive nodes. Such views need a little-endian
processor.
"""

import numpy as np
from numpy.typing import NDArray

from asdkit._compile import kernel, subroutine
from asdkit.graph._machine import lowest_bit, popcount

Words = NDArray[np.uint64]
Nodes = NDArray[np.uint16]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

ZERO = np.uint64(0)
ONE = np.uint64(1)

_ORIENTATIONS = {"pos": np.positive, "neg": np.negative, "abs": np.absolute}


def count_edges(densities: Floats, n_nodes: int) -> Integers:
    """Give the number of edges at each density. Halves round up, as in bctpy."""
    exact = (n_nodes * n_nodes - n_nodes) * densities / 2
    return (np.floor(exact) + (exact % 1 >= 0.5)).astype(np.int64)


def threshold(
    edges: Floats, n_nodes: int, counts: Integers, sign: str, strict: bool
) -> Words:
    """Keep each subject's strongest edges, once for each of ``counts``.

    Returns an array of shape ``(n_subjects * n_counts, n_nodes, n_words)``.
    """
    zeros = edges == 0
    n_zeros = np.count_nonzero(zeros)
    strength = np.empty(edges.shape)

    def orient() -> None:
        _ORIENTATIONS[sign](edges, out=strength)
        if n_zeros and not strict:  # Zeros rank below every edge.
            strength[zeros] = -np.inf

    orient()
    positions = edges.shape[1] - np.maximum(counts, 1)
    if 2 * n_zeros > zeros.size:  # NumPy selects slowly among many ties.
        strength.sort(axis=1)
    else:
        strength.partition(positions.min(), axis=1)
        if len(counts) > 1:
            strength[:, positions.min() :].sort(axis=1)
    cutoffs = strength.take(positions, axis=1)
    orient()  # Cheaper than the memory for a copy.
    graphs = np.zeros((cutoffs.size, n_nodes, -(-n_nodes // 64)), np.uint64)
    _keep_strongest(strength, cutoffs, counts, 0.0 if strict else -np.inf, graphs)
    return graphs


def unpack(graph: Words) -> Floats:
    """Give one graph's adjacency matrix."""
    bits = np.unpackbits(
        graph.view(np.uint8), axis=1, count=len(graph), bitorder="little"
    )
    return bits.astype(np.float64)


@kernel
def _keep_strongest(
    strength: Floats, cutoffs: Floats, counts: Integers, floor: float, graphs: Words
) -> None:
    """Set the edges above each cutoff, and as many at it as the count leaves room for.

    No edge at or below ``floor`` is set, so a graph may fall short of its count.
    """
    for index in range(len(graphs)):
        subject, level = index // len(counts), index % len(counts)
        values, graph = strength[subject], graphs[index]
        cutoff, ties = floor, 0
        if cutoffs[subject, level] > floor:
            cutoff, ties = cutoffs[subject, level], counts[level]
            for edge in range(len(values)):
                ties -= values[edge] > cutoff
        for node in range(1, len(graph)):
            for word in range((node + 63) // 64):
                start = np.uint64(node * (node - 1) // 2 + 64 * word)
                kept = tied = ZERO
                for bit in range(np.uint64(min(64, node - 64 * word))):
                    kept |= np.uint64(values[start + bit] > cutoff) << bit
                    tied |= np.uint64(values[start + bit] == cutoff) << bit
                while tied and ties:
                    kept |= ONE << np.uint64(lowest_bit(tied))
                    tied &= tied - ONE
                    ties -= 1
                graph[node, word] = kept
                while kept:
                    other = np.uint64(64 * word + lowest_bit(kept))
                    graph[other, node // 64] |= ONE << np.uint64(node % 64)
                    kept &= kept - ONE


@kernel
def count_degrees(graphs: Words, degrees: Integers) -> None:
    """Add every node's number of neighbours to ``degrees``."""
    for index in range(len(graphs)):
        for node in range(graphs.shape[1]):
            for word in range(graphs.shape[2]):
                degrees[index, node] += popcount(graphs[index, node, word])


@subroutine
def list_neighbours(graph: Words, starts: Words, neighbours: Nodes) -> None:
    """Write the neighbours of node ``i`` to ``neighbours[starts[i]:starts[i + 1]]``."""
    end = ZERO
    for node in range(len(graph)):
        starts[node] = end
        for word in range(graph.shape[1]):
            bits = graph[node, word]
            while bits:
                neighbours[end] = 64 * word + lowest_bit(bits)
                end += ONE
                bits &= bits - ONE
    starts[len(graph)] = end


def neighbour_buffers(degrees: Integers) -> tuple[Words, Nodes]:
    """Allocate what :func:`list_neighbours` fills, for the largest of the graphs."""
    return (
        np.empty(degrees.shape[1] + 1, np.uint64),
        np.empty(degrees.sum(axis=1).max(), np.uint16),
    )
