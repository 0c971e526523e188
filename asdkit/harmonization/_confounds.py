"""The ``ConfoundRegressor`` transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from asdkit._validation import like_input, unfitted_on_failure, validate_features
from asdkit.harmonization._design import (
    centre,
    column_sizes,
    design_matrix,
    least_squares,
    read_levels,
)


class ConfoundRegressor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Regress index levels, such as head motion, out of every feature.

    The least-squares fit comes from the training rows, and each feature keeps its
    training mean. A missing value, or a category not seen in ``fit``, counts as the
    training average, so nothing is removed for it.

    Parameters
    ----------
    confounds : str or sequence of str, default="mean_fd"
        Levels of X's row index. Words and pandas categories are one-hot encoded, as
        are ``site``, ``sex``, ``handedness`` and ``session`` when coded as numbers.

    Attributes
    ----------
    coef_ : ndarray of shape (n_regressors, n_features)
        Each feature's slope on each number and each category.
    levels_ : dict
        Each confound's categories, or None for a number.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.

    Examples
    --------
    >>> from asdkit import ConfoundRegressor, with_phenotypes
    >>> X = with_phenotypes([[1.0], [2.0], [3.0]], mean_fd=[0.1, 0.2, 0.3])
    >>> ConfoundRegressor().fit_transform(X).to_numpy().round(6).ravel()
    array([2., 2., 2.])
    """

    def __init__(self, confounds: str | Sequence[str] = "mean_fd") -> None:
        self.confounds = confounds

    @unfitted_on_failure
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit each feature's slopes on the confounds.

        Parameters
        ----------
        X : DataFrame of shape (n_subjects, n_features)
            Features, with the confounds in the row index.
        y : array-like of shape (n_subjects,), optional
            Used only to refuse a confound that restates it.

        Returns
        -------
        self : ConfoundRegressor
            The fitted transformer.
        """
        values = validate_features(self, X)
        self.levels_ = read_levels(X, self.confounds, y, "confounds")
        design = design_matrix(X, self.levels_, len(values))
        self.design_mean_ = np.nanmean(design, axis=0)
        centred = centre(design, self.design_mean_)
        self.coef_ = least_squares(centred, values, column_sizes(design))
        return self

    def transform(self, X: Any) -> Any:
        """Subtract what the confounds predict.

        Parameters
        ----------
        X : DataFrame of shape (n_subjects, n_features)
            Features, with the confounds in the row index.

        Returns
        -------
        DataFrame of shape (n_subjects, n_features)
            The adjusted features, on the same index.
        """
        check_is_fitted(self)
        values = validate_features(self, X, reset=False)
        design = design_matrix(X, self.levels_, len(values))
        adjusted = centre(design, self.design_mean_) @ -self.coef_
        adjusted += values
        return like_input(adjusted, X, getattr(X, "columns", None))
