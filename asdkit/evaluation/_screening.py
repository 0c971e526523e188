"""Signs that scans are not held out, or differ in how they were prepared."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import pairwise_distances_argmin

from asdkit._compose import estimators_in
from asdkit._edges import split_edge_name, to_edges
from asdkit._phenotypes import find_phenotype, number_people, subject_groups
from asdkit._validation import name_rows
from asdkit.connectivity import Connectivity
from asdkit.connectivity._scans import is_ready_matrix
from asdkit.datasets._matching import words
from asdkit.evaluation._alignment import column_names, holds_scans
from asdkit.evaluation._target import Target, take_rows

# Global signal regression centres each subject's correlations on zero.
_MOST_AFTER_REGRESSION = 0.02
_PLAIN_GAP = 0.04
_PLAIN_GAP_WITHOUT_REGRESSION = 0.25
_SCANS_SCREENED = 200
_PLAIN_LENGTH_GAP = 0.05
# A prime, so that the values are spread over the regions.
_VALUES_COMPARED = 127
_VOLUMES_COMPARED = 16
# Saving a scan with fewer digits moves its values by less than this many deviations.
_ROUNDING = 0.01
_FEATURE_ROUNDING = 0.001


def refuse_shared_scans(X_train: Any, X_test: Any) -> None:
    """Refuse a test cohort that holds a training scan, under whatever id."""
    train, test = _tables(X_train), _tables(X_test)
    nearest = pairwise_distances_argmin(_fingerprints(test), _fingerprints(train))
    shared = [row for row, k in enumerate(nearest) if _is_copy(test[row], train[k])]
    if shared:
        raise ValueError(
            f"The data of {name_rows(X_test, shared)} is also in the training cohort, "
            "so it would not be held out. Remove it from one side."
        )


def note_copied_scans(X: Any) -> list[str]:
    """Say which scans are listed under more than one person."""
    if not holds_scans(X):
        return []
    rounded = np.rint(_fingerprints(_tables(X)) * 1000).astype(np.int64)
    kinds = [fingerprint.tobytes() for fingerprint in rounded]
    owners = pd.Series(number_people(X)).groupby(np.array(kinds)).transform("nunique")
    copies = np.flatnonzero(owners > 1)
    if not len(copies):
        return []
    return [
        f"The scans of {name_rows(X, copies)} are copies of each other's. A copy that "
        "is trained on while another is tested raises the scores: keep one of each."
    ]


def note_reused_ids(X: Any) -> list[str]:
    """Say which ids occur at several sites, as when two studies both count from 1."""
    sites = find_phenotype(X, "site")
    if sites is None or (people := subject_groups(X)) is None:
        return []
    counts = pd.Series(np.asarray(sites)).groupby(people).transform("nunique")
    rows = np.flatnonzero((counts > 1) & ~pd.Index(people).duplicated())
    if not len(rows):
        return []
    return [
        f"Several sites list {name_rows(X, rows)}. One id is taken as one person, so "
        "none of its scans is trained on while another is tested. If these are "
        "different people, give each an id of their own."
    ]


def note_shared_people(X_train: Any, X_test: Any) -> list[str]:
    """Say which test subjects have a training subject's id, unless at another site."""
    train, test = _identities(X_train), _identities(X_test)
    pairs = test.reset_index().merge(train.drop_duplicates(), on="subject")
    sites = pairs[["site_x", "site_y"]]
    same = sites.isna().any(axis=1) | (sites["site_x"] == sites["site_y"])
    shared = pairs.loc[same, "index"].unique()
    if not len(shared):
        return []
    return [
        f"Both cohorts list {name_rows(X_test, shared)}. If they are the same people, "
        "the results are too good: remove them from one side."
    ]


def _identities(X: Any) -> pd.DataFrame:
    """Return the rows that have an id, spelt as files and participants are matched."""
    table = pd.DataFrame(
        {n: find_phenotype(X, n) for n in ("subject", "site")}, range(len(X))
    )
    table = table.astype(object).map(lambda s: " ".join(words(s)), na_action="ignore")
    return table.astype(object).dropna(subset="subject")


def note_lengths(estimator: Any, X: Any, target: Target) -> list[str]:
    """Say whether one class has the shorter scans, within sites, for a model to see."""
    steps = [s for s in estimators_in(estimator) if isinstance(s, Connectivity)]
    blind = steps and all(step.window or step.kind == "pearson" for step in steps)
    if blind or not holds_scans(X):
        return []
    table = pd.DataFrame(
        {"length": [len(scan) for scan in X], "asd": target.is_positive}, dtype=float
    )[target.labelled]
    site = find_phenotype(X, "site")
    sites = np.zeros(len(X)) if site is None else pd.factorize(site)[0]
    within = table - table.groupby(sites[target.labelled]).transform("mean")
    if not within.any().all():
        return []
    line = stats.linregress(within["asd"], within["length"])
    if line.pvalue > 0.01 or abs(line.slope) < _PLAIN_LENGTH_GAP * table.length.mean():
        return []
    return [
        f"Scans of the positive class have {abs(line.slope):.0f} "
        f"{'fewer' if line.slope < 0 else 'more'} time points than others at the same "
        "site. Models can read a scan's length from its connectivity, so the scores "
        "may be too good. Crop the scans to one length, or use "
        f"Connectivity(window={table.length.min():.0f})."
    ]


def note_forms(X_train: Any, X_test: Any) -> list[str]:
    """Say whether only one cohort consists of ready matrices."""
    if not holds_scans(X_train):
        return []
    train, test = (
        is_ready_matrix(np.asarray(next(iter(X)))) for X in (X_train, X_test)
    )
    if train == test:
        return []
    return [
        f"Only the {'training' if train else 'test'} cohort holds ready matrices. "
        "Ledoit-Wolf shrinkage, Connectivity's default, leaves those as they are: if "
        "the model uses it, the cohorts' edges differ in scale."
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


def _fingerprints(tables: list[NDArray[Any]]) -> NDArray[np.float64]:
    """Return a row of evenly spaced values from each table."""
    places = np.linspace(0, 1, _VALUES_COMPARED, endpoint=False)
    samples = (_unitless(table, _VOLUMES_COMPARED) for table in tables)
    return np.array([part.flat[(places * part.size).astype(int)] for part in samples])


def _unitless(table: NDArray[Any], n_volumes: int | None = None) -> NDArray[Any]:
    """Return finite values; of a time series, standardised and evenly spaced ones."""
    is_series = table.ndim == 2 and not is_ready_matrix(table)
    if is_series and n_volumes:
        table = table[:: max(1, len(table) // n_volumes)]
    table = table.astype(float)
    table[~np.isfinite(table)] = 0
    if not is_series:
        return table
    # Subtracting the first volume makes a flat region exactly zero.
    table -= table[:1]
    spread = table.std(axis=0)
    return (table - table.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _is_copy(table: NDArray[Any], other: NDArray[Any]) -> bool:
    if table.shape != other.shape:
        return False
    table, other = _unitless(table), _unitless(other)
    gaps, rounding = np.abs(table - other), _ROUNDING * table.std(axis=0)
    if table.ndim == 2:
        return bool((gaps <= rounding).all())
    # Rows of a few distinct values can coincide by chance.
    return gaps.max() <= min(rounding, _FEATURE_ROUNDING) and len(np.unique(table)) > 8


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
