"""Phenotypes, which ride on the row index of X as named levels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_number


def with_phenotypes(X: Any, **columns: Any) -> pd.DataFrame | pd.Series:
    """Return X with phenotypes as levels of its row index.

    scikit-learn passes no metadata to ``predict``. An index is sliced along with
    the rows by every splitter, and no estimator mistakes it for features.

    Parameters
    ----------
    X : array-like of shape (n_subjects, n_features), or sequence of time series
        Features, or one (n_times, n_regions) table per subject. The levels that X
        already has are kept, unless a column of the same name replaces them. Unnamed
        integers count as row numbers and are dropped: name the index if they are ids.
    **columns : array-like of shape (n_subjects,), mapping or scalar
        One value per row, in the order of X, or one value for all rows. None and
        NaN are missing. A mapping, or a Series that is indexed by ids or by levels
        that X has, is matched by label instead, and must have a value for every row.
        X's ids are its ``subject`` level, or else its first.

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
    first = X.index.get_level_values(0)
    are_ids = first.name is None and first.inferred_type == "string"
    if are_ids and "subject" not in replaced:
        levels = {None: first.array} | levels  # Ids, for later calls to match.
    index = pd.MultiIndex.from_arrays(list(levels.values()), names=list(levels))
    return X.set_axis(index, axis=0)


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


def as_text(values: pd.Series) -> pd.Series:
    """Spell categories or ids, so that 1, 1.0 and "1" are the same. NaN stays."""
    places, distinct = pd.factorize(values)
    words = [
        str(int(value) if is_number(value) and value % 1 == 0 else value)
        for value in distinct.tolist()
    ]
    return pd.Series(np.array([*words, np.nan], dtype=object)[places], dtype=object)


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
    if isinstance(values, Mapping):
        ids = pd.Index(list(values), name="id", tupleize_cols=False)
        values = _look_up(name, pd.Series(list(values.values())), [ids], [_ids(index)])
    elif isinstance(values, pd.Series) and not values.index.equals(index):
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
    """Put values in the order of the rows, unless their index says nothing of it."""
    keys = values.index.names
    if None not in keys and set(keys) <= set(index.names):
        offered, wanted = (
            [labels.get_level_values(key) for key in keys]
            for labels in (values.index, index)
        )
        return _look_up(name, values, offered, wanted)
    theirs, ours = _ids(values.index), _ids(index)
    if _numbers_rows(theirs) or _numbers_rows(ours):
        return values
    # Unnamed integers may be the row numbers that are left of a filtered table, and
    # a first level that is not `subject` may hold a phenotype.
    surely_theirs = theirs.name is not None or theirs.inferred_type != "integer"
    surely_ours = _fold_case(ours.name) == "subject"
    may_be_ours = surely_ours or ours.name is None or type(index) is not pd.MultiIndex
    if surely_theirs or theirs.min() > len(theirs):
        overlap = _comparable([ours]).isin(_comparable([theirs])).any()
    else:  # Small row numbers share values with small ids by chance.
        overlap = ours.isin(theirs).all()
    if (surely_theirs and surely_ours) or (overlap and (surely_theirs or may_be_ours)):
        return _look_up(name, values, [theirs], [ours])
    return values


def _look_up(
    name: str, values: pd.Series, offered: list[pd.Index], wanted: list[pd.Index]
) -> pd.Series:
    """Return the value of each wanted label. Labels come as a list of levels."""
    labels, rows = _comparable(offered), _comparable(wanted)
    if labels.equals(rows):
        return values
    repeated = labels.to_frame(index=False).assign(value=values.array).duplicated()
    labels, values = labels[~repeated], values.iloc[np.flatnonzero(~repeated)]
    single = ~labels.duplicated(keep=False)
    places = labels[single].get_indexer(rows)
    if (places < 0).any():
        row = places.argmin()
        count = "several values" if rows.isin(labels)[row] else "no value"
        raise ValueError(
            f"The phenotype {name!r} has {count} for {wanted[0].name or 'row'} "
            f"{wanted[0][row]}. To go by row order, pass an array."
        )
    return values[single].iloc[places]


def _ids(index: pd.Index) -> pd.Index:
    subjects = find_phenotype(pd.DataFrame(index=index), "subject")
    return index.get_level_values(0) if subjects is None else pd.Index(subjects)


def _comparable(levels: list[pd.Index]) -> pd.MultiIndex:
    # An id that was read as a number has lost its leading zeros.
    words = [
        as_text(pd.Series(level)).fillna("nan").str.lstrip("0") for level in levels
    ]
    return pd.MultiIndex.from_arrays(words)


def _numbers_rows(index: pd.Index) -> bool:
    """Tell a table's default index, in any order, from one of ids."""
    return index.name is None and bool(index.isin(range(len(index))).all())
