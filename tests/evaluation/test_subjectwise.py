import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from asdkit import Connectivity
from asdkit.evaluation import evaluate, permutation_test

CV = StratifiedKFold(2)
ROWS_SEEN = []


class Counted(Connectivity):
    def transform(self, X):
        if self.subjectwise:
            ROWS_SEEN.append(len(X))
        return super().transform(X)


class Squared(FunctionTransformer):
    subjectwise = True

    def transform(self, X):
        ROWS_SEEN.append(len(X))
        return X**2


def linear(*steps):
    return make_pipeline(*steps, StandardScaler(), LogisticRegression(C=0.1))


def union(*members):
    return FeatureUnion([(f"m{k}", member) for k, member in enumerate(members)])


def squared():
    return Squared(feature_names_out="one-to-one")


def members():
    steps = [Counted("pearson"), Counted("pearson"), Counted("tangent")]
    return [(f"m{k}", linear(step)) for k, step in enumerate(steps)]


def search(grid):
    steps = [
        ("edges", Counted("pearson")),
        ("select", SelectKBest()),
        ("model", RidgeClassifier()),
    ]
    return GridSearchCV(Pipeline(steps), grid, cv=2, scoring="roc_auc")


# Each model, and how many passes over the cohort it needs.
MODELS = {
    "chain": (linear(Counted("pearson"), "passthrough", squared()), 2),
    "nested": (linear(make_pipeline(Counted("pearson"), squared())), 2),
    "union of scans": (
        linear(union(Counted("pearson"), Counted("tangent"), "drop")),
        1,
    ),
    "union of edges": (
        linear(
            Counted("pearson"), union(squared(), PCA(3, random_state=0), "passthrough")
        ),
        2,
    ),
    "voting": (VotingClassifier(members(), voting="soft"), 1),
    "stacking": (StackingClassifier(members()[:2], cv=2), 1),
    "calibrated": (CalibratedClassifierCV(linear(Counted("pearson")), cv=2), 1),
    "grid": (search({"select__k": [5, 50]}), 1),
    "grid over the step": (
        search({"edges__kind": ["pearson", "logarithm", "tangent"]}),
        2,
    ),
    "grid that swaps": (
        search(
            [{"edges": [Counted("logarithm")]}, {"select": [PCA(5, random_state=0)]}]
        ),
        2,
    ),
}


@pytest.fixture(scope="module")
def small(cohort):
    return cohort.timeseries[::3], cohort.target[::3]


@pytest.mark.parametrize("name", MODELS)
def test_work_is_done_once_with_the_same_result(small, name):
    (model, passes), (X, y) = MODELS[name], small
    ROWS_SEEN.clear()
    result = evaluate(model, X, y, cv=CV, n_repeats=2, return_estimators=True)
    assert [len(X)] * passes == ROWS_SEEN
    lean = evaluate(model, X, y, cv=CV)
    assert_allclose(
        lean.predictions["score"], result.predictions["score"][: len(X)], atol=1e-6
    )

    with config_context(transform_output="default" if name == "stacking" else "pandas"):
        expected = cross_validate(
            model, X, y, cv=CV, scoring="roc_auc", return_estimator=True
        )
        reference = expected["estimator"][0]
        method = (
            "predict_proba"
            if hasattr(reference, "predict_proba")
            else "decision_function"
        )
        responses = getattr(reference, method)(X)
    assert_allclose(result.scores["auc"][0], expected["test_score"])

    saved = pickle.dumps(result.estimators[0])
    assert b"_Stored" not in saved
    fitted = pickle.loads(saved)
    assert_allclose(getattr(fitted, method)(X), responses, atol=1e-6)
    assert len(clone(fitted).fit(X, y).predict(X)) == len(X)
    if name.startswith("grid"):
        assert repr(fitted.best_params_) == repr(reference.best_params_)
        assert fitted.cv_results_.keys() == reference.cv_results_.keys()
        assert_allclose(
            fitted.cv_results_["mean_test_score"],
            reference.cv_results_["mean_test_score"],
        )


def test_a_step_after_a_fitted_one_stays_inside_the_fold(small):
    ROWS_SEEN.clear()
    evaluate(linear(Connectivity(), StandardScaler(), squared()), *small, cv=CV)
    assert ROWS_SEEN == [20] * 4


def test_the_tangent_reference_sees_training_rows_only(small):
    X, y = small
    result = evaluate(
        linear(Connectivity("tangent")), X, y, cv=CV, return_estimators=True
    )
    expected = Connectivity("tangent").fit(X.iloc[result.splits[0].train])
    assert_allclose(result.estimators[0][0].reference_, expected.reference_)


def test_a_pipeline_with_memory_and_a_step_that_cannot_be_pickled(small, tmp_path):
    model = linear(Connectivity(), squared())
    expected = evaluate(model, *small, cv=CV).scores
    model.set_params(memory=str(tmp_path))
    assert np.allclose(evaluate(model, *small, cv=CV).scores, expected)
    model.set_params(memory=None, squared__func=lambda X: X)
    assert np.allclose(evaluate(model, *small, cv=CV).scores, expected)


def test_permutations_share_the_work(small):
    ROWS_SEEN.clear()
    permutation_test(linear(Counted("pearson")), *small, cv=2, n_permutations=2)
    assert ROWS_SEEN == [40]
