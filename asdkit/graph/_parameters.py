"""Checks of the densities and of a given partition."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from asdkit._validation import name_some
from asdkit.graph._bitsets import Floats, Integers


def read_densities(density: Any) -> Floats:
    """Give ``density`` as a 1-D array."""
    values = np.atleast_1d(np.asarray(density, dtype=object))
    if not len(values) or not all(
        isinstance(value, Real)
        and not isinstance(value, bool)
        and 0 <= float(value) <= 1
        for value in values
    ):
        raise ValueError(
            "density must be a share of the edges from 0 to 1, such as 0.2 for 20%, or "
            f"a list of such shares. Got {density!r}."
        )
    if len({name_density(value) for value in values}) < len(values):
        raise ValueError(f"density holds the same value twice: {density!r}.")
    return values.astype(np.float64)


def name_density(density: float) -> str:
    """Write a density for a column's name, without a range's rounding error."""
    return f"{float(density):.6g}"


def read_partition(partition: Any, regions: list[str]) -> Integers | None:
    """Number the modules of a partition given in the regions' order or by name."""
    if partition is None:
        return None
    if isinstance(partition, Mapping | pd.Series):
        by_name = {str(region): module for region, module in partition.items()}
        # A table's column keeps the regions' order under row numbers that name none.
        numbered = (
            isinstance(partition, pd.Series) and partition.index.dtype.kind == "i"
        )
        if not numbered or by_name.keys() >= set(regions):
            partition = [by_name.get(region) for region in regions]
    labels = np.asarray(partition, dtype=object)
    if labels.shape != (len(regions),):
        raise ValueError(
            f"partition must give one module for each of the {len(regions)} regions, "
            f"but has shape {labels.shape}."
        )
    modules = pd.factorize(labels)[0].astype(np.int64)
    if missing := [repr(regions[node]) for node in np.flatnonzero(modules < 0)]:
        raise ValueError(
            f"partition gives no module for the regions {name_some(missing)}."
        )
    return modules
