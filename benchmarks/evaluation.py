"""Evaluation and biomarkers against scikit-learn's and SciPy's own tools."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import config_context
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import make_scorer, recall_score, roc_auc_score
from sklearn.model_selection import (
    StratifiedKFold,
    cross_validate,
    permutation_test_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from asdkit import Connectivity
from asdkit.biomarkers import top_connections
from asdkit.datasets import make_cohort
from asdkit.evaluation import evaluate, evaluate_transfer, permutation_test
from benchmarks._harness import Race

CV = StratifiedKFold(10, shuffle=True, random_state=0)
SCORING = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "auc": "roc_auc",
    "sensitivity": "recall",
    "specificity": make_scorer(recall_score, pos_label=0),
}


def with_cross_validate(model, X, y, cv=CV):
    with config_context(transform_output="pandas"):
        return cross_validate(model, X, y, cv=cv, scoring=SCORING)


def with_scipy_bootstrap(predictions, n_resamples):
    """One of the summary's fifteen intervals: that of the pooled AUC."""
    return stats.bootstrap(
        (predictions["y_true"].to_numpy(), predictions["score"].to_numpy()),
        roc_auc_score,
        paired=True,
        vectorized=False,
        n_resamples=n_resamples,
        method="percentile",
        rng=0,
    )


def with_pandas(model, edges, y):
    output = pd.Series(model.decision_function(edges), index=edges.index)
    pattern = edges.corrwith(output) * edges.std() / output.std()
    return edges[pattern.abs().nlargest(30).index].groupby(y).mean()


def with_fit_and_score(model, X, y, X_test, y_test):
    return roc_auc_score(y_test, model.fit(X, y).decision_function(X_test))


def races() -> Iterator[Race]:
    for n_subjects, n_regions in (100, 20), (500, 111):
        cohort = make_cohort(n_subjects, n_regions, random_state=0)
        scans, y = cohort.timeseries, cohort.target
        edges = Connectivity().fit_transform(scans)
        size = f"{n_subjects} subjects, {n_regions} regions"
        ridge = make_pipeline(StandardScaler(), RidgeClassifier())
        whole = make_pipeline(Connectivity(), StandardScaler(), RidgeClassifier())
        three_folds = list(CV.split(edges, y))[:3]

        yield Race(
            "`evaluate`, 10 folds, from an array",
            size,
            partial(evaluate, ridge, edges.to_numpy(), y.to_numpy(), CV),
            "`cross_validate`",
            partial(
                cross_validate,
                ridge,
                edges.to_numpy(),
                y.to_numpy(),
                cv=CV,
                scoring=SCORING,
            ),
            target=1,
        )
        for source, model, X in ("edges", ridge, edges), ("time series", whole, scans):
            yield Race(
                f"`evaluate`, 10 folds, from {source}",
                size,
                partial(evaluate, model, X, y, CV),
                "`cross_validate`, pandas output",
                partial(with_cross_validate, model, X, y, three_folds),
                target=1,
                their_scale=10 / 3,
            )
        result = evaluate(ridge, edges, y, CV)
        yield Race(
            "`Evaluation.summary`, 15 intervals",
            size,
            result.summary,
            "`scipy.stats.bootstrap`, 1 interval",
            partial(with_scipy_bootstrap, result.predictions, 200),
            their_scale=10,
        )
        options = {"cv": 2, "n_permutations": 3}
        yield Race(
            "`permutation_test`, 2 folds, 3 permutations",
            size,
            partial(permutation_test, whole, scans, y, **options),
            "`permutation_test_score`",
            partial(
                permutation_test_score, whole, scans, y, scoring="roc_auc", **options
            ),
        )
        new = np.arange(n_subjects) % 4 == 0
        cohorts = scans[~new], y[~new], scans[new], y[new]
        yield Race(
            "`evaluate_transfer`, with its checks",
            size,
            partial(evaluate_transfer, whole, *cohorts),
            "`fit` and `roc_auc_score`, no checks",
            partial(with_fit_and_score, whole, *cohorts),
        )
        ridge.fit(edges, y)
        yield Race(
            "`top_connections`, Haufe pattern",
            size,
            partial(top_connections, ridge, edges, y),
            "pandas",
            partial(with_pandas, ridge, edges, y),
        )
