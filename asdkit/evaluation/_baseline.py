"""A classifier that sees the phenotypes and no imaging data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from asdkit._phenotypes import find_phenotype, require_phenotype

USUAL_PHENOTYPES = ("site", "sex", "age", "mean_fd")
_CATEGORIES = ("site", "sex", "handedness")


def make_baseline(phenotypes: Sequence[str] | None = None) -> Pipeline:
    """Return a logistic regression on site, sex, age and head motion alone.

    It reads X's index and ignores its values. Categories are one-hot encoded, an
    unseen one as all zeros; numbers are standardised, a missing one as the median.

    Parameters
    ----------
    phenotypes : sequence of str, optional
        The index levels to use. By default, those of ``site``, ``sex``, ``age`` and
        ``mean_fd`` that X has.

    Returns
    -------
    Pipeline
        Evaluate it on the same folds as a model, then :func:`compare` the two.

    Examples
    --------
    >>> from asdkit import with_phenotypes
    >>> X = with_phenotypes([[0.0]] * 4, mean_fd=[0.05, 0.07, 0.3, 0.4])
    >>> make_baseline().fit(X, [0, 0, 1, 1]).predict(X)
    array([0, 0, 1, 1])
    """
    names = [phenotypes] if isinstance(phenotypes, str) else phenotypes
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    encoder = make_column_transformer(
        (categories, make_column_selector(dtype_exclude="number")),
        (numbers, make_column_selector(dtype_include="number")),
    )
    return Pipeline(
        [
            ("phenotypes", FunctionTransformer(_read_index, kw_args={"names": names})),
            ("encoder", encoder),
            ("logistic", LogisticRegression(max_iter=1000)),
        ]
    )


def _read_index(X: Any, names: Sequence[str] | None) -> pd.DataFrame:
    if names is None:
        names = [
            name for name in USUAL_PHENOTYPES if find_phenotype(X, name) is not None
        ]
    if not names:
        raise ValueError(
            f"The baseline needs at least one of {USUAL_PHENOTYPES} in the row index "
            "of X. Attach them with asdkit.with_phenotypes(X, site=..., age=...)."
        )
    columns = {}
    for name in names:
        values = require_phenotype(X, name).astype(object)
        known = values.dropna().infer_objects()
        if name.casefold() in _CATEGORIES or not (
            known.empty or pd.api.types.is_numeric_dtype(known)
        ):
            columns[name] = values.where(values.notna(), "").map(str)
        else:
            columns[name] = values.where(values.notna(), np.nan).astype(float)
    return pd.DataFrame(columns).set_axis(X.index)
