import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import LeaveOneOut
from sklearn.naive_bayes import GaussianNB

from asdkit import with_phenotypes
from asdkit.evaluation import (
    METRICS,
    Evaluation,
    compare,
    evaluate,
    make_baseline,
    permutation_test,
    permute_labels,
    score_predictions,
)
from asdkit.evaluation._metrics import weighted_metrics


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    X = with_phenotypes(
        rng.normal(size=(300, 5)) + 0.4 * y[:, None],
        subject=range(300),
        site=np.repeat(list("ABC"), [40, 100, 160]),
        age=[np.nan, 11.9, 12, 18, 30] * 60,
    )
    return X, y


@given(st.lists(st.tuples(st.booleans(), st.integers(-2, 2), st.integers(1, 3))))
def test_weighted_scores_equal_scikit_learn(rows):
    truth, score, weight = map(
        np.array, zip((True, 0, 1), (False, 0, 2), *rows, strict=True)
    )
    called, options = score > 0, {"sample_weight": weight}
    expected = [
        metrics.accuracy_score(truth, called, **options),
        metrics.balanced_accuracy_score(truth, called, **options),
        metrics.roc_auc_score(truth, score, **options),
        metrics.recall_score(truth, called, **options),
        metrics.recall_score(~truth, ~called, **options),
    ]
    assert_allclose(
        weighted_metrics(truth, called, score, 1.0 * weight[:, None])[:, 0], expected
    )


def test_score_predictions_with_one_class_or_unclear_codes():
    scores = score_predictions([0, 0], [0, 1], [0.1, 0.9])
    assert_array_equal(list(scores.values()), [0.5, np.nan, np.nan, np.nan, 0.5])
    with pytest.raises(ValueError, match="which class is ASD"):
        score_predictions([1, 2], [1, 2], [0.1, 0.9])


def test_plain_weighted_and_pooled_means(noisy):
    result = evaluate(RidgeClassifier(), *noisy, cv="site")
    auc, table = result.scores["auc"], result.predictions
    summary = result.summary(n_bootstrap=100)
    assert_allclose(
        summary.loc["auc", ["mean", "sd", "weighted", "pooled"]],
        [
            auc.mean(),
            auc.std(),
            np.average(auc, weights=[40, 100, 160]),
            metrics.roc_auc_score(table["y_true"], table["score"]),
        ],
    )
    assert_frame_equal(summary, result.summary("site", n_bootstrap=100))


def test_each_interval_belongs_to_its_own_estimate():
    # The feature tells sites apart, and so the classes only when sites are pooled.
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(4), 100)
    y = (rng.random(400) < np.array([0.15, 0.3, 0.7, 0.85])[site]).astype(int)
    X = with_phenotypes((site + 0.1 * rng.normal(size=400))[:, None], site=site)
    auc = evaluate(RidgeClassifier(), X, y, cv="site").summary().loc["auc"]
    assert auc["mean_low"] < 0.5 < auc["mean_high"] < auc["pooled_low"]
    assert auc["pooled_low"] < auc["pooled"] < auc["pooled_high"]


def test_the_interval_is_binomial_and_narrowed_by_neither_repeats_nor_scans(noisy):
    X, y = noisy
    once = evaluate(GaussianNB(), X, y, cv="site").summary()
    row = once.loc["accuracy"]
    width = 2 * 1.96 * np.sqrt(row["pooled"] * (1 - row["pooled"]) / len(y))
    assert row["pooled_high"] - row["pooled_low"] == pytest.approx(width, rel=0.1)
    tripled = evaluate(
        GaussianNB(), pd.concat([X] * 3), np.tile(y, 3), cv="site", n_repeats=2
    )
    assert_allclose(tripled.summary().drop(columns="sd"), once.drop(columns="sd"))


