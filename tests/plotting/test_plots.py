import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.cbook import is_math_text
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from asdkit import plotting
from asdkit.plotting._style import BLUE, RED, literal

# Invalid mathtext, which stops a figure from being drawn unless it stays text.
NAME = r"_$\nosuch{$"
TRUTH, SCORE = [0, 1, 0, 1, 0, 1], [0.1, 0.8, 0.6, 0.5, 0.3, 0.9]
REGIONS = pd.DataFrame(
    {"name": [NAME, "b", "c"], "x": [-40, 40, 5], "y": [1, 2, -60], "z": [10, 20, 30]}
)
EDGES = pd.DataFrame(
    {
        "region_1": ["b", "c"],
        "region_2": [NAME, "b"],
        "score": [-2.0, 1.0],
        "direction": ["under", "over"],
    }
)
SITES = pd.DataFrame({NAME: [0.6, 0.8], "other": [0.5, 0.01]}, index=[NAME, "B"])
COUNTS = pd.DataFrame({"model": NAME, "n_features": [10, 500], "accuracy": [0.6, 0.7]})
CALLS = {
    "plot_calibration": ((TRUTH, SCORE), {"label": NAME}),
    "plot_connections": ((EDGES, REGIONS), {}),
    "plot_motion": ((TRUTH, SCORE, [0.01, 0.1, 0.2, 0.3, 0.4, 1.5]), {}),
    "plot_p_values": ((SITES,), {}),
    "plot_population_graph": ((np.eye(2), [NAME, None]), {}),
    "plot_ranked_weights": ((SCORE,), {}),
    "plot_roc": ((TRUTH, SCORE), {"label": NAME}),
    "plot_score_by_feature_count": ((COUNTS,), {}),
    "plot_site_scores": ((SITES,), {"metric": NAME}),
    "plot_site_trend": ((SITES, NAME), {"metric": "other", "label": NAME}),
}


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("name", plotting.__all__)
def test_draws_any_name_on_the_given_axes_and_no_others(name, ax):
    args, options = CALLS[name]
    open_figures = plt.get_fignums()
    assert getattr(plotting, name)(*args, **options, ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), dpi=40)
    assert plt.get_fignums() == open_figures


def test_makes_a_figure_without_axes():
    ax = plotting.plot_roc(TRUTH, SCORE)
    assert ax.figure.number in plt.get_fignums()
    plt.close(ax.figure)


@given(st.text(alphabet="$\\_a \n", max_size=200))
def test_labels_are_short_plain_text(name):
    label = literal(name)
    assert not is_math_text(label)
    assert not label.startswith("_")
    assert len(label.replace(r"\$", "$")) <= 49


def test_roc_overlays_and_skips_unlabelled_rows(ax):
    plotting.plot_roc([*TRUTH, np.nan], [*SCORE, 0.0], label="a", ax=ax)
    plotting.plot_roc(pd.array(TRUTH, dtype="Int64"), TRUTH, label="b", ax=ax)
    assert legend(ax) == [f"a (AUC {roc_auc_score(TRUTH, SCORE):.3f})", "b (AUC 1.000)"]
    assert [line.get_color() for line in ax.lines[1:]] == [BLUE, RED]


@pytest.mark.parametrize(
    ("labels", "message"),
    [([1, 2], "1 for ASD and 0"), (["ASD", "TD"], "1 for ASD and 0"), ([1, 1], "both")],
)
def test_roc_never_guesses_the_positive_class(labels, message, ax):
    with pytest.raises(ValueError, match=message):
        plotting.plot_roc(labels, [0.2, 0.7], ax=ax)


def test_calibration_of_a_calibrated_model_is_the_diagonal(ax):
    rng = np.random.default_rng(0)
    probability = rng.random(20_000)
    plotting.plot_calibration(rng.random(20_000) < probability, probability, ax=ax)
    predicted, observed = ax.lines[-1].get_data()
    assert len(predicted) == 10
    assert_allclose(observed, predicted, atol=0.03)


def test_motion_is_correlated_within_groups(ax):
    motion = np.array([0.1, 0.3, 0.2, np.nan, 0.4, 0.2])
    plotting.plot_motion(TRUTH, SCORE, motion, ax=ax)
    controls = spearmanr(motion[::2], SCORE[::2]).statistic
    assert legend(ax) == [f"Control (Spearman {controls:.2f})", "ASD (Spearman -1.00)"]
    assert_array_equal(ax.collections[1].get_offsets(), [[0.3, 0.8], [0.2, 0.9]])


