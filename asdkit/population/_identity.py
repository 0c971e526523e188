"""Which rows are subjects that the graph already has."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from asdkit.population._graph import Nodes

NEW = -1

_SHARE_OF_SPREAD = 1e-3
_PHENOTYPE_ROUNDING = 1e-5


def find_nodes(
    rows: Nodes, fitted: Nodes, deviations: NDArray[Any]
) -> NDArray[np.intp]:
    """Return each row's node in the fitted graph, or ``NEW``.

    A row is a node if it has the node's phenotypes, missing ones included, and each
    feature is within a thousandth of its standard deviation.
    """
    # A feature that hardly varies, as PCA's last can, rounds as coarsely as the others.
    varying = deviations[deviations > 0]
    spread = deviations + (np.median(varying) / 10 if len(varying) else 1)

    def in_tolerances(nodes: Nodes) -> NDArray[np.float64]:
        phenotypes = np.nan_to_num(nodes.phenotypes / _PHENOTYPE_ROUNDING, nan=-1e18)
        return np.hstack([nodes.features / (_SHARE_OF_SPREAD * spread), phenotypes])

    tree = KDTree(
        in_tolerances(fitted), leafsize=64, compact_nodes=False, balanced_tree=False
    )
    distances, nodes = tree.query(in_tolerances(rows), p=np.inf, distance_upper_bound=1)
    return np.where(np.isfinite(distances), nodes, NEW)
