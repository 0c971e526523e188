"""A graph convolutional network on a graph of subjects."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from asdkit._labels import class_weights
from asdkit._leakage import refuse_restated_labels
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
from asdkit.population._agreement import (
    choose_phenotypes,
    encode_phenotypes,
    read_phenotypes,
)
from asdkit.population._chebyshev import ChebyshevNetwork, Laplacian
from asdkit.population._graph import EdgeRule, Nodes, Weights, extend_graph, fit_graph
from asdkit.population._identity import NEW, find_nodes
from asdkit.population._inference import TrainedNetwork, separate_logits
from asdkit.population._similarity import Similarity

_FLOATS = [np.float64, np.float32]

# Bounds what one wild value can do to the neighbours of its subject.
_LARGEST_Z_SCORE = 10
# The loss of fewer is so noisy that its best epoch is often the untrained first.
_FEWEST_TO_VALIDATE = 5


class PopulationGCNClassifier(ProbabilisticClassifierMixin, BaseEstimator):
    """Chebyshev graph convolutional network on a graph whose nodes are subjects.

    The classifier of Shao et al. (2021) with the settings of Parisot et al. (2018).
    Edges weigh the similarity of two subjects' features by the number of phenotypes
    on which they agree, as in `population_graph`. ``predict`` adds new subjects to the
    fitted graph and runs the trained weights forward. The network standardises its
    inputs. **A fitted model holds its training subjects' features and phenotypes.**

    Parameters
    ----------
    phenotypes : "auto", list of str or mapping, default="auto"
        Levels of the row index of X; see `population_graph`. "auto" leaves out, with a
        warning, a level that is missing much more often in one class.
    similarity : {"dcor", "correlation", "dcor-as-printed"} or callable, default="dcor"
        See `population_graph`. The kernel's width comes from the fitted subjects.
    n_neighbors : int, default=None
        Keep only each subject's strongest edges. Needed above 20,000 subjects.
    inference : {"joint", "independent"}, default="joint"
        Whether new subjects join the graph together, or each alone, so that they do
        not affect each other's predictions. It can be changed after ``fit``.
    order : int, default=3
        The degree of the Chebyshev filters. 0 is the same network without a graph.
    hidden_layer_sizes : sequence of int, default=(16,)
        The channels of each hidden layer.
    dropout : float in [0, 1), default=0.3
        The share of each layer's inputs that is dropped in training.
    l2 : float, default=5e-4
        Weight decay.
    learning_rate : float, default=0.005
        Adam's step size.
    max_epochs : int, default=300
        The most steps, each on the whole graph.
    patience : int, default=30
        Stop after this many epochs without a lower validation loss, and restore the
        best weights.
    validation_fraction : float in [0, 1), default=0.1
        The share of each class's people whose labels serve early stopping instead of
        training. If that is under 5 rows, all labels train for ``max_epochs``.
    class_weight : dict or "balanced", default=None
        The weight of each class in the loss.
    device : str, default="cpu"
        The torch device to train on. Graphs and predictions use the CPU.
    verbose : int, default=0
        Whether to show a progress bar.
    random_state : int, RandomState instance or None, default=None
        Seeds the starting weights, dropout and the validation split.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    transduction_ : ndarray of shape (n_subjects,)
        The predicted label of each fitted subject, unlabelled ones included.
    phenotypes_ : list of str
        The index levels that the graph uses.
    graph_ : ndarray or sparse array of shape (n_subjects, n_subjects), or None
        The edge weights; None if ``order=0``.
    kernel_width_ : float or None
        The mean distance between fitted subjects; None for a callable similarity.
    features_ : ndarray of shape (n_subjects, n_features_in_)
        The fitted subjects' features.
    mean_, scale_ : ndarray of shape (n_features_in_,)
        Their mean and standard deviation.
    coefs_ : list of ndarray of shape (order + 1, n_outputs, n_inputs)
        Each layer's weights.
    intercepts_ : list of ndarray of shape (n_outputs,)
        Each layer's biases.
    loss_curve_, validation_loss_curve_ : ndarray of shape (n_iter_,)
        Cross-entropy by epoch. The second is empty without a validation set.
    n_iter_, best_epoch_ : int
        The number of epochs run, and the one (from 0) whose weights were kept.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.

    References
    ----------
    Shao et al. (2021). Classification of ASD based on fMRI data with deep learning.

    Examples
    --------
    >>> from asdkit import Connectivity, PopulationGCNClassifier
    >>> from asdkit.datasets import make_cohort
    >>> cohort = make_cohort(n_subjects=60, n_regions=10, random_state=0)
    >>> X = Connectivity().fit_transform(cohort.timeseries)
    >>> gcn = PopulationGCNClassifier(random_state=0).fit(X[:50], cohort.target[:50])
    >>> gcn.phenotypes_
    ['site', 'sex', 'handedness']
    >>> gcn.predict_proba(X[50:]).shape
    (10, 2)
    """

    def __init__(
        self,
        phenotypes: Any = "auto",
        similarity: Similarity = "dcor",
        *,
        n_neighbors: int | None = None,
        inference: str = "joint",
        order: int = 3,
        hidden_layer_sizes: Sequence[int] = (16,),
        dropout: float = 0.3,
        l2: float = 5e-4,
        learning_rate: float = 0.005,
        max_epochs: int = 300,
        patience: int = 30,
        validation_fraction: float = 0.1,
        class_weight: Any = None,
        device: str = "cpu",
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.phenotypes = phenotypes
        self.similarity = similarity
        self.n_neighbors = n_neighbors
        self.inference = inference
        self.order = order
        self.hidden_layer_sizes = hidden_layer_sizes
        self.dropout = dropout
        self.l2 = l2
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.class_weight = class_weight
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    @unfitted_on_failure
    @torch.inference_mode(False)
    def fit(self, X: Any, y: Any) -> Self:
        """Build the graph of all subjects, and train on the labelled ones.

        Parameters
        ----------
        X : array-like of shape (n_subjects, n_features)
            Features, with the phenotypes as levels of the row index.
        y : array-like of shape (n_subjects,)
            Labels. NaN or None marks a subject that is a node without loss.

        Returns
        -------
        self
        """
        self._check_parameters()
        features = validate_features(self, X, dtype=_FLOATS, order="C", copy=True)
        self.classes_, labels = encode_paired_labels(X, y)

        tolerances = choose_phenotypes(X, self.phenotypes if self.order else (), labels)
        for name in tolerances:
            refuse_restated_labels(X, name, labels)
        values = read_phenotypes(X, len(features), tolerances)
        self.features_, self.phenotypes_ = features, list(tolerances)
        self._phenotype_values, self._tolerances = values, tolerances
        self.graph_: Weights | None = None
        self.kernel_width_: float | None = None
        if self.order:
            nodes = Nodes(features, encode_phenotypes(values, tolerances))
            self.graph_, self.kernel_width_ = fit_graph(nodes, self._edge_rule())

        self.mean_, self.scale_ = fit_scaling(features)
        self._train(labels, subject_groups(X))
        logits = self._logits_of(features, values)
        self.transduction_ = self.classes_[logits.argmax(axis=1)]
        return self

    def _check_parameters(self) -> None:
        if self.inference not in ("joint", "independent"):
            raise ValueError(
                f"inference must be 'joint' or 'independent'; got {self.inference!r}."
            )
        check_number(self.order, "order", whole=True)
        check_number(self.l2, "l2")
        check_number(self.validation_fraction, "validation_fraction", below=1)

    def _edge_rule(self) -> EdgeRule:
        return EdgeRule(
            self._tolerances, self.similarity, self.n_neighbors, self.kernel_width_
        )

    def _train(self, labels: NDArray[np.intp], groups: NDArray[np.intp] | None) -> None:
        rng = make_rng(self.random_state)
        split = validation_split(
            labels, groups, self.validation_fraction, rng.integers(2**31)
        )
        if 0 < len(split[1]) < _FEWEST_TO_VALIDATE:
            split = np.union1d(*split), split[1][:0]
        training, validation = (
            (torch.tensor(rows), torch.tensor(labels[rows])) for rows in split
        )
        network = ChebyshevNetwork(
            as_tensor(self._standardize(self.features_), self.device),
            None if self.graph_ is None else Laplacian(self.graph_, self.device),
            [*check_sizes(self.hidden_layer_sizes), len(self.classes_)],
            self.order,
            self.dropout,
            rng,
        )
        history = train(
            network,
            CrossEntropy(class_weights(self.class_weight, self.classes_, labels)),
            training,
            validation if len(split[1]) else None,
            rng=rng,
            learning_rate=self.learning_rate,
            max_epochs=self.max_epochs,
            penalties=[Penalty(network.weights, l2=self.l2)],
            patience=self.patience,
            restore_best=self.patience is not None,
            device=self.device,
            verbose=self.verbose,
        )
        self.coefs_ = [layer.numpy(force=True) for layer in network.weights]
        self.intercepts_ = [layer.numpy(force=True) for layer in network.biases]
        self.loss_curve_ = history.loss
        self.validation_loss_curve_ = history.validation_loss
        self.n_iter_, self.best_epoch_ = len(history.loss), history.best_epoch
        with torch.no_grad():
            every_node = torch.arange(len(labels), device=self.device)
            self._fitted_logits = network(every_node).numpy(force=True)

    def _standardize(self, features: NDArray[Any]) -> NDArray[np.float32]:
        """Return z-scores, scaled to rows of about unit norm.

        Adam moves every weight by the same step, so wide rows of plain z-scores would
        be memorised in an epoch or two.
        """
        scores = standardize(features, self.mean_, self.scale_)
        scores.clip(-_LARGEST_Z_SCORE, _LARGEST_Z_SCORE, out=scores)
        scores /= max(int(np.count_nonzero(self.scale_)), 1) ** 0.5
        return scores

    def _logits(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        self._check_parameters()
        features = validate_features(self, X, reset=False, dtype=_FLOATS, order="C")
        return self._logits_of(
            features, read_phenotypes(X, len(features), self._tolerances)
        )

    def _logits_of(
        self, features: NDArray[Any], values: NDArray[Any]
    ) -> NDArray[np.float32]:
        n_fitted = len(self.features_)
        phenotypes = encode_phenotypes(
            np.vstack([self._phenotype_values, values]), self._tolerances
        )
        fitted = Nodes(self.features_, phenotypes[:n_fitted])
        rows = Nodes(features, phenotypes[n_fitted:])
        places = find_nodes(rows, fitted, self.scale_)
        is_new = places == NEW
        if not is_new.any():
            return self._fitted_logits[places]
        places[is_new] = n_fitted + np.arange(is_new.sum())
        return self._logits_with(rows.take(is_new), fitted)[places]

    def _logits_with(self, new: Nodes, fitted: Nodes) -> NDArray[np.float32]:
        """Return the logits of the fitted subjects, then of the new ones."""
        network = TrainedNetwork(self.coefs_, self.intercepts_)
        inputs = (self._standardize(nodes.features) for nodes in (fitted, new))
        terms = torch.cat([network.project(values) for values in inputs], dim=-1)
        if self.graph_ is None:
            return network.logits(terms, None)
        rule = self._edge_rule()
        if self.inference == "joint":
            graph = extend_graph(self.graph_, new, fitted, rule)
            return network.logits(terms, Laplacian(graph))
        logits = separate_logits(network, terms, self.graph_, new, fitted, rule)
        return np.vstack([self._fitted_logits, logits])
