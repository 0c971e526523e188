import subprocess
import sys

import joblib
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from asdkit import Connectivity, SiteHarmonizer, with_phenotypes
from asdkit._phenotypes import as_series
from asdkit.evaluation import apply_model, compare, evaluate_transfer
from asdkit.evaluation._screening import note_copied_scans, note_preprocessing


def linear():
    return make_pipeline(Connectivity("pearson"), LogisticRegression())


def each(X, change):
    return as_series([change(scan) for scan in X], X.index)


@pytest.fixture(scope="module")
def cohorts(cohort):
    new = (cohort.site == cohort.site.iloc[-1]).to_numpy()
    X, y = cohort.timeseries, cohort.target
    return X[~new], y[~new], X[new], y[new]


@pytest.fixture(scope="module")
def result(cohorts):
    return evaluate_transfer(linear(), *cohorts)


def test_scores_are_those_of_a_plain_fit(cohorts, result):
    X, y, X_new, y_new = cohorts
    expected = linear().fit(X, y).predict_proba(X_new)[:, 1]
    assert_allclose(result.predictions["probability"], expected, rtol=1e-6)
    assert result.scores["auc"].item() == pytest.approx(roc_auc_score(y_new, expected))
    assert result.notes == []
    assert len(result.by("sex")) == 2
    with pytest.raises(ValueError, match="bootstrap"):
        compare(result, result)


@pytest.mark.parametrize("form", ["series", "matrices", "edges"])
def test_regions_are_aligned_by_name(cohorts, result, form):
    X, y, X_new, y_new = cohorts
    X_new = each(X_new, lambda scan: scan.iloc[:, ::-1].rename(columns=str.upper))
    model = linear()
    if form == "matrices":
        X_new = each(X_new, pd.DataFrame.corr)
    if form == "edges":
        X, X_new, model = (
            model[0].fit_transform(X),
            model[0].fit_transform(X_new),
            model[1],
        )
    moved = evaluate_transfer(model, X, y, X_new, y_new)
    assert_frame_equal(moved.predictions, result.predictions, atol=1e-5)
    assert ("ready matrices" in str(moved.notes)) == (form == "matrices")
    applied = apply_model(moved.estimators[0], X_new)
    assert_frame_equal(applied, result.predictions[applied.columns], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: each(X, lambda s: s.iloc[:, 1:]), "19 regions.*same atlas"),
        (lambda X: each(X, lambda s: s.add_prefix("x")), "lacks 20.*same atlas"),
        (
            lambda X: each(X, lambda s: s.set_axis(map(str, range(20)), axis=1)),
            "atlas=",
        ),
        (lambda X: with_phenotypes(X, sex="1"), "shares nothing"),
        (lambda X: with_phenotypes(X, handedness="R"), "shares nothing"),
        (lambda X: Connectivity().fit_transform(X), "same form"),
    ],
)
def test_a_cohort_that_does_not_match_is_refused(cohorts, change, message):
    X, y, X_new, y_new = cohorts
    with pytest.raises(ValueError, match=message):
        evaluate_transfer(linear(), X, y, change(X_new), y_new)


def test_other_label_codes_and_shared_scans_are_refused(cohorts):
    X, y, X_new, y_new = cohorts
    with pytest.raises(ValueError, match="y_test holds 2"):
        evaluate_transfer(linear(), X, y, X_new, y_new + 1)
    with pytest.raises(ValueError, match="also in the training cohort"):
        evaluate_transfer(linear(), X, y, with_phenotypes(X[:2], subject=["a", "b"]))


def test_a_training_scan_saved_with_fewer_digits_is_refused(cohorts):
    X, y, *_ = cohorts
    rounded = with_phenotypes(each(X[5:6], lambda scan: scan.round(3)), subject="a")
    with pytest.raises(ValueError, match="also in the training cohort"):
        evaluate_transfer(linear(), X, y, rounded)


@pytest.mark.parametrize("site", [str, str.lower, lambda _: None])
@pytest.mark.parametrize("spelling", [int, "sub-{:07}".format])
def test_shared_ids_are_reported(cohorts, spelling, site):
    X, y, X_new, _ = cohorts
    known = X.index[0]
    again = with_phenotypes(X_new[:1], subject=spelling(known[0]), site=site(known[1]))
    with pytest.warns(UserWarning, match="Both cohorts list"):
        evaluate_transfer(linear(), X, y, again)
    evaluate_transfer(linear(), X, y, with_phenotypes(again, site="elsewhere"))


