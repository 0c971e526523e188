"""Feature selection: deep feature selection and the Fisher score."""

from typing import TYPE_CHECKING

from asdkit._lazy import lazy_exports

if TYPE_CHECKING:
    from asdkit.selection._dfs import DFSSelector
    from asdkit.selection._fisher import fisher_score

__getattr__, __dir__ = lazy_exports(
    __name__, {"DFSSelector": "_dfs", "fisher_score": "_fisher"}
)

__all__ = ["DFSSelector", "fisher_score"]
