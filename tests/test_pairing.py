import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import asdkit

X = asdkit.with_phenotypes(
    np.random.default_rng(0).normal(size=(12, 3)), subject=range(12), site="a"
)
y = pd.Series(np.arange(12) % 2, index=X.index)

FITS = [
    asdkit.fisher_score,
    asdkit.AdaptiveRidgeClassifier().fit,
    asdkit.DFSSelector(k=1, max_epochs=1).fit,
    asdkit.RegularizedMLPClassifier(2, max_epochs=1).fit,
    asdkit.PopulationGCNClassifier(order=0, max_epochs=1).fit,
]


@pytest.mark.parametrize("fit", FITS)
def test_labels_in_another_order_or_number_are_reported(fit):
    fit(X, y)
    fit(X, y.to_numpy()[::-1])
    with pytest.warns(UserWarning, match="X and y list different subjects"):
        fit(X, y[::-1])
    with pytest.raises(ValueError, match=r"\[12, 11\]"):
        fit(X, y[1:])


@pytest.mark.filterwarnings("ignore:X and y list different subjects")
def test_shuffled_labels_stay_shuffled():
    shuffled = y.sample(frac=1, random_state=0)
    assert_array_equal(
        asdkit.fisher_score(X, shuffled), asdkit.fisher_score(X, shuffled.to_numpy())
    )
