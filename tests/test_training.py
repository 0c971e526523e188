import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from asdkit import DFSSelector, RegularizedMLPClassifier
from asdkit._training import (
    CrossEntropy,
    Dropout,
    Penalty,
    as_tensor,
    coarsen,
    fit_scaling,
    glorot,
    linear,
    make_rng,
    standardize,
    train,
    zeros,
)

X = np.random.default_rng(0).normal(size=(60, 30))
y = (X[:, 0] + X[:, 1] > 0).astype(np.int64)
TRAINING = as_tensor(X[:40]), torch.tensor(y[:40])
VALIDATION = as_tensor(X[40:]), torch.tensor(y[40:])


class Logistic(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights, self.bias = glorot(make_rng(0), 2, 30), zeros(2)
        self.seen = []

    def forward(self, values):
        self.seen.append(values)
        return linear(values, self.weights, self.bias)


def run(module, validation=None, **settings):
    settings = {"learning_rate": 0.05, "max_epochs": 20} | settings
    loss = CrossEntropy(np.ones(2))
    return train(module, loss, TRAINING, validation, rng=make_rng(0), **settings)


def test_equals_plain_adam_on_the_written_objective():
    ours = Logistic()
    theirs = copy.deepcopy(ours)
    history = run(ours, penalties=[Penalty([ours.weights], l1=0.01, l2=0.1)])

    adam, losses = torch.optim.Adam(theirs.parameters(), lr=0.05), []
    for _ in range(20):
        adam.zero_grad()
        loss = torch.nn.functional.cross_entropy(theirs(TRAINING[0]), TRAINING[1])
        w = theirs.weights
        (loss + 0.01 * w.abs().sum() + 0.05 * w.square().sum()).backward()
        adam.step()
        losses.append(loss.item())
    assert_allclose(history.loss, losses, rtol=1e-4)
    assert_allclose(ours.weights.data, theirs.weights.data, atol=1e-5)


@pytest.mark.parametrize("restore_best", [True, False])
def test_patience_stops_and_the_reported_epoch_is_the_one_kept(restore_best):
    module = Logistic()
    history = run(
        module, VALIDATION, max_epochs=999, patience=7, restore_best=restore_best
    )
    best = history.validation_loss.argmin()
    assert len(history.loss) == best + 8
    assert history.best_epoch == (best if restore_best else best + 7)
    kept = torch.nn.functional.cross_entropy(module(VALIDATION[0]), VALIDATION[1])
    assert kept.item() == pytest.approx(history.validation_loss[history.best_epoch])


def test_the_rate_halves_on_each_plateau():
    history = run(Logistic(), VALIDATION, max_epochs=8, plateau_patience=3, tol=1e9)
    assert_allclose(history.learning_rate, [0.05] * 4 + [0.025] * 3 + [0.0125])


def test_each_epoch_shows_every_row_once_in_a_new_order():
    module = Logistic()
    run(module, max_epochs=2, batch_size=13)
    assert [len(batch) for batch in module.seen] == [10] * 8
    first, second = torch.cat(module.seen)[:, 0].view(2, 40)
    assert not torch.equal(first, second)
    assert_array_equal(np.sort(second.numpy()), np.sort(TRAINING[0][:, 0].numpy()))


def test_decaying_weights_never_linger_as_denormals():
    module = Logistic()
    module.forward = lambda values: linear(0 * values, module.weights, module.bias)
    run(module, max_epochs=1920, penalties=[Penalty([module.weights], l2=1.0)])
    assert not module.weights.any()


def test_large_products_equal_torch_with_their_gradients():
    rng = make_rng(0)
    arguments = glorot(rng, 130, 300), glorot(rng, 200, 300), zeros(200)
    ours, theirs = linear(*arguments), torch.nn.functional.linear(*arguments)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours.square().sum(), arguments),
        torch.autograd.grad(theirs.square().sum(), arguments),
    )


def test_coarse_products_and_gradients_are_within_one_percent():
    rng = make_rng(0)
    arguments = glorot(rng, 130, 300), glorot(rng, 200, 300), glorot(rng, 1, 200)
    inputs, weights, bias = arguments
    ours, theirs = (
        (result, *torch.autograd.grad(result.square().sum(), arguments))
        for result in (
            linear(coarsen(inputs, 200), weights, bias[0]),
            inputs @ weights.T + bias,
        )
    )
    for coarse, exact in zip(ours, theirs, strict=True):
        assert (coarse - exact).norm() < 0.01 * exact.norm()


