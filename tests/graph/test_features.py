"""The transformer: thresholds, parameters, input and scikit-learn's conventions."""

import os
import pickle
import subprocess
import sys
import threading
import tracemalloc

import bct
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.connectome import ConnectivityMeasure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from asdkit import with_phenotypes
from asdkit._edges import edge_names, to_edges, to_matrices
from asdkit.graph import GraphTheoryFeatures
from asdkit.graph._measures import GLOBAL_MEASURES
from asdkit.graph._paths import sum_paths

REGIONS = [f"Region {letter}" for letter in "ABCDEFGHIJKL"]


def random_edges(n_subjects=6, n_regions=12, seed=0):
    shape = (n_subjects, n_regions * (n_regions - 1) // 2)
    return np.random.default_rng(seed).uniform(-1, 1, shape)


@pytest.fixture
def frame():
    table = pd.DataFrame(random_edges(), columns=edge_names(REGIONS))
    return with_phenotypes(table, subject=[f"s{number}" for number in range(6)])


def kept_edges(X, **options):
    return GraphTheoryFeatures(measures=[to_edges], **options).fit_transform(X)


@given(
    st.integers(2, 70),
    st.one_of(st.floats(0, 1), st.sampled_from([0.1, 0.25, 0.3, 0.5, 1])),
    st.sampled_from(["pos", "neg", "abs"]),
)
def test_threshold_matches_bctpy(n_regions, density, sign):
    edges = random_edges(1, n_regions)
    edges[:, ::7] = 0
    oriented = {"pos": edges, "neg": -edges, "abs": np.abs(edges)}[sign]
    expected = bct.threshold_proportional(to_matrices(oriented[0]), density) != 0
    ours = kept_edges(edges, sign=sign, density=density, strict=False)
    assert_array_equal(ours[0], to_edges(expected))


@given(st.integers(2, 70), st.integers(0, 100))
def test_ties_go_to_the_earlier_edge(n_regions, seed):
    edges = np.ceil(3 * np.abs(random_edges(1, n_regions, seed)))
    transformer = GraphTheoryFeatures("pos", [0.5, 0.1, 1, 0], [to_edges])
    ours = transformer.fit_transform(edges).reshape(4, -1)
    rank = np.argsort(np.argsort(-edges[0], kind="stable"))
    assert_array_equal(ours, rank < transformer.n_edges_[:, None])


@pytest.mark.parametrize(("sign", "factor"), [("neg", 1), ("pos", -1)])
def test_strict_keeps_one_sign_and_warns_once(sign, factor):
    edges = random_edges(5)
    edges[:2, 3:] = np.abs(edges[:2, 3:])
    message = "2 of 5 subjects .* 0.1 or above.*global signal regression"
    with pytest.warns(UserWarning, match=message) as caught:
        ours = kept_edges(factor * edges, sign=sign, density=[0.1, 0.2], n_jobs=2)
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(ours[:2, :66], edges[:2] < 0)
    filled = kept_edges(factor * edges, sign=sign, strict=False)
    assert_array_equal(filled.sum(axis=1), 13)


def test_features_depend_on_the_subject_alone():
    edges = random_edges(150, 40)
    transformer = GraphTheoryFeatures("abs", [0.03, 0.3]).fit(edges[:1])
    together = transformer.transform(edges)
    assert transformer.subjectwise
    assert_array_equal(transformer.transform(edges[140:141]), together[140:141])
    assert_array_equal(transformer.transform(np.asfortranarray(edges)), together)
    transformer.set_params(n_jobs=2)
    assert_array_equal(transformer.transform(edges[::-1]), together[::-1])


def test_densities_side_by_side_and_averaged(frame):
    densities = np.arange(0.1, 0.35, 0.1)[::-1]
    singles = [GraphTheoryFeatures(density=d).fit_transform(frame) for d in densities]
    beside = GraphTheoryFeatures(density=densities).fit_transform(frame)
    assert_array_equal(beside, np.hstack(singles))
    assert_array_equal(beside["clustering[Region B]@0.3"], singles[0].iloc[:, 5])
    mean = GraphTheoryFeatures(density=densities, average=True).fit_transform(frame)
    pd.testing.assert_frame_equal(mean, sum(singles) / 3)


def test_names_and_index(frame):
    features = GraphTheoryFeatures().fit_transform(frame)
    assert features.index.equals(frame.index)
    assert features.shape == (6, 4 + 5 * 12)
    assert list(features.columns[3:5]) == ["assortativity", "clustering[Region A]"]
    unnamed = GraphTheoryFeatures(measures="degree").fit(frame.to_numpy())
    assert unnamed.get_feature_names_out()[1] == "degree[1]"
    assert unnamed.get_feature_names_out(frame.columns)[1] == "degree[Region B]"


def test_matrices_in_any_container_equal_edges(frame):
    expected = GraphTheoryFeatures().fit_transform(frame)
    stack = to_matrices(frame.to_numpy(), diagonal=1)
    for X in (stack, list(stack), stack.tolist(), stack.astype(np.float32)):
        assert_array_equal(GraphTheoryFeatures().fit_transform(X), expected)
    tables = [pd.DataFrame(matrix, REGIONS, REGIONS) for matrix in stack]
    series = pd.Series(tables, frame.index)
    transformer = GraphTheoryFeatures()
    pd.testing.assert_frame_equal(transformer.fit_transform(series), expected)
    with pytest.raises(ValueError, match="other region names"):
        transformer.transform([tables[0].iloc[::-1, ::-1]])
    with pytest.raises(ValueError, match="11 regions"):
        transformer.transform(stack[:, 1:, 1:])


def test_partition_by_region_name(frame):
    networks = pd.Series(list("aaaabbbbcccc"), REGIONS)
    column = networks.reset_index(drop=True)
    for partition in (networks[::-1], networks[::-1].to_dict(), column, list(column)):
        transformer = GraphTheoryFeatures(measures="module", partition=partition)
        assert_array_equal(transformer.fit_transform(frame).iloc[0], np.arange(12) // 4)
    with pytest.raises(ValueError, match=r"no module .* 'Region A'"):
        GraphTheoryFeatures(partition=networks[1:]).fit(frame)


def test_bctpy_functions_and_callables(frame):
    measures = [
        "subgraph_centrality",
        "kcoreness_centrality_bu",
        "pagerank_centrality",
        "participation_coef",
        "participation",
        "charpath",
        "path_length",
        "distance_bin",
        np.sum,
        lambda adjacency: adjacency[0, :2],
        ("core", lambda adjacency: bct.kcore_bu(adjacency, 2)[1]),
        ("hubs", np.max),
    ]
    row = GraphTheoryFeatures("abs", 0.4, measures).fit_transform(frame).iloc[3]
    graph = to_matrices(kept_edges(frame, sign="abs", density=0.4).to_numpy()[3])
    assert_allclose(row.filter(like="subgraph"), bct.subgraph_centrality(graph))
    assert_allclose(row.filter(like="kcoreness"), bct.kcoreness_centrality_bu(graph)[0])
    assert_allclose(row.filter(like="pagerank"), bct.pagerank_centrality(graph, 0.85))
    assert_allclose(row.filter(like="_coef["), row.filter(like="participation["))
    assert row["charpath"] == pytest.approx(row["path_length"])
    assert row["distance_bin[Region A, Region C]"] == bct.distance_bin(graph)[0, 2]
    assert (row["sum"], row["measure_9[1]"], row["hubs"]) == (52, graph[0, 1], 1)
    assert row["core"] == bct.kcore_bu(graph, 2)[1]


def test_bctpy_functions_are_finite_and_repeat():
    names = ["assortativity_bin", "transitivity_bu", "distance_bin"]
    assert not GraphTheoryFeatures("abs", 0.2, names).fit_transform([[0] * 10]).any()
    seeded = GraphTheoryFeatures(measures="community_louvain")
    first, second = seeded.fit_transform(random_edges(1, 40).repeat(2, axis=0))
    assert_array_equal(first, second)


def test_only_what_is_asked_for_is_computed(monkeypatch):
    for name in ("louvain", "sum_paths", "leading_eigenvectors", "sum_local_closeness"):
        monkeypatch.delattr(f"asdkit.graph._measures.{name}")
    transformer = GraphTheoryFeatures(measures=["degree", "clustering"])
    assert transformer.fit_transform(random_edges()).shape == (6, 24)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sign": "negative"}, "sign must be"),
        ({"strict": "no"}, "strict must be"),
        *[
            ({"density": density}, "density must be")
            for density in (20, -0.1, np.nan, "0.2", [], [[0.2]], None, True)
        ],
        ({"density": [0.2, 0.2]}, "same value twice"),
        ({"measures": []}, "empty"),
        ({"measures": ["Betweeness"]}, "Did you mean 'betweenness'"),
        ({"measures": ["degree", "degree"]}, "'degree' twice"),
        ({"measures": ["kcore_bu"]}, "also needs k"),
        ({"measures": [lambda graph: {}]}, "must give a number"),
        ({"measures": [lambda graph: np.nan]}, "not finite for subject s0"),
        ({"measures": [lambda graph: np.flatnonzero(graph[0])]}, "one shape"),
        ({"measures": [np.linalg.cholesky]}, "Raised by the measure 'cholesky'"),
        ({"partition": [0, 1]}, "each of the 12 regions"),
        ({"partition": [*range(11), np.nan]}, "no module .* 'Region L'"),
    ],
)
def test_bad_parameters(frame, options, message):
    with pytest.raises(ValueError, match=message):
        GraphTheoryFeatures(**options).fit_transform(frame)


