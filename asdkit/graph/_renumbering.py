"""Graphs in breadth-first order, where nodes with close numbers lie close together."""

import numpy as np

from asdkit._compile import kernel
from asdkit.graph._bitsets import ONE, Integers, Words
from asdkit.graph._machine import lowest_bit


def renumber(graphs: Words, degrees: Integers) -> tuple[Words, Integers]:
    """Give the graphs in that order, isolated nodes last, and each node's number."""
    renumbered, numbers = np.zeros_like(graphs), np.full_like(degrees, -1)
    _renumber(graphs, degrees, np.empty(graphs.shape[1], np.int64), renumbered, numbers)
    return renumbered, numbers


@kernel
def _renumber(
    graphs: Words,
    degrees: Integers,
    queue: Integers,
    renumbered: Words,
    numbers: Integers,
) -> None:
    n_graphs, n_nodes, n_words = graphs.shape
    for index in range(n_graphs):
        number = numbers[index]
        head, tail, last = 0, 0, n_nodes
        for root in range(n_nodes):
            if not degrees[index, root]:
                last -= 1
                number[root] = last
            elif number[root] < 0:
                queue[tail], number[root] = root, tail
                tail += 1
            while head < tail:
                column, bit = np.uint64(head // 64), ONE << np.uint64(head % 64)
                for word in range(n_words):
                    bits = graphs[index, queue[head], word]
                    while bits:
                        other = np.uint64(64 * word + lowest_bit(bits))
                        if number[other] < 0:
                            queue[tail], number[other] = other, tail
                            tail += 1
                        renumbered[index, np.uint64(number[other]), column] |= bit
                        bits &= bits - ONE
                head += 1
