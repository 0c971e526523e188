"""How alike two subjects' features are (eq. 9)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asdkit.population._distance_correlation import distance_correlations

Similarity = str | Callable[[NDArray[Any], NDArray[Any]], Any]

SIMILARITIES = ("dcor", "correlation", "dcor-as-printed")

# A smaller mean distance is float32's rounding of zero.
_NARROWEST = 1e-5


def fit_similarities(
    X: NDArray[Any], similarity: Similarity
) -> tuple[NDArray[np.float32], float | None]:
    """Return the similarities among X's rows, and the kernel width that they set."""
    if callable(similarity):
        return similarities(X, None, similarity, None), None
    distances = _distances(X, None, similarity)
    np.fill_diagonal(distances, 0)
    width = float(distances.sum(dtype=np.float64)) / max(len(X) * (len(X) - 1), 1)
    return _gaussian(distances, width), width


def similarities(
    X: NDArray[Any], Y: NDArray[Any] | None, similarity: Similarity, width: float | None
) -> NDArray[np.float32]:
    """Return the similarities of X's rows to Y's, or to each other if Y is None."""
    if callable(similarity):
        return _call(similarity, X, Y)
    assert width is not None
    return _gaussian(_distances(X, Y, similarity), width)


def _distances(X: NDArray[Any], Y: NDArray[Any] | None, name: str) -> NDArray[Any]:
    if name == "correlation":
        rows = _unit_rows(X)
        coefficients = rows @ (rows if Y is None else _unit_rows(Y)).T
    else:
        coefficients = distance_correlations(X, Y, np.float32)
    if name == "dcor-as-printed":
        return coefficients
    return np.subtract(1, coefficients, out=coefficients)


def _unit_rows(X: NDArray[Any]) -> NDArray[np.float32]:
    """Centre and scale rows so that products are Pearson's r; 0 for a constant row."""
    rows = np.subtract(X, X[:, :1], dtype=np.float64)
    rows -= rows.mean(axis=1, keepdims=True)
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    rows /= np.where(norms > 0, norms, 1)
    return rows.astype(np.float32, order="C")


def _gaussian(distances: NDArray[Any], width: float) -> NDArray[np.float32]:
    np.square(distances, out=distances)
    distances *= 0 if width < _NARROWEST else -0.5 / width**2
    return np.exp(distances, out=distances)


def _call(
    similarity: Callable[..., Any], X: NDArray[Any], Y: NDArray[Any] | None
) -> NDArray[np.float32]:
    other = X if Y is None else Y
    values = np.array(similarity(X, other), dtype=np.float32, order="C")
    if values.shape != (len(X), len(other)):
        raise ValueError(
            f"similarity(X, Y) must return a row per row of X and a column per row of "
            f"Y, {(len(X), len(other))}; got the shape {values.shape}."
        )
    if not 0 <= values.min() <= values.max() < np.inf:
        raise ValueError(
            "similarity(X, Y) must return finite weights of at least 0; got values "
            f"from {values.min():.3g} to {values.max():.3g}."
        )
    if Y is None:
        mirrored = np.abs(values - values.T)
        if mirrored.max() > 1e-4 * values.max():
            raise ValueError(
                "similarity(X, X) must be symmetric: edges have no direction."
            )
        return np.maximum(values, values.T, out=mirrored)
    return values
