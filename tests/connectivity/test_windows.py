import numpy as np
import pytest
from numpy.testing import assert_allclose

from asdkit import Connectivity
from asdkit.datasets import make_cohort


@pytest.mark.parametrize("kind", ["correlation", "partial", "logarithm", "tangent"])
def test_edges_are_the_mean_over_windows(kind):
    scan = np.random.default_rng(0).normal(size=(40, 6))
    whole = Connectivity(kind).fit([scan])
    expected = whole.transform([scan[:20], scan[10:30], scan[20:]]).mean(axis=0)
    assert_allclose(Connectivity(kind, window=20).fit_transform([scan])[0], expected)
    assert_allclose(
        Connectivity(kind, window=40).fit_transform([scan]), whole.transform([scan])
    )


def test_windows_hide_a_scans_length():
    scans = list(make_cohort(60, 60, 1, random_state=0).timeseries)

    def shrinks_to(window):
        model = Connectivity("logarithm", window=window)
        short = model.fit_transform([scan[:20] for scan in scans]).mean(axis=0)
        long = model.fit_transform([scan[:80] for scan in scans]).mean(axis=0)
        return short @ long / (long @ long)

    assert shrinks_to(None) < 0.9
    assert shrinks_to(20) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("scan", "window", "message"),
    [
        (np.tri(9, 4), 10, "9 time points, fewer than window=10"),
        (np.tri(9, 4), 2, "window == 2"),
        (np.eye(12), 10, "ready matrix"),
    ],
)
def test_a_window_must_fit_a_time_series(scan, window, message):
    with pytest.raises(ValueError, match=message):
        Connectivity(window=window).fit_transform([scan])
