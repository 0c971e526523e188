import numpy as np
import pytest
import torch
from numpy.polynomial.chebyshev import Chebyshev
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from torch.testing import assert_close

from asdkit.population._chebyshev import ChebyshevNetwork, Laplacian


def spectral_network(graph, features, weights, biases):
    """Eqs. 4 to 7 by eigendecomposition, with 2 for the largest eigenvalue."""
    normalized = laplacian(graph.astype(float), normed=True)
    np.fill_diagonal(normalized, 1)
    eigenvalues, U = np.linalg.eigh(normalized)
    signals = features
    for layer, bias in zip(weights, biases, strict=True):
        filters = [
            torch.tensor(U * Chebyshev.basis(k)(eigenvalues - 1) @ U.T).float()
            for k in range(len(layer))
        ]
        logits = bias + sum(
            T @ signals @ w.T for T, w in zip(filters, layer, strict=True)
        )
        signals = logits.relu()
    return logits


@pytest.mark.parametrize("order", [0, 1, 2, 3, 5])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_outputs_and_gradients_equal_the_eigendecomposition_form(order, layout):
    rng = np.random.default_rng(order)
    graph = np.triu(rng.random((15, 15), dtype="f4") * (rng.random((15, 15)) < 0.3), 1)
    graph[0] = 0  # An isolated node.
    graph += graph.T
    features = torch.tensor(rng.normal(size=(15, 6)).astype("f4"))
    operator = Laplacian(layout(graph)) if order else None
    network = ChebyshevNetwork(features, operator, [5, 4, 3], order, 0, rng)
    for bias in network.biases:
        bias.data += 0.1

    logits = network(torch.arange(15))
    expected = spectral_network(graph, features, network.weights, network.biases)
    assert_close(logits, expected, atol=1e-4, rtol=1e-4)
    gradients = (
        torch.autograd.grad(outputs.sin().sum(), list(network.parameters()))
        for outputs in (logits, expected)
    )
    assert_close(*gradients, atol=1e-3, rtol=1e-3)
