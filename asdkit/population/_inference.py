"""Running trained weights forward on a graph, alone or with new subjects."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils import gen_batches
from torch import Tensor

from asdkit._training import as_tensor
from asdkit.population._chebyshev import (
    Laplacian,
    Operator,
    SeparateLaplacians,
    convolve,
    project,
)
from asdkit.population._graph import EdgeRule, Nodes, Weights, link_separately

_LINKED_AT_ONCE = 1024
_VALUES_AT_ONCE = 2**21


class TrainedNetwork:
    """A fitted classifier's weights, as tensors on the CPU."""

    def __init__(self, weights: list[NDArray[Any]], biases: list[NDArray[Any]]) -> None:
        self.weights = [as_tensor(layer) for layer in weights]
        self.biases = [as_tensor(layer) for layer in biases]

    def project(self, inputs: NDArray[Any]) -> Tensor:
        """Return the part of the first layer that needs no graph."""
        return project(as_tensor(inputs), self.weights[0])

    def logits(self, terms: Tensor, laplacian: Operator | None) -> NDArray[np.float32]:
        """Return a row of logits per node."""
        return convolve(terms, laplacian, self.weights, self.biases).mT.numpy()


def separate_logits(
    network: TrainedNetwork,
    terms: Tensor,
    graph: Weights,
    new: Nodes,
    fitted: Nodes,
    rule: EdgeRule,
) -> NDArray[np.float32]:
    """Return the logits that each new subject gets when it joins the graph alone.

    ``terms`` are those of the fitted subjects, then of the new ones.
    """
    laplacian, n_fitted = Laplacian(graph), len(fitted.features)
    shared, own = terms[..., :n_fitted], terms[..., n_fitted:].movedim(-1, 0)
    logits = np.empty((len(own), len(network.biases[-1])), dtype=np.float32)
    for linked in gen_batches(len(own), _LINKED_AT_ONCE):
        links = link_separately(new.take(linked), fitted, rule)
        for batch in gen_batches(links.shape[0], 1 + _VALUES_AT_ONCE // shared.numel()):
            last = own[linked][batch, ..., None]
            each = torch.cat([shared.expand(len(last), -1, -1, -1), last], dim=-1)
            laplacians = SeparateLaplacians(laplacian, links[batch])
            logits[linked][batch] = network.logits(each, laplacians)[:, -1]
    return logits
