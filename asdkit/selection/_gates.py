"""The gated networks of all folds, trained side by side in one matrix product."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from asdkit._training import (
    Dropout,
    Penalty,
    as_tensor,
    coarsen,
    glorot,
    linear,
    make_rng,
    train,
    zeros,
)

# A wide network memorises its subjects long before it finds features that matter
# only together, and by then the penalty has shut their gates for good. So training
# opens with a warm-up: gates drop out, and the penalties are a share of their size.
WARM_UP_SHARE = 0.5
WARM_UP_DROPOUT = 0.3
WARM_UP_GATE_PENALTY = 0.5
WARM_UP_ALPHA = 0.05

# Small first weights keep the random start from favouring some features.
FIRST_LAYER_GAIN = 0.1

# With Adam's usual 0.999, early gradients damp the steps for the whole of a short
# run, and idle gates never arrive at zero.
BETAS = (0.9, 0.9)


@dataclass(frozen=True)
class Settings:
    """The parameters of `DFSSelector` on which the ranking depends."""

    hidden_layer_sizes: list[int]
    gate_penalty: float
    l1_ratio: float
    alpha: float
    learning_rate: float
    max_epochs: int
    device: str
    seed: int


class GatedNetworks(nn.Module):
    """Independent networks, one per fold, each behind a one-to-one ReLU gate."""

    def __init__(
        self,
        gates: NDArray[Any],
        layer_sizes: list[int],
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        n_folds, n_features = gates.shape
        self.gates = nn.Parameter(as_tensor(gates))
        self.dropout = Dropout(0.0, rng)
        self.weights = nn.ParameterList(
            glorot(rng, n_folds, n_out, n_in)
            for n_in, n_out in pairwise([n_features, *layer_sizes])
        )
        self.biases = nn.ParameterList(zeros(n_folds, n, 1) for n in layer_sizes)
        self.weights[0].data *= FIRST_LAYER_GAIN

    def forward(self, X: Tensor) -> Tensor:
        """Return logits of shape (n_folds, n_classes, n_samples)."""
        (first, bias), *later = zip(self.weights, self.biases, strict=True)
        # Gating the weights, not the subjects, leaves one X for every fold.
        gated = first * self.dropout(self.gates.relu())[:, None]
        values = linear(X, gated.flatten(0, 1)).T.reshape(*first.shape[:2], -1) + bias
        for weights, bias in later:
            values = torch.baddbmm(bias, weights, values.relu())
        return values

    def clip_gates(self) -> None:
        """Stop gates at zero, where neither the data nor the penalty moves them."""
        self.gates.data.clamp_(min=0)


class FoldLoss(nn.Module):
    """The sum of the folds' cross-entropies, each over its own weighted rows."""

    row_weights: Tensor

    def __init__(self, row_weights: NDArray[Any]) -> None:
        super().__init__()
        self.register_buffer("row_weights", as_tensor(row_weights))

    def forward(self, logits: Tensor, codes: Tensor) -> Tensor:
        """Sum rather than average, so each network gets its own loss's gradient."""
        targets = codes.expand(len(logits), -1)
        losses = nn.functional.cross_entropy(logits, targets, reduction="none")
        return (losses * self.row_weights).sum()


@torch.inference_mode(False)
def train_gates(
    X: NDArray[np.float32],
    codes: NDArray[np.intp],
    row_weights: NDArray[np.float64],
    settings: Settings,
    verbose: int = 0,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each fold's trained gates, and the folds' mean cross-entropy per epoch.

    X is standardised. ``row_weights`` has a row per fold: the weight of each subject
    in that fold's loss, 0 if held out.
    """
    rng = make_rng(settings.seed)
    n_folds = len(row_weights)
    layer_sizes = [*settings.hidden_layer_sizes, codes.max() + 1]
    # Gates start at 1, but a constant feature's is shut whatever the penalty.
    networks = GatedNetworks(np.tile(X.any(axis=0), (n_folds, 1)), layer_sizes, rng)
    inputs = coarsen(as_tensor(X, settings.device), n_folds * layer_sizes[0])

    n_warm_up = int(WARM_UP_SHARE * settings.max_epochs)
    stages = [
        (n_warm_up, WARM_UP_DROPOUT, WARM_UP_GATE_PENALTY, WARM_UP_ALPHA),
        (settings.max_epochs - n_warm_up, 0.0, 1.0, 1.0),
    ]
    losses = []
    for n_epochs, dropout, gate_share, alpha_share in stages:
        if n_epochs == 0:
            continue
        networks.dropout.rate = dropout
        gate_penalty, ratio = gate_share * settings.gate_penalty, settings.l1_ratio
        history = train(
            networks,
            FoldLoss(row_weights),
            (inputs, torch.tensor(codes)),
            rng=rng,
            learning_rate=settings.learning_rate,
            max_epochs=n_epochs,
            penalties=[
                Penalty(
                    [networks.gates], gate_penalty * ratio, gate_penalty * (1 - ratio)
                ),
                Penalty(networks.weights, l2=2 * alpha_share * settings.alpha),
            ],
            betas=BETAS,
            after_epoch=networks.clip_gates,
            device=settings.device,
            verbose=verbose,
        )
        losses.append(history.loss / n_folds)
    return networks.gates.numpy(force=True).astype(np.float64), np.concatenate(losses)
