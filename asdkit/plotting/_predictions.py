"""Plots of out-of-fold predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, roc_curve
from sklearn.utils import check_consistent_length

from asdkit.plotting._style import (
    BLUE,
    RED,
    REFERENCE_LINE,
    fit_x_scale,
    literal,
    prepare_axes,
    series_style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_roc(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the ROC curve, with its area in the legend.

    Parameters
    ----------
    y_true : array-like of shape (n_scans,)
        1 for ASD, 0 for control. Rows with NaN are left out.
    y_score : array-like of shape (n_scans,)
        Probabilities of ASD or decision values.
    label : str, optional
        The model's name. Call again with the same ``ax`` to compare models.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from asdkit.plotting import plot_roc
    >>> ax = plot_roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], label="ridge")
    >>> ax.get_legend_handles_labels()[1]
    ['ridge (AUC 0.750)']
    """
    truth, score = _labelled(y_true, y_score)
    if len(np.unique(truth)) < 2:
        raise ValueError("An ROC curve needs both ASD and control scans in y_true.")
    false_positives, true_positives, _ = roc_curve(truth, score)
    area = f"AUC {auc(false_positives, true_positives):.3f}"

    ax = prepare_axes(ax, (4.4, 4.2))
    ax.plot(
        false_positives,
        true_positives,
        color=series_style(_start_unit_square(ax))["color"],
        label=area if label is None else f"{literal(label)} ({area})",
    )
    ax.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
    ax.legend(loc="lower right", frameon=False, fontsize="small")
    return ax


def plot_calibration(
    y_true: ArrayLike,
    probability: ArrayLike,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the observed share of ASD against the predicted probability.

    Scans are sorted by probability into three to ten bins of equal size, with at least
    twenty scans each where there are enough.

    Parameters
    ----------
    y_true : array-like of shape (n_scans,)
        1 for ASD, 0 for control. Rows with NaN are left out.
    probability : array-like of shape (n_scans,)
        Predicted probabilities of ASD.
    label : str, optional
        The model's name. Call again with the same ``ax`` to compare models.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from asdkit.plotting import plot_calibration
    >>> ax = plot_calibration([0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.4, 0.6, 0.8, 0.9])
    >>> ax.lines[-1].get_ydata().tolist()
    [0.0, 0.5, 1.0]
    """
    truth, probability = _labelled(y_true, probability)
    observed, predicted = calibration_curve(
        truth,
        probability,
        n_bins=min(max(len(truth) // 20, 3), 10),
        strategy="quantile",
    )
    brier = f"Brier {np.mean((probability - truth) ** 2):.3f}"

    ax = prepare_axes(ax, (4.4, 4.2))
    style = series_style(_start_unit_square(ax))
    name = brier if label is None else f"{literal(label)} ({brier})"
    ax.plot(predicted, observed, markersize=4, label=name, **style)
    ax.set(xlabel="Predicted probability of ASD", ylabel="Observed share of ASD")
    ax.legend(loc="best", frameon=False, fontsize="small")
    return ax


def plot_motion(
    y_true: ArrayLike,
    y_score: ArrayLike,
    mean_fd: ArrayLike,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot predictions against head motion, by diagnosis.

    The legend gives Spearman's correlation within each group. A model that has learnt
    motion scores the people who move as autistic, whatever their diagnosis.

    Parameters
    ----------
    y_true : array-like of shape (n_scans,)
        1 for ASD, 0 for control. Rows with NaN are left out.
    y_score : array-like of shape (n_scans,)
        Probabilities of ASD or decision values.
    mean_fd : array-like of shape (n_scans,)
        Mean framewise displacement in millimetres. Rows with NaN are left out.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from asdkit.plotting import plot_motion
    >>> ax = plot_motion([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8], [0.05, 0.2, 0.1, 0.3])
    >>> len(ax.collections)
    2
    """
    truth, score, motion = _labelled(y_true, y_score, mean_fd)
    scans = pd.DataFrame({"truth": truth, "score": score, "motion": motion}).dropna()
    if scans.empty:
        raise ValueError("No labelled scan has both a score and a mean_fd.")

    ax = prepare_axes(ax)
    for code, name, color, marker in [(0, "Control", BLUE, "o"), (1, "ASD", RED, "^")]:
        group = scans.loc[scans["truth"] == code, ["motion", "score"]]
        rho = group.corr(method="spearman").to_numpy()[0, 1]
        ax.scatter(
            group["motion"],
            group["score"],
            s=14,
            color=color,
            marker=marker,
            alpha=0.55,
            linewidths=0,
            label=name if np.isnan(rho) else f"{name} (Spearman {rho:.2f})",
        )
    fit_x_scale(ax, scans["motion"])
    ax.set(xlabel="Mean framewise displacement (mm)", ylabel="Score for ASD")
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=2,
        frameon=False,
        fontsize="small",
        handletextpad=0,
        markerscale=1.5,
    )
    return ax


def _labelled(y_true: ArrayLike, *columns: ArrayLike) -> list[NDArray[np.float64]]:
    """Return the labels and the other columns as floats, without unlabelled rows."""
    for values in y_true, *columns:
        if np.ndim(values) != 1:
            raise ValueError(
                f"One value per scan is needed; got shape {np.shape(values)}. Of "
                "predict_proba(X), pass the column for ASD, such as [:, 1]."
            )
    check_consistent_length(y_true, *columns)
    table = pd.DataFrame(
        {number: np.asarray(values) for number, values in enumerate([y_true, *columns])}
    ).dropna(subset=[0])
    if table.empty or not table[0].isin([0, 1]).all():
        found = table[0].unique()[:5].tolist()
        raise ValueError(f"y_true must be 1 for ASD and 0 for control; got {found}.")
    return list(table.to_numpy(dtype=float, na_value=np.nan).T)


def _start_unit_square(ax: Axes) -> int:
    """Draw the diagonal unless there are curves already, and return their number."""
    n_curves = len(ax.get_legend_handles_labels()[0])
    if not n_curves:
        ax.plot([0, 1], [0, 1], **REFERENCE_LINE)
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return n_curves
