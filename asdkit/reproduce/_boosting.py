"""AdaBoost on decision stumps, with the features sorted once."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from asdkit._compile import kernel


class BoostedStumps(ClassifierMixin, BaseEstimator):
    """scikit-learn's default ``AdaBoostClassifier``, for the labels 0 and 1.

    That one sorts every feature again for each stump, and would take longer than all
    the rest of the reproduction.
    """

    def __init__(self, n_estimators: int = 100) -> None:
        self.n_estimators = n_estimators

    def fit(self, X: Any, y: Any) -> Self:
        """Add stumps, each on subjects reweighted by the last one's errors."""
        columns = np.ascontiguousarray(np.asarray(X, dtype=np.float32).T)
        order = np.argsort(columns, axis=1).astype(np.int32)
        values = np.take_along_axis(columns, order, axis=1)
        signs = np.where(y, 1.0, -1.0)
        weights = np.full(len(signs), 1 / len(signs))
        self.classes_, self.stumps_ = np.array([0, 1]), []
        for _ in range(self.n_estimators):
            feature, place = _purest_split(values, order, weights, weights * signs)
            threshold = values[feature, place : place + 2].mean(dtype=np.float64)
            above = columns[feature] > threshold
            votes = np.where(np.bincount(above, weights * signs, 2) > 0, 1.0, -1.0)
            wrong = votes[above.astype(int)] != signs
            error = weights[wrong].sum()
            say = np.log((1 - error) / error) if error else 1.0
            self.stumps_.append((feature, threshold, say * votes))
            if not 0 < error < 0.5:
                break
            weights[wrong] *= np.exp(say)
            weights /= weights.sum()
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the stumps' weighted vote for class 1."""
        X = np.asarray(X, dtype=np.float32)
        cast = [
            votes[(X[:, feature] > threshold).astype(int)]
            for feature, threshold, votes in self.stumps_
        ]
        return np.sum(cast, axis=0)

    def predict(self, X: Any) -> NDArray[np.int_]:
        """Return the class with the larger vote."""
        return (self.decision_function(X) > 0).astype(int)


@kernel
def _purest_split(
    values: NDArray[np.float32],
    order: NDArray[np.int32],
    weights: NDArray[np.float64],
    signed: NDArray[np.float64],
) -> tuple[int, int]:
    """Return the feature and the place in its order with the least Gini impurity.

    That split has the largest sum, over its sides, of signed weight ** 2 / weight.
    """
    total, signed_total = weights.sum(), signed.sum()
    best, best_split = -1.0, (0, 0)
    for feature in range(len(values)):
        left = lead = 0.0
        for place in range(len(weights) - 1):
            left += weights[order[feature, place]]
            lead += signed[order[feature, place]]
            right = total - left
            purity = lead**2 * right + (signed_total - lead) ** 2 * left
            if (
                purity > best * left * right
                and min(left, right) > 0
                and values[feature, place] < values[feature, place + 1]
            ):
                best, best_split = purity / (left * right), (feature, place)
    return best_split
