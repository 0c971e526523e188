import numpy as np
import pytest

from asdkit import with_phenotypes
from asdkit._leakage import is_missing_by_class, refuse_restated_labels

ROWS = np.arange(200)
Y = ROWS % 2
MEASURED = np.random.default_rng(0).random(200)


def attach(values, **levels):
    return with_phenotypes(np.zeros((len(values), 1)), score=values, **levels)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.where(ROWS < 5, 1 - Y, Y), "its values"),
        (Y * MEASURED, "its values"),
        (np.where(ROWS < 100, np.nan, Y), "its values"),
        (np.where((Y == 0) | (ROWS < 6), np.nan, MEASURED), "it is missing"),
    ],
)
def test_a_near_copy_of_the_labels_is_refused(values, cause):
    with pytest.raises(ValueError, match=f"restates the diagnosis: {cause}"):
        refuse_restated_labels(attach(values), "score", Y)


@pytest.mark.parametrize(
    "values",
    [
        np.where((Y == 0) & (ROWS < 22), np.nan, MEASURED),
        np.where((Y == 0) & (ROWS < 22), 0.5, MEASURED),
        np.where(ROWS < 40, 1 - Y, Y),
        np.full(200, np.nan),
    ],
)
def test_gaps_ties_and_uneven_shares_pass(values):
    refuse_restated_labels(attach(values), "score", Y)


def test_few_people_coincide_by_chance_however_often_they_are_scanned():
    refuse_restated_labels(attach(Y, subject=ROWS % 8), "score", Y)
    rare = (ROWS == 0).astype(int)
    assert not is_missing_by_class(attach(np.where(rare, np.nan, 1)), "score", rare)


@pytest.mark.parametrize(("n_missing", "telling"), [(11, False), (30, True)])
def test_missingness_tells_once_it_is_common_in_one_class(n_missing, telling):
    X = attach(np.where((Y == 0) & (n_missing > ROWS // 2), None, "right"))
    assert is_missing_by_class(X, "score", Y) == telling


def test_a_site_is_refused_only_as_an_exact_copy():
    X = attach(Y, site=np.where(ROWS < 5, 1 - Y, Y))
    with pytest.warns(UserWarning, match="'site' alone tells the classes apart"):
        refuse_restated_labels(X, "site", Y)
    with pytest.raises(ValueError, match="restates the diagnosis"):
        refuse_restated_labels(attach(Y, site=Y), "site", Y)
