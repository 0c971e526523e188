import numpy as np
import pandas as pd
import pytest

from asdkit import Connectivity, with_phenotypes


@pytest.fixture(scope="session")
def edges(cohort):
    return Connectivity().fit_transform(cohort.timeseries)


@pytest.fixture(scope="session")
def sessions():
    """Sixty people at three sites, each with three like scans and a chance label."""
    rng = np.random.default_rng(0)
    person = rng.permutation(np.repeat(np.arange(60), 3))
    values = rng.normal(size=(60, 30))[person] + 0.05 * rng.normal(size=(180, 30))
    X = with_phenotypes(values, subject=person, site=np.array(list("ABC"))[person % 3])
    return X, pd.Series(person // 3 % 2, index=X.index)
