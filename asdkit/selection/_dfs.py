"""Deep feature selection as a scikit-learn selector."""

import os
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, check_memory

from asdkit._labels import UNLABELLED, class_weights
from asdkit._pairing import encode_paired_labels
from asdkit._phenotypes import subject_groups
from asdkit._splits import stratified_folds
from asdkit._training import check_number, check_sizes, fit_scaling, standardize
from asdkit._validation import like_input, unfitted_on_failure, validate_features
from asdkit.selection._gates import Settings, train_gates

# If the automatic penalty shuts every gate, these shares of it are tried in turn.
_PENALTY_SHARES = (1, 1 / 2, 1 / 4, 1 / 16, 0)


class DFSSelector(SelectorMixin, BaseEstimator):
    """Select features by the gates of a sparse neural network.

    Each standardised feature passes through its own non-negative gate into a small
    network. An elastic net on the gates shuts those that the network can do without.
    One network is trained per internal fold, and a feature's score is the sum of its
    gates (eqs. 1 to 3 of [1]_).

    Parameters
    ----------
    k : int or "all", default=800
        How many features to keep. A feature whose score is 0 is never kept; if that
        leaves fewer than ``k``, ``fit`` warns. "all" keeps every non-zero score.
    cv : int, default=10
        The number of internal stratified folds. Rows that share a ``subject`` index
        level stay in one fold, and very small cohorts get fewer folds.
    memory : str, path, joblib.Memory or None, default=None
        Where to cache the training. The ranking does not depend on ``k``, so with a
        fixed ``random_state`` a grid over ``k`` trains once per split.
    hidden_layer_sizes : sequence of int, default=(16,)
        The widths of the ReLU layers after the gate.
    gate_penalty : float or "auto", default="auto"
        The strength of the elastic net on the gates, the paper's beta1. "auto" is
        ``2.5 / sqrt((n_labelled + 100) * (n_features + 50))``, or a share of that if
        it would shut every gate. Lower it to keep more features.
    l1_ratio : float, default=1.0
        The L1 share of the elastic net, the paper's beta2. It makes the exact zeros.
    alpha : float or "auto", default="auto"
        The weight of the other layers' summed squares, as in the paper. "auto" is
        ``0.3 / sqrt(n_labelled + 100)``.
    learning_rate : float, default=0.04
        Adam's step size.
    max_epochs : int, default=100
        The number of full-batch steps. The first half is a warm-up, with dropout on
        the gates and weaker penalties.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class in the loss.
    random_state : int, RandomState or None, default=None
        Seeds the folds, the starting weights and the dropout.
    device : str, default="cpu"
        The torch device to train on.
    verbose : int, default=0
        Whether to show progress.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's gates, summed over the folds.
    fold_weights_ : ndarray of shape (n_folds, n_features)
        The gates of each fold's network.
    ranking_ : ndarray of shape (n_features,)
        Each feature's rank, 1 for the best. Ties go to the earlier column.
    gate_penalty_, alpha_ : float
        The penalties that were used.
    loss_curve_ : ndarray of shape (max_epochs,)
        The training cross-entropy per epoch, averaged over the folds.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had string column names.

    References
    ----------
    .. [1] Shao et al. (2021). Classification of ASD based on fMRI data with deep
       learning. Cognitive Neurodynamics.

    Examples
    --------
    Two of twenty features decide the class, and neither tells anything alone:

    >>> import numpy as np
    >>> from asdkit import DFSSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 20))
    >>> y = X[:, 3] * X[:, 7] > 0
    >>> DFSSelector(k=2, random_state=0).fit(X, y).get_support(indices=True)
    array([3, 7])
    """

    def __init__(
        self,
        k: int | str = 800,
        cv: int = 10,
        memory: Any = None,
        *,
        hidden_layer_sizes: Any = (16,),
        gate_penalty: float | str = "auto",
        l1_ratio: float = 1.0,
        alpha: float | str = "auto",
        learning_rate: float = 0.04,
        max_epochs: int = 100,
        class_weight: Any = None,
        random_state: Any = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None:
        self.k = k
        self.cv = cv
        self.memory = memory
        self.hidden_layer_sizes = hidden_layer_sizes
        self.gate_penalty = gate_penalty
        self.l1_ratio = l1_ratio
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.class_weight = class_weight
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    @unfitted_on_failure
    def fit(self, X: Any, y: Any) -> Self:
        """Train the networks and rank the features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects' features.
        y : array-like of shape (n_samples,)
            Class labels. Rows whose label is NaN or None are ignored.

        Returns
        -------
        self : DFSSelector
            The fitted selector.
        """
        self._check_parameters()
        values = validate_features(self, X, dtype=[np.float64, np.float32], order="C")
        classes, codes = encode_paired_labels(X, y)
        settings = self._settings(int(np.sum(codes != UNLABELLED)))

        weights = class_weights(self.class_weight, classes, codes)
        folds = stratified_folds(codes, subject_groups(X), self.cv, settings.seed)
        row_weights = np.zeros((len(folds), len(codes)))
        for fold, (rows, _) in enumerate(folds):
            row_weights[fold, rows] = weights[codes[rows]] / len(rows)
        if not (labelled := codes != UNLABELLED).all():
            values, codes = values[labelled], codes[labelled]
            row_weights = row_weights[:, labelled]
        values = standardize(values, *fit_scaling(values))

        memory = self.memory
        memory = os.fspath(memory) if isinstance(memory, os.PathLike) else memory
        cached_training = check_memory(memory).cache(train_gates, ignore=["verbose"])
        for share in _PENALTY_SHARES if self.gate_penalty == "auto" else (1,):
            used = replace(settings, gate_penalty=share * settings.gate_penalty)
            self.fold_weights_, self.loss_curve_ = cached_training(
                values, codes, row_weights, used, self.verbose
            )
            if self.fold_weights_.any():
                break
        self.gate_penalty_, self.alpha_ = used.gate_penalty, used.alpha
        self.scores_ = self.fold_weights_.sum(axis=0)
        self.ranking_ = rankdata(-self.scores_, "ordinal").astype(np.intp)
        self._warn_if_short()
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected features, unscaled and in their original order.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects' features.

        Returns
        -------
        selected : ndarray or DataFrame of shape (n_samples, n_selected)
            A frame with the index of X if X is pandas.
        """
        support = self.get_support()
        values = validate_features(self, X, reset=False, dtype="numeric")
        return like_input(values[:, support], X, self.get_feature_names_out())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "scores_")
        k = len(self.scores_) if self.k == "all" else int(self.k)
        return (self.ranking_ <= k) & (self.scores_ > 0)

    def _check_parameters(self) -> None:
        if self.k != "all":
            check_number(self.k, "k, unless 'all',", positive=True, whole=True)
        if not (isinstance(self.cv, int | np.integer) and self.cv >= 2):
            raise ValueError(
                f"cv must be a number of folds, 2 or more. Got {self.cv!r}."
            )
        for name in ("gate_penalty", "alpha"):
            if (penalty := getattr(self, name)) != "auto":
                check_number(penalty, f"{name}, unless 'auto',")
        check_number(self.l1_ratio, "l1_ratio")
        if self.l1_ratio > 1:
            raise ValueError(f"l1_ratio must be at most 1. Got {self.l1_ratio!r}.")
        check_number(self.max_epochs, "max_epochs", positive=True, whole=True)

    def _settings(self, n_labelled: int) -> Settings:
        # Chance correlations shrink as subjects are added, and so does each gate's
        # share of the gradient as features are.
        chance = (n_labelled + 100) ** -0.5
        automatic = 2.5 * chance * (self.n_features_in_ + 50) ** -0.5
        return Settings(
            check_sizes(self.hidden_layer_sizes),
            automatic if self.gate_penalty == "auto" else float(self.gate_penalty),
            self.l1_ratio,
            0.3 * chance if self.alpha == "auto" else float(self.alpha),
            self.learning_rate,
            self.max_epochs,
            self.device,
            int(check_random_state(self.random_state).randint(2**31 - 1)),
        )

    def _warn_if_short(self) -> None:
        n_kept, n_features = self.get_support().sum(), len(self.scores_)
        if n_kept < (1 if self.k == "all" else int(self.k)):
            advice = (
                " Lower gate_penalty or alpha to keep more."
                if n_kept < n_features
                else ""
            )
            warnings.warn(
                f"Only {n_kept} of {n_features} features have a non-zero score, fewer "
                f"than k={self.k}; keeping those {n_kept}.{advice}",
                stacklevel=4,
            )
