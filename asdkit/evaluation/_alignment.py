"""Bringing a new cohort into the form of the training cohort, or saying why not."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from asdkit._edges import split_edge_name
from asdkit._phenotypes import (
    as_series,
    find_phenotype,
    phenotype_table,
    with_phenotypes,
)
from asdkit._validation import name_rows, name_some
from asdkit.connectivity._scans import is_ready_matrix
from asdkit.datasets._regions import merely_count

_CODED = {
    "sex": {"female", "male"},
    "handedness": {"ambidextrous", "left", "mixed", "right"},
}


def holds_scans(X: Any) -> bool:
    """Tell a table per subject from a row of features per subject."""
    return not isinstance(X, pd.DataFrame) and np.ndim(next(iter(X), ())) == 2


def column_names(table: Any) -> list[Any] | None:
    """Return a table's region or feature names, or None if it has only positions."""
    named = isinstance(table, pd.DataFrame) and not isinstance(
        table.columns, pd.RangeIndex
    )
    return table.columns.tolist() if named else None


def are_numbered(names: Sequence[Any]) -> bool:
    """Say whether names give positions alone, counting from 0 or from 1."""
    return merely_count([str(name) for name in names])


def refuse_other_form(X_train: Any, X_test: Any) -> None:
    """Refuse time series beside rows of features."""
    if len(X_test) and holds_scans(X_test) != holds_scans(X_train):
        raise ValueError(
            "One cohort holds time series and the other rows of features. Pass both "
            "in the same form."
        )


def align_columns(X: Any, names: Sequence[Any] | None, width: int | None) -> Any:
    """Return X with the training data's regions, or features, in their order."""
    if not len(X):
        raise ValueError("The new cohort holds no subjects.")
    if not holds_scans(X):
        order = _order(column_names(X), np.shape(X)[-1], names, width, "features")
        return X if order is None else X.iloc[:, order].set_axis(names, axis=1)
    scans, known = [], {}
    for row, scan in enumerate(X):
        found = column_names(scan)
        key = np.shape(scan)[-1], found and tuple(found)
        if key not in known:
            try:
                known[key] = _order(found, key[0], names, width, "regions")
            except ValueError as error:
                raise ValueError(f"In {name_rows(X, [row])}: {error}") from None
        if known[key] is not None:
            if is_ready_matrix(scan.to_numpy(dtype=float)):
                scan = scan.iloc[known[key]].set_axis(names, axis=0)
            scan = scan.iloc[:, known[key]].set_axis(names, axis=1)
        scans.append(scan)
    return as_series(scans, X.index) if isinstance(X, pd.Series) else scans


def _order(
    found: list[Any] | None,
    count: int,
    names: Sequence[Any] | None,
    width: int | None,
    noun: str,
) -> list[int] | None:
    """Return where each training column is, or None if nothing has to move."""
    if width is not None and count != width:
        raise ValueError(
            f"The new cohort has {count} {noun}, but the training cohort has {width}. "
            "Both must use the same atlas."
        )
    if found is None or names is None or found == list(names):
        return None
    if are_numbered(found) and are_numbered(names):
        return list(range(count))
    places = {_key(name): place for place, name in enumerate(found)}
    absent = [name for name in names if _key(name) not in places]
    if absent:
        numbered = all(str(name).isdecimal() for name in found)
        raise ValueError(
            f"The new cohort lacks {len(absent)} of the training cohort's {noun}: "
            f"{name_some(absent)}. Both must use the same atlas and names."
            + (
                " Its regions are only numbered: name them with "
                "load_cohort(..., atlas=...) or regions=."
                if numbered
                else ""
            )
        )
    order = [places[_key(name)] for name in names]
    if len(set(order)) < len(order):
        raise ValueError(f"The names of the {noun} repeat, so they cannot be aligned.")
    return order


def _key(name: Any) -> frozenset[str]:
    # An edge is the same whichever of its regions comes first.
    parts = split_edge_name(name) or [str(name)]
    return frozenset(part.strip().casefold() for part in parts)


def align_phenotypes(X_train: Any, X_test: Any) -> tuple[Any, list[str]]:
    """Refuse foreign codes, and mark the levels that X_test lacks as missing."""
    for name, words in _CODED.items():
        ours, theirs = (_codes(X, name) for X in (X_train, X_test))
        if ours and theirs and not ours & theirs and not ours | theirs <= words:
            raise ValueError(
                f"The new cohort codes {name} as {sorted(map(str, theirs))}, which "
                f"shares nothing with the training cohort's {sorted(map(str, ours))}. "
                "Recode one of them."
            )
    absent = [
        name
        for name in phenotype_table(X_train).columns
        if find_phenotype(X_test, name) is None
        and str(name).casefold() not in ("subject", "session")
    ]
    if not absent:
        return X_test, []
    remark = f"The test cohort has no {', '.join(absent)}; taken as missing."
    return with_phenotypes(X_test, **dict.fromkeys(absent, np.nan)), [remark]


def _codes(X: Any, name: str) -> set[Any]:
    values = find_phenotype(X, name)
    return set() if values is None else set(values.dropna())
