"""The built-in measures, as formulas over what the kernels count."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asdkit.graph._bitsets import Floats, Integers, Words, count_degrees
from asdkit.graph._modules import count_module_edges, louvain
from asdkit.graph._neighbourhoods import count_linked_pairs, sum_local_closeness
from asdkit.graph._paths import PathSums, sum_paths
from asdkit.graph._spectrum import leading_eigenvectors, sum_over_neighbours

_PAPER_GLOBAL = ("path_length", "efficiency", "transitivity", "assortativity")
_PAPER_NODAL = (
    "clustering",
    "betweenness",
    "eigenvector",
    "participation",
    "module_zscore",
)
DEFAULT_MEASURES = _PAPER_GLOBAL + _PAPER_NODAL
GLOBAL_MEASURES = (*_PAPER_GLOBAL, "modularity")
NODAL_MEASURES = (
    *_PAPER_NODAL,
    "degree",
    "local_efficiency",
    "nodal_efficiency",
    "module",
)


class _Shared:
    """A property computed once for each instance.

    Before Python 3.12, ``functools.cached_property`` holds one lock for all instances,
    so threads would wait for each other's batches.
    """

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: type) -> Any:
        value = vars(instance)[self.compute.__name__] = self.compute(instance)
        return value


class Graphs:
    """A batch of graphs with an attribute for each measure, computed when first read.

    Global measures have shape ``(n_graphs,)`` and nodal ones ``(n_graphs, n_nodes)``.
    ``partition`` replaces Louvain's modules. ``betweenness`` says whether that measure
    will be read, as it shares one search with the other path measures.
    """

    def __init__(
        self, bits: Words, partition: Integers | None, betweenness: bool
    ) -> None:
        self.bits = bits
        self.n_nodes = bits.shape[1]
        self._partition = partition
        self._with_betweenness = betweenness

    @_Shared
    def degree(self) -> Integers:
        degrees = np.zeros(self.bits.shape[:2], np.int64)
        count_degrees(self.bits, degrees)
        return degrees

    @property
    def path_length(self) -> Floats:
        return _ratio(self._paths.distance.sum(axis=1), self._paths.reached.sum(axis=1))

    @property
    def efficiency(self) -> Floats:
        return self.nodal_efficiency.mean(axis=1)

    @property
    def nodal_efficiency(self) -> Floats:
        return self._paths.inverse_distance / (self.n_nodes - 1)

    @property
    def betweenness(self) -> Floats:
        return self._paths.betweenness

    @property
    def clustering(self) -> Floats:
        return _ratio(self._linked_pairs, self._pairs)

    @property
    def transitivity(self) -> Floats:
        return _ratio(self._linked_pairs.sum(axis=1), self._pairs.sum(axis=1))

    @property
    def local_efficiency(self) -> Floats:
        return _ratio(sum_local_closeness(self.bits), self._pairs)

    @property
    def assortativity(self) -> Floats:
        # Centred on the mean degree at the end of an edge, the sums do not cancel.
        mean = _ratio((self.degree**2).sum(axis=1), self.degree.sum(axis=1))
        centred = self.degree - mean[:, None]
        covariance = (centred * sum_over_neighbours(self.bits, centred)).sum(axis=1)
        return _ratio(covariance, (self.degree * centred**2).sum(axis=1))

    @property
    def eigenvector(self) -> Floats:
        return leading_eigenvectors(self.bits, self.degree)

    @_Shared
    def module(self) -> Integers:
        if self._partition is None:
            return louvain(self.bits)
        return np.tile(self._partition, (len(self.bits), 1))

    @property
    def modularity(self) -> Floats:
        volume = self.degree.sum(axis=1)
        expected = _ratio(
            (self.degree * self._module_sums(self.degree)).sum(axis=1), volume
        )
        return _ratio(self._module_edges[0].sum(axis=1) - expected, volume)

    @property
    def participation(self) -> Floats:
        return _ratio(self.degree**2 - self._module_edges[1], self.degree**2)

    @property
    def module_zscore(self) -> Floats:
        within = self._module_edges[0]
        size = self._module_sums(np.ones_like(within))
        centred = within - self._module_sums(within) / size
        return _ratio(centred, np.sqrt(self._module_sums(centred**2) / size))

    @_Shared
    def _paths(self) -> PathSums:
        return sum_paths(self.bits, self.degree, self._with_betweenness)

    @property
    def _pairs(self) -> Integers:
        return self.degree * (self.degree - 1)

    @_Shared
    def _linked_pairs(self) -> Floats:
        return count_linked_pairs(self.bits)

    @_Shared
    def _module_edges(self) -> tuple[Integers, Integers]:
        return count_module_edges(self.bits, self.module)

    def _module_sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give every node the sum of ``values`` over its module."""
        bins = self.module + self.n_nodes * np.arange(len(values))[:, None]
        return np.bincount(bins.ravel(), values.ravel())[bins]


def _ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> Floats:
    """Divide, with 0 where the measure is undefined."""
    zeros = np.zeros(numerator.shape)
    return np.divide(numerator, denominator, out=zeros, where=denominator != 0)
