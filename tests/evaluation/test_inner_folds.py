import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from asdkit.evaluation import evaluate


@pytest.mark.parametrize(
    "step",
    [
        RFECV(RidgeClassifier(), step=15, cv=4),
        SequentialFeatureSelector(RidgeClassifier(), n_features_to_select=1, cv=4),
        RidgeClassifierCV(cv=4),
    ],
    ids=lambda step: type(step).__name__,
)
def test_steps_that_split_arrays_keep_people_whole(sessions, step):
    X, y = sessions
    tested = []

    def count_scans(estimator, rows, labels, sample_weight=None):
        tested.append(len(labels))
        return 0.0

    # With three scans a person, whole people make a multiple of three.
    step = clone(step).set_params(scoring=count_scans)
    last = [RidgeClassifier()] if hasattr(step, "transform") else []
    result = evaluate(make_pipeline(step, *last), X, y, cv=2, return_estimators=True)
    assert {count % 3 for count in tested} == {0}
    assert result.estimators[0][0].cv == 4


def test_a_halving_search_keeps_people_whole(sessions):
    search = HalvingGridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=3)
    assert search.set_params(random_state=0).fit(*sessions).best_score_ > 0.85
    result = evaluate(search, *sessions, cv=2, return_estimators=True)
    assert all(fitted.best_score_ < 0.75 for fitted in result.estimators)


@pytest.mark.parametrize("seed", [None, 7])
def test_shuffling_splitters_repeat_between_runs_but_not_within(cohort, edges, seed):
    folds = StratifiedKFold(3, shuffle=True, random_state=seed)
    search = GridSearchCV(RidgeClassifier(), {"alpha": np.logspace(-3, 2, 4)}, cv=folds)
    first, second = (
        evaluate(search, edges, cohort.target, folds, n_repeats=2) for _ in range(2)
    )
    assert_frame_equal(first.predictions, second.predictions)
    assert set(first.splits[0].test) != set(first.splits[3].test)
    assert folds.random_state == seed
