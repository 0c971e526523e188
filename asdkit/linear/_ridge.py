"""Ridge regression whose weights can vary along a basis, solved in the dual.

A subject's features count once for each of its basis functions, so the kernel is
(features @ features.T) * (basis @ basis.T) + 1. The 1 is the intercept.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from asdkit._splits import Rows

Array = NDArray[np.floating]
Folds = Sequence[tuple[Rows, Rows]]

# Penalties to choose among, for features scaled to a mean squared row norm of 1.
ALPHAS = np.logspace(-1.5, 2, 15)


def kernel_matrix(features: Array, basis: Array) -> Array:
    kernel = features @ features.T
    kernel *= basis @ basis.T
    kernel += 1
    return kernel


def held_out_path(kernel: Array, targets: Array, folds: Folds) -> Array:
    """Predict each fold from the others, for all penalties, from one decomposition.

    With H the inverse of the penalised kernel, a fold's residuals under a fit to the
    other rows are ``solve(H[fold, fold], (H @ targets)[fold])``.
    """
    values, vectors = linalg.eigh(kernel, driver="evd", check_finite=False)
    shrunk = 1 / (np.maximum(values, 0) + ALPHAS[:, None].astype(values.dtype))
    duals = vectors @ (shrunk[:, :, None] * (vectors.T @ targets))
    path = np.zeros_like(duals)
    for _, test in folds:
        blocks = (vectors[test] * shrunk[:, None]) @ vectors[test].T
        path[:, test] = targets[test] - np.linalg.solve(blocks, duals[:, test])
    return path


def primal_path(features: Array, targets: Array, new_features: Array) -> Array:
    """Predict new rows for all penalties, where features are few and basis-free."""
    centre, offset = features.mean(axis=0), targets.mean(axis=0)
    centred = features - centre
    values, vectors = np.linalg.eigh(centred.T @ centred)
    moments = vectors.T @ (centred.T @ targets)
    weights = moments / (np.maximum(values, 0) + ALPHAS[:, None])[:, :, None]
    return (new_features - centre) @ vectors @ weights + offset


def solve(
    features: Array, basis: Array, targets: Array, alpha: float, kernel: Array | None
) -> tuple[Array, Array]:
    """Return weights (n_basis, n_features, n_targets) and intercepts.

    Without a ready kernel none is formed, so time and memory are linear in the rows.
    """

    def weights_of(dual: Array) -> Array:
        return (basis * dual[:, None].astype(basis.dtype)).T @ features

    def times_kernel(dual: Array) -> Array:
        if kernel is not None:
            return kernel @ dual.astype(kernel.dtype) + alpha * dual
        scores = (features @ weights_of(dual).T * basis).sum(axis=1)
        return scores + dual.sum() + alpha * dual

    system = LinearOperator((len(features),) * 2, times_kernel, dtype=np.float64)
    duals = [cg(system, target.astype(float), rtol=1e-5)[0] for target in targets.T]
    return np.stack([weights_of(dual) for dual in duals], axis=-1), np.sum(
        duals, axis=1
    )


def predict(features: Array, basis: Array, weights: Array, intercepts: Array) -> Array:
    return np.einsum("nb,bnt->nt", basis, features @ weights) + intercepts
