"""The five scores, for many reweightings of the same predictions at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite

from asdkit.evaluation._target import positive_class

METRICS = ("accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity")

Floats = NDArray[np.float64]


def score_predictions(
    y_true: Any, y_pred: Any, score: Any, *, positive: Any = None
) -> dict[str, float]:
    """Return accuracy, balanced accuracy, AUC, sensitivity and specificity.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_scans,)
        True and predicted labels.
    score : array-like of shape (n_scans,)
        Higher for the positive class.
    positive : label, optional
        As in :func:`evaluate`.

    Returns
    -------
    dict
        NaN where a score needs a class that ``y_true`` lacks.

    Examples
    --------
    >>> score_predictions([0, 0, 1, 1], [0, 1, 1, 1], [0.1, 0.7, 0.6, 0.9])["auc"]
    0.75
    """
    y_true, y_pred, score = np.asarray(y_true), np.asarray(y_pred), np.asarray(score)
    if y_true.ndim != 1 or not y_true.shape == y_pred.shape == score.shape:
        raise ValueError(
            "y_true, y_pred and score must be vectors of one length; their shapes are "
            f"{y_true.shape}, {y_pred.shape} and {score.shape}."
        )
    assert_all_finite(y_true, input_name="y_true")
    if np.isnan(score).any():
        raise ValueError("score holds NaN, so the subjects cannot be ranked.")
    classes = np.union1d(y_true, y_pred).tolist()
    if positive is None and set(classes) <= {0, 1}:
        positive = 1
    elif positive is None or len(classes) > 1:
        positive = positive_class(classes, positive)
    values = weighted_metrics(
        y_true == positive, y_pred == positive, score, np.ones((len(score), 1))
    )
    return dict(zip(METRICS, values[:, 0].tolist(), strict=True))


def weighted_metrics(
    truth: NDArray[np.bool_], called: NDArray[np.bool_], score: Floats, weights: Floats
) -> Floats:
    """Return (n_metrics, n_draws) scores under (n_scans, n_draws) weights."""
    cells = [truth & called, truth & ~called, ~truth & ~called, ~truth & called]
    hits, misses, rejections, alarms = np.array(cells, dtype=weights.dtype) @ weights
    positives, negatives = hits + misses, rejections + alarms
    with np.errstate(invalid="ignore"):
        sensitivity, specificity = hits / positives, rejections / negatives
        return np.array(
            [
                (hits + rejections) / (positives + negatives),
                (sensitivity + specificity) / 2,
                _ordered_pairs(truth, score, weights) / (positives * negatives),
                sensitivity,
                specificity,
            ]
        )


def _ordered_pairs(truth: NDArray[np.bool_], score: Floats, weights: Floats) -> Floats:
    """Weigh the pairs whose positive outscores their negative; a tie counts half."""
    negatives = np.flatnonzero(~truth)
    negatives = negatives[np.argsort(score[negatives])]
    beaten = np.zeros((len(negatives) + 1, weights.shape[1]))
    np.cumsum(weights[negatives], axis=0, out=beaten[1:])
    below = np.searchsorted(score[negatives], score[truth], side="left")
    level = np.searchsorted(score[negatives], score[truth], side="right")
    return np.einsum("ij,ij->j", weights[truth], beaten[below] + beaten[level]) / 2


def mean_defined(values: Floats, weights: Any = 1.0) -> Floats:
    """Average over the first axis, leaving out NaN; NaN if nothing is left."""
    weights = np.where(np.isnan(values), 0.0, weights)
    with np.errstate(invalid="ignore"):
        return (np.nan_to_num(values) * weights).sum(axis=0) / weights.sum(axis=0)
