from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from asdkit.evaluation import make_splits
from asdkit.pipelines import make_graph_mlp
from asdkit.reproduce import _commands, reproduce_graph_mlp
from asdkit.reproduce._graph_mlp import (
    GRAPH,
    MALES,
    WITH_PCA,
    Fit,
    Grid,
    run_grid,
)
from asdkit.reproduce._graph_mlp_report import (
    AVERAGED,
    BLENDED,
    FIXED,
    TUNED,
    score_sites,
    summarize,
)
from asdkit.reproduce._protocols import (
    PAPER,
    PUBLISHED,
    SCORES,
    SHUFFLED,
)
from asdkit.reproduce._signs_report import welch_tests


def test_a_sites_labels_do_not_change_its_predictions(
    small_cohort, graph_grid, graph_results, tmp_path
):
    at_site = (small_cohort.site == small_cohort.site.iloc[0]).to_numpy()
    flipped = replace(small_cohort, target=small_cohort.target ^ at_site)
    grid = replace(graph_grid, densities=(0.4,), repeats={GRAPH: 1, WITH_PCA: 1})
    for fit, piece in run_grid(flipped, grid, tmp_path, seed=3).predictions.items():
        same = piece["score"] == graph_results.predictions[fit]["score"]
        assert fit.shuffled or np.array_equal(same, at_site)


@pytest.mark.parametrize(
    "fit",
    [
        Fit(GRAPH, False, "abs", 0.2, 1),
        Fit(GRAPH, False, "pos", None, 0),
        Fit(WITH_PCA, False, "neg", 0.4, 0),
    ],
)
def test_shared_work_equals_the_ordinary_pipeline(
    fit, small_cohort, graph_grid, graph_results
):
    X, y = small_cohort.timeseries, small_cohort.target
    _, fold, train, test = make_splits(X, y, cv="site")[2]
    pca = graph_grid.pca if fit.variant == WITH_PCA else None
    density = {} if fit.density is None else {"density": fit.density}
    model = make_graph_mlp(fit.sign, pca=pca, strict=False, **density)
    model["mlp"].set_params(random_state=fit.seed(3, fold), **graph_grid.mlp_params)
    expected = model.fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
    found = graph_results.predictions[fit]["score"][test]
    np.testing.assert_allclose(found, expected[:, 1], atol=1e-4)


def test_males_and_shuffled_labels(small_cohort, graph_results):
    tested = graph_results.folds.query(
        "sign == 'neg' and density == 0.2 and repeat == 0"
    )
    sizes = tested[tested["shuffled"]].groupby("variant")["n_test"].sum()
    assert sizes[GRAPH] == 72
    assert sizes[MALES] == (small_cohort.target.index.to_frame()["sex"] == "male").sum()
    true, shuffled = (rows["auc"].values for _, rows in tested.groupby("shuffled"))
    assert not np.array_equal(true, shuffled, equal_nan=True)


def test_protocols_choose_densities_as_named():
    # Site B has one class, so no density has an AUC there.
    auc = {("A", 0.2): 0.9, ("A", 0.3): 0.6, ("A", 0.4): 0.3, ("A", None): 1}
    folds = pd.DataFrame(
        {"variant": GRAPH, "sign": "neg", "shuffled": shuffled, "repeat": repeat}
        | {"site": site, "density": density, "n_test": {"A": 30, "B": 10}[site]}
        | dict.fromkeys(SCORES, auc.get((site, density), np.nan) - shuffled / 10)
        | {
            "accuracy": 0.8 if site == "A" else 0.4,
            "validation_loss": 1 - (density or 1),
        }
        for shuffled, repeat, site, density in product(
            (False, True), (0, 1), "AB", (0.2, 0.3, 0.4, None)
        )
        if density or not shuffled
    )
    sites = score_sites(folds, Grid(densities=(0.2, 0.3, 0.4)))
    at_a = sites.xs("A", level="site").droplevel(["variant", "sign"])
    protocols = [PAPER, FIXED, TUNED, AVERAGED, SHUFFLED]
    np.testing.assert_allclose(at_a.loc[protocols, "auc"], [0.9, 0.6, 0.3, 0.6, 0.8])
    assert at_a.loc[BLENDED, "auc"] == 1
    np.testing.assert_allclose(at_a["density"][protocols], [0.2, 0.3, 0.4, np.nan, 0.2])

    summary = summarize(sites, "cc200")
    means = summary.loc[(GRAPH, "neg", PAPER), ["auc", "accuracy", "weighted_accuracy"]]
    np.testing.assert_allclose(means, [0.9, 0.6, 0.7])
    assert summary.loc[(WITH_PCA, "neg", PUBLISHED), "accuracy"] == 0.68


