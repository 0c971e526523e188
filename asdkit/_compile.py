"""Compiled loops, and the memory that they run fastest on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import DTypeLike, NDArray

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], *, fastmath: bool = False) -> Any:
    """Compile on first use, without the GIL, cached on disk where that is possible."""
    try:
        return njit(cache=True, nogil=True, fastmath=fastmath, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return njit(nogil=True, fastmath=fastmath, **_OPTIONS)(function)


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile for kernels alone to call, which takes less time."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, **_OPTIONS}
    return njit(**options)(function)


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
