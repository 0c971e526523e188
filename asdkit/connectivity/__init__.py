"""From regional time series to one row of edges per subject."""

from asdkit.connectivity._transformer import Connectivity

__all__ = ["Connectivity"]
