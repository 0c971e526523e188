"""Shortest paths: Brandes' algorithm from a strip of sources at once, one in each lane.

A node is visited only at the depths where some source of the strip first reaches it. In
a brain graph that is two or three visits for the whole strip. In a long chain it is one
for each source, which wastes the lanes, so such graphs go to ``_deep_paths``.

A sparse graph is renumbered first. Sources that lie close together share more of their
visits, and its many isolated nodes take up no lanes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asdkit._compile import aligned_zeros, kernel, subroutine
from asdkit.graph._bitsets import (
    ONE,
    ZERO,
    Floats,
    Integers,
    Nodes,
    Words,
    list_neighbours,
    neighbour_buffers,
)
from asdkit.graph._deep_paths import sum_deep_paths
from asdkit.graph._machine import (
    LANES,
    fill,
    load,
    lowest_bit,
    overlaps,
    popcount,
    positive,
    store,
    total,
    where,
)
from asdkit.graph._renumbering import renumber

_SPARSE = 0.06  # The density below which renumbering repays its cost.
_NODE_COST = 4  # In ``_deep_paths``, where an edge costs about as much as a visit here.


class PathSums(NamedTuple):
    """For each graph and node, sums over the other nodes that it reaches."""

    reached: Floats
    distance: Floats
    inverse_distance: Floats
    betweenness: Floats


class _Search(NamedTuple):
    """Working memory for one strip of sources."""

    starts: Words  # The graph as neighbour lists.
    neighbours: Nodes
    sources: Words  # (n_words, LANES): the strip's rows of the graph, transposed.
    unseen: Integers  # For each node, the mask of sources that are yet to reach it.
    nodes: Integers  # The visits in order of depth: the node,
    masks: Integers  # and the sources that reach it at that depth.
    ends: Integers  # The visits at depth d are ends[d - 1]:ends[d].
    frontier: Words  # The set of nodes visited at one depth.
    paths: Floats  # (n_nodes, LANES): the number of shortest paths from each source.
    credit: Floats  # (n_nodes, LANES): (1 + dependency) / paths.
    pending: Floats  # One depth's results, held back until all of them are known.


def sum_paths(graphs: Words, degrees: Integers, betweenness: bool) -> PathSums:
    """Search every graph from every node. Betweenness stays 0 unless asked for."""
    _, n_nodes, n_words = graphs.shape
    search = _Search(
        *neighbour_buffers(degrees),
        sources=aligned_zeros(n_words, LANES, dtype=np.uint64),
        unseen=np.empty(n_nodes, np.int64),
        nodes=np.empty(n_nodes * LANES, np.int64),
        masks=np.empty(n_nodes * LANES, np.int64),
        ends=np.zeros(n_nodes + 2, np.int64),
        frontier=np.empty(n_words, np.uint64),
        paths=aligned_zeros(n_nodes, LANES),
        credit=aligned_zeros(n_nodes, LANES),
        pending=aligned_zeros(n_nodes, LANES),
    )
    sparse = degrees.sum(axis=1) < _SPARSE * n_nodes**2
    ordered, sizes = graphs, np.full(len(graphs), n_nodes)
    if sparse.any():
        ordered = graphs.copy()
        ordered[sparse], numbers = renumber(graphs[sparse], degrees[sparse])
        sizes[sparse] = np.count_nonzero(degrees[sparse], axis=1)
    sums = np.zeros((4, *degrees.shape))
    deep = np.zeros(len(graphs), bool)
    _sum_paths(ordered, ordered.view(np.uint32), sizes, search, betweenness, sums, deep)
    if sparse.any():
        sums[:, sparse] = np.take_along_axis(sums[:, sparse], numbers[None], axis=2)
    overflowed = ~np.isfinite(sums[3]).all(axis=1)  # Too many paths for a float64.
    for index in np.flatnonzero(deep | overflowed):
        sum_deep_paths(graphs[index], *search[:2], betweenness, sums[:, index])
    return PathSums(*sums)


@kernel
def _sum_paths(
    graphs: Words,
    strips: NDArray[np.uint32],
    sizes: Integers,
    search: _Search,
    betweenness: bool,
    sums: Floats,
    deep: NDArray[np.bool_],
) -> None:
    """Search the first ``sizes[i]`` nodes of graph ``i``, or mark it as ``deep``."""
    starts, neighbours, sources, unseen, nodes, masks, ends = search[:7]
    paths, credit = search.paths, search.credit
    for index in range(len(graphs)):
        n_nodes = sizes[index]
        graph = graphs[index, :n_nodes]
        list_neighbours(graph, starts, neighbours)
        deep_cost = np.int64(starts[n_nodes]) + _NODE_COST * graphs.shape[1]
        for first in range(0, n_nodes, LANES):
            # Giving up repeats the finished strips, so the rest must repay them.
            max_visits = deep_cost * n_nodes // (n_nodes - first)

            # Depth 1 is the graph itself. Isolated sources take no part.
            active = 0
            for lane in range(min(LANES, n_nodes - first)):
                active |= (starts[first + lane + 1] > starts[first + lane]) << lane
                for word in range(len(sources)):
                    sources[word, lane] = graph[first + lane, word]
            end = 0
            for node in range(n_nodes):
                mask = np.int64(strips[index, node, first // LANES])
                itself = 1 << (node - first) if 0 <= node - first < LANES else 0
                unseen[node] = active & ~mask & ~itself
                store(paths, node, where(mask, fill(1.0), fill(0.0)))
                store(credit, node, fill(0.0))
                nodes[end], masks[end] = node, mask
                end += mask != 0
            ends[1] = end

            depth = 1
            while ends[depth - 1] < ends[depth] <= max_visits:
                depth += 1
                # The graph is undirected, so a node's sums can run over the sources.
                for visit in range(ends[depth - 2], ends[depth - 1]):
                    count = popcount(masks[visit])
                    sums[0, index, nodes[visit]] += count
                    sums[1, index, nodes[visit]] += count * (depth - 1)
                    sums[2, index, nodes[visit]] += count / (depth - 1)
                _advance(graph, search, depth)
            if ends[depth] > max_visits:
                deep[index] = True
                break
            if betweenness:
                _retreat(graph, search, depth - 1, sums[3, index])


@subroutine
def _advance(graph: Words, search: _Search, depth: int) -> None:
    """Record the visits at ``depth`` and count the paths that lead to them."""
    starts, neighbours, sources, unseen, nodes, masks, ends = search[:7]
    paths, pending = search.paths, search.pending
    n_words = (len(graph) + 63) // 64
    begin = end = ends[depth - 1]
    for word in range(n_words):
        if 8 * (begin - ends[depth - 2]) > len(graph):  # Nearly every node is adjacent.
            candidates = ~ZERO >> np.uint64(max(0, 64 * (word + 1) - len(graph)))
        else:
            candidates = ZERO
            for visit in range(np.uint64(ends[depth - 2]), np.uint64(begin)):
                candidates |= graph[np.uint64(nodes[visit]), word]
        while candidates:
            node = 64 * word + lowest_bit(candidates)
            candidates &= candidates - ONE
            if not unseen[node]:
                continue
            count = fill(0.0)
            if depth == 2 and starts[node + 1] - starts[node] > 2 * n_words:
                # Paths of two steps are common neighbours.
                for part in range(n_words):
                    count = count + overlaps(sources, part, graph[node, part])
            else:
                for edge in range(starts[node], starts[node + 1]):
                    count = count + load(paths, neighbours[edge])
            mask = positive(count) & unseen[node]
            unseen[node] ^= mask
            nodes[end], masks[end] = node, mask
            store(pending, end - begin, count)
            end += mask != 0
    ends[depth] = end
    for visit in range(begin, end):
        node, count = nodes[visit], load(pending, visit - begin)
        store(paths, node, where(masks[visit], count, load(paths, node)))


@subroutine
def _retreat(graph: Words, search: _Search, deepest: int, betweenness: Floats) -> None:
    """Pass dependencies back from the deepest visits to the sources."""
    starts, neighbours, _, _, nodes, masks, ends, frontier = search[:8]
    paths, credit, pending = search[8:]
    n_words = (len(graph) + 63) // 64
    for depth in range(deepest, 0, -1):
        n_deeper = ends[depth + 1] - ends[depth]
        for visit in range(ends[depth - 1], ends[depth]):
            node = nodes[visit]
            owed = fill(0.0)
            begin, end = starts[node], starts[node + 1]
            if 2 * n_deeper > len(graph) or end - begin < 2 * n_words:
                for edge in range(begin, end):
                    owed = owed + load(credit, neighbours[edge])
            elif n_deeper:  # Most neighbours have nothing to pass back: skip them.
                for word in range(n_words):
                    deeper = graph[node, word] & frontier[word]
                    while deeper:
                        owed = owed + load(credit, 64 * word + lowest_bit(deeper))
                        deeper &= deeper - ONE
            store(pending, visit - ends[depth - 1], owed)
        for word in range(n_words):
            frontier[word] = ZERO
        for visit in range(ends[depth - 1], ends[depth]):
            node, mask = nodes[visit], masks[visit]
            owed, count = load(pending, visit - ends[depth - 1]), load(paths, node)
            betweenness[node] += total(where(mask, owed * count, fill(0.0)))
            if depth > 1:
                store(
                    credit,
                    node,
                    where(mask, owed + fill(1.0) / count, load(credit, node)),
                )
                frontier[node // 64] |= ONE << np.uint64(node % 64)
