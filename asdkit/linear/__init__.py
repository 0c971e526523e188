"""The linear classifier of the recommended model."""

from asdkit.linear._classifier import AdaptiveRidgeClassifier

__all__ = ["AdaptiveRidgeClassifier"]
