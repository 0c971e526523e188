"""The compiled measures against bctpy and against values worked by hand."""

import bct
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.sparse.csgraph import shortest_path

from asdkit.graph import GraphTheoryFeatures
from asdkit.graph._machine import LANES, load, total
from asdkit.graph._measures import GLOBAL_MEASURES, NODAL_MEASURES

ALL = GLOBAL_MEASURES + NODAL_MEASURES


def measure(matrix, names=ALL, **options):
    """Give one matrix's measures by name. By default, every non-zero is an edge."""
    options = {"sign": "abs", "density": 1.0} | options
    row = GraphTheoryFeatures(measures=names, **options).fit_transform([matrix])[0]
    sizes = [1 if name in GLOBAL_MEASURES else len(matrix) for name in names]
    return dict(zip(names, np.split(row, np.cumsum(sizes)), strict=False))


def modularity(adjacency, modules):
    degree = adjacency.sum(axis=1)
    excess = adjacency - np.outer(degree, degree) / degree.sum()
    return excess[modules[:, None] == modules].sum() / degree.sum()


def assert_close(actual, expected, name=""):
    tolerance = 1e-8 * max(np.abs(expected).max(), 1e-3)
    assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=name)


def assert_matches_bctpy(ours, adjacency):
    modules = ours["module"]
    distance = bct.distance_bin(adjacency)
    np.fill_diagonal(distance, np.inf)
    with np.errstate(all="ignore"):
        reached = distance[np.isfinite(distance)]
        expected = {
            "path_length": reached.sum() / reached.size,
            "efficiency": bct.efficiency_bin(adjacency),
            "nodal_efficiency": (1 / distance).sum(axis=1) / (len(adjacency) - 1),
            "transitivity": bct.transitivity_bu(adjacency),
            "assortativity": bct.assortativity_bin(adjacency),
            "clustering": bct.clustering_coef_bu(adjacency),
            "betweenness": bct.betweenness_bin(adjacency),
            "participation": bct.participation_coef(adjacency, modules),
            "module_zscore": bct.module_degree_zscore(adjacency, modules),
            "degree": bct.degrees_und(adjacency),
            "local_efficiency": bct.efficiency_bin(adjacency, local=True),
            "modularity": modularity(adjacency, modules),
        }
    eigenvalues = np.linalg.eigvalsh(adjacency)
    if eigenvalues[-1] - eigenvalues[-2] > 1e-6:  # Otherwise bctpy's pick is arbitrary.
        expected["eigenvector"] = bct.eigenvector_centrality_und(adjacency)
    for name, value in expected.items():
        assert_close(ours[name], np.nan_to_num(value), name)


def path(n):
    return np.eye(n, k=1) + np.eye(n, k=-1)


def ring(n):
    return path(n) + np.eye(n, k=n - 1) + np.eye(n, k=1 - n)


def grid(rows, columns):
    return np.kron(path(rows), np.eye(columns)) + np.kron(np.eye(rows), path(columns))


def complete(n):
    return 1 - np.eye(n)


def layers(n_layers, width):
    """Each layer is fully linked to the next: width ** n_layers shortest paths."""
    return np.kron(path(n_layers), np.ones((width, width)))


def chain(*parts):
    """Link the last node of each part to the first of the next."""
    adjacency = block_diag(*parts)
    for end in np.cumsum([len(part) for part in parts[:-1]]):
        adjacency[end - 1, end] = adjacency[end, end - 1] = 1
    return adjacency


def random_graph(n, density, seed):
    upper = np.triu(np.random.default_rng(seed).random((n, n)) < density, 1)
    return (upper | upper.T).astype(float)


