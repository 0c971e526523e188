"""Ready models: ordinary scikit-learn estimators from time series to labels."""

from typing import TYPE_CHECKING

from asdkit._lazy import lazy_exports

if TYPE_CHECKING:
    from asdkit.pipelines._dfs_gcn import make_dfs_gcn, make_population_gcn
    from asdkit.pipelines._graph_mlp import make_graph_ensemble, make_graph_mlp
    from asdkit.pipelines._recommended import make_recommended

_HOMES = {
    "make_dfs_gcn": "_dfs_gcn",
    "make_graph_ensemble": "_graph_mlp",
    "make_graph_mlp": "_graph_mlp",
    "make_population_gcn": "_dfs_gcn",
    "make_recommended": "_recommended",
}
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)

__all__ = [
    "make_dfs_gcn",
    "make_graph_ensemble",
    "make_graph_mlp",
    "make_population_gcn",
    "make_recommended",
]