def test_folds_of_one_person_get_the_pooled_interval(noisy):
    X, y = noisy
    result = evaluate(GaussianNB(), X[:30], y[:30], cv=LeaveOneOut())
    row = result.summary().loc["accuracy"]
    assert_allclose(row[["mean_low", "mean_high"]], row[["pooled_low", "pooled_high"]])


def test_a_site_with_one_class_keeps_its_accuracy(noisy):
    X, y = noisy
    result = evaluate(RidgeClassifier(), X, np.r_[np.ones(40, int), y[40:]], cv="site")
    site = result.scores.loc[0, 0, "A"]
    assert site["accuracy"] == site["sensitivity"] > 0
    assert site[["auc", "balanced_accuracy", "specificity"]].isna().all()
    assert result.summary().loc["auc", "mean"] == pytest.approx(
        result.scores["auc"][1:].mean()
    )
    assert "Site A: the test subjects have only one class" in str(result)
    assert result.by("site", intervals=True).loc["A", ["auc_low", "auc"]].isna().all()


def test_scores_by_age_band_average_the_repeats(noisy):
    result = evaluate(RidgeClassifier(), *noisy, cv=3, n_repeats=2)
    table = result.by("age", intervals=True)
    assert table["n"].to_dict() == {
        "under 12": 60,
        "12 to under 18": 60,
        "18 and over": 120,
        "unknown": 60,
    }
    adults = result.predictions.query("age >= 18").groupby("repeat")
    expected = np.mean(
        [metrics.roc_auc_score(t["y_true"], t["score"]) for _, t in adults]
    )
    row = table.loc["18 and over"]
    assert row["auc_low"] < row["auc"] == pytest.approx(expected)
    assert result.by("age", bins=[20])["n"].tolist() == [180, 60, 60]


@pytest.mark.parametrize(
    ("model", "threshold"), [(RidgeClassifier(), 0), (GaussianNB(), 0.5)]
)
def test_per_person_averages_sessions(sessions, model, threshold):
    X, y = sessions
    X = X + np.random.default_rng(0).normal(size=X.shape)
    scans = evaluate(model, X, y.map({0: "TD", 1: "ASD"}), cv=3)
    people = scans.per_person()
    table = people.predictions.droplevel("site").sort_index()
    expected = scans.predictions.groupby("subject")["score"].mean()
    assert_allclose(table["score"], expected)
    assert_array_equal(table["y_pred"] == "ASD", expected > threshold)
    assert people.scores["n_test"].tolist() == [20, 20, 20]


def test_a_changing_diagnosis_is_no_single_person(sessions):
    X, y = sessions
    y = y.to_numpy() ^ (np.arange(len(y)) == 0)
    with pytest.raises(ValueError, match="different labels"):
        evaluate(GaussianNB(), X, y, cv=3).per_person()
    with pytest.raises(ValueError, match="different labels"):
        permute_labels(X, y)


@pytest.fixture(scope="module")
def rivals(noisy):
    X, y = noisy
    return [evaluate(GaussianNB(), data, y, cv=5, n_repeats=2) for data in (X, X[[0]])]


def test_the_corrected_test_is_nadeau_and_bengio(rivals):
    d = rivals[0].scores["auc"] - rivals[1].scores["auc"]
    t = d.mean() / np.sqrt((1 / 10 + 60 / 240) * d.var())
    row = compare(*rivals).loc["auc"]
    assert_allclose(
        row[["statistic", "df", "p_value"]], [t, 9, 2 * stats.t.sf(abs(t), 9)]
    )
    assert compare(rivals[0], rivals[0])["p_value"].eq(1).all()


def test_repeating_the_same_sites_adds_no_evidence(noisy):
    once, thrice = (
        compare(
            *(
                evaluate(m, *noisy, cv="site", n_repeats=n)
                for m in (GaussianNB(), RidgeClassifier())
            )
        )
        for n in (1, 3)
    )
    assert_frame_equal(once, thrice)


