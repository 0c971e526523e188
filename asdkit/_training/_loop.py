"""The training loop: fused Adam, penalties and early stopping on a skorch net."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm.auto import tqdm

from asdkit._training._inputs import check_device, check_number

with warnings.catch_warnings():
    # skorch imports PyTorch Geometric if it is installed, and that warns.
    warnings.filterwarnings("ignore", "`torch.jit.script`", DeprecationWarning)
    from skorch import NeuralNet
    from skorch.callbacks import Callback

Batch = tuple[Tensor, Tensor]
"""What a module is called with, and the targets that its output is scored against."""

# Penalised weights and idle Adam moments decay geometrically into the denormal
# range, where many CPUs are a hundred times slower. torch's switch for that is
# process state, so values far too small to matter are zeroed now and then instead.
_FLUSH_INTERVAL = 64
_NEGLIGIBLE_WEIGHT = 1e-12
_NEGLIGIBLE_MOMENT = 1e-30

# A loss this many times the first step's has diverged.
_DIVERGED_GROWTH = 1e3


@dataclass(frozen=True)
class Penalty:
    """The term ``l1 * sum(|w|) + l2 / 2 * sum(w ** 2)`` of the objective."""

    parameters: Iterable[nn.Parameter]
    l1: float = 0.0
    l2: float = 0.0


@dataclass(frozen=True)
class History:
    """Losses per epoch, without penalties, and which epoch (from 0) was kept."""

    loss: NDArray[np.float64]
    validation_loss: NDArray[np.float64]
    learning_rate: NDArray[np.float64]
    best_epoch: int


def train(
    module: nn.Module,
    criterion: nn.Module,
    training: Batch,
    validation: Batch | None = None,
    *,
    rng: np.random.Generator,
    learning_rate: float,
    max_epochs: int,
    batch_size: int | None = None,
    penalties: Iterable[Penalty] = (),
    patience: int | None = None,
    restore_best: bool = True,
    plateau_patience: int | None = None,
    tol: float = 0.0,
    betas: tuple[float, float] = (0.9, 0.999),
    after_epoch: Callable[[], None] | None = None,
    device: str = "cpu",
    verbose: int = 0,
) -> History:
    """Minimise ``criterion(module(inputs), targets)`` plus the penalties with Adam.

    The module is trained in place and left on ``device``, in evaluation mode.

    Parameters
    ----------
    module, criterion : torch.nn.Module
        The network and its loss. Their buffers move to ``device`` with them.
    training, validation : (inputs, targets)
        Tensors with a row per subject. The inputs of a graph network are node numbers.
    rng : numpy.random.Generator
        Shuffles the minibatches.
    learning_rate, max_epochs, betas
        Adam's settings.
    batch_size : int or None
        None trains on the whole set at each step.
    penalties : iterable of Penalty
        Applied to the gradients directly, which is much cheaper than autograd.
    patience : int or None
        Stop after this many epochs without a better validation loss. Ignored without
        a validation set, as is ``plateau_patience``.
    restore_best : bool
        Whether the weights of the best validation loss replace the last epoch's.
    plateau_patience : int or None
        Halve the learning rate after each run of this many such epochs.
    tol : float
        The least decrease in the validation loss that counts as better.
    after_epoch : callable or None
        Called after each epoch.
    device : str
        A torch device.
    verbose : int
        Whether to show a progress bar.
    """
    check_number(learning_rate, "learning_rate", positive=True)
    check_device(device)
    check_number(tol, "tol")
    if np.shape(betas) != (2,):
        raise ValueError(f"betas must be a pair, such as (0.9, 0.999). Got {betas!r}.")
    for beta in betas:
        check_number(beta, "Each of betas", below=1)
    check_number(max_epochs, "max_epochs", positive=True, whole=True)
    for name, count in [
        ("batch_size", batch_size),
        ("patience", patience),
        ("plateau_patience", plateau_patience),
    ]:
        if count is not None:
            check_number(count, name, positive=True, whole=True)
    penalties = [Penalty(list(term.parameters), term.l1, term.l2) for term in penalties]
    training = training[0].to(device), training[1].to(device)
    if validation is None:
        patience = plateau_patience = None
    else:
        validation = validation[0].to(device), validation[1].to(device)
    restore_best = restore_best and validation is not None
    monitor = _Monitor(patience, restore_best, plateau_patience, tol)
    net = _Net(
        module,
        criterion,
        optimizer=lambda _, lr: _adam(module.parameters(), penalties, lr, betas),
        lr=learning_rate,
        callbacks=[monitor],
        device=device,
        verbose=0,
    ).initialize()

    # skorch's own loop would swallow Ctrl-C and collate every batch row by row.
    progress = (
        tqdm(total=max_epochs, desc="Training", unit="epoch") if verbose else None
    )
    with torch.enable_grad(), progress or nullcontext():
        while len(net.history) < max_epochs and not monitor.finished:
            net.run_epoch(_batches(training, batch_size, rng), validation)
            if after_epoch is not None:
                after_epoch()
            if progress is not None:
                progress.set_postfix(loss=net.history[-1]["train_loss"], refresh=False)
                progress.update()
    net.notify("on_train_end")
    module.eval().zero_grad()

    def curve(key: str) -> NDArray[np.float64]:
        return np.array(
            [epoch[key] for epoch in net.history if key in epoch], dtype=np.float64
        )

    kept = monitor.best_epoch if restore_best else len(net.history) - 1
    return History(curve("train_loss"), curve("valid_loss"), curve("lr"), kept)


def _batches(
    data: Batch, batch_size: int | None, rng: np.random.Generator
) -> Iterator[Batch]:
    """Yield shuffled batches of nearly equal size, at most ``batch_size`` rows."""
    inputs, targets = data
    if batch_size is None or batch_size >= len(targets):
        yield data
        return
    order = torch.from_numpy(rng.permutation(len(targets))).to(targets.device)
    for rows in order.tensor_split(-(-len(targets) // batch_size)):
        yield inputs.index_select(0, rows), targets.index_select(0, rows)


def _adam(
    parameters: Iterable[nn.Parameter],
    penalties: list[Penalty],
    lr: float,
    betas: tuple[float, float],
) -> torch.optim.Adam:
    """Build fused Adam with a group per penalty; ``weight_decay`` is the L2 term."""
    penalised = {parameter for term in penalties for parameter in term.parameters}
    free = Penalty(
        [parameter for parameter in parameters if parameter not in penalised]
    )
    groups = [
        {"params": term.parameters, "weight_decay": term.l2, "l1": term.l1}
        for term in (*penalties, free)
        if term.parameters
    ]
    return torch.optim.Adam(
        groups, lr=lr, betas=(float(betas[0]), float(betas[1])), fused=True
    )


class _Net(NeuralNet):
    """A skorch net that steps on ready tensors and keeps one history row per epoch."""

    n_steps = 0
    first_loss = np.inf

    def get_default_callbacks(self) -> list[Callback]:
        return []

    def run_epoch(self, batches: Iterator[Batch], validation: Batch | None) -> None:
        self.notify("on_epoch_begin")
        self.history.record("lr", self.optimizer_.param_groups[0]["lr"])
        self.module_.train()
        losses = [self.train_step(batch)["loss"] for batch in batches]
        self.history.record("train_loss", float(sum(losses)) / len(losses))
        if validation is not None:
            self.history.record(
                "valid_loss", float(self.validation_step(validation)["loss"])
            )
        self.notify("on_epoch_end")

    def train_step(self, batch: Batch) -> dict[str, Tensor]:
        inputs, targets = batch
        loss = self.criterion_(self.module_(inputs), targets)
        loss.backward()
        if self.n_steps == 0:
            self.first_loss = loss.item()
        with torch.no_grad():
            for group in self.optimizer_.param_groups:
                for parameter in group["params"] if group["l1"] else ():
                    parameter.grad.add_(parameter.sign(), alpha=group["l1"])
            self.optimizer_.step()
            self.optimizer_.zero_grad()
            self.n_steps += 1
            if self.n_steps % _FLUSH_INTERVAL == 0:
                self._flush_negligible_values()
        return {"loss": loss.detach()}

    def _flush_negligible_values(self) -> None:
        for parameter, state in self.optimizer_.state.items():
            torch.hardshrink(parameter, _NEGLIGIBLE_WEIGHT, out=parameter)
            for moment in state["exp_avg"], state["exp_avg_sq"]:
                torch.hardshrink(moment, _NEGLIGIBLE_MOMENT, out=moment)


class _Monitor(Callback):
    """Watch the losses: refuse divergence, halve the rate on a plateau, stop early."""

    def __init__(
        self,
        patience: int | None,
        restore_best: bool,
        plateau_patience: int | None,
        tol: float,
    ) -> None:
        self.patience = patience
        self.restore_best = restore_best
        self.plateau_patience = plateau_patience
        self.tol = tol
        self.finished = False
        self.best_epoch = 0
        self.best_loss = np.inf
        self.best_weights: list[Tensor] = []

    def on_epoch_end(self, net: _Net, **kwargs: Any) -> None:
        epoch, losses = len(net.history) - 1, net.history[-1]
        _refuse_divergence(losses["train_loss"], net)
        if "valid_loss" not in losses:
            return
        if not np.isfinite(losses["valid_loss"]):
            _refuse_divergence(losses["valid_loss"], net)
        if losses["valid_loss"] < self.best_loss - self.tol:
            self.best_epoch, self.best_loss = epoch, losses["valid_loss"]
            if self.restore_best:
                self.best_weights = [
                    value.detach().clone() for value in net.module_.parameters()
                ]
            return
        stale = epoch - self.best_epoch
        self.finished = stale == self.patience
        if self.plateau_patience is not None and stale % self.plateau_patience == 0:
            for group in net.optimizer_.param_groups:
                group["lr"] /= 2

    def on_train_end(self, net: _Net, **kwargs: Any) -> None:
        for parameter, best in zip(
            net.module_.parameters(), self.best_weights, strict=False
        ):
            parameter.data = best


def _refuse_divergence(loss: float, net: _Net) -> None:
    """Raise on a NaN or exploded loss: Adam's bounded steps seldom reach infinity."""
    if not np.isfinite(loss) or loss > _DIVERGED_GROWTH * max(net.first_loss, 1.0):
        raise ValueError(
            f"Training diverged: the loss reached {loss:.3g} in epoch "
            f"{len(net.history)}. Lower learning_rate (now {net.lr:g})."
        )
