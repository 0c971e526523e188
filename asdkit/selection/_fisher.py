"""The Fisher score of each feature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from asdkit._pairing import encode_paired_labels
from asdkit._validation import validate_features


def fisher_score(X: Any, y: Any) -> NDArray[np.float64]:
    """Score each feature by its scatter between classes over its scatter within them.

    A score function for :class:`~sklearn.feature_selection.SelectKBest`.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The subjects' features.
    y : array-like of shape (n_samples,)
        Class labels. Rows whose label is NaN or None are ignored.

    Returns
    -------
    scores : ndarray of shape (n_features,)
        ``sum(n_c * (mean_c - mean) ** 2) / sum(n_c * var_c)`` over the classes c. A
        constant feature scores 0; one that is constant within each class, infinity.

    Examples
    --------
    >>> from asdkit import fisher_score
    >>> fisher_score([[0, 1], [2, 5], [4, 1], [6, 5]], [0, 0, 1, 1])
    array([4., 0.])
    """
    values = validate_features(None, X, dtype=[np.float64, np.float32])
    classes, codes = encode_paired_labels(X, y)

    counts = np.bincount(codes[codes >= 0])
    means = np.empty((len(classes), values.shape[1]))
    within = np.zeros(values.shape[1])
    for code in range(len(classes)):
        members = values[codes == code].astype(np.float64, copy=False)
        # Measured from one member, a constant feature has exactly no scatter.
        origin = members[0].copy()
        members -= origin
        offset = members.mean(axis=0)
        members -= offset
        within += np.einsum("ij,ij->j", members, members)
        means[code] = origin + offset
    means -= means[0]
    between = counts @ (means - counts @ means / counts.sum()) ** 2
    return np.divide(
        between, within, out=np.where(between > 0, np.inf, 0.0), where=within > 0
    )
