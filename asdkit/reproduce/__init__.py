"""Both papers' experiments on ABIDE, each under its own and a leak-free protocol."""

from asdkit.reproduce._commands import reproduce_dfs_gcn, reproduce_graph_mlp

__all__ = ["reproduce_dfs_gcn", "reproduce_graph_mlp"]
