import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from asdkit import ConfoundRegressor, with_phenotypes
from asdkit._compose import keep_index


def test_the_index_survives_inside_an_ensemble_and_a_swapped_step():
    rng = np.random.default_rng(0)
    X = with_phenotypes(rng.normal(size=(30, 4)), mean_fd=rng.random(30))
    member = make_pipeline(StandardScaler(), ConfoundRegressor(), LogisticRegression())
    search = GridSearchCV(
        VotingClassifier([("member", member)]),
        {"member__standardscaler": [StandardScaler(), PCA(2)]},
        cv=2,
        error_score="raise",
    )
    keep_index(search).fit(X, np.arange(30) % 2)
    assert list(search.best_estimator_.estimators_[0][1].levels_) == ["mean_fd"]
