"""Shortest paths in chains and lattices: Brandes' algorithm, one source at a time."""

import math

import numpy as np

from asdkit._compile import kernel, subroutine
from asdkit.graph._bitsets import ONE, ZERO, Floats, Nodes, Words, list_neighbours


def sum_deep_paths(
    graph: Words, starts: Words, neighbours: Nodes, betweenness: bool, sums: Floats
) -> None:
    """Overwrite one graph's rows of :class:`PathSums`, of shape (4, n_nodes)."""
    # A step is an edge on a shortest path from the source, from parent to child.
    steps = np.empty((4, len(neighbours) + len(graph)), np.uint16)
    counts = np.zeros((3, len(graph)))
    totals = np.zeros(sums.shape)
    _search(graph, starts, neighbours, betweenness, steps, counts, totals)
    sums[:] = totals


@kernel
def _search(
    graph: Words,
    starts: Words,
    neighbours: Nodes,
    betweenness: bool,
    steps: Nodes,
    counts: Floats,
    sums: Floats,
) -> None:
    queue, depths, parents, children = steps[0], steps[1], steps[2], steps[3]
    paths, credit, share = counts[0], counts[1], counts[2]
    n_nodes = len(graph)
    list_neighbours(graph, starts, neighbours)
    for source in range(n_nodes):
        for node in range(n_nodes):
            depths[node], paths[node], credit[node] = n_nodes, 0.0, 0.0
        queue[0], depths[source], paths[source] = source, 0, 1.0
        head, tail, n_steps = ZERO, ONE, ZERO
        while head < tail:
            parent = queue[head]
            head += ONE
            depth, count = depths[parent] + ONE, paths[parent]
            for edge in range(starts[parent], starts[parent + ONE]):
                child = neighbours[edge]
                if depths[child] >= depth:
                    queue[tail] = child
                    tail += np.uint64(depths[child] > depth)
                    depths[child] = depth
                    paths[child] += count
                    parents[n_steps], children[n_steps] = parent, child
                    n_steps += ONE

        # The graph is undirected, so a node's sums can run over the sources.
        for node in range(n_nodes):
            if 0 < depths[node] < n_nodes:
                sums[0, node] += 1
                sums[1, node] += depths[node]
                sums[2, node] += 1 / depths[node]
        if not betweenness:
            continue
        overflowed = False
        for node in range(n_nodes):
            share[node] = 1 / paths[node]
            overflowed |= paths[node] == math.inf
        if overflowed:
            _depend_in_logarithms(parents[:n_steps], children[:n_steps], paths, credit)
        else:
            while n_steps:
                n_steps -= ONE
                child = children[n_steps]
                credit[parents[n_steps]] += credit[child] + share[child]
        credit[source] = 0.0
        for node in range(n_nodes):
            sums[3, node] += credit[node] * (1.0 if overflowed else paths[node])


@subroutine
def _depend_in_logarithms(
    parents: Nodes, children: Nodes, log_paths: Floats, dependency: Floats
) -> None:
    """Add up one source's dependencies where its counts of paths exceed a float64.

    That takes some 2,000 nodes: 650 layers of three, each fully linked to the next.
    """
    for node in range(len(log_paths)):
        log_paths[node] = 0.0 if node == parents[0] else -math.inf
    for step in range(len(parents)):
        parent, child = parents[step], children[step]
        log_paths[child] = np.logaddexp(log_paths[child], log_paths[parent])
    for step in range(len(parents) - 1, -1, -1):
        parent, child = parents[step], children[step]
        share = math.exp(log_paths[parent] - log_paths[child])
        dependency[parent] += share * (1 + dependency[child])