def spoiled(value):
    stack = to_matrices(random_edges())
    stack[4, 2, 7] = value
    return stack


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (spoiled(2), r"row 4 is not symmetric: \[2, 7\]"),
        (spoiled(np.nan), r"row 4 contains NaN at \[2, 7\]"),
        (spoiled(-np.inf), "row 4 contains infinity"),
        (to_matrices(random_edges(), diagonal=np.inf), "set the diagonal to 0"),
        (random_edges()[:, :-1], "no triangle"),
        ([[0.1, np.nan, 0.3]], "NaN"),
        (np.ones((3, 50, 12)), "square.*Connectivity"),
        ([np.eye(4), np.eye(5)], "row 1 has shape"),
        (np.broadcast_to(0.0, (1, 10_001, 10_001)), "limit is 10,000"),
    ],
)
def test_bad_input(X, message):
    with pytest.raises(ValueError, match=message):
        GraphTheoryFeatures().fit(X)


@pytest.mark.parametrize("kind", ["correlation", "partial correlation", "covariance"])
def test_nilearn_vectors_with_their_diagonal_are_refused(kind):
    rng = np.random.default_rng(0)
    series = list(rng.normal(size=(3, 60, 15)) @ rng.normal(size=(15, 15)))
    vectors = ConnectivityMeasure(kind=kind, vectorize=True)
    with pytest.raises(ValueError, match=r"diagonal of 15-region.*discard_diagonal"):
        GraphTheoryFeatures().fit(vectors.fit_transform(series))
    edges = vectors.set_params(discard_diagonal=True).fit_transform(series)
    assert len(GraphTheoryFeatures().fit(edges).regions_) == 15


