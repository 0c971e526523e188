"""The ``SiteHarmonizer`` transformer."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from asdkit._labels import UNLABELLED
from asdkit._leakage import explained_share
from asdkit._phenotypes import as_text, number_people, require_phenotype
from asdkit._splits import Rows
from asdkit._validation import (
    like_input,
    name_some,
    unfitted_on_failure,
    validate_features,
)
from asdkit.harmonization._combat import site_effects
from asdkit.harmonization._design import (
    Matrix,
    category_places,
    centre,
    class_codes,
    column_sizes,
    design_matrix,
    least_squares,
    read_levels,
)

# Warn when site explains this share of the diagnosis, or this many are of one class.
WORRYING_SHARE = 0.2
WORRYING_ONE_CLASS_SITE = 10


class SiteHarmonizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Remove differences between the sites in X's row index, without using labels.

    A subject whose site is missing, was not seen in ``fit``, or had a single person
    there, is left unadjusted.

    Parameters
    ----------
    method : {"combat", "center"}, default="combat"
        ``"center"`` moves each site's mean to the grand mean. ``"combat"`` also
        equalises spread, and pools both estimates over features [1]_.
    covariates : str or sequence of str, default=()
        Index levels, such as ``"age"``, whose linear effect within sites is kept.
        The diagnosis is refused.
    new_sites : {"keep", "estimate"}, default="keep"
        ``"estimate"`` harmonises an unseen site from its rows in the batch given to
        ``transform``, if it has at least two people. Subjects then affect each other,
        and a batch of patients only loses its signal.

    Attributes
    ----------
    sites_ : ndarray of shape (n_sites,)
        The sites that are adjusted.
    shifts_ : ndarray of shape (n_sites, n_features)
        Each site's offset from the grand mean.
    spreads_ : ndarray of shape (n_sites, n_features)
        Each site's standard deviation relative to the pooled one; 1 for centring.
    diagnosis_explained_ : float
        The share of y's variance that site explains beyond chance; NaN without y.
        Harmonising removes about that share of the diagnosis.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.

    References
    ----------
    .. [1] Johnson, Li and Rabinovic (2007). Adjusting batch effects in microarray
       expression data using empirical Bayes methods. Biostatistics 8, 118-127.

    Examples
    --------
    >>> from asdkit import SiteHarmonizer, with_phenotypes
    >>> X = with_phenotypes([[0.0], [2.0], [10.0], [12.0]], site=["A", "A", "B", "B"])
    >>> SiteHarmonizer("center").fit_transform(X).to_numpy().ravel()
    array([5., 7., 5., 7.])
    """

    def __init__(
        self,
        method: str = "combat",
        *,
        covariates: str | Sequence[str] = (),
        new_sites: str = "keep",
    ) -> None:
        self.method = method
        self.covariates = covariates
        self.new_sites = new_sites

    @unfitted_on_failure
    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate each site's effects.

        Parameters
        ----------
        X : DataFrame of shape (n_subjects, n_features)
            Features, with ``site`` and the covariates in the row index.
        y : array-like of shape (n_subjects,), optional
            Used only to warn when harmonising would remove the diagnosis, and to
            refuse a covariate that restates it.

        Returns
        -------
        self : SiteHarmonizer
            The fitted transformer.
        """
        for name, options in (
            ("method", ("combat", "center")),
            ("new_sites", ("keep", "estimate")),
        ):
            if getattr(self, name) not in options:
                raise ValueError(
                    f"{name} must be one of {options}; got {getattr(self, name)!r}."
                )
        values = validate_features(self, X, ensure_min_samples=2)
        site, people = require_phenotype(X, "site"), number_people(X)
        members = [rows for rows in _members(site) if _count(people[rows]) > 1]
        if not members:
            raise ValueError("No site has two subjects, so none can be harmonised.")
        self.sites_ = site.to_numpy(dtype=object)[[rows[0] for rows in members]]
        self.levels_ = read_levels(X, self.covariates, y, "covariates")
        self.diagnosis_explained_ = np.nan if y is None else _check_balance(site, y)

        design = design_matrix(X, self.levels_, len(values))
        self.design_mean_ = np.nanmean(design, axis=0)
        centred = centre(design, self.design_mean_)
        within = np.zeros_like(centred)
        for rows in members:
            within[rows] = centred[rows] - centred[rows].mean(axis=0)
        self.coef_ = least_squares(within, values, column_sizes(design))

        n_rows = sum(len(rows) for rows in members)
        total, squares = np.zeros((2, values.shape[1]))
        for rows in members:
            block = values[rows] - centred[rows] @ self.coef_
            total += block.sum(axis=0)
            squares += len(rows) * block.var(axis=0)
        self.mean_, spread = total / n_rows, np.sqrt(squares / n_rows)
        self.pooled_sd_ = np.where(spread > 1e-12 * np.abs(self.mean_), spread, 0)

        effects = [
            self._estimate(values[rows] - self._expected(centred[rows]), people[rows])
            for rows in members
        ]
        self.shifts_, self.spreads_ = np.stack(effects, axis=1)
        return self

    def transform(self, X: Any) -> Any:
        """Remove each subject's site effects.

        Parameters
        ----------
        X : DataFrame of shape (n_subjects, n_features)
            Features, with ``site`` and the covariates in the row index.

        Returns
        -------
        DataFrame of shape (n_subjects, n_features)
            The harmonised features, on the same index.
        """
        check_is_fitted(self)
        values = validate_features(self, X, reset=False, copy=True)
        site, people = require_phenotype(X, "site"), number_people(X)
        places = category_places(site, self.sites_)
        design = centre(design_matrix(X, self.levels_, len(values)), self.design_mean_)
        for rows in _members(site):
            place = places[rows[0]]
            if place < 0 and (self.new_sites == "keep" or _count(people[rows]) < 2):
                continue
            expected = self._expected(design[rows])
            residuals = values[rows] - expected
            if place < 0:
                shift, spread = self._estimate(residuals, people[rows])
            else:
                shift, spread = self.shifts_[place], self.spreads_[place]
            values[rows] = (residuals - shift) / spread + expected
        return like_input(values, X, getattr(X, "columns", None))

    def _expected(self, design: Matrix) -> Matrix:
        return self.mean_ + design @ self.coef_ if self.levels_ else self.mean_

    def _estimate(self, residuals: Matrix, people: Rows) -> tuple[Matrix, Matrix]:
        if self.method == "combat":
            return site_effects(residuals, self.pooled_sd_, _count(people))
        return residuals.mean(axis=0), np.ones(residuals.shape[1])


def _members(site: pd.Series) -> list[Rows]:
    words = as_text(site)
    return list(words.groupby(words, sort=False).indices.values())


def _count(people: Rows) -> int:
    return len(np.unique(people))


def _check_balance(site: pd.Series, y: Any) -> float:
    """Return the share of y that site explains, with a warning if it is harmful."""
    codes = class_codes(y)
    labelled = codes != UNLABELLED
    counts = pd.crosstab(as_text(site)[labelled].to_numpy(), codes[labelled])
    sizes, explained = counts.sum(axis=1), explained_share(counts)
    if np.isnan(explained):
        return explained
    one_class = sizes[
        (counts.max(axis=1) == sizes) & (sizes >= WORRYING_ONE_CLASS_SITE)
    ]
    if explained > WORRYING_SHARE or len(one_class):
        where = name_some(one_class.index.tolist()) or "none"
        warnings.warn(
            "The diagnosis is unevenly spread over sites, so harmonising removes some "
            f"of it with the site effects. Site explains {explained:.0%} of its "
            f"variance. Large sites of one class: {where}.",
            stacklevel=4,
        )
    return explained
