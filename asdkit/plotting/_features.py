"""Plots of the features behind a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from asdkit.plotting._style import (
    BLUE,
    GREY,
    RED,
    axis_label,
    fit_x_scale,
    literal,
    prepare_axes,
    require_columns,
    series_style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# nilearn's name for each view: the coordinates shown, and its share of the axes.
_VIEWS = {
    "y": ([0, 2], (0.0, 0.1, 0.31, 0.9)),
    "x": ([1, 2], (0.32, 0.1, 0.38, 0.9)),
    "z": ([0, 1], (0.71, 0.1, 0.29, 0.9)),
}
_DIRECTIONS = {"over": (RED, "Higher in ASD"), "under": (BLUE, "Lower in ASD")}


def plot_ranked_weights(
    scores: ArrayLike, *, n_top: int = 30, ax: Axes | None = None
) -> Axes:
    """Plot the features' absolute scores from largest to smallest.

    Parameters
    ----------
    scores : array-like of shape (n_features,) or (1, n_features)
        Such as ``DFSSelector.scores_`` or a linear model's ``coef_``. NaN is left out.
    n_top : int, default=30
        How many of the best to highlight. A score of 0 is never among them.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from asdkit.plotting import plot_ranked_weights
    >>> ax = plot_ranked_weights([0.2, 0.0, 0.9, 0.4], n_top=2)
    >>> ax.get_legend_handles_labels()[1]
    ['All 4 (1 at zero)', 'Top 2']
    """
    from matplotlib.ticker import MaxNLocator

    if sum(size > 1 for size in np.shape(scores)) > 1:
        raise ValueError(
            f"scores has shape {np.shape(scores)}, but one per feature is needed. "
            "Pass one class's or one fold's row."
        )
    ranked = np.sort(pd.Series(np.ravel(scores), dtype=float).dropna().abs())[::-1]
    ranks = np.arange(1, len(ranked) + 1)
    n_zero = int(np.sum(ranked == 0))
    n_top = min(n_top, len(ranked) - n_zero)

    ax = prepare_axes(ax)
    zeros = f" ({n_zero:,} at zero)" if n_zero else ""
    ax.plot(ranks, ranked, color=GREY, label=f"All {len(ranked):,}{zeros}")
    ax.plot(ranks[:n_top], ranked[:n_top], "o", color=RED, ms=3, label=f"Top {n_top}")
    ax.xaxis.set_major_locator(MaxNLocator(nbins=6, integer=True))
    ax.set(xlabel="Rank", ylabel="Absolute score")
    ax.legend(loc="upper right", frameon=False, fontsize="small")
    return ax


def plot_score_by_feature_count(
    scores: pd.DataFrame, *, metric: str = "accuracy", ax: Axes | None = None
) -> Axes:
    """Plot a score against the number of selected features, with a line per model.

    Parameters
    ----------
    scores : pandas.DataFrame
        Columns ``n_features``, the metric and, optionally, ``model``. Rows that share a
        model and a count, such as folds, are averaged.
    metric : str, default="accuracy"
        The column on the vertical axis.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> from asdkit.plotting import plot_score_by_feature_count
    >>> folds = pd.DataFrame({"n_features": [80, 80, 800], "auc": [0.5, 0.7, 0.7]})
    >>> plot_score_by_feature_count(folds, metric="auc").lines[0].get_ydata().tolist()
    [0.6, 0.7]
    """
    require_columns(scores, "n_features", metric)
    named = "model" in scores.columns
    models = scores.groupby("model", sort=False) if named else [("", scores)]

    ax = prepare_axes(ax)
    for model, rows in models:
        means = rows.groupby("n_features")[metric].mean()
        ax.plot(
            means.index.to_numpy(),
            means.to_numpy(),
            markersize=4,
            label=literal(model),
            **series_style(len(ax.lines)),
        )
    fit_x_scale(ax, scores["n_features"])
    ax.set(xlabel="Number of features", ylabel=axis_label(metric))
    if named:
        ax.legend(fontsize="small", ncols=2)
    return ax


def plot_connections(
    biomarkers: pd.DataFrame, regions: pd.DataFrame, *, ax: Axes | None = None
) -> Axes:
    """Plot connections on a glass brain, from behind, from the side and from above.

    A line's width follows the absolute score, and its colour the sign of the difference
    between the groups. A region's size follows its number of connections.

    Parameters
    ----------
    biomarkers : pandas.DataFrame
        The result of :func:`asdkit.biomarkers.top_connections`, or any table with the
        columns ``region_1``, ``region_2``, ``score`` and ``direction`` (``"over"`` or
        ``"under"``).
    regions : pandas.DataFrame
        A cohort's ``regions``: ``name`` and the MNI coordinates ``x``, ``y`` and ``z``.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default. The views are its ``child_axes``.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> from asdkit.plotting import plot_connections
    >>> regions = pd.DataFrame({"name": ["a", "b"], "x": [-40, 40], "y": 0, "z": 10})
    >>> edge = {"region_1": "a", "region_2": "b", "score": 1.0, "direction": "under"}
    >>> len(plot_connections(pd.DataFrame([edge]), regions).child_axes)
    3
    """
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D
    from nilearn.plotting.displays import GlassBrainAxes

    require_columns(biomarkers, "region_1", "region_2", "score", "direction")
    ends = _locate_ends(biomarkers, regions)
    nodes, degrees = np.unique(ends.reshape(-1, 3), axis=0, return_counts=True)
    # The top scores are close together, so the widths span their range.
    strength = biomarkers["score"].abs()
    spread = (strength - strength.min()) / (strength.max() - strength.min())
    widths = 1 + 3 * spread.fillna(0.5).to_numpy()
    colors = [_DIRECTIONS.get(way, (GREY,))[0] for way in biomarkers["direction"]]

    ax = prepare_axes(ax, (9, 3.6))
    ax.set_axis_off()
    for direction, (shown, bounds) in _VIEWS.items():
        view = ax.inset_axes(bounds, aspect="equal")
        view.set_axis_off()
        view.axis(GlassBrainAxes(view, direction, None, alpha=0.45).get_object_bounds())
        lines = list(ends[..., shown])
        view.add_collection(LineCollection(lines, lw=widths, colors=colors, alpha=0.8))
        across, up = nodes[:, shown].T
        view.scatter(across, up, s=6 + 8 * degrees, color="#333333", zorder=3)
        for x, side in enumerate("PA" if direction == "x" else "LR"):
            view.text(0.03 + 0.9 * x, 0.93, side, transform=view.transAxes)
    keys = [
        Line2D([], [], color=c, lw=2, label=name) for c, name in _DIRECTIONS.values()
    ]
    ax.legend(handles=keys, loc="lower center", ncols=2, frameon=False, borderaxespad=0)
    return ax


def _locate_ends(
    biomarkers: pd.DataFrame, regions: pd.DataFrame
) -> NDArray[np.float64]:
    """Return both ends of each connection, of shape (n_connections, 2, 3)."""
    require_columns(regions, "name", "x", "y", "z")
    names = biomarkers[["region_1", "region_2"]].astype(str).to_numpy().ravel()
    places = regions.set_index(regions["name"].astype(str))[["x", "y", "z"]]
    ends = places.reindex(names).astype(float)
    if unknown := list(ends.index[ends.isna().any(axis=1)].unique()):
        raise ValueError(
            f"regions has no coordinates for {len(unknown)} of the connections' "
            f"regions, such as {unknown[:3]}."
        )
    return ends.to_numpy().reshape(-1, 2, 3)
