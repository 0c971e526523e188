import numpy as np
import pytest
from numpy.testing import assert_allclose

from asdkit.evaluation import evaluate, permute_labels
from asdkit.pipelines import make_recommended


def test_it_works_without_phenotypes_and_on_one_new_subject(cohort):
    scans, y = [scan.to_numpy() for scan in cohort.timeseries], cohort.target.to_numpy()
    model = make_recommended().fit(scans[::2], y[::2])
    assert model.score(scans[1::2], y[1::2]) > 0.7
    assert_allclose(model.predict_proba(scans[1:2]), model.predict_proba(scans)[1:2])


def test_on_abide_it_is_calibrated_and_at_chance_on_shuffled_labels(abide_ho):
    X, y = abide_ho.timeseries, abide_ho.target
    result = evaluate(make_recommended(), X, y, cv=5)
    assert result.scores["auc"].mean() > 0.73
    probability = result.predictions["probability"]
    confidence = np.maximum(probability, 1 - probability).mean()
    assert result.scores["accuracy"].mean() == pytest.approx(confidence, abs=0.03)
    shuffled = evaluate(make_recommended(), X, permute_labels(X, y), cv=5)
    assert shuffled.scores["auc"].mean() == pytest.approx(0.5, abs=0.07)
