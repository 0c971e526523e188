"""Phenotypes, which ride on the row index of X as named levels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def with_phenotypes(X: Any, **columns: Any) -> pd.DataFrame | pd.Series:
    """Return X with phenotypes as levels of its row index.

    scikit-learn passes no metadata to ``predict``. An index is sliced along with
    the rows by every splitter, and no estimator mistakes it for features.

    Parameters
    ----------
    X : array-like of shape (n_subjects, n_features), or sequence of time series
        Features, or one (n_times, n_regions) table per subject. Named levels that
        X already has are kept, unless a column of the same name replaces them.
    **columns : array-like of shape (n_subjects,), or scalar
        One value per row, in the order of X, or one value for all rows. None and
        NaN are missing. A Series is matched by label instead if it is indexed by
        levels that X has, or by the ids in X's ``subject`` level or only level.

    Returns
    -------
    DataFrame or Series
        A frame of features, or a Series of time series. X itself is unchanged.

    Examples
    --------
    >>> from asdkit import with_phenotypes
    >>> with_phenotypes([[0.1, 0.4], [0.3, 0.2]], site=["NYU", "UM"], age=[9, 12])
                0    1
    site age
    NYU  9    0.1  0.4
    UM   12   0.3  0.2
    """
    X = _as_pandas(X)
    if not columns:
        return X
    replaced = {_fold_case(name) for name in columns}
    levels = {
        name: values.array
        for name, values in phenotype_table(X).items()
        if _fold_case(name) not in replaced
    }
    levels |= {name: _as_level(name, columns[name], X.index) for name in columns}
    return X.set_axis(pd.MultiIndex.from_frame(pd.DataFrame(levels)), axis=0)


def phenotype_table(X: Any) -> pd.DataFrame:
    """Return X's named index levels as columns, with rows numbered from 0."""
    if not isinstance(X, pd.DataFrame | pd.Series):
        return pd.DataFrame(index=range(len(X)))
    names = [name for name in X.index.names if name is not None]
    return pd.DataFrame(
        {name: X.index.get_level_values(name) for name in names}, index=range(len(X))
    )


def find_phenotype(X: Any, name: str) -> pd.Series | None:
    """Return the index level of this name, in any letter case, if X has it."""
    if not isinstance(X, pd.DataFrame | pd.Series):
        return None
    names = X.index.names
    matches = [level for level in names if level == name] or [
        level for level in names if level and _fold_case(level) == _fold_case(name)
    ]
    if len(matches) > 1:
        raise ValueError(f"The index of X has several levels for {name!r}: {matches}.")
    return pd.Series(X.index.get_level_values(matches[0])) if matches else None


def require_phenotype(X: Any, name: str) -> pd.Series:
    """Return the index level of this name, or say how to supply it."""
    values = find_phenotype(X, name)
    if values is None:
        present = list(phenotype_table(X).columns)
        found = f"its levels are {present}" if present else "it has no named levels"
        raise ValueError(
            f"The phenotype {name!r} is not in the row index of X: {found}. Attach it "
            f"with asdkit.with_phenotypes(X, {name}=...), or mark it missing with "
            f"{name}=None. If an earlier scikit-learn step dropped the index, call "
            "set_output(transform='pandas') on that step."
        )
    return values


def subject_groups(X: Any) -> NDArray[np.intp] | None:
    """Number the person behind each row, or return None if nobody has two rows."""
    subjects = find_phenotype(X, "subject")
    if subjects is None:
        return None
    groups, people = pd.factorize(subjects)
    anonymous = groups < 0
    groups[anonymous] = len(people) + np.arange(anonymous.sum())
    return groups if len(people) + anonymous.sum() < len(groups) else None


def number_people(X: Any) -> NDArray[np.intp]:
    """Number the person behind each row, from 0."""
    people = subject_groups(X)
    return np.arange(len(X)) if people is None else people


def as_series(tables: Sequence[Any], index: pd.Index | None = None) -> pd.Series:
    """Hold one table per row of a Series, which pandas would otherwise unpack."""
    cells = np.empty(len(tables), dtype=object)
    for row, table in enumerate(tables):
        cells[row] = table
    return pd.Series(cells, index=index, name="timeseries")


def _fold_case(name: object) -> str:
    return str(name).strip().casefold()


def _as_pandas(X: Any) -> pd.DataFrame | pd.Series:
    if isinstance(X, pd.DataFrame | pd.Series):
        return X
    if len(X) and np.ndim(X[0]) == 2:
        return as_series(X)
    return pd.DataFrame(X)


def _as_level(name: str, values: Any, index: pd.Index) -> Any:
    if isinstance(values, pd.Series) and not values.index.equals(index):
        values = _match_by_label(name, values, index)
    if np.ndim(values) == 0:
        values = [values] * len(index)
    if np.ndim(values) != 1 or len(values) != len(index):
        raise ValueError(
            f"The phenotype {name!r} has shape {np.shape(values)}, but X has "
            f"{len(index)} rows. Give one value per row."
        )
    return pd.Series(values).array


def _match_by_label(name: str, values: pd.Series, index: pd.Index) -> pd.Series:
    keys = values.index.names
    if not values.index.is_unique:
        return values
    if None in keys or not set(keys) <= set(index.names):
        return _match_by_id(values, index)
    wanted = pd.MultiIndex.from_frame(index.to_frame(index=False)[keys])
    places = pd.MultiIndex.from_frame(values.index.to_frame()).get_indexer(wanted)
    if (places < 0).any():
        raise ValueError(
            f"The phenotype {name!r} has no value for {keys[0]} "
            f"{wanted[places < 0][0][0]}. To go by row order, pass an array."
        )
    return values.iloc[places]


def _match_by_id(values: pd.Series, index: pd.Index) -> pd.Series:
    """Reorder values that are indexed by the rows' ids, under whatever name."""
    ids = index
    if index.nlevels > 1:
        ids = find_phenotype(index.to_frame(), "subject")
    if ids is None or _numbers_rows(index) or _numbers_rows(values.index):
        return values
    places = values.index.to_flat_index().get_indexer(ids)
    return values.iloc[places] if (places >= 0).all() else values


def _numbers_rows(index: pd.Index) -> bool:
    """Tell a table's default index, in any order, from one of ids."""
    return index.names == [None] and bool(index.isin(range(len(index))).all())
