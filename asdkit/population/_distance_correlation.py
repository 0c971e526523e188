"""Distance correlation of every pair of rows, exact, in O(p^1.5) a pair.

The squared distance covariance of two rows is proportional to ``trace(H Kx H Ky)``,
where ``H`` centres and ``Kx[i, j] = min(x[i], x[j])`` is the covariance of a Brownian
motion. Cut the sorted values of x into blocks. The motion is then its linear
interpolation between the cuts plus an independent bridge inside each block::

    Kx = ramps @ ramps.T + bridges

There is one ramp a block, and its product with ``Ky`` is a running sum in the order of
y. ``bridges`` is block diagonal in the order of x, so few of its entries are visited.
Unlike the O(p log p) algorithms, neither part branches on the data, so each runs over
many rows at once in the processor's vector lanes.
"""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import combinations_with_replacement, pairwise, product
from math import isqrt
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from sklearn.utils import gen_batches

from asdkit._compile import aligned_zeros
from asdkit._validation import validate_features
from asdkit.population._distance_kernels import (
    STEP,
    add_bridge_term,
    add_ramp_term,
    centred_ramp,
)

_LANES = 128


def pairwise_distance_correlation(X: Any, Y: Any = None) -> NDArray[Any]:
    """Compute the distance correlation between every row of X and every row of Y.

    Each entry equals ``dcor.distance_correlation(x, y)``: the features are the
    observations. It is 1 for rows that are linearly related, with either sign, and 0
    if a row is constant.

    Parameters
    ----------
    X : array-like of shape (n_rows_X, n_features)
        One row per subject.
    Y : array-like of shape (n_rows_Y, n_features), default=None
        None compares X with itself, in half the time.

    Returns
    -------
    ndarray of shape (n_rows_X, n_rows_Y)
        Values in [0, 1].

    Examples
    --------
    >>> from asdkit import pairwise_distance_correlation
    >>> x = [-2, -1, 0, 1, 2]
    >>> pairwise_distance_correlation([x], [[2, 1, 0, -1, -2], [4, 1, 0, 1, 4]])
    array([[1.        , 0.5159...]])
    """
    first = validate_features(None, X)
    second = None if Y is None else validate_features(None, Y)
    if second is not None and first.shape[1] != second.shape[1]:
        raise ValueError(
            f"X has {first.shape[1]} features but Y has {second.shape[1]}; distance "
            "correlation pairs them one to one."
        )
    return distance_correlations(first, second, np.float64)


def distance_correlations(
    X: NDArray[Any], Y: NDArray[Any] | None, dtype: DTypeLike
) -> NDArray[Any]:
    """Work on validated arrays. float32 is faster, and good to about 1e-5."""
    other = X if Y is None else Y
    squared = np.empty((len(X), len(other)), dtype)
    if _dcor_is_faster(*squared.shape, X.shape[1]):
        return _call_dcor(X, other).astype(squared.dtype)

    def tiles(values: NDArray[Any]) -> list[_Tile]:
        batches = gen_batches(len(values), _LANES)
        return list(pool.map(lambda rows: _Tile(values, rows, squared.dtype), batches))

    def fill(pair: tuple[_Tile, _Tile]) -> None:
        x, y = pair
        block = squared[x.rows, y.rows] = _squared_correlations(x, y)
        if Y is None:
            squared[y.rows, x.rows] = (block + block.T) / 2 if x is y else block.T

    # torch's count follows OMP_NUM_THREADS, which joblib lowers in its workers.
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        if Y is None:
            list(pool.map(fill, combinations_with_replacement(tiles(X), 2)))
        else:
            list(pool.map(fill, product(tiles(X), tiles(Y))))
    return np.sqrt(squared.clip(0, 1, out=squared), out=squared)


def _dcor_is_faster(n_rows_x: int, n_rows_y: int, n_features: int) -> bool:
    """Few rows leave most lanes idle, so dcor's O(p log p) overtakes them sooner."""
    busy_lanes = min(n_rows_x, n_rows_y, _LANES)
    return n_features > 25_000 * busy_lanes


def import_dcor() -> ModuleType:
    """Import dcor, which takes seconds, and undo what that does to torch's threads."""
    n_threads = torch.get_num_threads()
    # This starts numba's thread pool, which sets OpenMP's count to its own.
    dcor = import_module("dcor")
    if torch.get_num_threads() != n_threads:
        torch.set_num_threads(n_threads)
    return dcor


