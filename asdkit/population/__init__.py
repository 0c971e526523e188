"""The population graph, and the graph convolutional network that runs on it."""

from asdkit.population._classifier import PopulationGCNClassifier
from asdkit.population._distance_correlation import pairwise_distance_correlation
from asdkit.population._graph import population_graph

__all__ = [
    "PopulationGCNClassifier",
    "pairwise_distance_correlation",
    "population_graph",
]
