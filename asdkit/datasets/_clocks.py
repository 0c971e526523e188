"""Columns that give the time or number the volumes, and are no region's signal."""

import numpy as np

CLOCK_NAMES = {"time", "tr", "volume", "frame", "timepoint"}
# No signal rises at every one of this many volumes.
LONGEST_RISE = 30


def is_clock(column: np.ndarray) -> bool:
    """Tell a clock by its values, also if volumes are scrubbed or it starts anew."""
    times = column[np.isfinite(column)]
    if len(times) < 4:
        return False
    steps = np.sort(times[1:] - times[:-1])
    usual = steps[len(steps) // 2]
    mostly_even = 2 * np.count_nonzero(abs(steps - usual) < 0.02 * usual) > len(steps)
    return bool(mostly_even or (steps[0] > 0 and len(steps) >= LONGEST_RISE))


def find_clocks(values: np.ndarray, names: list[str] | None) -> list[int]:
    """Return the clocks among the first two columns and the last."""
    if values.shape[1] < 3:
        return []
    ends = (0, 1, values.shape[1] - 1)
    clocks = {column for column in ends if is_clock(values[:, column])}
    if abs(len(values) - values.shape[1]) <= 1:
        # A matrix's correlations, which may well rise down a column, end at 1.
        clocks = {column for column in clocks if np.nanmax(values[:, column]) > 1}
    if len(clocks) == len(ends):
        return []  # The signals themselves rise.
    if names and names[0].partition("(")[0].strip().lower() in CLOCK_NAMES:
        clocks.add(0)
    return sorted(clocks)
