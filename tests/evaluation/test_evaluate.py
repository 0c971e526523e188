import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from asdkit import Connectivity, with_phenotypes
from asdkit.evaluation import evaluate, make_baseline, make_splits

SCORING = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "auc": "roc_auc",
    "sensitivity": "recall",
    "specificity": make_scorer(recall_score, pos_label=0),
}


class Spy(LogisticRegression):
    def fit(self, X, y):
        self.index_ = X.index
        return super().fit(X, y)

    def predict(self, X):
        assert X.index.names == self.index_.names
        return super().predict(X)


@pytest.mark.parametrize(
    "classifier", [LogisticRegression(), RidgeClassifier(), KNeighborsClassifier()]
)
@pytest.mark.parametrize(
    ("cv", "splitter"),
    [
        (4, StratifiedKFold(4, shuffle=True, random_state=7)),
        ("site", LeaveOneGroupOut()),
        (ShuffleSplit(3, test_size=0.3, random_state=0),) * 2,
    ],
)
def test_fold_scores_equal_cross_validate(cohort, edges, classifier, cv, splitter):
    model = make_pipeline(StandardScaler(), SelectKBest(k=40), classifier)
    groups = cohort.site if cv == "site" else None
    with config_context(transform_output="pandas"):
        expected = cross_validate(
            model, edges, cohort.target, cv=splitter, groups=groups, scoring=SCORING
        )
    scores = evaluate(model, edges, cohort.target, cv=cv, random_state=7).scores
    for name in SCORING:
        assert_allclose(scores[name], expected[f"test_{name}"], rtol=1e-12)


def test_predictions_are_out_of_fold_and_on_the_index(cohort, edges):
    cv, model = StratifiedKFold(4), LogisticRegression()
    table = evaluate(model, edges, cohort.target, cv=cv).predictions
    expected = cross_val_predict(
        model, edges, cohort.target, cv=cv, method="predict_proba"
    )
    assert table.index.equals(edges.index)
    assert_allclose(table["probability"], expected[:, 1], rtol=1e-6)
    assert_array_equal(table["y_true"], cohort.target)


def test_arrays_and_lists_give_the_same_scores(cohort):
    model = make_pipeline(Connectivity(), StandardScaler(), RidgeClassifier())
    expected = evaluate(model, cohort.timeseries, cohort.target, cv=3).scores
    scans = [scan.to_numpy() for scan in cohort.timeseries]
    assert_frame_equal(
        evaluate(model, scans, list(cohort.target), cv=3).scores, expected
    )


def test_the_index_passes_scikit_learn_transformers_in_an_ensemble(cohort, edges):
    model = VotingClassifier(
        [("spy", make_pipeline(StandardScaler(), Spy()))], voting="soft"
    )
    result = evaluate(model, edges, cohort.target, cv="site", return_estimators=True)
    for site, fitted in zip(
        result.scores.index.unique("site"), result.estimators, strict=True
    ):
        assert set(fitted.estimators_[0][-1].index_.unique("site")) == set(
            cohort.site
        ) - {site}
    assert isinstance(model.estimators[0][1][0].fit_transform(edges), np.ndarray)


def test_repeats_reshuffle_with_consecutive_seeds(cohort, edges):
    model = RidgeClassifier()
    result = evaluate(model, edges, cohort.target, cv=3, n_repeats=2, random_state=10)
    second = evaluate(model, edges, cohort.target, cv=3, random_state=11)
    assert_frame_equal(result.scores.loc[1], second.scores.loc[0])
    assert len(result.predictions) == 2 * len(edges)


@pytest.mark.parametrize("seed", [None, 3])
def test_repeats_over_sites_reseed_the_estimator_reproducibly(cohort, edges, seed):
    model = RandomForestClassifier(3, random_state=seed)
    first, again = (
        evaluate(model, edges, cohort.target, cv="site", n_repeats=2) for _ in range(2)
    )
    assert_frame_equal(first.predictions, again.predictions)
    assert not first.scores.loc[0].equals(first.scores.loc[1])
    assert model.random_state == seed


def test_a_repeated_splitter_numbers_its_repeats(cohort, edges):
    cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)
    splits = make_splits(edges, cohort.target, cv=cv)
    assert [split[:2] for split in splits] == [(0, 0), (0, 1), (1, 0), (1, 1)]


