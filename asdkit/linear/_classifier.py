"""The ``AdaptiveRidgeClassifier`` estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from asdkit._labels import UNLABELLED, class_weights
from asdkit._pairing import encode_paired_labels
from asdkit._phenotypes import find_phenotype, subject_groups
from asdkit._splits import Rows, stratified_folds, validation_split
from asdkit._validation import unfitted_on_failure, validate_features
from asdkit.linear import _ridge
from asdkit.linear._age import age_basis, log_ages, place_knots, warn_of_other_unit
from asdkit.linear._calibration import fit_calibration
from asdkit.linear._ridge import Array
from asdkit.linear._tuning import Choice, choose, strongest_edges, unit_rows

N_FOLDS = 10
# Tuning is cubic in the subjects, so larger cohorts are tuned on a sample.
MOST_TUNING_ROWS = 2000


class AdaptiveRidgeClassifier(ClassifierMixin, BaseEstimator):
    """Ridge classifier for edges that tunes and calibrates itself.

    Edges are standardised, and those that are strong in the group mean are penalised
    less. If the row index has an ``age`` level, the weights vary smoothly with age.
    Ten inner folds choose the penalty, choose between all edges and a few of the
    strongest, and give the held-out scores on which probabilities are calibrated.

    Parameters
    ----------
    use_age : bool, default=True
        Let the weights vary with age, which must have one unit throughout. A subject
        whose age is missing, or 0, gets the weights averaged over the training ages.
    class_weight : dict, "balanced" or None, default=None
        Multiplies each class's odds. "balanced" predicts as if the classes were
        equally common. The edges' weights, and so the AUC, stay the same.
    random_state : int, RandomState instance or None, default=0
        Shuffles the inner folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels. NaN or None in ``y`` marks a subject that is ignored.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        Log-odds per unit of each edge, averaged over the training ages.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The matching constant.
    alpha_ : float
        The chosen penalty, for features whose rows have a mean squared norm of 1.
    n_edges_ : int
        How many edges the model uses.
    age_knots_ : ndarray of shape (n_knots,)
        The log-ages along which the weights vary; empty if they do not.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.

    Examples
    --------
    >>> from asdkit import AdaptiveRidgeClassifier, Connectivity
    >>> from asdkit.datasets import make_cohort
    >>> cohort = make_cohort(n_subjects=60, n_regions=10, random_state=0)
    >>> X = Connectivity("logarithm").fit_transform(cohort.timeseries)
    >>> AdaptiveRidgeClassifier().fit(X, cohort.target).predict_proba(X).shape
    (60, 2)
    """

    def __init__(
        self, *, use_age: bool = True, class_weight: Any = None, random_state: Any = 0
    ) -> None:
        self.use_age = use_age
        self.class_weight = class_weight
        self.random_state = random_state

    @unfitted_on_failure
    def fit(self, X: Any, y: Any) -> Self:
        """Tune, fit and calibrate the model.

        Parameters
        ----------
        X : array-like of shape (n_subjects, n_features)
            Edges. Rows that share a ``subject`` level stay in one inner fold.
        y : array-like of shape (n_subjects,)
            Labels.

        Returns
        -------
        self : AdaptiveRidgeClassifier
            The fitted classifier.
        """
        values = validate_features(self, X, dtype=[np.float64, np.float32])
        self.classes_, codes = encode_paired_labels(X, y)
        odds = class_weights(self.class_weight, self.classes_, codes)
        has_ages = self.use_age and find_phenotype(X, "age") is not None
        ages = log_ages(X) if has_ages else np.full(len(values), np.nan)
        groups = subject_groups(X)
        people = np.arange(len(values)) if groups is None else groups
        if UNLABELLED in codes:
            rows = codes != UNLABELLED
            values, codes = values[rows], codes[rows]
            ages, people = ages[rows], people[rows]
        rng = check_random_state(self.random_state)
        targets = np.eye(len(self.classes_), dtype=np.float32)[codes]

        self.mean_ = values.mean(axis=0, dtype=np.float64)
        features, scales = _weighted_edges(values, self.mean_)
        self.age_knots_ = place_knots(ages)
        self.age_mean_ = np.nanmean(age_basis(ages, self.age_knots_), axis=0)

        rest, sample = _tuning_sample(codes, people, rng)
        choice, kernel = _tune(
            features, self._basis(ages), targets, people, sample, rng
        )
        self.alpha_, self.n_edges_ = choice.alpha, choice.n_edges or values.shape[1]
        if choice.n_edges:
            self.age_knots_, self.age_mean_ = np.empty(0), np.ones(1)

        basis = self._basis(ages).astype(np.float32)
        if len(rest):
            # The sample's own models are weaker than the final one, so score it anew.
            model = _fit(features[rest], basis[rest], targets[rest], choice)
            scores = _ridge.predict(features[sample], basis[sample], *model)
            weights, intercepts = _fit(features, basis, targets, choice)
        else:
            scores = choice.scores
            weights, intercepts = _fit(features, basis, targets, choice, kernel)
        slope, biases = fit_calibration(scores, targets[sample])
        biases += np.log(np.maximum(odds, np.finfo(float).tiny))
        self._store(slope * weights * scales[:, None], slope * intercepts + biases)
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return calibrated log-odds.

        Parameters
        ----------
        X : array-like of shape (n_subjects, n_features)
            Edges.

        Returns
        -------
        ndarray of shape (n_subjects,) or (n_subjects, n_classes)
            For two classes, the log-odds of ``classes_[1]``.
        """
        check_is_fitted(self)
        values = validate_features(self, X, reset=False)
        scores = values @ self.coef_.T + self.intercept_
        if len(self.age_knots_) and find_phenotype(X, "age") is None:
            warnings.warn(
                "X has no 'age' level, so the weights are averaged over the training "
                "ages. Attach it with asdkit.with_phenotypes(X, age=...), or mark it "
                "missing with age=None.",
                stacklevel=2,
            )
        elif len(self.age_knots_):
            ages = log_ages(X)
            warn_of_other_unit(X, ages, self.age_knots_)
            basis = self._basis(ages) - self.age_mean_
            shifts = values @ self.age_coef_ - (self.mean_ @ self.age_coef_)[:, None]
            scores += np.einsum("nb,bnt->nt", basis, shifts)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return probabilities, for the training class shares times ``class_weight``.

        Parameters
        ----------
        X : array-like of shape (n_subjects, n_features)
            Edges.

        Returns
        -------
        ndarray of shape (n_subjects, n_classes)
            A column per entry of ``classes_``.
        """
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        return softmax(scores, axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable labels.

        Parameters
        ----------
        X : array-like of shape (n_subjects, n_features)
            Edges.

        Returns
        -------
        ndarray of shape (n_subjects,)
            Entries of ``classes_``.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _basis(self, ages: NDArray[np.float64]) -> Array:
        basis = age_basis(ages, self.age_knots_)
        return np.where(np.isnan(basis), self.age_mean_, basis)

    def _store(self, weights: Array, intercepts: Array) -> None:
        if len(self.classes_) == 2:
            weights, intercepts = np.diff(weights), np.diff(intercepts)
        self.age_coef_ = weights
        self.coef_ = np.einsum("b,bft->tf", self.age_mean_, weights)
        self.intercept_ = intercepts - self.coef_ @ self.mean_


def _weighted_edges(values: Array, mean: Array) -> tuple[Array, Array]:
    """Return centred float32 features in the prior's metric, and their factors."""
    features = np.empty(values.shape, dtype=np.float32)
    np.subtract(values, mean, out=features, casting="same_kind")
    spread = np.sqrt(np.einsum("ij,ij->j", features, features) / len(values))
    varies = spread > 1e-12 * np.abs(mean)
    if not varies.any():
        raise ValueError("Every feature of X is constant over the labelled subjects.")
    strength = np.abs(mean) + (np.abs(mean).mean() or 1.0)
    # The floor keeps an edge that is flat in nearly all subjects from exploding.
    floor = np.median(spread[varies]) / 4
    scales = varies * np.sqrt(strength) / np.maximum(spread, floor)
    scales /= np.linalg.norm(scales * spread)
    features *= scales.astype(np.float32)
    return features, scales


