"""Graph-theory features and a regularised perceptron, alone or as an ensemble."""

from itertools import product
from typing import Any

import numpy as np
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

from asdkit._compose import keep_index
from asdkit.connectivity import Connectivity
from asdkit.graph import GraphTheoryFeatures
from asdkit.mlp import RegularizedMLPClassifier
from asdkit.pipelines._components import SampledKernelPCA

_USUAL_COMPONENTS = 300

# Standardised, the components would be lost among a thousand graph measures, and the
# last, which are noise, would weigh as much as the first. They share one factor.
_COMPONENT_WEIGHT = 4.0


def make_graph_mlp(
    sign: str = "neg",
    density: Any = (0.2, 0.26, 0.32, 0.38, 0.44, 0.5),
    pca: bool | int | None = None,
    *,
    strict: bool = True,
    random_state: Any = None,
) -> Pipeline:
    """Build the model of Kazeminejad and Sotero (2020): graph measures, then an MLP.

    Parameters
    ----------
    sign : {"neg", "pos", "abs"}, default="neg"
        Which correlations make the graph. "neg" needs global signal regression.
    density : float or sequence of float, default=(0.2, 0.26, 0.32, 0.38, 0.44, 0.5)
        The share of edges kept. The measures of several densities are averaged; the
        default spans the paper's range, so that no density has to be picked.
    pca : bool, int or None, default=None
        How many principal components of the unaltered correlations join the measures.
        True is 300. A cohort with fewer training subjects gets one per subject.
    strict : bool, default=True
        Whether a graph holds only correlations of its sign. See
        :class:`~asdkit.GraphTheoryFeatures`.
    random_state : int, RandomState or None, default=None
        Seeds the network.

    Returns
    -------
    Pipeline
        From time series to labels, with the steps ``connectivity``, ``graph`` and
        ``mlp``. With ``pca``, ``features`` replaces ``graph``, and the sign is the
        parameter ``features__measures__graph__sign``.

    Examples
    --------
    >>> from asdkit.datasets import make_cohort
    >>> from asdkit.pipelines import make_graph_mlp
    >>> cohort = make_cohort(n_subjects=40, n_regions=12, random_state=0)
    >>> model = make_graph_mlp(sign="abs", pca=10, random_state=0)
    >>> model = model.fit(cohort.timeseries, cohort.target)
    >>> model.predict_proba(cohort.timeseries).shape
    (40, 2)
    """
    steps = _from_edges(sign, density, pca, strict, random_state)
    return keep_index(
        Pipeline([("connectivity", Connectivity(kind="pearson")), *steps])
    )


def make_graph_ensemble(
    signs: Any = ("pos", "neg", "abs"),
    densities: Any = (0.2, 0.3, 0.4, 0.5),
    pca: bool | int | None = None,
    *,
    strict: bool = True,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Pipeline:
    """Build a soft vote of one graph MLP per sign and density.

    Parameters
    ----------
    signs : sequence of {"pos", "neg", "abs"}, default=("pos", "neg", "abs")
        The members' signs.
    densities : sequence of float, default=(0.2, 0.3, 0.4, 0.5)
        The members' densities.
    pca, strict
        As in :func:`make_graph_mlp`, for every member.
    n_jobs : int or None, default=None
        How many members to fit at once.
    random_state : int, RandomState or None, default=None
        Seeds the networks, each differently.

    Returns
    -------
    Pipeline
        From time series to labels, with the steps ``connectivity`` and ``vote``, a
        :class:`~sklearn.ensemble.VotingClassifier` whose members have names such as
        ``neg_0.3``. Every training subject needs a label.

    Examples
    --------
    >>> from asdkit.pipelines import make_graph_ensemble
    >>> model = make_graph_ensemble(signs=["pos", "neg"], densities=[0.2])
    >>> list(model["vote"].named_estimators)
    ['pos_0.2', 'neg_0.2']
    """
    rng = None if random_state is None else check_random_state(random_state)
    members = []
    for sign, density in product(
        np.ravel(signs).tolist(), np.ravel(densities).tolist()
    ):
        seed = None if rng is None else rng.randint(2**31 - 1)
        steps = _from_edges(sign, density, pca, strict, seed)
        members.append((f"{sign}_{density:g}", Pipeline(steps)))
    vote = VotingClassifier(members, voting="soft", n_jobs=n_jobs)
    return keep_index(
        Pipeline([("connectivity", Connectivity(kind="pearson")), ("vote", vote)])
    )


def _from_edges(
    sign: str, density: Any, pca: bool | int | None, strict: bool, random_state: Any
) -> list[tuple[str, Any]]:
    """Return the steps that lead from correlations to labels."""
    graph = GraphTheoryFeatures(sign=sign, density=density, strict=strict, average=True)
    mlp = RegularizedMLPClassifier(standardize=not pca, random_state=random_state)
    if not pca:
        return [("graph", graph), ("mlp", mlp)]
    if not (isinstance(pca, int | np.integer) and pca > 0):
        raise ValueError(
            f"pca must be True, None or a number of components. Got {pca!r}."
        )
    # A linear kernel gives PCA exactly, and far sooner when edges outnumber subjects.
    components = SampledKernelPCA(
        _USUAL_COMPONENTS if pca is True else pca, kernel="linear", eigen_solver="dense"
    )
    measures = Pipeline([("graph", graph), ("scale", StandardScaler())])
    features = FeatureUnion(
        [("measures", measures), ("pca", components)],
        transformer_weights={"pca": _COMPONENT_WEIGHT},
    )
    return [("features", features), ("mlp", mlp)]
