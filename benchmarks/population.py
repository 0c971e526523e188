"""Distance correlation, the population graph and the GCN, against their peers."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from sklearn.neighbors import kneighbors_graph
from torch import nn
from torch.nn import functional as F

from asdkit import (
    PopulationGCNClassifier,
    pairwise_distance_correlation,
    population_graph,
    with_phenotypes,
)
from asdkit.population._distance_correlation import import_dcor
from benchmarks._harness import Race

ORDER, HIDDEN, DROPOUT = 3, 16, 0.3


def simulate(n_subjects, n_features):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_subjects)
    shared, effect = rng.normal(size=(2, n_features))
    X = with_phenotypes(
        rng.normal(size=(n_subjects, n_features)) + shared + 0.05 * np.outer(y, effect),
        site=rng.integers(17, size=n_subjects),
        sex=rng.random(n_subjects) < 0.84,
        handedness=rng.choice([0, 1, np.nan], n_subjects, p=[0.6, 0.08, 0.32]),
    )
    return X, y


class DenseConv(nn.Module):
    """A dense layer as usually written: a stored matrix per Chebyshev polynomial."""

    def __init__(self, n_in, n_out):
        super().__init__()
        self.terms = nn.ModuleList(
            nn.Linear(n_in, n_out, bias=k == 0) for k in range(ORDER + 1)
        )

    def forward(self, x, *polynomials):
        first, *others = (term(x) for term in self.terms)
        return first + sum(T @ z for T, z in zip(polynomials, others, strict=True))


def dense_peer(weights):
    scale = weights.sum(1).rsqrt().nan_to_num(posinf=0)
    laplacian = -scale[:, None] * weights * scale
    polynomials = [torch.eye(len(weights)), laplacian]
    while len(polynomials) <= ORDER:
        polynomials.append(2 * laplacian @ polynomials[-1] - polynomials[-2])
    return DenseConv, polynomials[1:], 1.0


def geometric_peer(weights):
    """Take a tenth of the edges: the time is theirs, and all need many gigabytes."""
    from torch_geometric.nn import ChebConv
    from torch_geometric.utils import dense_to_sparse

    edges, values = dense_to_sparse(weights)
    return partial(ChebConv, K=ORDER + 1), (edges[:, ::10], values[::10]), 0.1


def peer_epochs(layer, graph, X, y, n_epochs):
    """Train and validate, as each of asdkit's epochs does."""
    x, y = torch.tensor(X.to_numpy(np.float32)), torch.tensor(y)
    layers = nn.ModuleList([layer(x.shape[1], HIDDEN), layer(HIDDEN, 2)])
    optimizer = torch.optim.Adam(layers.parameters(), 0.005, weight_decay=5e-4)
    held_out = torch.arange(len(y)) % 10 == 0

    def loss(rows, training):
        hidden = layers[0](F.dropout(x, DROPOUT, training), *graph).relu()
        logits = layers[1](F.dropout(hidden, DROPOUT, training), *graph)
        return F.cross_entropy(logits[rows], y[rows])

    for _ in range(n_epochs):
        optimizer.zero_grad()
        loss(~held_out, True).backward()
        optimizer.step()
        with torch.no_grad():
            loss(held_out, False)


def epoch_race(n_subjects, n_features, n_epochs, peer, make_peer, peer_runs, target):
    """asdkit's side is a whole ``fit``, graph included, divided by its epochs."""
    X, y = simulate(n_subjects, n_features)
    gcn = PopulationGCNClassifier(
        similarity="correlation", max_epochs=n_epochs, patience=n_epochs, random_state=0
    )
    weights = torch.tensor(population_graph(X, similarity="correlation"))
    layer, graph, share = make_peer(weights)
    return Race(
        "PopulationGCNClassifier, one epoch",
        f"{n_subjects:,} x {n_features:,}",
        partial(gcn.fit, X, y),
        peer,
        partial(peer_epochs, layer, graph, X, y, peer_runs),
        target,
        our_scale=1 / n_epochs,
        their_scale=1 / (share * peer_runs),
    )


def distance_correlation_race(n_subjects, n_features, n_peer_pairs, target=None):
    X = simulate(n_subjects, n_features)[0].to_numpy()
    dcor = import_dcor()
    first, second = np.triu_indices(n_subjects, 1)
    return Race(
        "pairwise_distance_correlation",
        f"{n_subjects:,} x {n_features:,}",
        partial(pairwise_distance_correlation, X),
        "dcor.rowwise",
        partial(
            dcor.rowwise,
            dcor.distance_correlation,
            X[first[:n_peer_pairs]],
            X[second[:n_peer_pairs]],
        ),
        target,
        their_scale=len(first) / n_peer_pairs,
    )


def sparse_graph_race(n_subjects, n_features):
    X = simulate(n_subjects, n_features)[0]

    def with_scikit_learn():
        # The cosine of centred rows is their correlation, and far faster there.
        rows = X.to_numpy(np.float32)
        rows = rows - rows.mean(axis=1, keepdims=True)
        return kneighbors_graph(rows, 10, mode="distance", metric="cosine")

    return Race(
        "population_graph, 10 neighbours",
        f"{n_subjects:,} x {n_features:,}",
        partial(population_graph, X, (), "correlation", n_neighbors=10),
        "scikit-learn kneighbors_graph",
        with_scikit_learn,
    )


def independent_inference_race(n_fitted, n_new, n_features):
    X, y = simulate(n_fitted + n_new, n_features)
    gcn = PopulationGCNClassifier(max_epochs=5, inference="independent", random_state=0)
    gcn.fit(X[:n_fitted], y[:n_fitted])
    return Race(
        "PopulationGCNClassifier, independent predictions",
        f"{n_new:,} new beside {n_fitted:,} x {n_features:,}",
        partial(gcn.predict, X[n_fitted:]),
        "a predict call per subject",
        partial(gcn.predict, X[-1:]),
        their_scale=n_new,
    )


def races() -> Iterator[Race]:
    yield distance_correlation_race(60, 100, 1000)
    yield distance_correlation_race(871, 800, 300, target=50)
    yield distance_correlation_race(120, 6105, 30)
    yield sparse_graph_race(8710, 800)
    yield epoch_race(871, 800, 150, "PyTorch Geometric", geometric_peer, 1, 500)
    yield epoch_race(871, 800, 150, "dense PyTorch", dense_peer, 20, 2)
    yield epoch_race(100, 100, 150, "dense PyTorch", dense_peer, 100, None)
    yield epoch_race(2500, 800, 40, "dense PyTorch", dense_peer, 5, None)
    yield independent_inference_race(871, 200, 800)
