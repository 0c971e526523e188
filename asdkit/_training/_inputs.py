"""A network's settings and features, checked and scaled before training."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

_VALUES_AT_ONCE = 2**18


def check_number(
    value: Any,
    name: str,
    *,
    positive: bool = False,
    whole: bool = False,
    below: float = np.inf,
) -> None:
    """Refuse a setting that is negative, NaN or not below ``below``."""
    number: Any = value if isinstance(value, Integral if whole else Real) else np.nan
    if not 0 <= number < below or (positive and number == 0):
        kind = "a whole number" if whole else "a finite number"
        least = "above 0" if positive else "of at least 0"
        most = f" and below {below:g}" if below < np.inf else ""
        raise ValueError(f"{name} must be {kind} {least}{most}. Got {value!r}.")


def check_sizes(hidden_layer_sizes: Any) -> list[int]:
    """Return the widths of the hidden layers, from one number or several."""
    sizes = np.ravel(hidden_layer_sizes).tolist()
    for size in sizes:
        check_number(size, "Each of hidden_layer_sizes", positive=True, whole=True)
    return list(sizes)


def check_device(device: Any) -> None:
    """Refuse a device that torch does not know or this machine does not have."""
    try:
        torch.empty(0, device=device)
    except (AssertionError, RuntimeError, TypeError) as error:
        raise ValueError(f"device={device!r} cannot be used: {error}") from error


def fit_scaling(X: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each column's mean and standard deviation, which is 0 if it is constant.

    Unlike ``StandardScaler``, this makes no copy of X.
    """
    mean = X.mean(axis=0, dtype=np.float64)
    low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
    # Differences in the last bits alone are rounding, which scaling must not magnify.
    spread = high - low
    varies = spread > 8 * np.finfo(X.dtype).eps * np.abs(mean)
    unit = np.where(varies, spread, np.inf)
    squares = np.zeros_like(mean)
    for rows in _blocks(X):
        # In units of the spread, no square overflows or underflows.
        deviations = (X[rows] - mean) / unit
        squares += np.einsum("ij,ij->j", deviations, deviations)
    return mean, np.sqrt(squares / len(X)) * spread


def standardize(
    X: NDArray[Any], mean: NDArray[Any], scale: NDArray[Any], dtype: Any = np.float32
) -> NDArray[Any]:
    """Centre and scale X. A column whose scale is 0 becomes 0, whatever it holds."""
    scale = np.where(scale > 0, scale, np.inf)
    scaled = np.empty(X.shape, dtype)
    for rows in _blocks(X):
        scaled[rows] = (X[rows] - mean) / scale
    return scaled


def _blocks(X: NDArray[Any]) -> list[slice]:
    size = max(1, _VALUES_AT_ONCE // X.shape[1])
    return [slice(start, start + size) for start in range(0, len(X), size)]
