"""Held-out scores to probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from asdkit.linear._ridge import Array

# A positive slope keeps the ranking where the held-out scores show no signal.
SMALLEST_SLOPE = 1e-2


def fit_calibration(scores: Array, targets: Array) -> tuple[float, Array]:
    """Return the slope and biases of softmax(slope * scores + biases).

    ``targets`` is one-hot. Platt's smoothing keeps separable classes short of 0 and 1.
    """
    n_classes = targets.shape[1]
    smoothed = targets * targets.sum(axis=0, dtype=np.float64) + 1
    smoothed /= smoothed.sum(axis=1, keepdims=True)

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        log_proba = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
        residuals = np.exp(log_proba) - smoothed
        gradient = np.append(np.vdot(residuals, scores), residuals.sum(axis=0))
        return -float(np.vdot(smoothed, log_proba)), gradient

    best = minimize(
        loss_and_gradient,
        np.append(1.0, np.zeros(n_classes)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(SMALLEST_SLOPE, None)] + [(None, None)] * n_classes,
    ).x
    return float(best[0]), best[1:]