@pytest.mark.parametrize(
    "cv",
    [
        5,
        "site",
        KFold(5),
        StratifiedKFold(5, shuffle=True, random_state=0),
        GroupKFold(5),
        PredefinedSplit(np.arange(180) % 5),
        list(KFold(5).split(np.arange(180))),
    ],
)
def test_repeat_scans_stay_on_one_side(sessions, cv):
    X, y = sessions
    subject = X.index.get_level_values("subject")
    result = evaluate(KNeighborsClassifier(1), X, y, cv=cv)
    assert all(not set(subject[s.train]) & set(subject[s.test]) for s in result.splits)
    assert_array_equal(result.predictions["row"], np.arange(180))
    assert result.scores["accuracy"].mean() < 0.7


def test_a_person_seen_at_two_sites_is_not_trained_on(sessions):
    X, y = sessions
    X = with_phenotypes(X, site=np.arange(180) % 4)
    subject = X.index.get_level_values("subject")
    for split in make_splits(X, y, cv="site"):
        assert not set(subject[split.train]) & set(subject[split.test])


@pytest.mark.parametrize("inner", [3, LeaveOneGroupOut()])
def test_an_inner_search_keeps_people_whole(sessions, inner):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=inner)
    result = evaluate(search, *sessions, cv=2, return_estimators=True)
    assert all(fitted.best_score_ < 0.75 for fitted in result.estimators)
    assert (
        GridSearchCV(KNeighborsClassifier(1), {}, cv=3).fit(*sessions).best_score_
        > 0.85
    )


def test_a_tuned_threshold_keeps_people_whole(sessions):
    tuned = TunedThresholdClassifierCV(KNeighborsClassifier(1), cv=3)
    result = evaluate(tuned, *sessions, cv=2, return_estimators=True)
    assert all(fitted.best_score_ < 0.75 for fitted in result.estimators)


@pytest.mark.parametrize("words", [False, True])
def test_unlabelled_rows_are_left_out_for_other_estimators(cohort, edges, words):
    known = np.arange(len(edges)) % 4 > 0
    y = cohort.target.map({0: "control", 1: "ASD"}) if words else cohort.target
    result = evaluate(GaussianNB(), edges, y.where(known), cv=3)
    assert_frame_equal(
        result.scores, evaluate(GaussianNB(), edges[known], y[known], cv=3).scores
    )
    assert "nor trained on" in str(result)


def test_unlabelled_rows_join_the_graph_unless_their_site_is_held_out(cohort, edges):
    from asdkit import PopulationGCNClassifier

    y = cohort.target.where(np.arange(len(edges)) % 4 > 0)
    model = make_pipeline(
        StandardScaler(), PopulationGCNClassifier(similarity="correlation")
    )
    result = evaluate(model, edges, y, cv="site", return_estimators=True)
    sites = result.scores.index.unique("site")
    nodes = [len(fitted[-1].transduction_) for fitted in result.estimators]
    assert nodes == [(cohort.site != site).sum() for site in sites]
    assert len(result.predictions) == y.count()
    assert "site" in result.estimators[0][-1].phenotypes_


@pytest.mark.parametrize(
    ("asd", "control", "positive"),
    [
        (1, 2, 1),
        (2, 1, 2),
        (1, -1, None),
        (True, False, None),
        ("ASD", "TD", None),
        ("Autism", "another", None),
        ("patient", "Control", None),
    ],
)
@pytest.mark.parametrize("model", [RidgeClassifier(), GaussianNB()])
def test_the_coding_of_labels_changes_no_score(
    cohort, edges, model, asd, control, positive
):
    y = cohort.target.map({1: asd, 0: control})
    result = evaluate(model, edges, y, cv="site", positive=positive)
    assert result.positive == asd
    assert_frame_equal(
        result.scores, evaluate(model, edges, cohort.target, cv="site").scores
    )


def by_subject(y):
    return y.set_axis(y.index.get_level_values("subject").rename("participant_id"))


