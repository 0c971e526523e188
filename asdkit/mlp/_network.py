"""The perceptron: a torch module to train, and plain arrays to predict with."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from asdkit._training import Dropout, coarsen, glorot, linear, zeros

FIRST_LAYER_NORM = 0.15


class Perceptron(nn.Module):
    """Dense ReLU layers, each followed by dropout, and a linear output."""

    def __init__(
        self, layer_sizes: list[int], dropout: float, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.weights = nn.ParameterList(
            glorot(rng, n_out, n_in) for n_in, n_out in pairwise(layer_sizes)
        )
        # Adam's small steps barely undo large first weights, which stay on as noise.
        first = self.weights[0].data
        first *= FIRST_LAYER_NORM / first.norm(dim=1, keepdim=True)
        self.biases = nn.ParameterList(zeros(size) for size in layer_sizes[1:])
        self.dropout = Dropout(dropout, rng)

    def forward(self, values: Tensor) -> Tensor:
        """Return logits of shape (n_samples, n_classes)."""
        *hidden, output = zip(self.weights, self.biases, strict=True)
        for weights, bias in hidden:
            inputs = coarsen(values, len(weights)) if self.training else values
            values = self.dropout(linear(inputs, weights, bias).relu())
        return linear(values, *output)


def forward(
    values: NDArray[Any], coefs: list[NDArray[Any]], intercepts: list[NDArray[Any]]
) -> NDArray[Any]:
    """Return a trained perceptron's logits, in the precision of ``values``."""
    *hidden, (output_coef, output_intercept) = zip(coefs, intercepts, strict=True)
    for coef, intercept in hidden:
        values = np.maximum(values @ coef + intercept, 0)
    return values @ output_coef + output_intercept
