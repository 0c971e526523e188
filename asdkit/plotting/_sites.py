"""Plots that compare acquisition sites."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from asdkit.plotting._style import (
    GREY,
    REFERENCE_LINE,
    axis_label,
    literal,
    prepare_axes,
    require_columns,
    series_style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRAPH_PIXELS = 1000
_SMALLEST_LABEL_GAP = 0.022  # As a share of the axis: one line of small type.


def plot_site_scores(
    scores: pd.Series | pd.DataFrame, *, metric: str = "AUC", ax: Axes | None = None
) -> Axes:
    """Plot each site's score, best site first.

    Parameters
    ----------
    scores : pandas.Series or pandas.DataFrame of shape (n_sites, n_models)
        Indexed by site. The first column sets the order. A site without a score, such
        as one with a single class and so no AUC, is marked "undefined".
    metric : str, default="AUC"
        The label of the axis.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> from asdkit.plotting import plot_site_scores
    >>> ax = plot_site_scores(pd.Series({"NYU": 0.7, "UCLA": 0.8}))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['UCLA', 'NYU']
    """
    table = pd.DataFrame(scores).astype(float)
    table = table.sort_values(table.columns[0], ascending=False, kind="stable")
    rows = np.arange(len(table))

    ax = prepare_axes(ax, (5.5, 1.4 + 0.24 * len(table)))
    ax.axvline(0.5, **REFERENCE_LINE)
    for number, (model, values) in enumerate(table.items()):
        ax.plot(
            values.to_numpy(),
            rows,
            linestyle="none",
            label=literal(model),
            fillstyle="none" if number else "full",
            clip_on=False,
            **series_style(number),
        )
    for row in rows[table.isna().all(axis=1)]:
        ax.text(0.5, row, " undefined", color=GREY, va="center", fontsize="small")
    ax.set_yticks(rows, [literal(site) for site in table.index])
    lowest = min(table.fillna(1).to_numpy().min() - 0.05, 0.4)
    ax.set(xlabel=axis_label(metric), xlim=(lowest, 1), ylim=(len(table) - 0.5, -0.5))
    ax.grid(axis="y", color="#ececec")
    if table.shape[1] > 1:
        ax.legend(
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=3,
            frameon=False,
            fontsize="small",
            handletextpad=0,
        )
    return ax


def plot_site_trend(
    sites: pd.DataFrame,
    x: str,
    *,
    metric: str = "auc",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the sites' scores against their size or mean age, with a quadratic fit.

    The fit is by unweighted least squares. It needs four distinct values of ``x``,
    since a parabola passes through any three points.

    Parameters
    ----------
    sites : pandas.DataFrame
        A row per site, or per site and repeat. Rows with NaN are left out.
    x : str
        The column on the horizontal axis.
    metric : str, default="auc"
        The column on the vertical axis.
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
    >>> import pandas as pd
    >>> from asdkit.plotting import plot_site_trend
    >>> sites = pd.DataFrame({"mean_age": [9, 14, 20, 31], "auc": [0.6, 0.7, 0.7, 0.5]})
    >>> plot_site_trend(sites, "mean_age").get_xlabel()
    'Mean age'
    """
    require_columns(sites, x, metric)
    positions, values = sites[[x, metric]].dropna().to_numpy(dtype=float).T

    ax = prepare_axes(ax)
    style = series_style(len(ax.collections))
    name = None if label is None else literal(label)
    ax.scatter(positions, values, s=24, alpha=0.7, linewidths=0, label=name, **style)
    if len(np.unique(positions)) > 3:
        parabola = np.polynomial.Polynomial.fit(positions, values, deg=2)
        ax.plot(*parabola.linspace(), color=style["color"])
    ax.set(xlabel=axis_label(x), ylabel=axis_label(metric))
    if label is not None:
        ax.legend(fontsize="small")
    return ax