def by_id(table):
    return table.set_axis(pd.RangeIndex(len(table), name="participant_id"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"y": y + 1}, "do not say which class is ASD"),
        (lambda X, y: {"y": y.map({0: "a", 1: "b"})}, "do not say which class is ASD"),
        (lambda X, y: {"positive": 2}, "none of the classes"),
        (lambda X, y: {"y": np.arange(len(y)) % 3}, "need two classes"),
        (lambda X, y: {"y": y[::-1]}, "another order"),
        (lambda X, y: {"X": by_id(X), "y": by_id(y)[::-1]}, "reorder y"),
        (lambda X, y: {"groups": y[::-1]}, "reorder groups"),
        (lambda X, y: {"y": y[1:]}, "120 rows, but y has 119"),
        (lambda X, y: {"cv": "sites"}, "cv must be"),
        (lambda X, y: {"cv": KFold(), "groups": "site"}, "would ignore groups"),
        (lambda X, y: {"cv": "site", "X": X.to_numpy()}, "with_phenotypes"),
        (lambda X, y: {"cv": "site", "X": with_phenotypes(X, site="A")}, "same site"),
        (lambda X, y: {"cv": "site", "X": with_phenotypes(X, site=None)}, "is missing"),
        (lambda X, y: {"cv": LeaveOneGroupOut(), "groups": y}, "fewer than two"),
        (lambda X, y: {"cv": "site", "groups": "sex"}, "groups are not the sites"),
        (lambda X, y: {"y": by_subject(y)[::-1]}, "reorder y"),
        (lambda X, y: {"X": csr_array(X.to_numpy())}, "toarray"),
        (lambda X, y: {"estimator": SVC(kernel="precomputed")}, "precomputed"),
        (lambda X, y: {"estimator": StandardScaler()}, "predict classes"),
        (lambda X, y: {"estimator": Ridge()}, "predict classes"),
        (lambda X, y: {"X": [np.ones((5, 3))] * len(y)}, "Connectivity"),
        (lambda X, y: {"estimator": VotingClassifier([("a", GaussianNB())])}, "soft"),
    ],
)
def test_bad_input_names_its_cause(cohort, edges, change, message):
    arguments = {"estimator": GaussianNB(), "X": edges, "y": cohort.target, "cv": 2}
    with pytest.raises(ValueError, match=message):
        evaluate(**arguments | change(edges, cohort.target))


def test_progress_is_shown_only_when_asked(cohort, edges, capsys):
    evaluate(GaussianNB(), edges, cohort.target, cv=2)
    assert capsys.readouterr() == ("", "")
    result = evaluate(GaussianNB(), edges, cohort.target, cv=2, verbose=True)
    assert "2/2" in capsys.readouterr().err
    assert_frame_equal(pickle.loads(pickle.dumps(result)).scores, result.scores)


def test_the_baseline_sees_phenotypes_and_no_scan(cohort):
    X, y = cohort.timeseries, cohort.target
    assert evaluate(make_baseline(), X, y, cv=4).scores["auc"].mean() < 0.65
    motion = pd.Series(y.to_numpy() + np.linspace(0, 1.2, len(y))).mask(
        np.arange(len(y)) < 3
    )
    moved = with_phenotypes(X, mean_fd=motion.to_numpy(), sex=None)
    assert evaluate(make_baseline(), moved, y, cv="site").scores["auc"].mean() > 0.9
    with pytest.raises(ValueError, match="with_phenotypes"):
        evaluate(make_baseline(), list(X), y)


def test_evaluation_does_not_import_torch():
    code = "import sys, asdkit.biomarkers; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_scan_under_two_ids_is_noted(cohort):
    X, y = cohort.timeseries.iloc[[*range(30), 4]], [0, 1] * 15 + [0]
    assert evaluate(make_baseline(), X, y, cv=2).notes == []
    X = with_phenotypes(X, subject=range(31))
    assert "subjects 4, 30 are copies" in str(evaluate(make_baseline(), X, y, cv=2))


def test_a_perfect_score_is_not_called_certain():
    y = np.arange(20) % 2
    assert "no width" in str(evaluate(LogisticRegression(), y[:, None], y, cv=2))


def test_labels_indexed_by_scan_are_not_compared_with_subjects(edges):
    scans = pd.Index(range(1, 61), name="scan")
    X = with_phenotypes(edges.to_numpy()[:60], scan=scans, subject=(scans + 1) // 2)
    y = pd.Series((scans + 1) // 2 % 2, index=scans)
    assert len(evaluate(GaussianNB(), X, y, cv=2).predictions) == 60
