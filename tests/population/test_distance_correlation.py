import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from asdkit import Connectivity, pairwise_distance_correlation
from asdkit.population import _distance_correlation


def by_definition(X):
    distances = np.abs(X[:, :, None] - X[:, None, :]).astype(float)
    distances -= distances.mean(axis=1, keepdims=True)
    distances -= distances.mean(axis=2, keepdims=True)
    covariances = np.einsum("aij,bij->ab", distances, distances)
    norms = np.sqrt(np.where(np.ptp(X, axis=1) > 0, covariances.diagonal(), 1))
    return np.sqrt((covariances / np.outer(norms, norms)).clip(0))


def in_float32(X):
    return _distance_correlation.distance_correlations(X, None, np.float32)


def by_dcor(X, Y):
    dcor = _distance_correlation.import_dcor()
    return [[dcor.distance_correlation(x, y) for y in Y] for x in X]


@pytest.mark.parametrize("n_features", [1, 2, 3, 5, 24, 37, 300])
def test_equals_the_definition(n_features):
    X = np.random.default_rng(0).standard_cauchy((8, n_features))
    X[0], X[1], X[2] = 3, X[1].round(), X[3] ** 2
    expected = by_definition(X)
    assert_allclose(pairwise_distance_correlation(X), expected, atol=1e-10)
    assert_allclose(in_float32(X), expected, atol=1e-5)


@given(
    arrays(
        int,
        array_shapes(min_dims=2, max_dims=2, max_side=30),
        elements=st.integers(-3, 3),
    )
)
def test_ties_equal_the_definition(X):
    assert_allclose(pairwise_distance_correlation(X), by_definition(X), atol=1e-6)


@pytest.mark.parametrize("n_edges", [800, 6105])
def test_equals_dcor_on_abide(abide_ho, n_edges):
    edges = Connectivity().fit_transform(abide_ho.timeseries.iloc[::150])
    X = edges.to_numpy(float)[:, :n_edges]
    expected = by_dcor(X, X)
    assert_allclose(pairwise_distance_correlation(X), expected, atol=1e-9)
    assert_allclose(in_float32(X), expected, rtol=1e-5, atol=1e-6)


def test_tiles_and_threads_make_one_symmetric_matrix(monkeypatch):
    X = np.random.default_rng(1).normal(size=(300, 9))
    monkeypatch.setattr("torch.get_num_threads", lambda: 3)
    result, expected = pairwise_distance_correlation(X), by_definition(X)
    assert_allclose(result, expected, atol=1e-10)
    assert_array_equal(result, result.T)
    cross = pairwise_distance_correlation(X[:130], np.asfortranarray(X[130:]))
    assert_allclose(cross, expected[:130, 130:], atol=1e-10)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (-1e200, 0), (1, 1e6)])
def test_units_do_not_matter(scale, shift):
    X = np.random.default_rng(2).normal(size=(4, 50))
    result = pairwise_distance_correlation(X * scale + shift)
    assert_allclose(result, by_definition(X), atol=1e-8)


def test_very_wide_rows_go_to_dcor(monkeypatch):
    X = np.random.default_rng(3).normal(size=(3, 30_000))
    X[1] += X[0] ** 2
    expected = pairwise_distance_correlation(X)[:1]
    monkeypatch.delattr(_distance_correlation, "_Tile")
    assert_allclose(pairwise_distance_correlation(X[:1], X), expected, atol=1e-8)


def test_importing_dcor_leaves_the_thread_count_alone(monkeypatch):
    before = torch.get_num_threads()
    monkeypatch.setattr(
        _distance_correlation,
        "import_module",
        lambda name: torch.set_num_threads(before + 1),
    )
    _distance_correlation.import_dcor()
    assert torch.get_num_threads() == before


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="X has 3 features but Y has 2"):
        pairwise_distance_correlation([[1, 2, 3]], [[1, 2]])
    with pytest.raises(ValueError, match="NaN in row 1"):
        pairwise_distance_correlation([[1, 2], [1, np.nan]])
