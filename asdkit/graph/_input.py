"""Connectivity as users bring it: rows of edges, or a matrix for each subject."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from asdkit._edges import count_regions, regions_of, to_edges, to_matrices
from asdkit._validation import name_rows, validate_features

MAX_REGIONS = 10_000

# Relative to the largest entry. Single-precision rounding stays well below it.
_ASYMMETRY = 1e-5


@dataclass(frozen=True)
class Connectomes:
    """Checked input. Matrices are flattened a batch at a time, to copy no more."""

    subjects: Any
    n_regions: int
    regions: list[str] | None

    def __len__(self) -> int:
        return len(self.subjects)

    def edges(self, rows: slice) -> NDArray[Any]:
        """Give these subjects' edges, of shape (n_subjects, n_edges)."""
        batch = self.subjects[rows]
        if np.ndim(batch[0]) == 2:
            batch = [to_edges(np.asarray(matrix)) for matrix in batch]
        return np.ascontiguousarray(batch, dtype=np.float64)


def read_connectomes(estimator: BaseEstimator, X: Any, *, reset: bool) -> Connectomes:
    """Check X, and record (``reset``) or compare its width on the estimator."""
    subjects = X.tolist() if isinstance(X, pd.Series) else X
    if _holds_matrices(subjects):
        connectomes = _read_matrices(subjects, X)
        if reset:
            validate_features(estimator, connectomes.edges(slice(1)))
        return connectomes

    edges = validate_features(estimator, X, reset=reset, dtype=[np.float64, np.float32])
    n_regions = _within_limit(count_regions(edges.shape[1]))
    regions = regions_of(X.columns.to_numpy()) if isinstance(X, pd.DataFrame) else None
    if regions is None and _holds_diagonal(edges[0], n_regions - 1):
        raise ValueError(
            f"X seems to hold the diagonal of {n_regions - 1}-region matrices, which "
            f"would be misread as the edges of {n_regions} regions. Use nilearn's "
            "ConnectivityMeasure(vectorize=True, discard_diagonal=True), or pass the "
            "matrices themselves."
        )
    return Connectomes(edges, n_regions, regions)


def _holds_matrices(subjects: Any) -> bool:
    is_sequence = isinstance(subjects, np.ndarray | list | tuple) and np.iterable(
        subjects
    )
    return is_sequence and len(subjects) > 0 and np.ndim(subjects[0]) == 2


def _read_matrices(matrices: Any, X: Any) -> Connectomes:
    shape, regions = np.shape(matrices[0]), _region_names(matrices[0])
    _within_limit(min(shape))
    for row, matrix in enumerate(matrices):
        fault = _find_fault(np.asarray(matrix, dtype=np.float64), shape)
        if fault is None and _region_names(matrix) != regions:
            fault = "has other region names, or another order, than the first"
        if fault is not None:
            raise ValueError(f"The matrix of {name_rows(X, [row])} {fault}.")
    return Connectomes(matrices, shape[0], regions)


def _region_names(matrix: Any) -> list[str] | None:
    return list(map(str, matrix.columns)) if isinstance(matrix, pd.DataFrame) else None


def _find_fault(matrix: NDArray[np.float64], shape: tuple[int, ...]) -> str | None:
    if matrix.ndim != 2 or not matrix.shape[0] == matrix.shape[1] > 1:
        return (
            f"has shape {matrix.shape}, but must be square with at least 2 regions. "
            "For time series, put asdkit.Connectivity() before this step"
        )
    if matrix.shape != shape:
        return f"has shape {matrix.shape}, but the first has shape {shape}"
    scale = max(matrix.max(), -matrix.min())
    if not np.isfinite(scale):
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        cause = "NaN" if np.isnan(matrix[row, column]) else "infinity"
        advice = "; set the diagonal to 0" if row == column else ""
        return f"contains {cause} at [{row}, {column}], but must be finite{advice}"
    gaps = matrix - matrix.T
    if gaps.max() > _ASYMMETRY * scale:
        row, column = np.unravel_index(gaps.argmax(), shape)
        return (
            f"is not symmetric: [{row}, {column}] is {matrix[row, column]:g} and "
            f"[{column}, {row}] is {matrix[column, row]:g}. The graphs are undirected"
        )
    return None


def _within_limit(n_regions: int) -> int:
    if n_regions > MAX_REGIONS:
        raise ValueError(f"X has {n_regions:,} regions; the limit is {MAX_REGIONS:,}.")
    return n_regions


def _holds_diagonal(vector: NDArray[Any], size: int) -> bool:
    """Recognise nilearn's vector of a matrix with its diagonal, divided by root 2."""
    if size < 2:
        return False
    slots = np.cumsum(np.arange(1, size + 1)) - 1
    diagonal = vector[slots]
    for unit in (np.sqrt(0.5), np.arctanh(np.sqrt(0.5))):  # Correlations, or their z.
        if np.allclose(diagonal, unit, rtol=1e-4):
            return True
    # A covariance: unlike correlations, and positive definite once unfolded this way.
    if size < 10 or diagonal.min() < 0:
        return False
    rest = np.delete(vector, slots)
    if rest.min() >= 0 or np.abs(rest).max() <= 1:
        return False
    matrix = to_matrices(rest) + np.diag(np.sqrt(2) * diagonal)
    return bool(np.linalg.eigvalsh(matrix)[0] > -1e-6 * diagonal.max())
