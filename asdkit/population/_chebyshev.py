"""Chebyshev graph convolutions (eqs. 4 to 7).

Signals have the nodes on their last axis. The normalised Laplacian's eigenvalues never
exceed 2, and with that bound for the largest one the rescaled Laplacian is
``-D^(-1/2) W D^(-1/2)``: adding subjects cannot push it out of the polynomials' range.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from asdkit._training import Dropout, as_tensor, glorot, linear, pack, zeros
from asdkit.population._graph import Weights

Operator = Callable[[Tensor], Tensor]

# Below this, a node is isolated as far as float32 can tell.
_LEAST_DEGREE = 1e-30
# From this many on, `linear` is faster than a plain product.
_MANY_CHANNELS = 8


class Laplacian:
    """The rescaled Laplacian of a graph, applied without forming it."""

    def __init__(self, graph: Weights, device: str = "cpu") -> None:
        self.weights = _graph_tensor(graph, device)
        self.degrees = as_tensor(graph.sum(axis=1), device)
        self.scale = _inverse_root(self.degrees)
        self.negated_scale = -self.scale

    def __call__(self, signals: Tensor) -> Tensor:
        """Propagate signals of shape (..., n_nodes)."""
        return self.sum_neighbors(signals * self.scale).mul_(self.negated_scale)

    def sum_neighbors(self, signals: Tensor) -> Tensor:
        """Return ``signals @ W``."""
        rows = signals.flatten(end_dim=-2)
        if self.weights.is_sparse_csr:
            return (self.weights @ rows.T.contiguous()).T.reshape(signals.shape)
        if len(rows) < _MANY_CHANNELS:
            return (rows @ self.weights).view(signals.shape)
        return linear(self._packed, rows).T.contiguous().view(signals.shape)

    @cached_property
    def _packed(self) -> Tensor:
        return pack(self.weights, _MANY_CHANNELS)


class SeparateLaplacians:
    """One Laplacian for each new subject: the fitted graph's with that subject last.

    The graphs differ only in their last row and column and in their degrees, so one
    product with the fitted weights serves them all.
    """

    def __init__(self, fitted: Laplacian, links: Weights) -> None:
        self.fitted = fitted
        self.links = as_tensor(
            links if isinstance(links, np.ndarray) else links.toarray()
        )[:, None]
        degrees = fitted.degrees + self.links, self.links.sum(-1, keepdim=True)
        self.scale = _inverse_root(torch.cat(degrees, dim=-1))

    def __call__(self, signals: Tensor) -> Tensor:
        """Propagate signals of shape (n_new, n_channels, n_fitted + 1)."""
        scaled = signals * self.scale
        fitted, new = scaled[..., :-1], scaled[..., -1:]
        to_fitted = self.fitted.sum_neighbors(fitted).addcmul_(new, self.links)
        to_new = fitted @ self.links.mT
        return torch.cat([to_fitted, to_new], dim=-1).mul_(-self.scale)


def chebyshev_sum(laplacian: Operator, terms: Sequence[Tensor]) -> Tensor:
    """Return the sum of ``T_k(L) @ terms[k]``, by Clenshaw's recurrence."""
    current, previous = terms[-1], None
    for k in reversed(range(len(terms) - 1)):
        following = torch.add(terms[k], laplacian(current), alpha=2 if k else 1)
        if previous is not None:
            following -= previous
        current, previous = following, current
    return current


class _Filter(torch.autograd.Function):
    """`chebyshev_sum` over the axis before the channels, with its gradient by hand."""

    @staticmethod
    def forward(ctx: Any, terms: Tensor, laplacian: Operator) -> Tensor:
        ctx.laplacian, ctx.n_terms = laplacian, terms.shape[-3]
        return chebyshev_sum(laplacian, terms.unbind(-3))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # L is symmetric, so term k's gradient is T_k(L) @ gradient.
        terms = [gradient, ctx.laplacian(gradient)]
        while len(terms) < ctx.n_terms:
            terms.append(2 * ctx.laplacian(terms[-1]) - terms[-2])
        return torch.stack(terms, dim=-3), None


def project(features: Tensor, weights: Tensor) -> Tensor:
    """Map (n_nodes, n_features) to the first layer's (n_terms, n_channels, n_nodes).

    Projecting first leaves the graph a few channels to propagate, not every feature.
    """
    terms = linear(features, weights.flatten(end_dim=1))
    return terms.T.contiguous().unflatten(0, weights.shape[:2])


def convolve(
    terms: Tensor,
    laplacian: Operator | None,
    weights: Sequence[Tensor],
    biases: Sequence[Tensor],
    dropout: Operator = lambda signals: signals,
) -> Tensor:
    """Run every layer from the first one's terms to (..., n_classes, n_nodes)."""

    def add_up(terms: Tensor, bias: Tensor) -> Tensor:
        signals = (
            terms.squeeze(-3) if laplacian is None else _Filter.apply(terms, laplacian)
        )
        return signals + bias[:, None]

    signals = add_up(terms, biases[0])
    for layer, bias in zip(weights[1:], biases[1:], strict=True):
        terms = layer.flatten(end_dim=1) @ dropout(signals.relu())
        signals = add_up(terms.unflatten(-2, layer.shape[:2]), bias)
    return signals


class ChebyshevNetwork(nn.Module):
    """The network on one graph. Called with node numbers, it returns their logits."""

    def __init__(
        self,
        features: Tensor,
        laplacian: Laplacian | None,
        layer_sizes: Sequence[int],
        order: int,
        dropout: float,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        n_features, n_terms = features.shape[1], (order + 1) * layer_sizes[0]
        self.features = features if dropout else pack(features, n_terms)
        self.laplacian = laplacian
        self.weights = nn.ParameterList(
            glorot(rng, order + 1, n_out, n_in)
            for n_in, n_out in pairwise([n_features, *layer_sizes])
        )
        self.biases = nn.ParameterList(zeros(size) for size in layer_sizes)
        self.dropout = Dropout(dropout, rng)

    def forward(self, nodes: Tensor) -> Tensor:
        """Return logits of shape (len(nodes), n_classes)."""
        weights, biases = list(self.weights), list(self.biases)
        terms = project(self.dropout(self.features), weights[0])
        return convolve(terms, self.laplacian, weights, biases, self.dropout).T[nodes]


def _inverse_root(degrees: Tensor) -> Tensor:
    return torch.where(degrees > _LEAST_DEGREE, degrees.rsqrt(), 0)


def _graph_tensor(graph: Weights, device: str) -> Tensor:
    if isinstance(graph, np.ndarray):
        return as_tensor(graph, device)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(
            torch.tensor(graph.indptr),
            torch.tensor(graph.indices),
            torch.tensor(graph.data),
            graph.shape,
            device=device,
            check_invariants=False,
        )
