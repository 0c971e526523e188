import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

from asdkit import pairwise_distance_correlation, population_graph, with_phenotypes
from asdkit.population import _graph, _neighbors


def alike(X, Y):
    return np.ones((len(X), len(Y)))


def agreement(phenotypes="auto", **levels):
    n_subjects = len(next(iter(levels.values())))
    X = with_phenotypes(np.eye(n_subjects), **levels)
    return population_graph(X, phenotypes, alike)


@pytest.mark.parametrize(
    ("similarity", "distance"),
    [
        ("dcor", lambda X: 1 - pairwise_distance_correlation(X)),
        ("correlation", lambda X: 1 - np.corrcoef(X)),
        ("dcor-as-printed", pairwise_distance_correlation),
    ],
)
def test_weights_are_equations_8_and_9(subjects, similarity, distance):
    X, _ = subjects
    distances, others = distance(X), ~np.eye(len(X), dtype=bool)
    kernel = np.exp(-(distances**2) / (2 * distances[others].mean() ** 2))
    people = X.index.to_frame()[["site", "sex", "handedness"]].to_numpy()
    agreeing = [
        [
            sum(isinstance(a, str) and a == b for a, b in zip(p, q, strict=True))
            for q in people
        ]
        for p in people
    ]
    graph = population_graph(X, similarity=similarity)
    assert_allclose(graph, kernel * agreeing * others, atol=1e-5)
    assert_array_equal(graph, graph.T)
    assert_allclose(population_graph(X, (), similarity), kernel * others, atol=1e-5)


def test_auto_takes_its_three_levels_in_any_case():
    graph = agreement(SITE=["a", "a", "b"], Sex=[1, 1, 1], scanner=[1, 1, 1])
    assert_array_equal(graph, [[0, 2, 1], [2, 0, 1], [1, 1, 0]])


def test_auto_without_its_levels_warns_once_and_names_the_others():
    with pytest.warns(
        UserWarning, match=r"no site, sex or handedness.*SITE_ID"
    ) as seen:
        graph = agreement(SITE_ID=["a", "b"])
    assert len(seen) == 1
    assert seen[0].filename == __file__
    assert_array_equal(graph, [[0, 1], [1, 0]])


@pytest.mark.parametrize("phenotypes", [["score"], {"score": 5}])
def test_missing_matches_nothing(phenotypes):
    graph = agreement(phenotypes, score=[1, None, np.nan, 1])
    assert_array_equal(np.argwhere(graph), [[0, 3], [3, 0]])


def test_tolerances_are_inclusive():
    graph = agreement({"age": 2, "site": None}, age=[8.3, 10.3, 10.4], site=list("aab"))
    assert_array_equal(graph, [[0, 2, 0], [2, 0, 1], [0, 1, 0]])


def test_similarities_are_one_where_all_distances_are_zero():
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert_array_equal(population_graph(X, ()), 1 - np.eye(20))


@pytest.mark.parametrize("similarity", ["dcor", "correlation"])
def test_constant_rows_are_uncorrelated(similarity):
    graph = population_graph([[0.1, 0.1, 0.1], [1, 2, 4]], (), similarity)
    assert graph[0, 1] == pytest.approx(np.exp(-0.5))


@pytest.mark.parametrize("n_neighbors", [1, 5, 200])
@pytest.mark.parametrize(
    ("similarity", "most_for_width"), [("dcor", 90), (rbf_kernel, 20)]
)
def test_sparse_graph_keeps_the_strongest_edges_of_either_end(
    subjects, monkeypatch, n_neighbors, similarity, most_for_width
):
    X, _ = subjects
    monkeypatch.setattr(_neighbors, "_TILE", 32)
    monkeypatch.setattr(_graph, "_MOST_FOR_WIDTH", most_for_width)
    dense = population_graph(X, similarity=similarity)
    chosen = (-dense).argsort(axis=1).argsort(axis=1) < n_neighbors
    graph = population_graph(X, similarity=similarity, n_neighbors=n_neighbors)
    assert_allclose(graph.toarray(), dense * (chosen | chosen.T), atol=1e-6)


def test_sparse_graph_never_weighs_more_than_a_tile():
    shapes = []

    def recorded(X, Y):
        shapes.append((len(X), len(Y)))
        return alike(X, Y)

    graph = population_graph(np.zeros((3000, 1)), (), recorded, n_neighbors=2)
    assert np.max(shapes) == 2048
    assert graph.nnz <= 2 * 2 * 3000


@pytest.mark.parametrize(
    ("n_neighbors", "advice"), [(None, "n_neighbors=10"), (9000, "to 1,000 or less")]
)
def test_oversized_graph_is_refused_before_any_work(n_neighbors, advice):
    with pytest.raises(ValueError, match=f"50,000 subjects.*{advice}"):
        population_graph(
            np.zeros((50_000, 2)), (), pytest.fail, n_neighbors=n_neighbors
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"phenotypes": ["scanner"]},
            "'scanner' is not in the row index.*with_phenotypes",
        ),
        ({"phenotypes": None}, "phenotypes must be"),
        ({"phenotypes": {"site": 2}}, "'site' must be a finite number.*subjects 0, 1"),
        ({"phenotypes": {"age": -1}}, "tolerance of the phenotype 'age'"),
        ({"similarity": "cosine"}, "similarity must be one of"),
        ({"similarity": lambda X, Y: 1.0}, r"got the shape \(\)"),
        ({"similarity": lambda X, Y: X @ Y.T}, "at least 0"),
        ({"similarity": lambda X, Y: np.triu(alike(X, Y))}, "symmetric"),
        ({"n_neighbors": 0}, "n_neighbors must be"),
    ],
)
def test_bad_settings_are_named(subjects, options, message):
    with pytest.raises(ValueError, match=message):
        population_graph(subjects[0], **options)