def test_one_sex_absent_levels_one_class_and_no_labels_all_work(cohorts):
    X, y, X_new, y_new = cohorts
    X = with_phenotypes(X, sex="male")
    X_new = with_phenotypes(X_new, sex="female").droplevel("age")
    result = evaluate_transfer(linear(), X, y, X_new, y_new.where(y_new == 1))
    assert len(result.predictions) == len(X_new)
    assert result.scores["n_test"].item() == y_new.sum()
    assert all(part in str(result) for part in ["no age", "one class", "not scored"])
    assert "none is scored" in str(evaluate_transfer(linear(), X, y, X_new))


def test_global_signal_regression_on_one_side_is_reported(cohorts):
    X, y, X_new, y_new = cohorts
    X_new = each(
        X_new,
        lambda scan: (scan / scan.std()).pipe(lambda s: s.sub(s.mean(axis=1), axis=0)),
    )
    with pytest.warns(UserWarning, match="global signal regression in the test cohort"):
        result = evaluate_transfer(linear(), X, y, X_new, y_new)
    assert "global signal regression" in str(result)


def test_abide_sites_pass_for_one_preprocessing_and_its_strategies_do_not(
    abide_ho, abide_cc200
):
    for cohort in abide_ho, abide_cc200:
        X = cohort.timeseries
        for site in cohort.site.unique():
            here = (cohort.site == site).to_numpy()
            assert note_preprocessing(X[~here][::20], X[here][:30]) == []
    assert note_preprocessing(abide_ho.timeseries, abide_cc200.timeseries)


def test_abide_holds_one_scan_twice(abide_ho, abide_cc200):
    assert note_copied_scans(abide_ho.timeseries) == []
    assert "50279, 50286 are" in note_copied_scans(abide_cc200.timeseries)[0]


def test_new_subjects_do_not_affect_each_other(cohorts):
    from asdkit import PopulationGCNClassifier

    X, y, X_new, y_new = cohorts
    gcn = PopulationGCNClassifier(similarity="correlation", random_state=0)
    members = [("gcn", gcn), ("bayes", GaussianNB())]
    model = make_pipeline(
        Connectivity("pearson"), VotingClassifier(members, voting="soft")
    )
    together = evaluate_transfer(model, X, y, X_new, y_new).predictions["score"]
    model.fit(X, y)
    assert_allclose(apply_model(model, X_new)["score"], together, atol=1e-5)
    assert_allclose(apply_model(model, X_new[:1])["score"], together[:1], atol=1e-5)
    assert model[-1].estimators_[0].inference == "joint"


def test_a_new_site_is_not_estimated_from_the_test_batch(cohorts):
    X, y, X_new, y_new = cohorts
    model = make_pipeline(
        Connectivity(), SiteHarmonizer(new_sites="estimate"), GaussianNB()
    )
    result = evaluate_transfer(model, X, y, X_new, y_new)
    assert "new_sites='keep'" in result.notes[0]
    pair = apply_model(model.fit(X, y), X_new[:2])
    assert_allclose(pair["score"], result.predictions["score"][:2])


def test_a_saved_model_predicts_the_same_in_a_new_process(cohorts, result, tmp_path):
    joblib.dump((result.estimators[0], cohorts[2]), tmp_path / "in.joblib")
    code = (
        "import joblib; from asdkit.evaluation import apply_model;"
        "apply_model(*joblib.load('in.joblib')).to_pickle('out.pkl')"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    table = pd.read_pickle(tmp_path / "out.pkl")
    assert_frame_equal(table, result.predictions[table.columns])


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_regions_match_by_position_with_a_note(cohorts, result, first):
    def numbered(X, start):
        names = [str(start + k) for k in range(X.iloc[0].shape[1])]
        return each(X, lambda scan: scan.set_axis(names, axis=1))

    X, y, X_new, y_new = cohorts
    found = evaluate_transfer(
        linear(), numbered(X, 1), y, numbered(X_new, first), y_new
    )
    assert_frame_equal(found.predictions, result.predictions)
    assert "matched by position" in found.notes[0]