def _call_dcor(X: NDArray[Any], Y: NDArray[Any]) -> NDArray[Any]:
    dcor = import_dcor()
    X, Y = X.astype(np.float64), Y.astype(np.float64)
    return np.array([[dcor.distance_correlation(x, y) for y in Y] for x in X])


class _Tile:
    """Up to ``_LANES`` rows, scaled to a distance variance of 1, sorted and cut.

    Sorted rows are padded to whole blocks with their maximum, which carries no weight.
    """

    def __init__(self, X: NDArray[Any], rows: slice, dtype: np.dtype[Any]) -> None:
        self.rows = rows
        values = np.ascontiguousarray(X[rows], dtype=np.float64)
        n_rows, n_features = values.shape
        order = values.argsort(axis=1)
        places = order + n_features * np.arange(n_rows)[:, None]
        ascending, centring = _normalize(values.take(places))

        def unsort(sorted_values: NDArray[Any]) -> NDArray[Any]:
            restored = np.empty(values.shape, dtype)
            restored.ravel()[places] = sorted_values[:, :n_features]
            return restored

        self.centring = unsort(centring)
        self.lanes = aligned_zeros(n_features, _LANES, dtype=dtype)
        self.lanes[:, :n_rows] = unsort(ascending).T

        block = STEP * isqrt(n_features // 6 + 1)  # Balances the two kernels.
        padding = (0, 0), (0, -n_features % block)
        ascending = np.pad(ascending, padding, mode="edge")
        self.order = np.pad(order.astype(np.uint32), padding)
        self.gaps = np.diff(ascending, append=ascending[:, -1:]).astype(dtype)

        # Inside a block, bridges[i, j] == rise[i] * fall[j] for i <= j.
        cuts = np.hstack([ascending[:, ::block], ascending[:, -1:]])
        widths = np.diff(cuts)[:, :, None]
        rise = ascending.reshape(n_rows, -1, block) - cuts[:, :-1, None]
        fall = (widths - rise) / np.where(widths > 0, widths, 1)
        later = fall.sum(axis=2, keepdims=True) - fall.cumsum(axis=2)
        sums = fall * rise.cumsum(axis=2) + rise * later
        self.bridge_sums = unsort(sums.reshape(n_rows, -1))
        self.rise, self.fall = rise.astype(dtype), fall.astype(dtype)
        self.cuts = aligned_zeros(cuts.shape[1], _LANES, dtype=dtype)
        self.cuts[:, :n_rows] = cuts.T


def _normalize(ascending: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Scale sorted rows to ``trace(H K H K) == 1``, and return their centring terms.

    ``(H K H)[i, j] == K[i, j] - centring[i] - centring[j]``.
    """
    n = ascending.shape[1]
    spans = ascending[:, -1:] - ascending[:, :1]
    ascending = (ascending - ascending[:, [n // 2]]) / np.where(spans > 0, spans, 1)
    n_larger = np.arange(n)[::-1]
    means = (ascending.cumsum(axis=1) + n_larger * ascending) / n
    mean = means.mean(axis=1, keepdims=True)
    terms = (2 * n_larger + 1) * ascending**2 - 2 * n * means**2
    trace = terms.sum(axis=1, keepdims=True) + (n * mean) ** 2
    norm = np.sqrt(np.where(spans > 0, trace, 1))
    return ascending / norm, (means - mean / 2) / norm


def _squared_correlations(x: _Tile, y: _Tile) -> NDArray[np.float64]:
    n_x, n_y, dtype = len(x.order), len(y.order), x.lanes.dtype
    ramp = aligned_zeros(len(x.lanes), _LANES, dtype=dtype)
    running, total = aligned_zeros(2, _LANES, dtype=dtype)
    # The blocks are added up in float64, or their small terms would be lost.
    ramps, bridges = np.zeros((n_y, _LANES)), np.zeros((n_x, _LANES))
    for low, high in pairwise(x.cuts):
        centred_ramp(x.lanes, low, high, ramp)
        add_ramp_term(ramp, y.order, y.gaps, running, total, ramps)
    add_bridge_term(x.order, x.rise, x.fall, y.lanes, total, bridges)
    # einsum, since BLAS would start threads of its own beside ours.
    centring = np.einsum("xp,yp->xy", x.bridge_sums, y.centring)
    return ramps.T[:n_x] + bridges[:, :n_y] - 2 * centring
