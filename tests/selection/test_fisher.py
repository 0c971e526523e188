import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectKBest, f_classif

from asdkit import fisher_score


@given(st.integers(0, 999), st.integers(2, 4), st.integers(10, 40))
def test_is_the_anova_f_without_its_degrees_of_freedom(seed, n_classes, n):
    X, y = np.random.default_rng(seed).normal(size=(n, 7)), np.arange(n) % n_classes
    expected = f_classif(X, y)[0] * (n_classes - 1) / (n - n_classes)
    assert_allclose(fisher_score(X, y), expected, atol=1e-10)


def test_constant_features_score_zero_and_perfect_ones_are_chosen():
    y = np.array([0] * 3 + [1] * 7)
    X = np.column_stack([np.full(10, 0.1), 0.1 + 0.2 * y, np.arange(10)])
    assert_array_equal(fisher_score(X, y)[:2], [0, np.inf])
    assert SelectKBest(fisher_score, k=1).fit(X, y).get_support(indices=True) == [1]


def test_unlabelled_rows_are_ignored_and_x_is_untouched():
    X = np.array([[0.0], [2], [99], [4], [6]])
    assert fisher_score(X, ["a", "a", None, "b", "b"]) == [4]
    assert_array_equal(X.ravel(), [0, 2, 99, 4, 6])
