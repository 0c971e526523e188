"""The compiled loops of distance correlation; the innermost runs over subjects."""

from functools import partial
from typing import Any

import numpy as np
from numba import njit

from asdkit._compile import kernel

STEP = 4  # The loops are unrolled over this many features.

_kernel = partial(kernel, fastmath=True)
_inlined = njit(fastmath=True, forceinline=True)


@_kernel
def centred_ramp(lanes: Any, low: Any, high: Any, ramp: Any) -> None:
    """Fill ``ramp`` with how far each value has climbed from ``low`` to ``high``."""
    mean, scale = np.zeros(len(low)), np.zeros(len(low))
    for i in range(len(lanes)):
        for lane in range(len(low)):
            ramp[i, lane] = min(max(lanes[i, lane], low[lane]), high[lane]) - low[lane]
            mean[lane] += ramp[i, lane]
    for lane in range(len(low)):
        mean[lane] /= len(lanes)
        if high[lane] > low[lane]:
            scale[lane] = (high[lane] - low[lane]) ** -0.5
    for i in range(len(lanes)):
        for lane in range(len(low)):
            ramp[i, lane] = (ramp[i, lane] - mean[lane]) * scale[lane]


@_kernel
def add_ramp_term(
    ramp: Any, order: Any, gaps: Any, running: Any, total: Any, out: Any
) -> None:
    """Add ``ramp @ Ky @ ramp`` to ``out[y, x]``: gaps times squared running sums."""
    for y in range(len(order)):
        running.fill(0)
        total.fill(0)
        for k in range(0, order.shape[1], STEP):
            i0, i1, i2, i3 = _four(order[y], k)
            g0, g1, g2, g3 = _four(gaps[y], k)
            for x in range(ramp.shape[1]):
                s0 = running[x] + ramp[i0, x]
                s1 = s0 + ramp[i1, x]
                s2 = s1 + ramp[i2, x]
                s3 = running[x] = s2 + ramp[i3, x]
                total[x] += g0 * s0 * s0 + g1 * s1 * s1 + g2 * s2 * s2 + g3 * s3 * s3
        for x in range(len(total)):
            out[y, x] += total[x]


@_kernel
def add_bridge_term(
    order: Any, rise: Any, fall: Any, lanes: Any, total: Any, out: Any
) -> None:
    """Add ``sum(bridges * Ky)`` to ``out[x, y]``, in squares of 4 by 4 features."""
    n_rows, n_blocks, size = rise.shape
    for x, block in np.ndindex(n_rows, n_blocks):
        features = order[x, block * size :]
        rises, falls = rise[x, block], fall[x, block]
        total.fill(0)
        for j in range(0, size, STEP):
            j0, j1, j2, j3 = _four(features, j)
            for i in range(0, j + 1, STEP):
                i0, i1, i2, i3 = _four(features, i)
                w0 = _bridge_row(rises, falls, i, j)
                w1 = _bridge_row(rises, falls, i + 1, j)
                w2 = _bridge_row(rises, falls, i + 2, j)
                w3 = _bridge_row(rises, falls, i + 3, j)
                for y in range(lanes.shape[1]):
                    others = lanes[j0, y], lanes[j1, y], lanes[j2, y], lanes[j3, y]
                    total[y] += (
                        _weighted_minima(w0, lanes[i0, y], others)
                        + _weighted_minima(w1, lanes[i1, y], others)
                        + _weighted_minima(w2, lanes[i2, y], others)
                        + _weighted_minima(w3, lanes[i3, y], others)
                    )
        for y in range(len(total)):
            out[x, y] += total[y]


@_inlined
def _four(values: Any, start: int) -> Any:
    return values[start], values[start + 1], values[start + 2], values[start + 3]


@_inlined
def _bridge_row(rises: Any, falls: Any, i: int, j: int) -> Any:
    """Return ``bridges[i, j : j + 4]``, doubled where it stands for its mirror too."""
    if i < j:
        rise = rises[i] + rises[i]
        f0, f1, f2, f3 = _four(falls, j)
        return rise * f0, rise * f1, rise * f2, rise * f3
    return (
        rises[j] * falls[i],
        rises[min(i, j + 1)] * falls[max(i, j + 1)],
        rises[min(i, j + 2)] * falls[max(i, j + 2)],
        rises[i] * falls[j + 3],
    )


@_inlined
def _weighted_minima(weights: Any, value: Any, others: Any) -> Any:
    return (
        weights[0] * min(value, others[0])
        + weights[1] * min(value, others[1])
        + weights[2] * min(value, others[2])
        + weights[3] * min(value, others[3])
    )