def test_weights_are_ranked_by_size_and_zeros_are_not_top(ax):
    plotting.plot_ranked_weights([0, 1, -3, np.nan, 0], ax=ax)
    assert_array_equal(ax.lines[0].get_ydata(), [3, 1, 0, 0])
    assert legend(ax) == ["All 4 (2 at zero)", "Top 2"]


def test_connections_join_the_named_regions(ax):
    plotting.plot_connections(EDGES, REGIONS.iloc[::-1], ax=ax)
    above = ax.child_axes[-1]
    lines = above.collections[0]
    assert_array_equal(lines.get_segments(), [[[40, 2], [-40, 1]], [[5, -60], [40, 2]]])
    assert [to_hex(color) for color in lines.get_colors()] == [BLUE, RED]
    assert lines.get_linewidths()[0] > lines.get_linewidths()[1]
    # Negative x is the left hemisphere, and must lie under the "L".
    assert not above.xaxis_inverted()
    assert min(above.texts, key=lambda text: text.get_position()).get_text() == "L"


def test_connections_name_regions_without_coordinates(ax):
    with pytest.raises(ValueError, match=r"no coordinates.*\['c'\]"):
        plotting.plot_connections(EDGES, REGIONS.assign(z=[1, 2, np.nan]), ax=ax)


def test_feature_counts_are_sorted_and_folds_averaged(ax):
    folds = pd.DataFrame(
        {"model": list("bbba"), "n_features": [8, 4, 8, 4], "auc": [0.5, 0.9, 0.7, 0.1]}
    )
    plotting.plot_score_by_feature_count(folds, metric="auc", ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[4, 0.9], [8, 0.6]])
    assert legend(ax) == ["b", "a"]
    with pytest.raises(ValueError, match=r"needs the columns \['accuracy'\]"):
        plotting.plot_score_by_feature_count(folds, ax=ax)


def test_a_site_without_a_score_stays_in_the_plot(ax):
    plotting.plot_site_scores(pd.Series({"A": np.nan, "B": 0.2, "C": 0.9}), ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["C", "B", "A"]
    assert [text.get_position()[1] for text in ax.texts] == [2]
    assert ax.get_xlim()[0] < 0.2


def test_trend_is_the_least_squares_parabola_of_four_or_more_sites(ax):
    sites = pd.DataFrame({"n": [10, 20, 40, 80, 90], "auc": [0.5, 0.7, 0.8, 0.6, None]})
    plotting.plot_site_trend(sites[:3], "n", ax=ax)
    assert not ax.lines
    plotting.plot_site_trend(sites, "n", ax=ax)
    x, y = ax.lines[0].get_data()
    assert_allclose(y, np.polyval(np.polyfit(sites.n[:4], sites.auc[:4], 2), x))


def test_only_significant_p_values_are_yellow(ax):
    table = pd.DataFrame({"A": [0.049, 0.05], "B": [0.0, np.nan]}, index=[0.1 + 0.2, 1])
    image = plotting.plot_p_values(table, ax=ax).images[0]
    red = image.to_rgba(image.get_array())[..., 0]
    assert_array_equal(red == 1, [[True, True], [False, False]])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["0.3", "1"]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame])
def test_graph_is_grouped_by_site(container, ax):
    weights = np.arange(16.0).reshape(4, 4)
    plotting.plot_population_graph(container(weights), list("BABA"), ax=ax)
    order = [1, 3, 0, 2]
    assert_array_equal(ax.images[0].get_array(), weights[np.ix_(order, order)])
    assert_array_equal(ax.get_xticks(), [1, 3])
    with pytest.raises(ValueError, match="3 sites"):
        plotting.plot_population_graph(container(weights), list("BAB"), ax=ax)


def test_a_large_graph_is_averaged_without_becoming_dense(ax):
    site = np.arange(50_000) % 20
    plotting.plot_population_graph(sparse.eye_array(50_000), site, ax=ax)
    assert_allclose(ax.images[0].get_array(), np.eye(1000) / 50, rtol=1e-5)


def test_both_columns_of_predict_proba_are_refused():
    with pytest.raises(ValueError, match="the column for ASD"):
        plotting.plot_roc(TRUTH, np.column_stack([SCORE, SCORE]))


def test_one_row_of_coefficients_is_ranked():
    ax = plotting.plot_ranked_weights([[0.2, -0.9]], ax=Figure().subplots())
    assert_array_equal(ax.lines[0].get_ydata(), [0.9, 0.2])
    with pytest.raises(ValueError, match=r"shape \(3, 3\)"):
        plotting.plot_ranked_weights(np.eye(3))