SHAPES = {
    "edge": path(2),
    "path": path(130),
    "ring": ring(65),
    "grid": grid(12, 11),
    "ladder": grid(2, 48),
    "layers": layers(20, 3),
    "bipartite": layers(2, 33),
    "star": np.pad(np.zeros((69, 69)), (1, 0), constant_values=1) * complete(70),
    "complete": complete(64),
    "empty": np.zeros((33, 33)),
    "lollipop": chain(complete(20), path(60)),
    "barbell": chain(complete(12), path(30), complete(13)),
    "near tie": block_diag(path(60), path(61)),
    "pieces": block_diag(ring(9), np.zeros((30, 30)), complete(5), grid(5, 6)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_match_bctpy(name):
    assert_matches_bctpy(measure(SHAPES[name]), SHAPES[name])


@given(
    st.sampled_from([3, 7, 31, 32, 33, 39, 63, 64, 65, 97, 129]),
    st.sampled_from([0.01, 0.03, 0.08, 0.2, 0.5, 0.95]),
    st.integers(0, 1000),
)
def test_random_graphs_match_bctpy(n, density, seed):
    adjacency = random_graph(n, density, seed)
    assert_matches_bctpy(measure(adjacency), adjacency)


@pytest.mark.parametrize("n_linked", [2, 31, 32, 33, 63, 64, 65, 128])
def test_graphs_scattered_among_isolated_nodes_match_bctpy(n_linked):
    linked = np.maximum(path(n_linked), random_graph(n_linked, 0.03, 0))
    order = np.random.default_rng(0).permutation(129)
    adjacency = np.pad(linked, (0, 129 - n_linked))[np.ix_(order, order)]
    assert_matches_bctpy(measure(adjacency), adjacency)


def test_a_graph_leaves_nothing_behind_for_the_next():
    matrices = [np.pad(shape, (0, 133 - len(shape))) for shape in SHAPES.values()]
    transformer = GraphTheoryFeatures("abs", 1.0, ALL).fit(matrices)
    alone = np.vstack([transformer.transform([matrix]) for matrix in matrices])
    assert_array_equal(transformer.transform(matrices), alone)
    assert_array_equal(transformer.transform(matrices[::-1]), alone[::-1])


def test_vectors_respect_bounds_checking():
    block_sum = njit(boundscheck=True)(lambda array, block: total(load(array, block)))
    array = np.ones(2 * LANES - 1)
    assert block_sum(array, 0) == LANES
    for block in (-1, 1):
        with pytest.raises(IndexError):
            block_sum(array, block)


@pytest.fixture(scope="module")
def real_matrices(abide_cc200):
    series = abide_cc200.timeseries
    flattest = np.argmax(
        [(table.to_numpy().std(axis=0) == 0).sum() for table in series]
    )
    sample = series.iloc[[flattest, *range(0, 1035, 20)]]
    with np.errstate(invalid="ignore"):
        return np.nan_to_num([np.corrcoef(table, rowvar=False) for table in sample])


def bctpy_graph(matrix, sign, density):
    oriented = {"pos": matrix, "neg": -matrix, "abs": np.abs(matrix)}[sign]
    return bct.binarize(bct.threshold_proportional(oriented, density))


@pytest.mark.parametrize("sign", ["pos", "neg", "abs"])
def test_real_graphs_match_bctpy(real_matrices, sign):
    for matrix, density in zip(real_matrices, [0.1, 0.02, 0.2, 0.5], strict=False):
        ours = measure(matrix, sign=sign, density=density, strict=False)
        assert_matches_bctpy(ours, bctpy_graph(matrix, sign, density))


@pytest.mark.parametrize("sign", ["pos", "neg", "abs"])
def test_modularity_is_within_a_percent_of_bctpy(real_matrices, sign):
    densities = [0.2, 0.36]
    transformer = GraphTheoryFeatures(sign, densities, ["modularity"], strict=False)
    theirs = [
        bct.community_louvain(bctpy_graph(matrix, sign, density), seed=seed)[1]
        for seed, matrix in enumerate(real_matrices)
        for density in densities
    ]
    ours = transformer.fit_transform(real_matrices)
    assert ours.mean() == pytest.approx(np.mean(theirs), rel=0.01)


def test_louvain_finds_cliques_on_a_chain():
    order = np.random.default_rng(0).permutation(70)
    adjacency = chain(*[complete(10)] * 7)[np.ix_(order, order)]
    modules = measure(adjacency, ["module"])["module"]
    assert_array_equal(modules[:, None] == modules, order[:, None] // 10 == order // 10)


def test_given_partition_matches_bctpy():
    adjacency = random_graph(90, 0.15, 0)
    networks = np.random.default_rng(0).choice(["visual", "motor", "default"], 90)
    networks[7] = "alone"
    ours = measure(adjacency, partition=networks)
    assert_close(ours["participation"], bct.participation_coef(adjacency, networks))
    with np.errstate(invalid="ignore"):
        expected = bct.module_degree_zscore(adjacency, networks)
    assert_close(ours["module_zscore"], expected)


def test_path_of_a_thousand_nodes():
    n, node = 1000, np.arange(1000)
    ours = measure(path(n))
    wave = np.sin(np.pi * (node + 1) / (n + 1))
    assert_close(ours["eigenvector"], wave / np.linalg.norm(wave))
    assert_close(ours["betweenness"], 2 * node * (n - 1 - node))
    assert_close(ours["path_length"], (n + 1) / 3)


@pytest.mark.parametrize(
    ("n_layers", "width"),
    [(330, 3), (660, 3), (520, 4)],
    ids=["beyond single", "beyond double", "beyond double in strips"],
)
def test_path_counts_beyond_floating_point(n_layers, width):
    layer = np.repeat(np.arange(n_layers), width)
    n_adjacent = np.where((layer == 0) | (layer == n_layers - 1), 1, 2)
    # Pairs across a layer, and pairs within each adjacent layer, share their paths.
    across = 2 * width * layer * (n_layers - 1 - layer)
    beside = path(n_layers) @ ((width - 1) / n_adjacent[::width])
    ours = measure(layers(n_layers, width), ["betweenness"])["betweenness"]
    assert_close(ours, across + beside[layer])


@pytest.mark.parametrize(
    "adjacency",
    [
        grid(31, 32),
        random_graph(700, 0.003, 0),
        chain(grid(3, 100), path(200), ring(99)),
    ],
    ids=["grid", "sparse", "chain"],
)
def test_large_graphs_match_scipy(adjacency):
    ours = measure(adjacency)
    distance = shortest_path(adjacency, unweighted=True)
    steps = distance[np.isfinite(distance) & (distance > 0)]
    assert_close(ours["path_length"], steps.mean())
    assert_close(ours["betweenness"].sum(), (steps - 1).sum())
    assert_close(ours["eigenvector"], np.abs(np.linalg.eigh(adjacency)[1][:, -1]))


def test_eigenvector_of_cliques_among_sparse_pieces():
    # One eigenvalue far above the rest converges, and loses orthogonality, very fast.
    for seed in range(300):
        pieces = (
            random_graph(19, 0.08, seed),
            complete(10 + seed % 20),
            path(2 + seed % 7),
        )
        eigenvector = measure(block_diag(*pieces), ["eigenvector"])["eigenvector"]
        sizes = [len(piece) for piece in pieces]
        assert_allclose(eigenvector, np.repeat([0, sizes[1] ** -0.5, 0], sizes))


def test_empty_graph_is_all_zeros():
    assert not GraphTheoryFeatures("abs").fit_transform(np.zeros((2, 45))).any()


def test_equal_components_share_the_eigenvector():
    adjacency = block_diag(complete(4), path(5), complete(4), np.zeros((1, 1)))
    eigenvector = measure(adjacency)["eigenvector"]
    assert_allclose(eigenvector, np.repeat([8**-0.5, 0, 8**-0.5, 0], [4, 5, 4, 1]))


@pytest.mark.parametrize("name", ALL)
def test_a_measure_alone_equals_itself_among_all(name):
    adjacency = random_graph(50, 0.1, 0)
    assert_array_equal(measure(adjacency, [name])[name], measure(adjacency)[name])
