import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline

from asdkit import Connectivity, with_phenotypes
from asdkit._phenotypes import as_series
from asdkit.evaluation import evaluate, evaluate_transfer


def cropped(cohort, lengths):
    scans = [scan[:n] for scan, n in zip(cohort.timeseries, lengths, strict=True)]
    return as_series(scans, cohort.timeseries.index)


def test_a_class_with_shorter_scans_is_reported(cohort):
    X, y = cropped(cohort, 70 - 20 * cohort.target), cohort.target
    with pytest.warns(UserWarning, match=r"20 fewer time points.*window=50"):
        result = evaluate(DummyClassifier(), X, y, cv=2)
    assert "20 fewer" in result.notes[0]
    with pytest.warns(UserWarning, match="20 fewer time points"):
        evaluate_transfer(DummyClassifier(), X[:90], y[:90], X[90:], y[90:])
    windowed = make_pipeline(Connectivity(window=50), DummyClassifier())
    assert not evaluate(windowed, X, y, cv=2).notes


def test_lengths_that_differ_by_site_or_by_chance_are_not(cohort):
    by_chance = np.random.default_rng(0).integers(40, 70, len(cohort.target))
    by_site = 40 + 10 * cohort.site.factorize()[0]
    for lengths in by_chance, by_site:
        X = cropped(cohort, lengths)
        assert not evaluate(DummyClassifier(), X, cohort.target, cv=2).notes


def test_abides_lengths_raise_no_doubt(abide_ho):
    assert not evaluate(DummyClassifier(), abide_ho.timeseries, abide_ho.target).notes


def test_an_id_at_two_sites_is_reported(cohort, edges):
    X = with_phenotypes(edges, subject=[*range(119), 0])
    with pytest.warns(UserWarning, match="Several sites list subject 0"):
        result = evaluate(DummyClassifier(), X, cohort.target.to_numpy(), cv="site")
    assert "Several sites" in result.notes[0]


def test_a_rescaled_or_rounded_copy_is_not_held_out(cohort, edges):
    X, y = cohort.timeseries, cohort.target
    rescaled = [(scan - scan.mean()) / scan.std() for scan in X[:2]]
    for train, test in [(X, as_series(rescaled)), (edges, edges[:2].round(4))]:
        with pytest.raises(ValueError, match="also in the training cohort"):
            evaluate_transfer(DummyClassifier(), train, y, test, [0, 1])
    result = evaluate(DummyClassifier(), [*X, *rescaled], [*y, 0, 1], cv=2)
    assert "are copies" in result.notes[0]


def test_leave_one_out_explains_scores_below_chance():
    result = evaluate(DummyClassifier(), np.eye(10), [0, 1] * 5, cv=LeaveOneOut())
    assert result.summary().loc["auc", "pooled"] == 0
    assert "below chance" in result.notes[-1]