def test_a_path_is_not_mistaken_for_a_diagonal():
    edges = to_edges(np.eye(20, k=-1))[None]
    assert_array_equal(kept_edges(edges, density=0.1), edges)


def test_progress_only_under_verbose(capsys):
    GraphTheoryFeatures().fit_transform(random_edges())
    assert capsys.readouterr() == ("", "")
    GraphTheoryFeatures(verbose=True).fit_transform(random_edges())
    assert "6/6" in capsys.readouterr().err


def test_threads_work_on_their_batches_at_once(monkeypatch):
    both_inside = threading.Barrier(2, timeout=60)

    def meet(*args):
        both_inside.wait()
        return sum_paths(*args)

    monkeypatch.setattr("asdkit.graph._measures.sum_paths", meet)
    GraphTheoryFeatures(n_jobs=2).fit_transform(random_edges(2))
    assert not both_inside.broken


def test_an_interrupt_stops_the_work():
    calls = []

    def interrupted(graph):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return 0

    with pytest.raises(KeyboardInterrupt):
        GraphTheoryFeatures(measures=[interrupted]).fit_transform(random_edges(50))
    assert len(calls) == 3


@pytest.mark.parametrize("as_matrices", [False, True])
def test_working_memory_does_not_grow_with_subjects(as_matrices):
    def overhead(n_subjects):
        edges = random_edges(n_subjects, 120).astype(np.float32)
        X = to_matrices(edges) if as_matrices else edges
        tracemalloc.start()
        features = GraphTheoryFeatures(measures=GLOBAL_MEASURES).fit_transform(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - features.nbytes

    GraphTheoryFeatures().fit_transform(random_edges())
    assert overhead(2000) < 1.05 * overhead(200)


def test_works_without_torch_or_a_writable_cache():
    script = (
        "import sys; from asdkit.graph import GraphTheoryFeatures as G;"
        "print(G('pos', 1, 'degree').fit_transform([[1]]), 'torch' in sys.modules)"
    )
    # This locator alone finds no folder, as in a read-only install without a home.
    locators = {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | locators, text=True
    )
    assert output.strip() == "[[1. 1.]] False"


def test_grid_search_over_sign_and_density():
    y, sites = np.arange(60) % 2, np.arange(60) // 20
    edges = random_edges(60, 20)
    edges[y == 1, -19:] = -1  # The last region becomes a hub of anticorrelations.
    edges[y == 0, -19:] = 0
    search = GridSearchCV(
        make_pipeline(GraphTheoryFeatures(), RidgeClassifier()),
        {
            "graphtheoryfeatures__sign": ["pos", "neg"],
            "graphtheoryfeatures__density": [0.2, [0.1, 0.3]],
        },
        cv=LeaveOneGroupOut(),
        scoring="roc_auc",
        error_score="raise",
    ).fit(edges, y, groups=sites)
    assert search.best_params_["graphtheoryfeatures__sign"] == "neg"
    assert search.best_score_ == 1
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(edges), y)


def test_fitted_state_names_no_private_class():
    fitted = GraphTheoryFeatures().fit([[0.8, -0.3, 0.5]])
    assert b"asdkit" not in pickle.dumps(vars(fitted))


class Padded(GraphTheoryFeatures):
    """Pads the checks' data with absent edges, to the next triangular width."""

    def _pad(self, X, reset):
        X = validate_data(self, X, reset=reset)
        width = next(
            n * (n + 1) // 2 for n in range(99) if n * (n + 1) >= 2 * X.shape[1]
        )
        return np.pad(X, [(0, 0), (0, width - X.shape[1])])

    def fit(self, X, y=None):
        self.inner_ = GraphTheoryFeatures(**self.get_params()).fit(self._pad(X, True))
        return self

    def transform(self, X):
        check_is_fitted(self)
        return self.inner_.transform(self._pad(X, False))

    def fit_transform(self, X, y=None):
        return self.fit(X).transform(X)


@parametrize_with_checks([Padded("abs", 0.5), Padded("neg", [0.3, 0.6], strict=False)])
def test_estimator_checks(estimator, check):
    check(estimator)
