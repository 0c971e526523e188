"""Classify autism from resting-state fMRI, with scikit-learn's API."""

from typing import TYPE_CHECKING

from asdkit._lazy import lazy_exports

if TYPE_CHECKING:
    from asdkit._phenotypes import with_phenotypes
    from asdkit.connectivity import Connectivity
    from asdkit.graph import GraphTheoryFeatures
    from asdkit.harmonization import ConfoundRegressor, SiteHarmonizer
    from asdkit.linear import AdaptiveRidgeClassifier
    from asdkit.mlp import RegularizedMLPClassifier
    from asdkit.population import (
        PopulationGCNClassifier,
        pairwise_distance_correlation,
        population_graph,
    )
    from asdkit.selection import DFSSelector, fisher_score

__version__ = "0.1.0"

_HOMES = {
    "AdaptiveRidgeClassifier": "linear",
    "ConfoundRegressor": "harmonization",
    "Connectivity": "connectivity",
    "DFSSelector": "selection",
    "GraphTheoryFeatures": "graph",
    "PopulationGCNClassifier": "population",
    "RegularizedMLPClassifier": "mlp",
    "SiteHarmonizer": "harmonization",
    "biomarkers": "biomarkers",
    "datasets": "datasets",
    "evaluation": "evaluation",
    "fisher_score": "selection",
    "pairwise_distance_correlation": "population",
    "pipelines": "pipelines",
    "plotting": "plotting",
    "population_graph": "population",
    "report": "report",
    "reproduce": "reproduce",
    "with_phenotypes": "_phenotypes",
}
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)

__all__ = [
    "AdaptiveRidgeClassifier",
    "ConfoundRegressor",
    "Connectivity",
    "DFSSelector",
    "GraphTheoryFeatures",
    "PopulationGCNClassifier",
    "RegularizedMLPClassifier",
    "SiteHarmonizer",
    "fisher_score",
    "pairwise_distance_correlation",
    "population_graph",
    "with_phenotypes",
]
