"""Figures of scores, biomarkers and the population graph.

Every function draws on the axes given as ``ax``, or on a new figure, and returns them.
"""

from asdkit.plotting._features import (
    plot_connections,
    plot_ranked_weights,
    plot_score_by_feature_count,
)
from asdkit.plotting._predictions import plot_calibration, plot_motion, plot_roc
from asdkit.plotting._sites import (
    plot_p_values,
    plot_population_graph,
    plot_site_scores,
    plot_site_trend,
)

__all__ = [
    "plot_calibration",
    "plot_connections",
    "plot_motion",
    "plot_p_values",
    "plot_population_graph",
    "plot_ranked_weights",
    "plot_roc",
    "plot_score_by_feature_count",
    "plot_site_scores",
    "plot_site_trend",
]
