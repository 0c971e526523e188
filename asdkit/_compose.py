"""Composite estimators that keep the phenotype index from step to step."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

Estimator = TypeVar("Estimator", bound=BaseEstimator)


def keep_index(estimator: Estimator) -> Estimator:
    """Set pandas output, in place, on every transformer inside an estimator.

    Unlike ``set_output``, this reaches the members of an ensemble and the steps
    that a parameter grid swaps in.
    """
    for step in estimators_in(estimator):
        # A pipeline would pass the call on to steps that cannot take it.
        if hasattr(step, "set_output") and not isinstance(step, Pipeline):
            step.set_output(transform="pandas")
    return estimator


def estimators_in(value: Any) -> Iterator[BaseEstimator]:
    """Yield an estimator and every estimator among its parameters, at any depth."""
    if isinstance(value, BaseEstimator):
        yield value
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from estimators_in(item)
