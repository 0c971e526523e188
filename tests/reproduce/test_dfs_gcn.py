from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

from asdkit import Connectivity, fisher_score
from asdkit.datasets import make_cohort
from asdkit.evaluation import evaluate, make_splits, score_predictions
from asdkit.report import Report
from asdkit.reproduce import _commands, _dfs_gcn_report, reproduce_dfs_gcn
from asdkit.reproduce._dfs_gcn import (
    AS_PRINTED,
    FULL_COUNTS,
    Grid,
    Ranking,
    read_published,
    run_grid,
)
from asdkit.reproduce._dfs_gcn_report import summarize
from asdkit.reproduce._protocols import LEAK_FREE, PAPER, PUBLISHED, SCORES, SHUFFLED


def folds_of(results, *cell):
    keys = results.folds[["selector", "model", "protocol", "n_features"]]
    return results.folds.loc[(keys == list(cell)).all(axis=1), SCORES]


def test_protocols_equal_ordinary_pipelines(small_cohort, dfs_grid, dfs_results):
    X, y = Connectivity().fit_transform(small_cohort.timeseries), small_cohort.target
    selector, svm = SelectKBest(fisher_score, k=20), dfs_grid.classifiers["SVM"]
    for cell, model, features in [
        (("Fisher", "SVM", LEAK_FREE, 20), make_pipeline(selector, svm), X),
        (("Fisher", "SVM", PAPER, 20), svm, selector.fit_transform(X, y)),
        (("none", "SVM", LEAK_FREE, 190), svm, X),
    ]:
        expected = evaluate(model, features, y, cv=3, random_state=3).scores[SCORES]
        np.testing.assert_allclose(folds_of(dfs_results, *cell), expected)


@pytest.mark.parametrize("name", ["GCN", AS_PRINTED])
def test_leak_free_gcn_equals_a_fit_without_the_test_labels(
    name, small_cohort, dfs_grid, dfs_results
):
    X, y = dfs_results.edges, small_cohort.target
    test = make_splits(X, y, cv=3, random_state=3)[1].test
    hidden = y.astype(float)
    hidden.iloc[test] = np.nan
    dfs = clone(dfs_grid.dfs).set_params(k=20, random_state=3)
    gcn = clone(dfs_grid.classifiers[name]).set_params(random_state=4)
    model = make_pipeline(dfs, gcn).fit(X, hidden)
    probability = model.predict_proba(X.iloc[test])[:, 1]
    expected = score_predictions(y.iloc[test], probability > 0.5, probability)
    found = folds_of(dfs_results, "DFS", name, LEAK_FREE, 20).iloc[1]
    np.testing.assert_allclose(found, [expected[score] for score in SCORES])
    np.testing.assert_array_equal(
        dfs_results.rankings[Ranking("DFS", False, 1)], dfs.scores_
    )


def test_only_the_papers_protocol_finds_signal_in_noise(tmp_path, dfs_grid):
    noise = make_cohort(n_subjects=150, n_regions=40, effect_size=0, random_state=0)
    grid = replace(dfs_grid, counts=(60,), fixed_counts={("RFE", "SVM"): 60})
    results = run_grid(noise, grid, tmp_path, seed=0)
    auc = summarize(results, grid)["auc"].droplevel(["selector", "model"])
    assert min(auc[PAPER], auc[SHUFFLED]) > 0.9
    assert abs(auc[LEAK_FREE] - 0.5) < 0.12


def test_only_the_papers_protocol_picks_its_count(dfs_grid, dfs_results):
    folds = dfs_results.folds
    fewer_is_better = folds.assign(accuracy=1 / folds["n_features"])
    summary = summarize(replace(dfs_results, folds=fewer_is_better), dfs_grid)
    counts = summary["n_features"].xs("DFS").xs("GCN").to_dict()
    assert counts == {PUBLISHED: 800, PAPER: 5, LEAK_FREE: 20, SHUFFLED: 5}


def test_report_has_every_table_and_keeps_the_last(
    small_cohort, dfs_grid, dfs_results, tmp_path_factory, capsys
):
    output = tmp_path_factory.getbasetemp() / "dfs-gcn"
    (output / "report").mkdir()
    (output / "report" / "report.html").write_text("earlier")
    page = _commands.run_dfs_gcn(small_cohort, dfs_grid, output, 3)
    assert (output / "report" / "report.html").read_text() == "earlier"
    assert capsys.readouterr() == ("", "")

    names = {path.stem for path in page.parent.rglob("*")}
    assert {"table1", "table3", "table4", "table4_counts", "equation9"} <= names
    assert {"figure4_dfs", "figure4_rfe", "figure5", "figure6"} <= names
    table = pd.read_csv(page.parent / "table2_accuracy.csv", index_col=[0, 1])
    assert list(table.columns) == [PUBLISHED, PAPER, LEAK_FREE, SHUFFLED]
    accuracy = folds_of(dfs_results, "DFS", "GCN", LEAK_FREE, 20)["accuracy"]
    assert table.loc[("DFS", "GCN"), [PUBLISHED, LEAK_FREE]].tolist() == [
        "0.795 ± 0.033",
        f"{accuracy.mean():.3f} ± {accuracy.std():.3f}",
    ]
    top = pd.read_csv(page.parent / "table4.csv")["edge"]
    assert top[0] in small_cohort.planted_edges.index


def test_the_grids_cover_table_3():
    published = read_published("scores").query("selector != 'none'")
    assert set(published["n_features"]) <= set(FULL_COUNTS)
    assert len(Grid().fixed_counts) == 6 * 4 + 1
    assert {model for _, model in Grid().fixed_counts} == set(Grid().classifiers)


def test_abide_has_the_papers_sites_and_group_means(abide_ho, tmp_path, monkeypatch):
    monkeypatch.setattr(_commands, "fetch_abide", lambda *_, **__: abide_ho)
    monkeypatch.setattr(_commands, "run_dfs_gcn", lambda *arguments: arguments)
    cohort, grid, *_ = reproduce_dfs_gcn(tmp_path, full=True)
    assert grid.counts == FULL_COUNTS
    assert cohort.site.nunique() == 20
    assert cohort.timeseries.index.equals(cohort.target.index)

    report = Report("Table 1")
    _dfs_gcn_report._add_cohort(report, cohort)
    table = pd.read_csv(report.write(tmp_path).parent / "table1.csv")
    assert len(table) == 42
    assert table["M/F"].equals(table["M/F, published"])

    edges = Connectivity().fit_transform(cohort.timeseries)
    table = _dfs_gcn_report._look_up_published(edges, cohort.target, edges.std())
    errors = table["mean_asd"] - table["mean_asd_here"]
    assert errors.notna().all()
    assert errors.abs().median() < 0.005
