import pytest

from asdkit import DFSSelector
from asdkit.datasets import make_cohort
from asdkit.reproduce import _dfs_gcn, _graph_mlp


@pytest.fixture(scope="session")
def small_cohort():
    return make_cohort(n_subjects=72, n_regions=20, n_sites=4, random_state=0)


@pytest.fixture(scope="session")
def dfs_grid():
    classifiers = _dfs_gcn.Grid().classifiers
    for model in classifiers.values():
        quick = {"max_epochs": 8, "n_estimators": 5}
        model.set_params(**{k: quick[k] for k in model.get_params() if k in quick})
    cells = [("DFS", model) for model in classifiers]
    cells += [("RFE", "Logistic"), ("Fisher", "SVM"), ("none", "SVM")]
    fixed = dict.fromkeys(cells, 20) | {("none", "SVM"): 6105}
    return _dfs_gcn.Grid(
        (5, 20), 3, fixed, DFSSelector(cv=2, max_epochs=30), classifiers
    )


@pytest.fixture(scope="session")
def graph_grid():
    mlp = {"hidden_layer_sizes": (8,), "learning_rate": 0.01, "max_epochs": 3}
    repeats = _graph_mlp.Grid().repeats | {_graph_mlp.GRAPH: 2}
    return _graph_mlp.Grid((0.2, 0.4), repeats, pca=10, mlp_params=mlp)


@pytest.fixture(scope="session")
def dfs_results(small_cohort, dfs_grid, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "dfs-gcn" / "pieces"
    return _dfs_gcn.run_grid(small_cohort, dfs_grid, folder, seed=3)


@pytest.fixture(scope="session")
def graph_results(small_cohort, graph_grid, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "graph-mlp" / "pieces"
    return _graph_mlp.run_grid(small_cohort, graph_grid, folder, seed=3)
