"""What the classifiers share: the loss and prediction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from torch import Tensor, nn

from asdkit._training._layers import as_tensor


class CrossEntropy(nn.Module):
    """Mean cross-entropy of logits against class codes, with a weight per class."""

    weights: Tensor

    def __init__(self, weights: NDArray[Any]) -> None:
        super().__init__()
        self.register_buffer("weights", as_tensor(weights))

    def forward(self, logits: Tensor, codes: Tensor) -> Tensor:
        """Divide by the rows, not by their weights, which would cancel in a batch."""
        total = nn.functional.cross_entropy(
            logits, codes, self.weights, reduction="sum"
        )
        return total / len(codes)


class ProbabilisticClassifierMixin(ClassifierMixin):
    """``predict`` and its relatives, for a classifier that defines ``_logits(X)``."""

    classes_: NDArray[Any]

    def _logits(self, X: Any) -> NDArray[Any]:
        """Check the fit and X, and return a column of logits per class."""
        raise NotImplementedError

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects' features.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of ``classes_``.
        """
        return np.asarray(softmax(self._logits(X).astype(np.float64), axis=1))

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects' features.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        codes = self._logits(X).argmax(axis=1)
        return np.asarray(self.classes_[codes])
