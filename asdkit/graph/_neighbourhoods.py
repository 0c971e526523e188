"""What happens among a node's neighbours: triangles and local efficiency."""

import numpy as np
from numpy.typing import NDArray

from asdkit._compile import aligned_zeros, kernel
from asdkit.graph._bitsets import ONE, ZERO, Floats, Words
from asdkit.graph._machine import (
    LANES,
    fill,
    lowest_bit,
    overlaps,
    popcount,
    total,
    where,
)


def count_linked_pairs(graphs: Words) -> Floats:
    """Count each node's ordered pairs of linked neighbours: twice its triangles."""
    pairs = np.zeros(graphs.shape[:2])
    rows = aligned_zeros(graphs.shape[2], LANES, dtype=np.uint64)
    _count_linked_pairs(graphs, graphs.view(np.uint32), rows, pairs)
    return pairs


def sum_local_closeness(graphs: Words) -> Floats:
    """Sum 1 / distance over ordered pairs in the graph of each node's neighbours."""
    sums = np.zeros(graphs.shape[:2])
    unseen = np.empty(graphs.shape[2], np.uint64)
    _sum_local_closeness(graphs, unseen, np.empty(graphs.shape[1], np.uint64), sums)
    return sums


@kernel
def _count_linked_pairs(
    graphs: Words, strips: NDArray[np.uint32], rows: Words, pairs: Floats
) -> None:
    n_graphs, n_nodes, n_words = graphs.shape
    for index in range(n_graphs):
        for first in range(0, n_nodes, LANES):
            for lane in range(min(LANES, n_nodes - first)):
                for word in range(n_words):
                    rows[word, lane] = graphs[index, first + lane, word]
            for node in range(n_nodes):
                linked = np.int64(strips[index, node, first // LANES])
                if linked:
                    shared = fill(0.0)
                    for word in range(n_words):
                        shared = shared + overlaps(
                            rows, word, graphs[index, node, word]
                        )
                    pairs[index, node] += total(where(linked, shared, fill(0.0)))


@kernel
def _sum_local_closeness(
    graphs: Words, unseen: Words, queue: Words, sums: Floats
) -> None:
    n_graphs, n_nodes, n_words = graphs.shape
    for index in range(n_graphs):
        graph = graphs[index]
        for node in range(n_nodes):
            for source in range(n_nodes):
                bit = ONE << np.uint64(source % 64)
                if not graph[node, source // 64] & bit:
                    continue
                size = 0
                for word in range(n_words):
                    unseen[word] = graph[node, word]
                    size += popcount(unseen[word])
                unseen[source // 64] ^= bit
                queue[0] = source
                head, tail, depth = 0, 1, 0
                while head < tail < size:
                    depth, end = depth + 1, tail
                    for word in range(n_words):
                        found = ZERO
                        for position in range(np.uint64(head), np.uint64(end)):
                            if found == unseen[word]:
                                break
                            found |= graph[queue[position], word] & unseen[word]
                        unseen[word] ^= found
                        while found:
                            queue[np.uint64(tail)] = 64 * word + lowest_bit(found)
                            tail += 1
                            found &= found - ONE
                    sums[index, node] += (tail - end) / depth
                    head = end
