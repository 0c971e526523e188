from pathlib import Path

import numpy as np
import pytest

from asdkit import Connectivity

SERIES = np.random.default_rng(0).normal(size=(30, 5))
MATRIX = np.corrcoef(SERIES.T)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([np.triu(MATRIX)], "triangular"),
        ([np.tril(MATRIX, -1)], "triangular"),
        ([MATRIX + np.eye(5, k=1) / 10], "asymmetric"),
        ([SERIES, MATRIX], r"ready matrices \(row 1\) and time series \(row 0\)"),
        ([Path("a.1D")], "load_cohort"),
        ("folder", "'folder'"),
        ({"sub-1": SERIES}, "X is a mapping"),
    ],
)
def test_what_is_no_set_of_scans_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        Connectivity().fit_transform(X)


def test_a_cohort_is_pointed_to_its_time_series(cohort):
    with pytest.raises(ValueError, match="Pass its `timeseries`"):
        Connectivity().fit(cohort)


def test_a_square_time_series_with_a_flat_region_is_one():
    square = SERIES[:5] * [0, 1, 1, 1, 1]
    edges = Connectivity("pearson").fit_transform([square])
    assert edges[0, 2] == pytest.approx(np.corrcoef(square[:, 1:3].T)[0, 1])
