from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from asdkit import Connectivity, with_phenotypes
from asdkit._phenotypes import as_series
from asdkit.datasets import make_cohort
from asdkit.evaluation import evaluate, evaluate_transfer, make_baseline
from asdkit.report import describe_cohort, make_report


def test_abides_cohort_table_matches_the_release(abide_ho):
    table = describe_cohort(abide_ho)
    counts = table.loc["All", ["scans", "asd", "scans_with_flat_regions"]]
    assert counts.tolist() == [871, 403, 201]
    assert table["scans"].iloc[:-1].sum() == 871
    nyu = abide_ho.phenotypes.query("SITE_ID == 'NYU'")
    motion = nyu.groupby("DX_GROUP")["func_mean_fd"].mean().tolist()
    assert table.loc[
        "NYU", ["mean_fd_asd", "mean_fd_control"]
    ].tolist() == pytest.approx(motion)
    assert table.loc["NYU", "female"] == (nyu["SEX"] == 2).sum()


@pytest.mark.parametrize("matrices", [False, True])
def test_flat_regions_are_counted(matrices):
    cohort = make_cohort(6, 5, 1, random_state=0)
    scans = [scan.copy() for scan in cohort.timeseries]
    scans[0].iloc[:, :2] = 3.0
    scans[1].iloc[:, 4] = 0.0
    if matrices:
        scans = [scan.corr().fillna(0).mask(np.eye(5, dtype=bool), 1) for scan in scans]
    cohort = replace(cohort, timeseries=as_series(scans, cohort.timeseries.index))
    total = describe_cohort(cohort).loc["All"]
    assert total[["scans_with_flat_regions", "most_flat_regions"]].tolist() == [2, 2]
    means = pd.Series([2, 1, 0, 0, 0, 0]).groupby(cohort.target.to_numpy()).mean()
    assert total[["flat_regions_control", "flat_regions_asd"]].tolist() == list(means)


def test_sessions_a_one_class_site_and_no_probabilities(tmp_path):
    cohort = make_cohort(60, 8, 6, random_state=0)
    rows = np.r_[:60, :10]
    X, y = cohort.timeseries.iloc[rows], cohort.target.iloc[rows].astype(float)
    lonely = cohort.site.iloc[-1]
    y[(y.index.get_level_values("site") == lonely) & (y == 0)] = np.nan
    model = make_pipeline(Connectivity(), RidgeClassifier())
    result = evaluate(model, X, y, cv="site", return_estimators=True)
    page = make_report(result, replace(cohort, timeseries=X, target=y)).write(tmp_path)

    assert "only one class" in page.read_text(encoding="utf-8")
    site = pd.read_csv(tmp_path / "by_site.csv", index_col=0).loc[lonely]
    assert site[["accuracy", "auc"]].isna().tolist() == [False, True]
    total = pd.read_csv(tmp_path / "cohort.csv", index_col=0).loc["All"]
    assert total[["scans", "people", "unlabelled"]].tolist() == [70, 60, y.isna().sum()]
    people = pd.read_csv(tmp_path / "summary_per_person.csv", index_col=0)
    pd.testing.assert_frame_equal(people, result.per_person().summary())
    figures = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert {"roc", "motion", "sites", "site_age", "connections", "weights"} <= figures
    assert "calibration" not in figures


def test_sex_in_unknown_codes_is_not_counted_as_male(cohort):
    coded = with_phenotypes(cohort.timeseries, sex="2")
    assert "female" not in describe_cohort(replace(cohort, timeseries=coded))


def test_the_report_follows_the_coding_of_the_labels(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **__: path.touch())
    model, X = make_pipeline(Connectivity(), RidgeClassifier()), cohort.timeseries
    tables = []
    for y in cohort.target, cohort.target.map({1: "ASD", 0: "control"}):
        result = evaluate(model, X, y, cv=2, return_estimators=True)
        folder = make_report(result, cohort).write(tmp_path).parent
        tables.append(pd.read_csv(folder / "biomarkers.csv"))
    pd.testing.assert_frame_equal(*tables)
    with pytest.raises(ValueError, match="ASD as the positive class"):
        make_report(evaluate(model, X, cohort.target, cv=2, positive=0), cohort)


def test_repeats_do_not_multiply_the_sites(cohort, tmp_path):
    X, y = cohort.timeseries, cohort.target
    result = evaluate(make_baseline(), X, y, cv="site", n_repeats=2)
    page = make_report(result, cohort).write(tmp_path).read_text("utf-8")
    assert f"{cohort.site.nunique()} held-out sites in 2 repeats" in page


def test_a_transfer_needs_its_training_cohort(cohort):
    other = make_cohort(20, len(cohort.regions), 1, random_state=1)
    X = with_phenotypes(other.timeseries, site="elsewhere")
    result = evaluate_transfer(
        make_baseline(), X, other.target.to_numpy(), cohort.timeseries, cohort.target
    )
    with pytest.raises(ValueError, match="pass training="):
        make_report(result, cohort)
