import subprocess
import sys

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import Pipeline

from asdkit import Connectivity, DFSSelector, PopulationGCNClassifier, with_phenotypes
from asdkit.pipelines import make_dfs_gcn, make_population_gcn

MAKERS = [lambda **seed: make_dfs_gcn(k=10, **seed), make_population_gcn]


@pytest.fixture(scope="module")
def edges(cohort):
    return Connectivity().fit_transform(cohort.timeseries)


@pytest.fixture(scope="module")
def pipe():
    dfs = DFSSelector(k=10, cv=2, random_state=0)
    return Pipeline(
        [("dfs", dfs), ("gcn", PopulationGCNClassifier(max_epochs=30, random_state=0))]
    )


@pytest.fixture(scope="module")
def by_hand(cohort, edges, pipe):
    """Leave-one-site-out probabilities, which depend on both sides' phenotypes."""

    def probabilities(fitted, new):
        scores = np.empty(len(edges))
        for train, test in LeaveOneGroupOut().split(edges, groups=cohort.site):
            model = clone(pipe).fit(fitted.iloc[train], cohort.target.iloc[train])
            scores[test] = model.predict_proba(new.iloc[test])[:, 1]
        return scores

    blank = with_phenotypes(edges, site=None, sex=None, handedness=None)
    scores = probabilities(edges, edges)
    assert np.abs(scores - probabilities(blank, edges)).max() > 0.01
    assert np.abs(scores - probabilities(edges, blank)).max() > 0.01
    return scores


def test_phenotypes_reach_fit_and_predict_in_cross_val_predict(
    cohort, edges, pipe, by_hand
):
    scores = cross_val_predict(
        pipe,
        edges,
        cohort.target,
        groups=cohort.site,
        cv=LeaveOneGroupOut(),
        method="predict_proba",
    )
    assert_allclose(scores[:, 1], by_hand, atol=1e-6)


def test_phenotypes_reach_fit_and_predict_in_a_parallel_grid_search(
    cohort, edges, pipe, by_hand
):
    search = GridSearchCV(
        pipe,
        {"dfs__k": [10, 5]},
        cv=LeaveOneGroupOut(),
        scoring="roc_auc",
        n_jobs=2,
        error_score="raise",
    ).fit(edges, cohort.target, groups=cohort.site)
    assert search.best_estimator_["gcn"].phenotypes_ == ["site", "sex", "handedness"]
    for fold, (_, test) in enumerate(
        LeaveOneGroupOut().split(edges, groups=cohort.site)
    ):
        expected = roc_auc_score(cohort.target.iloc[test], by_hand[test])
        assert search.cv_results_[f"split{fold}_test_score"][0] == pytest.approx(
            expected
        )


@pytest.mark.filterwarnings("ignore:Only .* features have a non-zero score")
def test_the_opening_example_on_three_abide_sites(abide_ho):
    rows = abide_ho.site.isin(["PITT", "USM", "YALE"]).to_numpy()
    X = Connectivity().fit_transform(abide_ho.timeseries[rows])
    pipe = Pipeline([("dfs", DFSSelector(k=800)), ("gcn", PopulationGCNClassifier())])
    pipe.set_params(dfs__random_state=0, gcn__random_state=0)
    search = GridSearchCV(
        pipe, {"dfs__k": [400, 800]}, cv=LeaveOneGroupOut(), scoring="roc_auc"
    )
    search.fit(X, abide_ho.target[rows], groups=abide_ho.site[rows])
    assert search.best_score_ > 0.55
    assert " -- " in search.best_estimator_["gcn"].feature_names_in_[0]


@pytest.mark.parametrize("make", MAKERS)
def test_finds_planted_edges_and_nothing_in_shuffled_labels(cohort, make):
    shuffled = np.random.default_rng(0).permutation(cohort.target)
    real, chance = (
        cross_val_score(
            make(random_state=0), cohort.timeseries, y, cv=3, scoring="roc_auc"
        ).mean()
        for y in (cohort.target, shuffled)
    )
    assert real > 0.85
    assert abs(chance - 0.5) < 0.15


@pytest.mark.parametrize("make", MAKERS)
def test_unlabelled_scans_are_predicted_as_nodes(cohort, make):
    y = cohort.target.where(np.arange(len(cohort.target)) % 4 > 0)
    model = make(random_state=0).fit(cohort.timeseries, y)
    assert_array_equal(model.predict(cohort.timeseries), model["gcn"].transduction_)
    assert np.mean((model["gcn"].transduction_ == cohort.target)[y.isna()]) > 0.75


def test_a_saved_pipeline_predicts_the_same_in_a_new_process(cohort, tmp_path):
    scans, y = cohort.timeseries, cohort.target
    model = make_dfs_gcn(k=10, random_state=0).fit(scans.iloc[::2], y.iloc[::2])
    # As if it had been trained on a GPU that this machine lacks.
    model.set_params(dfs__device="cuda", gcn__device="cuda")
    joblib.dump((model, scans), tmp_path / "saved.joblib")
    script = (
        "import joblib; model, scans = joblib.load('saved.joblib', mmap_mode='r');"
        "joblib.dump(model.predict_proba(scans), 'scores.joblib')"
    )
    subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", script],
        cwd=tmp_path,
        check=True,
    )
    assert_allclose(
        joblib.load(tmp_path / "scores.joblib"), model.predict_proba(scans), atol=1e-6
    )
