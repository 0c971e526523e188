"""The regularised perceptron against a stock skorch net with the same settings."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler
from skorch import NeuralNetClassifier
from skorch.callbacks import LRScheduler
from skorch.dataset import ValidSplit
from torch import nn

from asdkit import RegularizedMLPClassifier
from benchmarks._harness import Race
from benchmarks.selection import simulate

DEFAULTS = RegularizedMLPClassifier()
N_EPOCHS = 10


class PenalizedNet(NeuralNetClassifier):
    def get_loss(self, y_pred, y_true, X=None, training=False):
        loss = super().get_loss(y_pred, y_true, X, training)
        if training:
            loss = loss + DEFAULTS.l1 * self.module_[0].weight.abs().sum()
            loss = loss + DEFAULTS.l2 / 2 * self.module_[3].weight.square().sum()
        return loss


def fit_skorch(X, y, batch_size):
    first, second = DEFAULTS.hidden_layer_sizes
    network = nn.Sequential(
        *(nn.Linear(X.shape[1], first), nn.ReLU(), nn.Dropout(DEFAULTS.dropout)),
        *(nn.Linear(first, second), nn.ReLU(), nn.Dropout(DEFAULTS.dropout)),
        nn.Linear(second, 2),
    )
    plateau = LRScheduler(
        "ReduceLROnPlateau",
        monitor="valid_loss",
        factor=0.5,
        patience=DEFAULTS.plateau_patience,
    )
    PenalizedNet(
        network,
        criterion=nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        lr=DEFAULTS.learning_rate,
        max_epochs=N_EPOCHS,
        batch_size=batch_size,
        iterator_train__shuffle=True,
        train_split=ValidSplit(DEFAULTS.validation_fraction, stratified=True),
        callbacks=[plateau],
        verbose=0,
    ).fit(StandardScaler().fit_transform(X).astype(np.float32), y)


def races() -> Iterator[Race]:
    # The batch sizes are those that "auto" gives.
    for shape, batch_size in [
        ((120, 104), 16),
        ((1035, 1004), 117),
        ((4000, 2004), 128),
    ]:
        X, y = simulate(*shape)
        model = RegularizedMLPClassifier(
            batch_size=batch_size, max_epochs=N_EPOCHS, patience=None, random_state=0
        )
        yield Race(
            "RegularizedMLPClassifier.fit",
            "{:,} x {:,}, {} epochs".format(*shape, N_EPOCHS),
            partial(model.fit, X, y),
            "skorch net",
            partial(fit_skorch, X, y, batch_size),
            target=2,
        )
