"""Which phenotypes link subjects, and on how many two subjects agree (eq. 8)."""

import warnings
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asdkit._compile import kernel
from asdkit._leakage import is_missing_by_class
from asdkit._phenotypes import (
    as_text,
    find_phenotype,
    phenotype_table,
    require_phenotype,
)
from asdkit._validation import numeric_phenotype

Tolerances = dict[str, float | None]
"""The phenotypes in use. None asks for an exact match."""

_AUTOMATIC = ("site", "sex", "handedness")


def choose_phenotypes(
    X: Any, phenotypes: Any, labels: NDArray[np.intp] | None = None
) -> Tolerances:
    """Turn the parameter into names, as X spells them, and their tolerances."""
    if isinstance(phenotypes, str):
        phenotypes = _automatic(X, labels) if phenotypes == "auto" else [phenotypes]
    if isinstance(phenotypes, Collection) and not isinstance(phenotypes, Mapping):
        phenotypes = dict.fromkeys(phenotypes)
    if not isinstance(phenotypes, Mapping):
        raise ValueError(
            "phenotypes must be 'auto', a list of index levels or a mapping from "
            f"levels to tolerances; got {phenotypes!r}. () means similarity alone."
        )
    for name, tolerance in phenotypes.items():
        is_distance = isinstance(tolerance, Real) and 0 <= float(tolerance) < np.inf
        if not (tolerance is None or is_distance):
            raise ValueError(
                f"The tolerance of the phenotype {name!r} must be None or a finite "
                f"number of at least 0; got {tolerance!r}."
            )
    return {
        require_phenotype(X, name).name: tolerance
        for name, tolerance in phenotypes.items()
    }


def _automatic(X: Any, labels: NDArray[np.intp] | None) -> list[str]:
    names = [name for name in _AUTOMATIC if find_phenotype(X, name) is not None]
    if not names:
        others = list(phenotype_table(X)) if isinstance(X, pd.DataFrame) else []
        seen = f" (its levels are {others})" if others else ""
        warnings.warn(
            f"The row index of X has no site, sex or handedness{seen}, so the graph "
            "uses feature similarity alone. Attach them with asdkit.with_phenotypes, "
            "keep them through scikit-learn's steps with set_output(transform="
            "'pandas'), name other levels in phenotypes=, or pass phenotypes=().",
            stacklevel=4,
        )
    telling = [
        name
        for name in names
        if labels is not None and is_missing_by_class(X, name, labels)
    ]
    for name in telling:
        warnings.warn(
            f"The graph leaves out the phenotype {name!r}: it is missing much more "
            "often in one class, which would give away the labels of test subjects.",
            stacklevel=4,
        )
    return [name for name in names if name not in telling]


def read_phenotypes(X: Any, n_rows: int, tolerances: Tolerances) -> NDArray[Any]:
    """Return the values of these phenotypes, a column each."""
    values = np.empty((n_rows, len(tolerances)), dtype=object)
    for column, (name, tolerance) in enumerate(tolerances.items()):
        if tolerance is None:
            values[:, column] = as_text(require_phenotype(X, name))
        else:
            values[:, column] = numeric_phenotype(X, name)
    return values


def encode_phenotypes(values: NDArray[Any], tolerances: Tolerances) -> NDArray[Any]:
    """Number the categories, keep the measurements, and mark the missing with NaN."""
    codes = np.empty(values.shape)
    for column, tolerance in enumerate(tolerances.values()):
        if tolerance is None:
            places = pd.factorize(values[:, column])[0]
            codes[:, column] = np.where(places < 0, np.nan, places)
        else:
            codes[:, column] = values[:, column]
    return codes


def multiply_by_agreement(
    weights: NDArray[Any],
    rows: NDArray[Any],
    columns: NDArray[Any],
    tolerances: Tolerances,
) -> None:
    """Multiply each weight, in place, by the number of phenotypes that agree."""
    if tolerances:
        # Ages such as 10.3 and 8.3 differ by a rounding error more than 2.
        reach = np.array([value or 0.0 for value in tolerances.values()]) * (1 + 1e-6)
        _multiply_by_count(weights, rows, np.ascontiguousarray(columns.T), reach)


@kernel
def _multiply_by_count(weights: Any, rows: Any, columns: Any, reach: Any) -> None:
    count = np.empty(weights.shape[1], np.float32)
    for i in range(len(weights)):
        count.fill(0)
        for h in range(len(reach)):
            for j in range(len(count)):
                count[j] += abs(rows[i, h] - columns[h, j]) <= reach[h]
        for j in range(len(count)):
            weights[i, j] *= count[j]
