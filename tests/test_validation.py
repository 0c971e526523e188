import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import asdkit


@pytest.mark.parametrize(
    "model",
    [
        asdkit.AdaptiveRidgeClassifier(),
        asdkit.RegularizedMLPClassifier(4, max_epochs=2),
        asdkit.PopulationGCNClassifier(order=0, max_epochs=2),
        asdkit.DFSSelector("all", gate_penalty=0, max_epochs=2),
        asdkit.ConfoundRegressor("site"),
        asdkit.SiteHarmonizer(),
    ],
)
def test_a_failed_refit_leaves_no_model(model):
    values = np.random.default_rng(0).normal(size=(20, 3))
    X, y = asdkit.with_phenotypes(values, site="a"), np.arange(20) % 2
    model.fit(X, y)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.fit(X, y[1:])
    with pytest.raises(NotFittedError):
        model.predict(X) if hasattr(model, "predict") else model.transform(X)


def test_a_list_of_time_series_is_sent_to_connectivity():
    with pytest.raises(ValueError, match=r"Put asdkit\.Connectivity"):
        asdkit.AdaptiveRidgeClassifier().fit([np.eye(5, 3), np.eye(6, 3)], [0, 1])
