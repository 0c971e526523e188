"""Pipelines from time series to labels that end in the population GCN."""

from typing import Any

from sklearn.pipeline import Pipeline

from asdkit._compose import keep_index
from asdkit.connectivity import Connectivity
from asdkit.population import PopulationGCNClassifier
from asdkit.selection import DFSSelector


def make_dfs_gcn(
    k: int = 800, *, memory: Any = None, random_state: Any = None
) -> Pipeline:
    """Build the model of Shao et al. (2021): deep feature selection, then a GCN.

    Parameters
    ----------
    k : int, default=800
        The number of edges to keep.
    memory : str or joblib.Memory, default=None
        The selector's cache, which spares a grid over ``dfs__k`` the retraining.
    random_state : int, RandomState instance or None, default=None
        Seeds both networks.

    Returns
    -------
    Pipeline
        The steps ``connectivity``, ``dfs`` and ``gcn``.

    Examples
    --------
    >>> from asdkit.datasets import make_cohort
    >>> from asdkit.pipelines import make_dfs_gcn
    >>> cohort = make_cohort(n_subjects=60, n_regions=12, random_state=0)
    >>> model = make_dfs_gcn(k=20, random_state=0).fit(cohort.timeseries, cohort.target)
    >>> model["gcn"].phenotypes_
    ['site', 'sex', 'handedness']
    """
    steps = [
        ("connectivity", Connectivity()),
        ("dfs", DFSSelector(k=k, memory=memory, random_state=random_state)),
        ("gcn", PopulationGCNClassifier(random_state=random_state)),
    ]
    return keep_index(Pipeline(steps))


def make_population_gcn(*, random_state: Any = None) -> Pipeline:
    """Build a GCN pipeline that is more accurate and faster than the paper's.

    Every edge of the matrix logarithm feeds first-order filters. Weight decay takes the
    place of selection, dropout and early stopping, so all the labels train the network.
    It was chosen on ABIDE: search ``gcn__l2`` for a cohort of a very different size.
    ``set_params(gcn__order=0)`` gives the same network without a graph, which scores as
    well on ABIDE.

    Parameters
    ----------
    random_state : int, RandomState instance or None, default=None
        Seeds the network.

    Returns
    -------
    Pipeline
        The steps ``connectivity`` and ``gcn``.

    Examples
    --------
    >>> from asdkit.datasets import make_cohort
    >>> from asdkit.pipelines import make_population_gcn
    >>> cohort = make_cohort(n_subjects=60, n_regions=12, random_state=0)
    >>> model = make_population_gcn(random_state=0)
    >>> model.fit(cohort.timeseries, cohort.target)["gcn"].transduction_.shape
    (60,)
    """
    gcn = PopulationGCNClassifier(
        similarity="correlation",
        order=1,
        dropout=0.0,
        l2=6e-3,
        max_epochs=60,
        validation_fraction=0.0,
        random_state=random_state,
    )
    steps = [("connectivity", Connectivity(kind="logarithm")), ("gcn", gcn)]
    return keep_index(Pipeline(steps))
