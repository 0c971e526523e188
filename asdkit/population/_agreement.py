"""Which phenotypes link subjects, and on how many two subjects agree (eq. 8)."""

import warnings
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asdkit._compile import kernel
from asdkit._labels import restates_labels
from asdkit._phenotypes import find_phenotype, phenotype_table, require_phenotype
from asdkit._validation import name_rows

Tolerances = dict[str, float | None]
"""The phenotypes in use. None asks for an exact match."""

_AUTOMATIC = ("site", "sex", "handedness")


def choose_phenotypes(X: Any, phenotypes: Any) -> Tolerances:
    """Turn the parameter into names, as X spells them, and their tolerances."""
    if isinstance(phenotypes, str):
        phenotypes = _automatic(X) if phenotypes == "auto" else [phenotypes]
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


def _automatic(X: Any) -> list[str]:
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
    return names


def read_phenotypes(X: Any, n_rows: int, tolerances: Tolerances) -> NDArray[Any]:
    """Return the values of these phenotypes, a column each."""
    values = np.empty((n_rows, len(tolerances)), dtype=object)
    for column, (name, tolerance) in enumerate(tolerances.items()):
        level = require_phenotype(X, name).astype(object)
        if tolerance is not None:
            numbers = pd.to_numeric(level, errors="coerce").astype(np.float64)
            wrong = np.flatnonzero(level.notna() & ~np.isfinite(numbers))
            if len(wrong):
                raise ValueError(
                    f"The phenotype {name!r} has a tolerance, so it must hold numbers; "
                    f"found {level[wrong[0]]!r} ({name_rows(X, wrong)})."
                )
            level = numbers
        values[:, column] = level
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


def refuse_restated_labels(
    X: Any, tolerances: Tolerances, labels: NDArray[Any]
) -> None:
    """Raise if a phenotype gives each subject's class, beyond what chance would do."""
    for name in tolerances:
        if restates_labels(X, name, labels):
            raise ValueError(
                f"The phenotype {name!r} restates y: each of its values occurs in one "
                "class only, so the graph would hand the network the labels of test "
                "subjects. Name the levels to use, without this one, in phenotypes=."
            )
