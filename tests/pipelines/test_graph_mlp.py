import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

from asdkit import RegularizedMLPClassifier
from asdkit.evaluation import evaluate
from asdkit.pipelines import _components, make_graph_ensemble, make_graph_mlp

pytestmark = pytest.mark.filterwarnings("ignore:.*too few .* correlations")


def quick(model):
    for step in model.get_params().values():
        if isinstance(step, RegularizedMLPClassifier):
            step.set_params(hidden_layer_sizes=(16,), max_epochs=3)
    return model


def test_a_grid_over_sign_and_density_leaves_out_sites(cohort):
    grid = {"graph__sign": ["pos", "neg"], "graph__density": [0.1, 0.3]}
    model = quick(make_graph_mlp(random_state=0))
    search = GridSearchCV(model, grid, cv=LeaveOneGroupOut(), scoring="roc_auc")
    search.fit(cohort.timeseries, cohort.target, groups=cohort.site)
    scores = search.cv_results_["mean_test_score"]
    assert np.isfinite(scores).all()
    assert len(set(scores)) == 4


@pytest.mark.parametrize("step", [1, 2], ids=["all rows", "a sample"])
def test_components_are_a_pca_of_the_unaltered_correlations(cohort, monkeypatch, step):
    monkeypatch.setattr(_components, "MOST_FITTED_ROWS", 100 // step)
    model = make_graph_mlp("abs", pca=5)[:-1]
    fitted = model.fit_transform(cohort.timeseries[:100])
    features = model.transform(cohort.timeseries)
    edges = [np.corrcoef(scan.T)[np.tril_indices(20, -1)] for scan in cohort.timeseries]
    expected = PCA(5, svd_solver="full").fit(edges[:100:step]).transform(edges)
    assert features.shape == (120, 5 * 20 + 4 + 5)
    assert_allclose(fitted, features[:100], atol=1e-8)
    assert_allclose(np.abs(features.iloc[:, -5:]), 4 * np.abs(expected), atol=1e-3)


@pytest.mark.parametrize(
    "make",
    [
        make_graph_mlp,
        lambda **seed: make_graph_mlp(pca=True, **seed),
        lambda **seed: make_graph_ensemble(["pos", "abs"], 0.2, pca=3, **seed),
    ],
    ids=["graph", "pca", "ensemble"],
)
def test_small_cohorts_repeat_pickle_and_keep_their_phenotypes(
    make, cohort, monkeypatch
):
    indexes, fit = [], RegularizedMLPClassifier.fit

    def spy(self, X, y):
        indexes.append(X.index)
        return fit(self, X, y)

    monkeypatch.setattr(RegularizedMLPClassifier, "fit", spy)
    X, y, new = cohort.timeseries[::6], np.arange(20) % 2, cohort.timeseries[1:2]
    model = pickle.loads(pickle.dumps(quick(make(random_state=0)).fit(X, y)))
    again = quick(make(random_state=0)).fit(X, y)
    assert_array_equal(model.predict_proba(new), again.predict_proba(new))
    assert indexes
    assert all(index.equals(X.index) for index in indexes)


@pytest.mark.parametrize("pca", [None, 4])
def test_lists_of_arrays_and_unlabelled_subjects_work(cohort, pca):
    X = [scan.to_numpy() for scan in cohort.timeseries[:12]]
    model = quick(make_graph_mlp(pca=pca)).fit(X, ["ASD", "control", None] * 4)
    assert list(model.classes_) == ["ASD", "control"]
    assert model.predict(X).shape == (12,)


def test_the_ensemble_averages_a_member_per_sign_and_density(cohort):
    model = quick(make_graph_ensemble(["pos", "neg"], [0.1, 0.2], random_state=0))
    model.fit(cohort.timeseries, cohort.target)
    members = model["vote"].estimators_
    graphs = [(member["graph"].sign, member["graph"].density) for member in members]
    assert graphs == [("pos", 0.1), ("pos", 0.2), ("neg", 0.1), ("neg", 0.2)]
    assert len({member["mlp"].random_state for member in members}) == 4
    edges = model["connectivity"].transform(cohort.timeseries)
    votes = [member.predict_proba(edges) for member in members]
    assert_allclose(model.predict_proba(cohort.timeseries), np.mean(votes, axis=0))


@pytest.mark.parametrize("pca", [-1, 0.9, "yes"])
def test_a_bad_pca_is_named(pca):
    with pytest.raises(ValueError, match="pca must"):
        make_graph_mlp(pca=pca)


def test_abide_is_classified_well_above_chance(abide_cc200):
    model = make_graph_mlp(pca=True, random_state=10)
    result = evaluate(model, abide_cc200.timeseries, abide_cc200.target, cv=2)
    assert 0.66 < result.scores["auc"].mean() < 0.8
