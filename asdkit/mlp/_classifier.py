"""The regularised perceptron as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from asdkit._labels import UNLABELLED, class_weights
from asdkit._pairing import encode_paired_labels
from asdkit._phenotypes import subject_groups
from asdkit._splits import validation_split
from asdkit._training import (
    CrossEntropy,
    Penalty,
    ProbabilisticClassifierMixin,
    as_tensor,
    check_number,
    check_sizes,
    fit_scaling,
    make_rng,
    standardize,
    train,
)
from asdkit._validation import unfitted_on_failure, validate_features
from asdkit.mlp._network import Perceptron, forward


class RegularizedMLPClassifier(ProbabilisticClassifierMixin, BaseEstimator):
    """A multilayer perceptron with L1, L2 and heavy dropout, for small cohorts.

    The defaults are the network of [1]_: two layers of 512, L1 on the first and L2 on
    the second, dropout of 0.7, and Adam at a rate that halves on a plateau.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, default=(512, 512)
        The widths of the ReLU layers.
    l1 : float or sequence of float, default=5e-4
        The weight of ``sum(|W|)``. One number applies to the first layer; a sequence
        has a value per hidden layer and one for the output layer.
    l2 : float or sequence of float, default=1e-2
        The weight of ``sum(W ** 2) / 2``. One number applies to the hidden layers
        after the first, or to the output layer if there are none; a sequence is read
        as for ``l1``.
    dropout : float, default=0.7
        The share of each hidden layer's units dropped at each step.
    learning_rate : float, default=2e-4
        Adam's starting step size.
    betas : pair of float, default=(0.9, 0.999)
        Adam's decay rates. The paper prints (0.99, 0.01), which diverges.
    batch_size : int, "auto" or None, default="auto"
        The most rows in a step. "auto" is an eighth of the training rows, but from 16
        to 128. None uses all of them.
    max_epochs : int, default=200
        The most passes over the training rows.
    validation_fraction : float, default=0.1
        The share of each class's subjects held out to watch the loss. Rows that share
        a ``subject`` index level stay together. With 0, all ``max_epochs`` are run.
    patience : int or None, default=15
        Stop after this many epochs without a lower validation loss. None runs all
        ``max_epochs``.
    early_stopping : bool, default=False
        Whether to go back to the weights of the lowest validation loss. That gives
        more cautious probabilities; the last weights tend to rank subjects better.
    plateau_patience : int or None, default=5
        Halve the learning rate after each run of this many such epochs.
    tol : float, default=1e-3
        The least decrease in the validation loss that counts as lower.
    standardize : bool, default=True
        Whether to scale each feature to unit variance. Features are always centred.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class in the loss.
    random_state : int, RandomState or None, default=None
        Seeds the split, the starting weights, the batches and the dropout.
    device : str, default="cpu"
        The torch device to train on. Prediction runs on the CPU.
    verbose : int, default=0
        Whether to show progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    coefs_ : list of ndarray of shape (n_inputs, n_outputs)
        Each layer's weights.
    intercepts_ : list of ndarray of shape (n_outputs,)
        Each layer's biases.
    mean_, scale_ : ndarray of shape (n_features,)
        The standardisation. A constant feature has scale 0 and is ignored.
    loss_curve_, validation_loss_curve_ : ndarray of shape (n_iter_,)
        The cross-entropy per epoch, without penalties. The second is empty if nothing
        was held out.
    learning_rate_curve_ : ndarray of shape (n_iter_,)
        The step size in each epoch.
    best_epoch_ : int
        The epoch, counted from 0, whose weights were kept.
    n_iter_ : int
        The number of epochs run.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had string column names.

    References
    ----------
    .. [1] Kazeminejad and Sotero (2020). The importance of anti-correlations in graph
       theory based classification of autism spectrum disorder.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from asdkit import RegularizedMLPClassifier
    >>> X, y = make_blobs(100, n_features=10, centers=2, random_state=0)
    >>> model = RegularizedMLPClassifier(random_state=0).fit(X[:80], y[:80])
    >>> model.score(X[80:], y[80:])
    1.0
    """

    def __init__(
        self,
        hidden_layer_sizes: Any = (512, 512),
        *,
        l1: Any = 5e-4,
        l2: Any = 1e-2,
        dropout: float = 0.7,
        learning_rate: float = 2e-4,
        betas: tuple[float, float] = (0.9, 0.999),
        batch_size: int | str | None = "auto",
        max_epochs: int = 200,
        validation_fraction: float = 0.1,
        patience: int | None = 15,
        early_stopping: bool = False,
        plateau_patience: int | None = 5,
        tol: float = 1e-3,
        standardize: bool = True,
        class_weight: Any = None,
        random_state: Any = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.l1 = l1
        self.l2 = l2
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.betas = betas
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.early_stopping = early_stopping
        self.plateau_patience = plateau_patience
        self.tol = tol
        self.standardize = standardize
        self.class_weight = class_weight
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    @unfitted_on_failure
    @torch.inference_mode(False)
    def fit(self, X: Any, y: Any) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects' features.
        y : array-like of shape (n_samples,)
            Class labels. Rows whose label is NaN or None are ignored.

        Returns
        -------
        self : RegularizedMLPClassifier
            The fitted classifier.
        """
        sizes = check_sizes(self.hidden_layer_sizes)
        l1 = _per_layer(self.l1, "l1", len(sizes) + 1, slice(0, 1))
        later_layers = slice(1, -1) if len(sizes) > 1 else slice(-1, None)
        l2 = _per_layer(self.l2, "l2", len(sizes) + 1, later_layers)
        check_number(self.validation_fraction, "validation_fraction", below=1)
        values = validate_features(self, X, dtype=[np.float64, np.float32], order="C")
        classes, codes = encode_paired_labels(X, y)

        mean, scale = fit_scaling(values[codes != UNLABELLED])
        if not self.standardize:
            scale = np.sign(scale)
        random_state = check_random_state(self.random_state)
        training, validation = (
            (
                as_tensor(standardize(values[rows], mean, scale)),
                torch.tensor(codes[rows]),
            )
            for rows in validation_split(
                codes, subject_groups(X), self.validation_fraction, random_state
            )
        )
        rng = make_rng(random_state)
        network = Perceptron([values.shape[1], *sizes, len(classes)], self.dropout, rng)
        history = train(
            network,
            CrossEntropy(class_weights(self.class_weight, classes, codes)),
            training,
            validation if len(validation[1]) else None,
            rng=rng,
            learning_rate=self.learning_rate,
            max_epochs=self.max_epochs,
            batch_size=self._batch_size(len(training[1])),
            penalties=[
                Penalty([weights], l1[layer], l2[layer])
                for layer, weights in enumerate(network.weights)
            ],
            patience=self.patience,
            restore_best=self.early_stopping,
            plateau_patience=self.plateau_patience,
            tol=self.tol,
            betas=self.betas,
            device=self.device,
            verbose=self.verbose,
        )

        self.classes_, self.mean_, self.scale_ = classes, mean, scale
        self.coefs_ = [weights.numpy(force=True).T for weights in network.weights]
        self.intercepts_ = [bias.numpy(force=True) for bias in network.biases]
        self.loss_curve_ = history.loss
        self.validation_loss_curve_ = history.validation_loss
        self.learning_rate_curve_ = history.learning_rate
        self.best_epoch_ = history.best_epoch
        self.n_iter_ = len(history.loss)
        return self

    def _batch_size(self, n_rows: int) -> Any:
        # Patience is counted in epochs, so a small cohort needs several steps in each.
        automatic = min(max(-(-n_rows // 8), 16), 128)
        return automatic if self.batch_size == "auto" else self.batch_size

    def _logits(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        values = validate_features(self, X, reset=False, dtype=[np.float64, np.float32])
        # In float32, a subject's probabilities would vary with the rest of the batch.
        scaled = standardize(values, self.mean_, self.scale_, np.float64)
        return forward(scaled, self.coefs_, self.intercepts_)


def _per_layer(penalty: Any, name: str, n_layers: int, usual: slice) -> list[float]:
    """Return a penalty for each layer. One number applies to the ``usual`` layers."""
    for value in np.ravel(penalty).tolist():
        check_number(value, name)
    if np.ndim(penalty) and np.shape(penalty) != (n_layers,):
        raise ValueError(
            f"{name} must be one number, or {n_layers}: one for each hidden layer and "
            f"one for the output layer. Got {penalty!r}."
        )
    values = np.zeros(n_layers)
    values[slice(None) if np.ndim(penalty) else usual] = penalty
    return list(values.tolist())
