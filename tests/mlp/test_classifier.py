import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_circles
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from asdkit import RegularizedMLPClassifier, with_phenotypes
from asdkit.mlp import _classifier


def small(**settings):
    usual = {"dropout": 0.1, "learning_rate": 0.02, "max_epochs": 10, "random_state": 0}
    return RegularizedMLPClassifier((16, 16), **usual | settings)


def shifted(n, n_features, effect=1.0):
    X, y = np.random.default_rng(10).normal(size=(n, n_features)), np.arange(n) % 2
    X[:, :10] += effect * y[:, None]
    return X, y


@parametrize_with_checks([small()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("data", "least"),
    [
        (shifted(60, 20, effect=2), 0.95),
        (shifted(300, 100), 0.8),
        (load_iris(return_X_y=True), 0.8),
        (make_circles(120, noise=0.05, factor=0.3, random_state=0), 0.9),
    ],
    ids=["small", "wide", "iris", "circles"],
)
def test_defaults_converge(data, least):
    X, y = data
    test = np.arange(len(y)) % 3 == 0
    model = RegularizedMLPClassifier(random_state=10).fit(X[~test], y[~test])
    assert model.score(X[test], y[test]) >= least
    assert model.loss_curve_[-1] < model.loss_curve_[0] / 2
    assert [coef.shape[1] for coef in model.coefs_[:2]] == [512, 512]


@pytest.fixture
def split(monkeypatch):
    rows, real = [], _classifier.validation_split

    def spy(*args):
        rows[:] = real(*args)
        return rows

    monkeypatch.setattr(_classifier, "validation_split", spy)
    return rows


def test_early_stopping_predicts_with_the_best_weights(split):
    X, y = shifted(100, 50, effect=0.3)
    model = small(early_stopping=True, patience=5, max_epochs=99, tol=0).fit(X, y)
    held_out = split[1]
    assert len(held_out) == 10
    assert model.n_iter_ == model.best_epoch_ + 6
    assert log_loss(y[held_out], model.predict_proba(X[held_out])) == pytest.approx(
        model.validation_loss_curve_.min(), rel=1e-4
    )


def test_early_stopping_without_patience_runs_on_and_goes_back():
    model = small(early_stopping=True, patience=None, max_epochs=30, tol=0)
    model.fit(*shifted(100, 50, effect=0.3))
    assert model.best_epoch_ == model.validation_loss_curve_.argmin() < 29
    assert model.n_iter_ == 30


def test_repeat_scans_stay_on_one_side(split):
    X, y = shifted(80, 10)
    small().fit(with_phenotypes(X, subject=np.arange(80) % 40), y)
    assert len(split[1]) == 8
    assert not set(split[0] % 40) & set(split[1] % 40)


@pytest.mark.parametrize(
    ("penalties", "shrunk"),
    [({"l1": 1.0}, 0), ({"l2": 10.0}, 1), ({"l2": [0, 0, 1000]}, 2)],
)
def test_each_penalty_shrinks_its_own_layer(penalties, shrunk):
    settings = {"l1": 0, "l2": 0, "batch_size": 4, "learning_rate": 0.005}
    model = small(validation_fraction=0, **settings | penalties).fit(*shifted(80, 10))
    is_small = [np.abs(coef).mean() < 0.01 for coef in model.coefs_]
    assert is_small == [layer == shrunk for layer in range(3)]


def test_l2_reaches_a_network_with_one_hidden_layer():
    one, each = (
        small(l2=l2).set_params(hidden_layer_sizes=8).fit(*shifted(40, 10))
        for l2 in (5.0, [0, 5.0])
    )
    assert_array_equal(one.coefs_[1], each.coefs_[1])


def test_class_weight_moves_the_probabilities():
    X, y = np.zeros((200, 1)), np.arange(200) % 4 == 0
    settings = {"max_epochs": 60, "batch_size": None, "validation_fraction": 0}
    for class_weight, expected in [(None, 0.25), ("balanced", 0.5), ({True: 9}, 0.75)]:
        model = small(class_weight=class_weight, **settings).fit(X, y)
        assert model.predict_proba(X)[0, 1] == pytest.approx(expected, abs=0.05)


def test_units_and_features_constant_in_training_do_not_matter():
    X, y = shifted(60, 12)
    X[:, -1] = 0.1
    expected = small().fit(X, y).predict_proba(X)
    X *= 2.0 ** np.arange(-30, 30, 5)
    model = small().fit(X, y)
    X[:, -1] = 1e12
    assert_allclose(model.predict_proba(X), expected)


def test_two_subjects_and_any_labels_work():
    X = [[0.0, 1.0], [1.0, 0.0]]
    model = small(max_epochs=50).fit(X, ["control", "ASD"])
    assert_array_equal(model.predict(X), ["control", "ASD"])
    assert model.validation_loss_curve_.size == 0


def test_reordered_columns_are_refused():
    X, y = shifted(20, 3)
    X = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(ValueError, match="same order"):
        small().fit(X, y).predict(X[["b", "a", "c"]])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("dropout", 1),
        ("l1", -1),
        ("l2", [1, 1]),
        ("batch_size", 0),
        ("betas", 0.9),
        ("patience", 0),
        ("validation_fraction", 1),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name}"):
        small(**{name: value}).fit(*shifted(20, 10))
