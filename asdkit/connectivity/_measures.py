"""One scan's connectivity matrix."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from asdkit.connectivity._geometry import log1p_gram, matrix_function
from asdkit.connectivity._scans import ROUNDING, Matrix, is_ready_matrix

# A number is the identity's share of the correlation matrix; None is Ledoit-Wolf.
Shrinkage = float | None


def correlation(scan: Matrix, shrinkage: Shrinkage) -> Matrix:
    """Return the shrunk correlation matrix, with zeros off a flat region's diagonal."""
    if is_ready_matrix(scan):
        matrix = _checked_correlations(scan) * (1 - (shrinkage or 0))
    elif shrinkage is None:
        matrix = _unit_diagonal(_ledoit_wolf(_unit_columns(scan)))
    else:
        unit = _unit_columns(scan)
        matrix = unit.T @ unit
        matrix *= 1 - shrinkage
    np.fill_diagonal(matrix, 1)
    return np.clip(matrix, -1, 1, out=matrix)


def covariance(scan: Matrix, shrinkage: Shrinkage) -> Matrix:
    """Return the matrix behind partial correlations and tangent vectors.

    With Ledoit-Wolf it keeps the signals' own scales, as nilearn does.
    """
    if shrinkage is None and not is_ready_matrix(scan):
        return _ledoit_wolf(_centred(scan))
    return correlation(scan, shrinkage)


def partial_correlation(scan: Matrix, shrinkage: Shrinkage) -> Matrix:
    """Return partial correlations, below the diagonal only."""
    matrix = covariance(scan, shrinkage)
    # The transposes are in LAPACK's memory order, which saves it copies.
    root, failed = lapack.dpotrf(matrix.T)
    if failed or (np.diag(root) ** 2 < 1e-12 * np.diag(matrix)).any():
        raise ValueError("the covariance has no inverse. Set a larger shrinkage.")
    precision = lapack.dpotri(root, overwrite_c=True)[0].T
    return np.negative(_unit_diagonal(precision), out=precision)


def logarithm(scan: Matrix, shrinkage: Shrinkage) -> Matrix:
    """Return the logarithm of the shrunk correlation matrix, up to its diagonal."""
    if shrinkage and len(scan) < scan.shape[1]:
        # log((1 - s) R + s I) = log(s) I + log(I + R (1 - s) / s), and R has low rank.
        return log1p_gram(_unit_columns(scan) * np.sqrt((1 - shrinkage) / shrinkage))
    matrix = correlation(scan, shrinkage)
    # Rounding would blur the exact zeros of a flat region.
    connected = np.count_nonzero(matrix, axis=0) > 1
    return matrix_function(matrix, np.log) * np.outer(connected, connected)


def window_mean(
    measure: Callable[[Matrix], Matrix], window: int | None, scan: Matrix
) -> Matrix:
    """Average a measure over evenly spread windows that cover the scan."""
    if window is None:
        return measure(scan)
    if is_ready_matrix(scan):
        raise ValueError("window needs time series, but this is a ready matrix.")
    if len(scan) < window:
        raise ValueError(
            f"the scan has {len(scan)} time points, fewer than window={window}."
        )
    count = 1 + -(-len(scan) // window)
    starts = np.unique(np.linspace(0, len(scan) - window, count).round().astype(int))
    total = sum(measure(scan[start : start + window]) for start in starts)
    return np.divide(total, len(starts))


def _centred(scan: Matrix) -> Matrix:
    # Subtracting the first time point makes a constant region exactly zero.
    centred = scan - scan[0]
    if not centred.any():
        raise ValueError("every region is flat, so the scan holds no signal.")
    centred -= centred.mean(axis=0)
    return centred


def _unit_columns(scan: Matrix) -> Matrix:
    centred = _centred(scan)
    norms = np.sqrt(np.einsum("tr,tr->r", centred, centred))
    centred /= np.where(norms > 0, norms, 1)
    return centred


def _unit_diagonal(matrix: Matrix) -> Matrix:
    """Scale a covariance matrix to correlations, in place."""
    variances = np.diag(matrix)
    scales = np.where(variances > 0, variances, 1) ** -0.5
    matrix *= scales
    matrix *= scales[:, None]
    return matrix


def _ledoit_wolf(centred: Matrix) -> Matrix:
    """Return scikit-learn's ``LedoitWolf`` estimate from one matrix product."""
    n_times, n_regions = centred.shape
    sample = centred.T @ centred
    sample /= n_times
    variance = np.trace(sample) / n_regions
    energy = np.vdot(sample, sample)
    frame_energies = np.einsum("tr,tr->t", centred, centred)
    noise = (np.mean(frame_energies**2) - energy) / n_times
    distance = energy - n_regions * variance**2
    shrinkage = np.clip(noise / distance, 0, 1) if distance > 0 else 0.0
    sample *= 1 - shrinkage
    sample.flat[:: n_regions + 1] += shrinkage * variance
    return sample


def _checked_correlations(matrix: Matrix) -> Matrix:
    if np.abs(matrix).max() > 1 + ROUNDING:
        raise ValueError(
            f"the table is a symmetric matrix with values up to "
            f"{np.abs(matrix).max():.3g}, so it holds no correlations. Undo Fisher's z "
            "with numpy.tanh, or scale a covariance to a unit diagonal."
        )
    diagonal = np.abs(np.diag(matrix))
    if np.minimum(diagonal, 1 - diagonal).max() > ROUNDING:
        raise ValueError(
            "the table is a symmetric matrix whose diagonal is neither 1 nor 0, so it "
            "holds no correlations. Scale a covariance to a unit diagonal."
        )
    return matrix
