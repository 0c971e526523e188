"""Deep feature selection against stock skorch; the Fisher score against ANOVA's F."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from sklearn.feature_selection import f_classif
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from skorch import NeuralNetClassifier
from torch import nn

from asdkit import DFSSelector, fisher_score
from benchmarks._harness import Race

DEFAULTS = DFSSelector()


class GatedNetwork(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        (width,) = DEFAULTS.hidden_layer_sizes
        self.gates = nn.Parameter(torch.ones(n_features))
        self.hidden, self.output = nn.Linear(n_features, width), nn.Linear(width, 2)

    def forward(self, X):
        return self.output(self.hidden(X * self.gates.relu()).relu())


class PenalizedNet(NeuralNetClassifier):
    def get_loss(self, y_pred, y_true, *args, **kwargs):
        network = self.module_
        squares = sum(
            layer.weight.square().sum() for layer in (network.hidden, network.output)
        )
        penalty = 1e-3 * network.gates.abs().sum() + 1e-2 * squares
        return super().get_loss(y_pred, y_true, *args, **kwargs) + penalty


def fit_one_fold(X, y, batch_size):
    """Train the first of the folds, without the cost of a validation pass."""
    rows, _ = next(StratifiedKFold(DEFAULTS.cv).split(X, y))
    PenalizedNet(
        GatedNetwork(X.shape[1]),
        criterion=nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        lr=DEFAULTS.learning_rate,
        max_epochs=DEFAULTS.max_epochs,
        batch_size=batch_size,
        train_split=None,
        verbose=0,
    ).fit(StandardScaler().fit_transform(X[rows]).astype(np.float32), y[rows])


def simulate(n_subjects, n_features):
    X = np.random.default_rng(0).normal(size=(n_subjects, n_features))
    y = np.arange(n_subjects) % 2
    X[:, :20] += 0.5 * y[:, None]
    return X, y


def races() -> Iterator[Race]:
    # skorch runs at its default batch size, and full-batch as asdkit does.
    for shape, batch_sizes in [((120, 190), [-1]), ((871, 6105), [128, -1])]:
        X, y = simulate(*shape)
        for batch_size in batch_sizes:
            batches = "full batch" if batch_size < 0 else f"batches of {batch_size}"
            yield Race(
                "DFSSelector.fit",
                "{:,} x {:,}, 10 folds".format(*shape),
                partial(DFSSelector(k=10, random_state=0).fit, X, y),
                f"skorch net per fold, {batches}",
                partial(fit_one_fold, X, y, batch_size),
                target=15,
                their_scale=DEFAULTS.cv,
            )
    for shape in [(120, 190), (1035, 19900)]:
        X, y = simulate(*shape)
        yield Race(
            "fisher_score",
            "{:,} x {:,}".format(*shape),
            partial(fisher_score, X, y),
            "scikit-learn f_classif",
            partial(f_classif, X, y),
        )
