import copy

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from asdkit import Connectivity, DFSSelector, with_phenotypes
from asdkit._training import as_tensor, make_rng
from asdkit.selection import _dfs, _gates


def shifted(n, n_features, n_planted=3, effect=1.5, n_classes=2):
    X = np.random.default_rng(10).normal(size=(n, n_features))
    y = np.arange(n) % n_classes
    X[:, -n_planted:] += effect * y[:, None]
    return X, y


@pytest.mark.filterwarnings("ignore:Only .* non-zero score")
@parametrize_with_checks([DFSSelector(k=2, max_epochs=6)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("n", "n_features", "n_classes"),
    [(50, 12, 2), (300, 100, 2), (150, 60, 3), (90, 2500, 2)],
)
def test_defaults_recover_planted_features_and_give_exact_zeros(
    n, n_features, n_classes
):
    X, y = shifted(n, n_features, n_classes=n_classes)
    dfs = DFSSelector(k=3, random_state=10).fit(X, y)
    assert dfs.get_support()[-3:].all()
    assert dfs.fold_weights_.shape == (10, n_features)
    assert (dfs.scores_ == 0).any()
    assert_array_equal(dfs.scores_, np.abs(dfs.fold_weights_).sum(axis=0))
    assert_array_equal(dfs.scores_[dfs.ranking_.argsort()], -np.sort(-dfs.scores_))


@pytest.mark.parametrize(("n", "n_features"), [(100, 10), (300, 100), (600, 400)])
def test_defaults_recover_a_pair_that_matters_only_together(n, n_features):
    X = np.random.default_rng(11).normal(size=(n, n_features))
    dfs = DFSSelector(k=2, random_state=11).fit(X, X[:, 4] * X[:, 9] > 0)
    assert_array_equal(dfs.get_support(indices=True), [4, 9])


def test_stacked_networks_equal_a_plain_gated_network_per_fold():
    X, y = shifted(30, 6)
    rng = make_rng(0)
    stacked = _gates.GatedNetworks(rng.normal(size=(3, 6)), [5, 4, 2], rng)
    plain = copy.deepcopy(stacked)
    rows = rng.random((3, 30)) < 0.7
    X, y = as_tensor(X), torch.tensor(y)
    _gates.FoldLoss(rows / rows.sum(axis=1, keepdims=True))(stacked(X), y).backward()

    for fold in range(3):
        values = X[rows[fold]] * plain.gates[fold].relu()
        for weights, bias in zip(plain.weights, plain.biases, strict=True):
            logits = values @ weights[fold].T + bias[fold].T
            values = logits.relu()
        torch.nn.functional.cross_entropy(logits, y[rows[fold]]).backward()
    for ours, theirs in zip(stacked.parameters(), plain.parameters(), strict=True):
        assert_allclose(ours.grad, theirs.grad, atol=1e-6)


def test_a_zero_score_is_never_kept_and_fit_says_so():
    X, y = shifted(100, 30)
    with pytest.warns(UserWarning, match=r"Only \d+ of 30 features .* k=800"):
        dfs = DFSSelector(random_state=0).fit(X, y)
    assert_array_equal(dfs.transform(X), X[:, dfs.scores_ > 0])
    everything = DFSSelector(k="all", random_state=0).fit(X, y)
    assert_array_equal(everything.get_support(), dfs.get_support())


@pytest.mark.parametrize(("n", "n_patients"), [(100, 1), (3000, 1500)])
def test_the_automatic_penalty_leaves_the_next_step_a_feature(n, n_patients):
    X, y = np.random.default_rng(0).normal(size=(n, 45)), np.arange(n) < n_patients
    dfs = DFSSelector(k=1, random_state=0).fit(X, y)
    assert dfs.transform(X).shape == (n, 1)
    automatic = 2.5 / np.sqrt((n + 100) * (45 + 50))
    assert 0 < dfs.gate_penalty_ < 0.51 * automatic
    with pytest.warns(UserWarning, match="Only 0 of 45"):
        dfs.set_params(gate_penalty=automatic).fit(X, y)


def test_constant_features_score_zero_even_without_a_penalty():
    X, y = shifted(40, 8)
    X[:, :2] = 0.0, 0.1
    dfs = DFSSelector(k="all", gate_penalty=0, max_epochs=5, random_state=0).fit(X, y)
    assert_array_equal(dfs.get_support(), [False] * 2 + [True] * 6)


def test_stronger_penalties_keep_fewer_features():
    X, y = shifted(100, 200)
    counts = [
        DFSSelector("all", gate_penalty=penalty, random_state=0)
        .fit_transform(X, y)
        .size
        for penalty in (1e-4, 3e-3, 1e-1)
    ]
    assert counts[0] > counts[1] > counts[2]


def test_units_do_not_matter():
    X, y = shifted(60, 20)
    units = 2.0 ** np.arange(-50, 50, 5)
    dfs = DFSSelector(k=3, max_epochs=20, random_state=0)
    assert_array_equal(dfs.fit(X, y).scores_, dfs.fit(X * units, y).scores_)


@pytest.mark.parametrize("y", [[0, 1], [0, 1, 1], ["a", "b", "a", "b", "c"]])
def test_tiny_cohorts_get_fewer_folds(y):
    dfs = DFSSelector(k=1, random_state=0).fit(shifted(len(y), 5)[0], y)
    assert len(dfs.fold_weights_) < len(y)
    assert dfs.get_support().sum() == 1


def test_repeat_scans_share_a_fold_and_classes_get_their_weights(monkeypatch):
    seen = []

    def spy(X, codes, row_weights, settings, verbose):
        seen.append(row_weights)
        return _gates.train_gates(X, codes, row_weights, settings)

    monkeypatch.setattr(_dfs, "train_gates", spy)
    X, y = shifted(40, 5)
    X = with_phenotypes(X, subject=np.arange(40) % 20)
    DFSSelector(k=1, max_epochs=1, class_weight={0: 1, 1: 3}).fit(X, y)
    assert_array_equal(seen[0][:, :20], seen[0][:, 20:])
    assert_array_equal((seen[0] == 0).sum(axis=0), 1)
    assert_allclose(seen[0].max(axis=0), (1 + 2 * y) / 36)


def test_memory_trains_once_per_split_of_a_grid_over_k(tmp_path, monkeypatch):
    built, networks = [], _gates.GatedNetworks
    monkeypatch.setattr(
        _gates, "GatedNetworks", lambda *args: built.append(1) or networks(*args)
    )
    dfs = DFSSelector(k=1, memory=tmp_path, max_epochs=10, random_state=0)
    model = make_pipeline(dfs, LogisticRegression())
    X, y = shifted(60, 20)
    GridSearchCV(model, {"dfsselector__k": [1, 2, 3]}, cv=2, refit=False).fit(X, y)
    assert len(built) == 2
    dfs.fit(X, y).fit(X, 1 - y).set_params(alpha=0.5).fit(X, y)
    assert len(built) == 5


def test_frames_keep_their_index_and_region_names(cohort):
    X = Connectivity().fit_transform(cohort.timeseries)
    dfs = DFSSelector(k=5, max_epochs=10, random_state=0).fit(X, cohort.target)
    pd.testing.assert_frame_equal(dfs.transform(X), X.loc[:, dfs.get_support()])
    assert dfs.transform(X[:1]).shape == (1, 5)
    with pytest.raises(ValueError, match="same order"):
        dfs.transform(X.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("name", "value"),
    [("k", 0), ("k", 0.5), ("cv", 1), ("gate_penalty", -1), ("l1_ratio", 2)],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name}"):
        DFSSelector(**{name: value}).fit(*shifted(20, 5))


def test_abide_keeps_well_over_800_edges_and_many_exact_zeros(abide_ho):
    X = Connectivity().fit_transform(abide_ho.timeseries)
    scores = DFSSelector(random_state=10).fit(X, abide_ho.target).scores_
    assert 1600 < np.count_nonzero(scores) < 5000
