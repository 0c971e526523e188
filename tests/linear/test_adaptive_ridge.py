import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from asdkit import AdaptiveRidgeClassifier, with_phenotypes
from asdkit.linear import _classifier, _ridge


def simulate(n_rows, effects, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    return rng.normal(size=(n_rows, len(effects))) + np.outer(y - 0.5, effects), y


@parametrize_with_checks([AdaptiveRidgeClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_closed_forms_equal_refitted_ridges():
    rng = np.random.default_rng(0)
    features, basis, targets = (rng.normal(size=(30, width)) for width in (8, 3, 2))
    kernel, folds = _ridge.kernel_matrix(features, basis), [*KFold(3).split(features)]
    (train, test), alpha = folds[1], _ridge.ALPHAS[5]
    inner = kernel[np.ix_(train, train)]
    reference = KernelRidge(alpha=alpha, kernel="precomputed").fit(
        inner, targets[train]
    )
    expected = reference.predict(kernel[np.ix_(test, train)])
    assert_allclose(_ridge.held_out_path(kernel, targets, folds)[5, test], expected)
    for ready in inner, None:
        model = _ridge.solve(
            features[train], basis[train], targets[train], alpha, ready
        )
        predicted = _ridge.predict(features[test], basis[test], *model)
        assert_allclose(predicted, expected, atol=1e-3)
    assert_allclose(
        _ridge.primal_path(features[train], targets[train], features[test])[5],
        Ridge(alpha).fit(features[train], targets[train]).predict(features[test]),
    )


def test_it_chooses_few_edges_only_for_a_sparse_signal():
    sparse = AdaptiveRidgeClassifier().fit(*simulate(200, [1.0] * 4 + [0] * 996))
    assert sparse.n_edges_ == np.count_nonzero(sparse.coef_) <= 16
    assert (sparse.coef_[0, :4] > 0).all()
    assert AdaptiveRidgeClassifier().fit(*simulate(200, [0.12] * 1000)).n_edges_ == 1000


@pytest.mark.parametrize("most_tuning_rows", [2000, 150])
def test_probabilities_are_calibrated(monkeypatch, most_tuning_rows):
    monkeypatch.setattr(_classifier, "MOST_TUNING_ROWS", most_tuning_rows)
    model = AdaptiveRidgeClassifier().fit(*simulate(600, [0.1] * 300))
    X, y = simulate(5000, [0.1] * 300, seed=1)
    confidence = model.predict_proba(X).max(axis=1).mean()
    assert 0.7 < model.score(X, y) == pytest.approx(confidence, abs=0.05)


def test_weights_follow_an_effect_that_reverses_with_age():
    X, y = simulate(600, [0.4] * 30)
    age = np.random.default_rng(0).choice([8, 30], 600)
    X = with_phenotypes(X * np.where(age > 10, 1, -1)[:, None], age=age)
    model = AdaptiveRidgeClassifier().fit(X[:400], y[:400])
    ageless = AdaptiveRidgeClassifier(use_age=False).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.75 > 0.6 > ageless.score(X[400:], y[400:])
    average = X.to_numpy() @ model.coef_[0] + model.intercept_
    assert_allclose(model.decision_function(with_phenotypes(X, age=None)), average)
    with pytest.warns(UserWarning, match="no 'age' level"):
        assert_allclose(model.decision_function(X.to_numpy()), average)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, age: with_phenotypes(X, age=age - age.mean()), "negative"),
        (lambda X, age: with_phenotypes(X, age="12,5"), "decimals with a point"),
    ],
)
def test_ages_that_it_would_misread_are_refused(change, message):
    X, y = simulate(60, [0.5] * 6)
    age = np.linspace(7, 58, 60)
    model = AdaptiveRidgeClassifier().fit(with_phenotypes(X, age=age), y)
    with pytest.raises(ValueError, match=message):
        model.predict(change(X, age))
    AdaptiveRidgeClassifier(use_age=False).fit(change(X, age), y).predict(X)


@pytest.mark.parametrize(("age", "nearest"), [(240, 55), (1.5, 18)])
def test_a_far_age_is_doubted_and_gets_the_nearest_weights(age, nearest):
    X, y = simulate(60, [0.5] * 6)
    X = with_phenotypes(X, age=np.linspace(18, 55, 60))
    model = AdaptiveRidgeClassifier().fit(X, y)
    with pytest.warns(UserWarning, match="same unit"):
        found = model.predict_proba(with_phenotypes(X, age=age))
    assert_allclose(found, model.predict_proba(with_phenotypes(X, age=nearest)))


def test_one_unit_throughout_works_from_children_to_adults():
    X, y = simulate(80, [0.5] * 6)
    age = np.r_[np.linspace(7, 12, 60), np.linspace(18, 64, 20)]
    years, months = (
        AdaptiveRidgeClassifier().fit(rows[:60], y[:60]).predict_proba(rows)
        for rows in (with_phenotypes(X, age=age * unit) for unit in (1, 12))
    )
    assert_allclose(years, months, atol=1e-4)


def test_class_weight_multiplies_the_odds():
    X, y = simulate(200, [0.5] * 6)
    rows = (y == 0) | (np.arange(200) < 40)
    plain, balanced = (
        AdaptiveRidgeClassifier(class_weight=weight).fit(X[rows], y[rows])
        for weight in (None, "balanced")
    )
    shift = balanced.decision_function(X) - plain.decision_function(X)
    assert_allclose(shift, np.log(100 / 20))


def test_repeat_scans_are_no_evidence_for_few_edges():
    def chooses_few(seed, n_scans):
        X, y = simulate(40, [0.0] * 200, seed)
        people = np.repeat(np.arange(40), n_scans)
        scans = with_phenotypes(X[people], subject=people)
        return AdaptiveRidgeClassifier().fit(scans, y[people]).n_edges_ < 200

    once, often = (sum(chooses_few(seed, n) for seed in range(20)) for n in (1, 6))
    assert often <= once + 1


def test_repeat_scans_do_not_make_it_confident_on_noise():
    X, y = simulate(100, [0.0] * 500)
    twice = with_phenotypes(np.tile(X, (2, 1)), subject=np.tile(range(100), 2))
    model = AdaptiveRidgeClassifier().fit(twice, np.tile(y, 2))
    new, _ = simulate(200, [0.0] * 500, seed=1)
    assert model.predict_proba(new).max(axis=1).mean() < 0.62


def test_unlabelled_rows_are_ignored():
    X, y = simulate(80, [0.5] * 10)
    model = AdaptiveRidgeClassifier().fit(X, np.where(np.arange(80) < 60, y, np.nan))
    assert_allclose(model.coef_, AdaptiveRidgeClassifier().fit(X[:60], y[:60]).coef_)


@pytest.mark.parametrize("n_rows", [2, 3, 4, 9])
def test_tiny_cohorts_and_constant_edges(n_rows):
    X, y = simulate(n_rows, [3.0] * 20)
    X[:, :5] = 0.1
    model = AdaptiveRidgeClassifier().fit(X, y)
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) == 1
    assert not model.coef_[0, :5].any()
