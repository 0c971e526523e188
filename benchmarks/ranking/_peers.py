"""The published models that the recommended one is measured against."""

import numpy as np
import pandas as pd
from nilearn.connectome import ConnectivityMeasure
from nilearn.signal import clean
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

MIDA_MUS = (0.5, 1.0)
MIDA_COMPONENTS = (50, 150, 300, 800)


def standardised(timeseries):
    """Return z-scored arrays, on which nilearn scores better than on raw signals."""
    options = {"detrend": False, "standardize": "zscore_sample"}
    return [clean(np.array(scan), **options) for scan in timeseries]


def tangent():
    return ConnectivityMeasure(kind="tangent", vectorize=True, discard_diagonal=True)


def nilearn_tangent(cohort):
    """Return nilearn's tangent embedding with logistic regression, and its input."""
    # This penalty scored better than the default on the search splits.
    logistic = LogisticRegression(C=0.03, max_iter=1000)
    return make_pipeline(tangent(), logistic), standardised(cohort.timeseries)


def mida_ridge(cohort):
    """Return Kunda et al.'s tangent Pearson, MIDA and ridge, and its input.

    The embedding and MIDA see every subject's scan and site, but no label.
    """
    from kale.embed.factorization import MIDA

    scans = standardised(cohort.timeseries)
    edges = tangent().fit_transform(
        list(ConnectivityMeasure(kind="correlation").fit_transform(scans))
    )
    sites = pd.get_dummies(cohort.site).to_numpy(float)
    most = MIDA_COMPONENTS[-1]
    blocks = [
        MIDA(most, mu=mu, ignore_y=True, augment="pre").fit_transform(
            edges, group_labels=sites
        )
        for mu in MIDA_MUS
    ]
    spans = [
        {"start": k * most, "count": count}
        for k in range(len(blocks))
        for count in MIDA_COMPONENTS
    ]
    X = np.hstack(blocks)
    ridge = RidgeClassifierCV(np.logspace(-1, 4, 11) * X.var(axis=0).mean())
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(columns), ridge),
        {"functiontransformer__kw_args": spans},
        scoring="roc_auc",
    )
    return search, X


def columns(X, start, count):
    return X[:, start : start + count]
