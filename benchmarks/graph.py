"""Graph measures against bctpy and igraph, from connectivity to features."""

import os
import warnings
from collections.abc import Iterator
from functools import partial

import bct
import igraph
import numpy as np

from asdkit import GraphTheoryFeatures
from asdkit._edges import edge_indices, to_edges, to_matrices
from benchmarks._harness import Race

SIGNS = {"pos": np.positive, "neg": np.negative, "abs": np.abs}
PAPER_DENSITIES = np.linspace(0.2, 0.5, 16)
N_JOBS = int(os.environ.get("OMP_NUM_THREADS", "1"))


def simulate(n_subjects, n_regions):
    """Correlations among noisy regions that mix seven networks' signals."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(7, n_regions)) * rng.uniform(0.3, 1, n_regions)
    scans = (
        rng.normal(size=(150, 7)) @ loadings + 2 * rng.normal(size=(150, n_regions))
        for _ in range(n_subjects)
    )
    return np.array([to_edges(np.corrcoef(scan, rowvar=False)) for scan in scans])


def with_bctpy(edges, density):
    graph = bct.binarize(bct.threshold_proportional(to_matrices(edges), density))
    modules = bct.community_louvain(graph, seed=0)[0]
    with np.errstate(all="ignore"):
        return (
            bct.charpath(bct.distance_bin(graph))[:2],
            bct.transitivity_bu(graph),
            bct.assortativity_bin(graph),
            bct.clustering_coef_bu(graph),
            bct.betweenness_bin(graph),
            bct.eigenvector_centrality_und(graph),
            bct.participation_coef(graph, modules),
            bct.module_degree_zscore(graph, modules),
        )


def with_igraph(edges, density):
    n_regions = round((2 * len(edges)) ** 0.5 + 0.5)
    n_kept = round(density * len(edges))
    kept = np.argpartition(edges, -n_kept)[-n_kept:]
    rows, columns = (ends[kept] for ends in edge_indices(n_regions))
    graph = igraph.Graph(n_regions, zip(rows.tolist(), columns.tolist(), strict=True))
    # igraph has no participation or z-score: both follow from edges per module.
    modules = np.array(graph.community_multilevel().membership)
    links = np.zeros((n_regions, modules.max() + 1))
    np.add.at(links, (np.r_[rows, columns], modules[np.r_[columns, rows]]), 1)
    within, size = links[np.arange(n_regions), modules], np.bincount(modules)
    centred = within - (np.bincount(modules, within) / size)[modules]
    distances = graph.path_length_hist(directed=False)
    steps, _, counts = np.array(list(distances.bins())).T
    with warnings.catch_warnings(action="ignore"):  # About disconnected graphs.
        return (
            steps @ counts / counts.sum(),
            (counts / steps).sum() / len(edges),
            graph.transitivity_undirected(),
            graph.assortativity_degree(),
            graph.transitivity_local_undirected(),
            graph.betweenness(),
            graph.eigenvector_centrality(),
            1 - (links**2).sum(axis=1) / links.sum(axis=1) ** 2,
            centred / np.sqrt(np.bincount(modules, centred**2) / size)[modules],
        )


def local_efficiency_with_bctpy(edges, density):
    graph = bct.threshold_proportional(to_matrices(edges), density)
    return bct.efficiency_bin(graph, local=True)


def ours(X, signs, densities, measures=None, n_jobs=N_JOBS):
    for sign in signs:
        options = {"strict": False, "n_jobs": n_jobs}
        GraphTheoryFeatures(sign, densities, measures, **options).fit_transform(X)


def theirs(peer, X, signs, densities):
    for edges in X:
        for sign in signs:
            for density in densities:
                peer(SIGNS[sign](edges), density)


def against(peers, size, X, signs, densities, *, target=None, share=1, measures=None):
    """Race each peer on ``share`` subjects. igraph is credited with perfect threads."""
    for name, peer in peers.items():
        yield Race(
            f"GraphTheoryFeatures, {measures or 'nine measures'}",
            f"{len(X)} subjects, {size}",
            partial(ours, X, signs, densities, measures),
            name,
            partial(theirs, peer, X[:share], signs, densities),
            target=target,
            their_scale=len(X) / share / (N_JOBS if name == "igraph" else 1),
        )


def lattice(rows, columns):
    grid = igraph.Graph.Lattice([rows, columns], circular=False)
    return to_edges(np.array(grid.get_adjacency().data, dtype=float))


def races() -> Iterator[Race]:
    both = {"bctpy": with_bctpy, "igraph": with_igraph}
    sweep = simulate(16, 200)
    size = "200 nodes, 16 densities, 3 signs"
    yield from against(both, size, sweep, SIGNS, PAPER_DENSITIES, target=30)

    for n_regions, n_subjects, share in (
        (39, 1000, 40),
        (111, 400, 8),
        (400, 32, 1),
        (1000, 8, 1),
    ):
        X, size = simulate(n_subjects, n_regions), f"{n_regions:,} nodes, density 0.2"
        yield from against(both, size, X, ["pos"], [0.2], target=10, share=share)

    # bctpy multiplies matrices at every step of a path, so igraph is the peer to beat.
    sparse = {"igraph": with_igraph}
    yield from against(
        sparse, "1,000 nodes, density 0.01", X, ["pos"], [0.01], target=10
    )
    for size, edges in (
        ("32 x 32 grid", lattice(32, 32)),
        ("1,000-node path", lattice(1, 1000)),
    ):
        yield from against(
            sparse, size, np.tile(edges, (4, 1)), ["pos"], [edges.mean()]
        )

    local = {"bctpy": local_efficiency_with_bctpy}
    size = "200 nodes, 3 signs"
    yield from against(local, size, sweep, SIGNS, [0.2], measures="local_efficiency")

    if N_JOBS > 1:
        job = partial(ours, simulate(200, 200), ["neg"], PAPER_DENSITIES)
        yield Race(
            "GraphTheoryFeatures, two threads",
            "200 subjects, 200 nodes, 16 densities",
            partial(job, n_jobs=2),
            "one thread",
            partial(job, n_jobs=1),
            target=1.7,
        )