def test_welch_tests_equal_scipys():
    rng = np.random.default_rng(0)
    folds = pd.DataFrame(
        {"sign": sign, "site": site} | dict(zip(SCORES, rng.random(4), strict=True))
        for sign, site, _ in product(("pos", "neg", "abs"), "AB", range(5))
    )
    folds["accuracy"] = (folds["sign"] == "neg") * 0.1
    tests = welch_tests(folds, ["site"])["p_value"].to_dict()
    neg, pos = (
        folds.query(f"site == 'B' and sign == '{s}'").auc for s in ("neg", "pos")
    )
    expected = stats.ttest_ind(neg, pos, equal_var=False).pvalue
    assert tests["neg - pos", "auc", "B"] == pytest.approx(expected)
    assert np.isnan(tests["neg - pos", "accuracy", "B"])


def test_the_aal_report_has_every_table_and_no_published_figure(
    small_cohort, graph_grid, graph_results, tmp_path_factory, monkeypatch
):
    asked = []

    def fetch_abide(atlas, **options):
        asked.append((atlas, options["global_signal_regression"]))
        return small_cohort

    monkeypatch.setattr(_commands, "fetch_abide", fetch_abide)
    monkeypatch.setattr(_commands._graph_mlp, "Grid", lambda: graph_grid)
    output = tmp_path_factory.getbasetemp() / "graph-mlp"
    folder = reproduce_graph_mlp(output, atlas="aal", random_state=3).parent
    assert asked == [("aal", True)]

    names = {path.stem for path in folder.rglob("*")}
    assert {"table1", "sites_graph_pca_neg", "sites_graph_males_abs", "welch"} <= names
    assert {"figure2", "figure3", "signs_compared"} <= names
    auc = pd.read_csv(folder / "auc.csv", index_col=["variant", "sign"])
    rows = graph_results.folds.query(
        "variant == 'graph' and sign == 'neg' and density == 0.4 and not shuffled"
    )
    assert auc.loc[(GRAPH, "neg"), FIXED] == pytest.approx(rows["auc"].mean())
    intervals = pd.read_csv(folder / "intervals.csv", index_col=[0, 1, 2, 3])["mean"]
    assert intervals.to_dict()[GRAPH, "0.4", "neg", "auc"] == pytest.approx(
        rows["auc"].mean()
    )
    assert pd.read_csv(folder / "accuracy.csv")[PUBLISHED].isna().all()


def test_full_is_the_papers_grid(tmp_path, monkeypatch):
    monkeypatch.setattr(_commands, "fetch_abide", lambda *_, **__: None)
    monkeypatch.setattr(_commands, "run_graph_mlp", lambda _, grid, *__, atlas: grid)
    grid = reproduce_graph_mlp(tmp_path, full=True)
    np.testing.assert_allclose(grid.densities, np.linspace(0.2, 0.5, 16))
    assert {*grid.repeats.values(), grid.most_shuffled_repeats} == {5}
    assert grid.fixed_density == Grid().fixed_density
    assert set(Grid().densities) <= set(grid.densities)


def test_another_atlas_is_refused_before_any_download(tmp_path, monkeypatch):
    monkeypatch.delattr(_commands, "fetch_abide")
    with pytest.raises(ValueError, match=r"cc200.*aal.*'ho'"):
        reproduce_graph_mlp(tmp_path, atlas="ho")
