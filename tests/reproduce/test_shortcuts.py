"""The faster stand-ins give what scikit-learn gives."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import RidgeClassifier

from asdkit.reproduce._boosting import BoostedStumps
from asdkit.reproduce._elimination import elimination_scores


@pytest.mark.parametrize("decimals", [8, 1])
def test_boosted_stumps_equal_adaboost(decimals):
    X, y = make_classification(400, 12, n_redundant=0, flip_y=0.3, random_state=0)
    X = np.column_stack([np.zeros(len(X)), X.round(decimals)])
    ours = BoostedStumps(40).fit(X[:300], y[:300])
    theirs = AdaBoostClassifier(n_estimators=40, random_state=0).fit(X[:300], y[:300])
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(
        2 * ours.decision_function(X) / theirs.estimator_weights_.sum(),
        theirs.decision_function(X),
        atol=1e-9,
    )


def test_boosting_stops_at_a_perfect_stump():
    model = BoostedStumps().fit([[0.0], [1.0], [3.0], [4.0]], [1, 1, 0, 0])
    assert len(model.stumps_) == 1
    assert model.predict([[1.9], [2.1]]).tolist() == [1, 0]


@pytest.mark.parametrize("k", [1, 7, 33, 40, 92])
def test_one_elimination_equals_rfe_at_every_count(k):
    X, y = make_classification(50, 93, n_redundant=0, shift=1.0, random_state=0)
    rfe = RFE(RidgeClassifier(), n_features_to_select=k, step=10).fit(X, y)
    np.testing.assert_array_equal(elimination_scores(X, y, 10) > 93 - k, rfe.support_)
