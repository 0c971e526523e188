"""Functions and means of symmetric positive definite matrices."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from asdkit.connectivity._scans import Matrix

MOST_STEPS = 50
# The size of the mean logarithm, per matrix entry, at which nilearn too stops.
TOLERANCE = 1e-7


def matrix_function(matrix: Matrix, function: Callable[[Matrix], Matrix]) -> Matrix:
    """Apply a function to the eigenvalues of a positive definite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    if values[0] <= values[-1] * len(values) * np.finfo(float).eps:
        raise ValueError(
            "the connectivity matrix is not positive definite. Set a larger shrinkage."
        )
    return (vectors * function(values)) @ vectors.T


def inverse_root(matrix: Matrix) -> Matrix:
    return matrix_function(matrix, lambda values: values**-0.5)


def tangent_vector(matrix: Matrix, whitening: Matrix) -> Matrix:
    """Map a matrix to the tangent space at the one that ``whitening`` whitens."""
    return matrix_function(whitening @ matrix @ whitening.T, np.log)


def log1p_gram(factor: Matrix) -> Matrix:
    """Return log(I + factor.T @ factor), decomposing the smaller Gram matrix."""
    values, vectors = np.linalg.eigh(factor @ factor.T)
    values = np.maximum(values, np.finfo(float).tiny)
    root = (vectors * np.sqrt(np.log1p(values) / values)).T @ factor
    return root.T @ root


def geometric_mean(matrices: Sequence[Matrix]) -> Matrix:
    """Return the matrix at which the tangent vectors of all others average to zero."""
    zero = np.zeros_like(matrices[0])
    whitening = inverse_root(sum(matrices, zero) / len(matrices))
    step, previous = 1.0, zero
    for _ in range(MOST_STEPS):
        drift = sum((tangent_vector(m, whitening) for m in matrices), zero)
        drift /= len(matrices)
        # Barzilai-Borwein steps converge on ill-conditioned scans, where 1 oscillates.
        curvature = np.vdot(previous, previous - drift)
        if curvature > 0:
            step = min(1.0, float(step * np.vdot(previous, previous) / curvature))
        values, vectors = np.linalg.eigh(drift)
        whitening = (vectors * np.exp(-step * values / 2)) @ vectors.T @ whitening
        previous = drift
        if np.linalg.norm(drift) < TOLERANCE * drift.size:
            break
    else:
        warnings.warn(
            f"The geometric mean did not converge in {MOST_STEPS} steps. Set a larger "
            "shrinkage, or reference='mean'.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return np.linalg.inv(whitening.T @ whitening)