def test_dropout_keeps_the_mean_and_rests_in_evaluation():
    dropout, ones = Dropout(0.7, make_rng(0)), torch.ones(333, 301)
    assert (dropout(ones) == 0).float().mean().item() == pytest.approx(0.7, abs=0.01)
    assert dropout(ones).mean().item() == pytest.approx(1, abs=0.02)
    assert torch.equal(dropout.eval()(ones), ones)


@given(st.integers(-200, 200), st.floats(-100, 100))
@example(176, 0.0)
def test_standardising_ignores_the_unit_and_origin(exponent, origin):
    values = np.column_stack([X + origin, np.full(60, 0.1)]) * 10.0**exponent
    scaled = standardize(values, *fit_scaling(values))
    assert_allclose(scaled[:, :-1], (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-6)
    assert not scaled[:, -1].any()


@pytest.fixture(
    params=[
        DFSSelector(k=2, max_epochs=10, random_state=0),
        RegularizedMLPClassifier((8, 8), max_epochs=10, random_state=0),
    ],
    ids=["dfs", "mlp"],
)
def estimator(request):
    return clone(request.param)


def test_ctrl_c_propagates(estimator, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(torch.Tensor, "backward", interrupt)
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X, y)
    assert not hasattr(estimator, "loss_curve_")


@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_divergence_is_named(estimator, rate):
    with pytest.raises(ValueError, match=r"diverged.*learning_rate"):
        estimator.set_params(learning_rate=rate).fit(X, y)


def test_no_global_state_changes(estimator):
    seed, threads = torch.get_rng_state(), torch.get_num_threads()
    estimator.fit(X, y)
    assert torch.equal(torch.get_rng_state(), seed)
    assert torch.get_num_threads() == threads
    assert torch.tensor(1e-40).mul(1).item() > 0


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_callers_gradient_mode_does_not_matter(estimator, mode):
    expected = clone(estimator).fit(X, y).loss_curve_
    with mode():
        assert_array_equal(estimator.fit(X, y).loss_curve_, expected)


def test_fits_in_threads_repeat_exactly(estimator):
    def fit(seed):
        return clone(estimator).set_params(random_state=seed).fit(X, y).loss_curve_

    with ThreadPoolExecutor(4) as pool:
        curves = list(pool.map(fit, range(4)))
    assert_array_equal(curves, [fit(seed) for seed in range(4)])
    assert not np.array_equal(curves[0], curves[1])


def test_progress_shows_only_under_verbose(estimator, capsys):
    estimator.fit(X, y)
    assert capsys.readouterr() == ("", "")
    estimator.set_params(verbose=1).fit(X, y)
    assert "loss=" in capsys.readouterr().err


def test_unlabelled_rows_change_nothing(estimator):
    expected = clone(estimator).fit(X, y).loss_curve_
    estimator.fit(np.vstack([100 * X[:9], X]), np.r_[[np.nan] * 9, y])
    assert_array_equal(estimator.loss_curve_, expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("learning_rate", 0),
        ("learning_rate", np.nan),
        ("max_epochs", 0),
        ("max_epochs", 2.5),
        ("hidden_layer_sizes", (8, 0)),
        ("class_weight", {0: -1, 1: 1}),
        ("device", "abacus"),
        ("device", "cuda:99"),
    ],
)
def test_a_bad_setting_is_named(estimator, name, value):
    with pytest.raises(ValueError, match=name):
        estimator.set_params(**{name: value}).fit(X, y)


@pytest.mark.parametrize(
    ("features", "labels", "cause"),
    [
        (np.where(X > 3, np.nan, X), y, "NaN in row"),
        (np.where(X > 3, np.inf, X), y, "infinity in row"),
        (X, np.ones(60), "one class"),
        (X, y[:50], "inconsistent numbers"),
        (X, np.r_[-1, y[1:]], "NaN or None"),
    ],
)
def test_bad_data_is_named(estimator, features, labels, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(features, labels)