def plot_p_values(
    p_values: pd.DataFrame, *, alpha: float = 0.05, ax: Axes | None = None
) -> Axes:
    """Map p-values by site and graph density, with those below ``alpha`` in yellow.

    Parameters
    ----------
    p_values : pandas.DataFrame of shape (n_densities, n_sites)
        Drawn as given, with no correction for multiple tests. NaN is hatched.
    alpha : float, default=0.05
        The level of significance.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> from asdkit.plotting import plot_p_values
    >>> table = pd.DataFrame({"NYU": [0.01, 0.4], "UM": [0.9, 0.2]}, index=[0.2, 0.3])
    >>> plot_p_values(table).get_ylabel()
    'Density'
    """
    from matplotlib.colors import LinearSegmentedColormap

    values = p_values.to_numpy(dtype=float, na_value=np.nan)
    if (values < 0).any() or (values > 1).any():
        raise ValueError("p_values must lie between 0 and 1.")
    shades = LinearSegmentedColormap.from_list("p", ["#6baed6", "#08306b"])

    ax = prepare_axes(ax, (6, 4.5))
    ax.patch.set(hatch="////", edgecolor=GREY)
    image = ax.imshow(
        values,
        cmap=shades.with_extremes(under="#ffd92f"),
        vmin=alpha,
        vmax=1,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    densities = [
        f"{density:g}" if isinstance(density, float) else literal(density)
        for density in p_values.index
    ]
    sites = [literal(site) for site in p_values.columns]
    ax.set_xticks(range(len(sites)), sites, rotation=90, fontsize="small")
    ax.set_yticks(range(len(densities)), densities, fontsize="small")
    ax.set_ylabel("Density")
    ax.figure.colorbar(
        image,
        ax=ax,
        extend="min",
        ticks=[alpha, 0.25, 0.5, 0.75, 1],
        label=f"p (yellow: below {alpha:g})",
    )
    return ax


def plot_population_graph(
    weights: ArrayLike | sparse.sparray, site: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Plot the population graph's weights as a matrix with subjects grouped by site.

    Dark blocks on the diagonal mean that subjects exchange features mostly within their
    site. Above 1,000 subjects, a pixel is the mean weight between two runs of subjects.
    A run of very small sites may not leave room for all their names.

    Parameters
    ----------
    weights : array-like or sparse matrix of shape (n_subjects, n_subjects)
        The result of :func:`asdkit.population_graph`.
    site : array-like of shape (n_subjects,)
        Each subject's site.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from asdkit.plotting import plot_population_graph
    >>> ax = plot_population_graph([[0, 1, 2], [1, 0, 1], [2, 1, 0]], ["A", "B", "A"])
    >>> ax.images[0].get_array()[0].tolist()
    [0.0, 2.0, 1.0]
    """
    graph: Any = weights if sparse.issparse(weights) else np.asarray(weights)
    sites = pd.Series(np.asarray(site, dtype=object), dtype="string").fillna("unknown")
    n_subjects = len(sites)
    if graph.shape != (n_subjects, n_subjects):
        raise ValueError(
            f"weights has shape {graph.shape}, but there are {n_subjects} sites: "
            "it needs a row and a column per subject."
        )
    pixel = np.arange(n_subjects) * min(n_subjects, _GRAPH_PIXELS) // n_subjects
    order = sites.sort_values(kind="stable").index.to_numpy()
    share = (1 / np.bincount(pixel)[pixel]).astype(np.float32)
    average = sparse.csr_array((share, (pixel, order)))
    picture = sparse.csr_array(average @ graph @ average.T).toarray()

    ax = prepare_axes(ax, (6.8, 5.8))
    extent = (0, n_subjects, n_subjects, 0)
    image = ax.imshow(picture, cmap="Blues", vmin=0, extent=extent)
    sizes = sites.value_counts().sort_index()
    centres = sizes.cumsum() - sizes / 2
    named = _spread(centres, _SMALLEST_LABEL_GAP * n_subjects)
    names = [literal(name) for name in named]
    for axis, rotation in [(ax.xaxis, 90), (ax.yaxis, 0)]:
        axis.set_ticks(list(named.values()), names, fontsize=7, rotation=rotation)
        axis.set_ticks([0, *sizes.cumsum()], minor=True)
    ax.tick_params(which="major", length=0, pad=6)
    ax.tick_params(which="minor", length=4)
    ax.figure.colorbar(image, ax=ax, label="Edge weight", shrink=0.7)
    return ax


def _spread(centres: pd.Series, gap: float) -> dict[object, float]:
    """Nudge crowded labels apart, dropping those that would stray from their site."""
    kept: dict[object, float] = {}
    last = -np.inf
    for name, centre in centres.items():
        if centre - last >= gap / 3:
            kept[name] = last = max(centre, last + gap)
    return kept
