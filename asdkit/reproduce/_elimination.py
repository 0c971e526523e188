"""Recursive feature elimination, as one ranking for every feature count."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg


def elimination_scores(X: Any, y: Any, step: int = 100) -> NDArray[np.float64]:
    """Score the features from 1, in the order in which ridge eliminates them.

    For every k, the k best are those that scikit-learn's
    ``RFE(RidgeClassifier(), n_features_to_select=k, step=step)`` keeps. Its own ranking
    ties the features of a step, so it would need a run for each k.
    """
    X, signs = np.asarray(X, dtype=np.float64), np.where(y, 1.0, -1.0)
    columns = np.ascontiguousarray((X - X.mean(axis=0)).T)
    kernel = columns.T @ columns + np.eye(len(X))
    remaining, eliminated = np.arange(len(columns)), []
    while len(remaining):
        dual = linalg.cho_solve(linalg.cho_factor(kernel), signs - signs.mean())
        remaining = remaining[np.argsort(np.abs(columns @ dual)[remaining])]
        weakest, remaining = remaining[:step], remaining[step:]
        kernel -= columns[weakest].T @ columns[weakest]
        eliminated.append(weakest)
    return np.argsort(np.concatenate(eliminated)).astype(np.float64) + 1
