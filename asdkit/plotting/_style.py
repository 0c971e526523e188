"""Colours, labels and axes that all plots share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, RED, GREY = "#0072b2", "#d55e00", "#8a8a8a"
COLORS = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "os^Dv"
REFERENCE_LINE: dict[str, Any] = {"color": GREY, "ls": ":", "lw": 1, "zorder": 1}

_LONGEST_LABEL = 48
_AXIS_LABELS = {"auc": "AUC", "n": "Scans", "n_scans": "Scans", "mean_age": "Mean age"}


def prepare_axes(ax: Axes | None, size: tuple[float, float] = (5, 4)) -> Axes:
    """Return ``ax``, or the axes of a new figure, without the top and right frame."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def fit_x_scale(ax: Axes, values: pd.Series) -> None:
    """Make the x axis logarithmic if a few large values would squeeze the rest."""
    from matplotlib.ticker import LogLocator, NullFormatter

    if values.max() > 10 * values.min() > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())


def series_style(number: int) -> dict[str, Any]:
    """Return the colour and marker of the ``number``-th series on one axes."""
    return {
        "color": COLORS[number % len(COLORS)],
        "marker": MARKERS[number % len(MARKERS)],
    }


def literal(name: object) -> str:
    """Return a label that matplotlib draws as written, on one short line."""
    text = " ".join(str(name).split())
    if len(text) > _LONGEST_LABEL:
        # Long names tend to differ at their ends.
        half = _LONGEST_LABEL // 2
        text = f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"
    if text.startswith("_"):  # A legend would skip it.
        text = f"\N{ZERO WIDTH SPACE}{text}"
    return text.replace("$", r"\$")


def axis_label(column: str) -> str:
    """Return a column's name in words."""
    words = _AXIS_LABELS.get(column, column.replace("_", " "))
    return literal(words[:1].upper() + words[1:])


def require_columns(table: pd.DataFrame, *columns: str) -> None:
    """Raise an error that names the columns which ``table`` lacks."""
    if missing := [name for name in columns if name not in table.columns]:
        raise ValueError(
            f"The table needs the columns {missing}; it has {list(table.columns)}."
        )
