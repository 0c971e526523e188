import numpy as np
import pytest

from asdkit import with_phenotypes


@pytest.fixture(scope="session")
def subjects():
    """90 subjects of three sites, whose first features tell two classes apart."""
    rng = np.random.default_rng(0)
    y = np.arange(90) % 2
    X = rng.normal(size=(90, 12)) + np.linspace(-1, 1, 12)
    X[:, :3] += 2 * y[:, None]
    X = with_phenotypes(
        X,
        subject=range(90),
        site=rng.choice(["NYU", "UM", "YALE"], 90),
        sex=rng.choice(["male", "female"], 90),
        handedness=rng.choice(np.array(["right", "left", None]), 90),
        age=rng.uniform(6, 30, 90).round(1),
    )
    return X, y
