"""A heavily regularised multilayer perceptron."""

from asdkit.mlp._classifier import RegularizedMLPClassifier

__all__ = ["RegularizedMLPClassifier"]
