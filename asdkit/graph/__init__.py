"""Graph-theory measures of thresholded connectivity."""

from asdkit.graph._features import GraphTheoryFeatures

__all__ = ["GraphTheoryFeatures"]
