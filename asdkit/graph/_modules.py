"""Modules by Louvain's method, and how each node's edges spread over modules.

Nodes are swept in their own order and gains are compared as integers, so a partition
depends on the graph alone.
"""

import numpy as np
from numpy.typing import NDArray

from asdkit._compile import aligned_zeros, kernel, subroutine
from asdkit.graph._bitsets import ONE, ZERO, Integers, Words
from asdkit.graph._machine import lowest_bit, popcount

Weights = NDArray[np.int32]

_LINE = 16  # The weights in a cache line.


def louvain(graphs: Words) -> Integers:
    """Label each graph's modules from 0. An isolated node is a module of its own."""
    n_nodes = graphs.shape[1]
    # An odd number of cache lines in a row spreads a column over the whole cache.
    width = -(-n_nodes // _LINE) * _LINE | _LINE
    weights, links = aligned_zeros(2, n_nodes, width, dtype=np.int32)
    modules = np.empty(graphs.shape[:2], np.int64)
    _louvain(graphs, weights, links, np.empty((5, n_nodes), np.int64), modules)
    return modules


def count_module_edges(graphs: Words, modules: Integers) -> tuple[Integers, Integers]:
    """Count each node's edges into its own module, and sum squared counts over all."""
    within, squares = np.zeros((2, *modules.shape), np.int64)
    members = np.empty(graphs.shape[1:], np.uint64)
    rest = np.empty(graphs.shape[2], np.uint64)
    _count_module_edges(graphs, modules, members, rest, within, squares)
    return within, squares


@kernel
def _louvain(
    graphs: Words,
    weights: Weights,
    links: Weights,
    scratch: Integers,
    modules: Integers,
) -> None:
    n_graphs, n_nodes, n_words = graphs.shape
    strength, module, label, mass = scratch[0], scratch[1], scratch[2], scratch[3]
    for index in range(n_graphs):
        volume = 0
        for node in range(n_nodes):
            modules[index, node] = node
            strength[node] = 0
            for word in range(n_words):
                bits = graphs[index, node, word]
                strength[node] += popcount(bits)
                start = np.uint64(64 * word)
                for bit in range(np.uint64(min(64, weights.shape[1] - 64 * word))):
                    weights[node, start + bit] = (bits >> bit) & ONE
            volume += strength[node]

        size = n_nodes
        while _move_nodes(weights, links, scratch, size, volume):
            # Each module becomes a node. Its inner edges count in its strength alone.
            merged = 0
            for node in range(size):
                label[node] = -1
            for node in range(size):
                if label[module[node]] < 0:
                    label[module[node]] = merged
                    merged += 1
            for node in range(n_nodes):
                modules[index, node] = label[module[modules[index, node]]]
            for old in range(size):
                new = label[old]
                if new >= 0:
                    strength[new] = mass[old]
                    for other in range(merged):
                        weights[new, other] = 0
                    for node in range(size if mass[old] else 0):
                        if links[old, node] and module[node] != old:
                            weights[new, label[module[node]]] += links[old, node]
            size = merged


@subroutine
def _move_nodes(
    weights: Weights, links: Weights, scratch: Integers, size: int, volume: int
) -> bool:
    """Move single nodes while modularity rises. Return whether any moved.

    ``links[m, i]`` is the weight between module ``m`` and node ``i``. ``mass[m]`` is
    the strength of its nodes, and ``alive`` lists in order the modules that have any.
    """
    strength, module, mass, alive = scratch[0], scratch[1], scratch[3], scratch[4]
    width = -(-size // _LINE) * _LINE
    n_alive = 0
    for node in range(size):
        module[node], mass[node], alive[n_alive] = node, strength[node], node
        n_alive += strength[node] > 0
        for other in range(width):
            links[node, other] = weights[node, other]

    moved, node, settled = False, 0, 0
    while settled < size:
        own, degree = module[node], strength[node]
        mass[own] -= degree
        best, best_gain = own, volume * links[own, node] - degree * mass[own]
        for position in range(n_alive if degree else 0):  # Isolated nodes never move.
            candidate = np.uint64(alive[position])
            gain = volume * links[candidate, np.uint64(node)] - degree * mass[candidate]
            if gain > best_gain:
                best, best_gain = alive[position], gain
        mass[best] += degree
        settled += 1
        if best != own:
            module[node], moved, settled = best, True, 1
            for other in range(width):
                links[best, other] += weights[node, other]
            if mass[own]:
                for other in range(width):
                    links[own, other] -= weights[node, other]
            else:
                place = 0
                for position in range(n_alive):
                    place += alive[position] < own
                n_alive -= 1
                later = alive[place:]
                for position in range(n_alive - place):
                    later[position] = later[position + 1]
        node = node + 1 if node + 1 < size else 0
    return moved


@kernel
def _count_module_edges(
    graphs: Words,
    modules: Integers,
    members: Words,
    rest: Words,
    within: Integers,
    squares: Integers,
) -> None:
    n_graphs, n_nodes, n_words = graphs.shape
    for index in range(n_graphs):
        for node in range(n_nodes):
            for word in range(n_words):
                members[node, word] = ZERO
        for node in range(n_nodes):
            members[modules[index, node], node // 64] |= ONE << np.uint64(node % 64)
        for node in range(n_nodes):
            for word in range(n_words):
                rest[word] = graphs[index, node, word]
            for first in range(n_words):
                while rest[first]:
                    module = modules[index, 64 * first + lowest_bit(rest[first])]
                    count = 0
                    for word in range(n_words):
                        count += popcount(rest[word] & members[module, word])
                        rest[word] &= ~members[module, word]
                    squares[index, node] += count * count
                    if module == modules[index, node]:
                        within[index, node] = count