def test_welch_equals_scipy_overall_and_per_site(rivals):
    expected = stats.ttest_ind(
        *(r.scores[list(METRICS)] for r in rivals), equal_var=False
    )
    table = compare(*rivals, method="welch")
    assert_allclose(table["p_value"], expected.pvalue)
    assert_allclose(table["low"], expected.confidence_interval().low)
    aucs = [
        [
            metrics.roc_auc_score(t["y_true"], t["score"])
            for _, t in r.predictions.query("site == 'B'").groupby("repeat")
        ]
        for r in rivals
    ]
    p_value = compare(*rivals, method="welch", by="site").loc[("B", "auc"), "p_value"]
    assert p_value == pytest.approx(stats.ttest_ind(*aucs, equal_var=False).pvalue)


def test_the_bootstrap_test_pairs_people(rivals):
    row = compare(*rivals, method="bootstrap").loc["auc"]
    assert 0 < row["low"] < row["difference"] < row["high"]
    assert row["p_value"] < 0.05
    same = compare(rivals[0], rivals[0], method="bootstrap")
    assert (same[["low", "high", "p_value"]] == [0, 0, 1]).all(axis=None)


def test_a_paired_test_refuses_other_folds(noisy, rivals):
    other = evaluate(GaussianNB(), *noisy, cv=5, n_repeats=2, random_state=5)
    with pytest.raises(ValueError, match="same subjects, labels and folds"):
        compare(rivals[0], other)


def test_labels_are_permuted_between_people_of_one_site(sessions):
    X, y = sessions
    y = y.where(X.index.get_level_values("subject") >= 6)
    permuted = permute_labels(X, y, random_state=1)
    assert permuted.groupby("subject").nunique().max() == 1
    assert permuted.groupby("site").sum().equals(y.groupby("site").sum())
    assert permuted.isna().equals(y.isna())
    assert 0.2 < (permuted != y)[y.notna()].mean() < 0.8


def test_permutation_finds_a_signal(noisy):
    test = permutation_test(GaussianNB(), *noisy, cv=3, n_permutations=19)
    assert test.score == pytest.approx(
        evaluate(GaussianNB(), *noisy, cv=3).scores["auc"].mean()
    )
    assert test.p_value == 0.05
    assert test.null_scores.mean() == pytest.approx(0.5, abs=0.04)


def test_permutation_gives_no_credit_for_recognising_sites():
    site = np.repeat([0, 1], 60)
    y = (np.arange(120) % 6 == 0) ^ site
    X = with_phenotypes(np.eye(2)[site], site=site)
    test = permutation_test(LogisticRegression(), X, y, cv=2, n_permutations=19)
    assert test.null_scores.mean() > 0.8
    assert test.p_value > 0.05


def test_motion_alone_on_abide(abide_cc200):
    X, y = abide_cc200.timeseries, abide_cc200.target
    motion = metrics.roc_auc_score(y, X.index.to_frame()["mean_fd"].fillna(0))
    result = evaluate(make_baseline(["mean_fd"]), X, y, cv=5)
    assert result.scores["auc"].mean() == pytest.approx(motion, abs=0.01)


def test_a_person_is_labelled_at_the_models_own_threshold():
    probability = np.array([0.85, 0.45, 0.99, 0.75, 0.79, 0.1])
    predictions = pd.DataFrame(
        {"repeat": 0, "fold": 0, "row": range(6), "person": [0, 0, 1, 1, 2, 2]}
    ).assign(y_true=[0, 0, 1, 1, 0, 0], y_pred=(probability > 0.8).astype(int))
    predictions = predictions.assign(score=probability, probability=probability)
    people = Evaluation(predictions, 1, [], []).per_person().predictions
    assert people["y_pred"].tolist() == [0, 1, 0]


def test_a_missing_score_is_refused():
    with pytest.raises(ValueError, match="score holds NaN"):
        score_predictions([0, 1], [0, 1], [0.1, np.nan])
