"""Signs that two cohorts share scans, or were preprocessed differently."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asdkit._edges import split_edge_name, to_edges
from asdkit._phenotypes import find_phenotype
from asdkit._validation import name_rows
from asdkit.connectivity._scans import is_ready_matrix
from asdkit.evaluation._alignment import column_names, holds_scans
from asdkit.evaluation._target import take_rows

# Global signal regression centres each subject's correlations on zero.
_MOST_AFTER_REGRESSION = 0.02
_PLAIN_GAP = 0.04
_PLAIN_GAP_WITHOUT_REGRESSION = 0.25
_SCANS_SCREENED = 200


def refuse_shared_scans(X_train: Any, X_test: Any) -> None:
    """Refuse a test cohort that holds a training scan, under whatever id."""
    train, test = _tables(X_train), _tables(X_test)
    candidates: dict[bytes, list[NDArray[Any]]] = {}
    for table in train:
        candidates.setdefault(_fingerprint(table), []).append(table)
    shared = [
        row
        for row, table in enumerate(test)
        # Rows of a few distinct values can coincide by chance.
        if any(
            np.array_equal(table, t) for t in candidates.get(_fingerprint(table), ())
        )
        and len(np.unique(table)) > 8
    ]
    if shared:
        raise ValueError(
            f"The data of {name_rows(X_test, shared)} is also in the training cohort, "
            "so it would not be held out. Remove it from one side."
        )


def note_shared_people(X_train: Any, X_test: Any) -> list[str]:
    """Say which test subjects have a training subject's id and site."""
    levels = [
        name
        for name in ("subject", "site")
        if all(find_phenotype(X, name) is not None for X in (X_train, X_test))
    ]
    if "subject" not in levels:
        return []
    train, test = (
        pd.MultiIndex.from_arrays([find_phenotype(X, name) for name in levels])
        for X in (X_train, X_test)
    )
    shared = np.flatnonzero(test.isin(train))
    if not len(shared):
        return []
    return [
        f"Both cohorts list {name_rows(X_test, shared)}. If they are the same people, "
        "the scores are too high: remove them from one side."
    ]


def note_preprocessing(X_train: Any, X_test: Any) -> list[str]:
    """Say whether the cohorts' mean correlations are plainly different."""
    train, test = _typical_correlation(X_train), _typical_correlation(X_test)
    gap = abs(train - test)
    if (
        min(train, test) < _MOST_AFTER_REGRESSION < max(train, test)
        and gap > _PLAIN_GAP
    ):
        side = "training" if train < test else "test"
        cause = f"global signal regression in the {side} cohort only"
    elif gap > _PLAIN_GAP_WITHOUT_REGRESSION:
        cause = "another choice of confounds or filters"
    else:
        return []
    return [
        f"The cohorts' preprocessing seems to differ: the mean correlation is "
        f"{train:.2f} in training and {test:.2f} in test, which suggests {cause}."
    ]


def _tables(X: Any) -> list[NDArray[Any]]:
    return [np.asarray(scan) for scan in X] if holds_scans(X) else list(np.asarray(X))


def _fingerprint(table: NDArray[Any]) -> bytes:
    return table.flat[:: max(1, table.size // 16)].astype(float).tobytes()


def _typical_correlation(X: Any) -> float:
    """Return the median of the subjects' mean correlations; NaN for other features."""
    X = take_rows(X, np.arange(0, len(X), -(-len(X) // _SCANS_SCREENED)))
    if holds_scans(X):
        return float(np.median([_mean_correlation(scan) for scan in _tables(X)]))
    names, values = column_names(X), np.asarray(X, dtype=float)
    are_edges = all(map(split_edge_name, names)) if names else np.abs(values).max() <= 1
    return float(np.median(values.mean(axis=1))) if are_edges else np.nan


def _mean_correlation(scan: NDArray[Any]) -> float:
    if is_ready_matrix(scan):
        return float(to_edges(scan).mean())
    centred = scan - scan.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    n_regions = np.count_nonzero(norms > 0)
    # The squared norm of the summed unit signals is the sum of all correlations.
    total = np.square((centred[:, norms > 0] / norms[norms > 0]).sum(axis=1)).sum()
    return float((total - n_regions) / max(1, n_regions * (n_regions - 1)))