def _tuning_sample(codes: Rows, people: Rows, rng: Any) -> tuple[Rows, Rows]:
    """Return the rows that tuning leaves out, and those that it uses."""
    if len(codes) <= MOST_TUNING_ROWS:
        return np.empty(0, dtype=np.intp), np.arange(len(codes))
    return validation_split(codes, people, min(0.3, MOST_TUNING_ROWS / len(codes)), rng)


def _tune(
    features: Array,
    basis: Array,
    targets: Array,
    people: Rows,
    sample: Rows,
    rng: Any,
) -> tuple[Choice, Array]:
    if len(sample) < len(features):
        features, basis, targets = features[sample], basis[sample], targets[sample]
        people = people[sample]
    folds = stratified_folds(targets.argmax(axis=1), people, N_FOLDS, rng)
    kernel = _ridge.kernel_matrix(features, basis.astype(np.float32))
    return choose(features, kernel, targets, folds, people), kernel


def _fit(
    features: Array,
    basis: Array,
    targets: Array,
    choice: Choice,
    kernel: Array | None = None,
) -> tuple[Array, Array]:
    if choice.n_edges is None:
        return _ridge.solve(features, basis, targets, choice.alpha, kernel)
    top = strongest_edges(features, targets, choice.n_edges)
    factors = unit_rows(features[:, top])
    few = features[:, top] * factors
    few_weights, intercepts = _ridge.solve(few, basis, targets, choice.alpha, None)
    weights = np.zeros((1, features.shape[1], targets.shape[1]))
    weights[:, top] = few_weights * factors[:, None]
    return weights, intercepts
