"""A cohort's scans, checked and handed out one at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asdkit._validation import name_rows, name_some
from asdkit.datasets import Cohort

Matrix = NDArray[np.floating]

FEWEST_TIMES = 3
# Matrices saved as text or float32 are symmetric and bounded only to this much.
ROUNDING = 1e-5


def is_ready_matrix(scan: Matrix) -> bool:
    """Tell a connectivity matrix from a time series, which is never symmetric."""
    return scan.shape[0] == scan.shape[1] and np.allclose(
        scan, scan.T, rtol=0, atol=ROUNDING * np.abs(scan).max()
    )


def _is_lopsided_matrix(scan: Matrix) -> bool:
    """Tell a connectivity matrix that is not symmetric from a square time series."""
    if scan.shape[0] != scan.shape[1] or is_ready_matrix(scan):
        return False
    parts = np.triu(scan, 1), np.tril(scan, -1), np.diag(scan)
    return not all(part.any() for part in parts) or np.allclose(np.diag(scan), 1)


def _refuse_other_containers(X: Any) -> None:
    if isinstance(X, pd.DataFrame) or getattr(X, "ndim", None) == 2:
        raise ValueError(
            f"X is one table of shape {X.shape}, but a sequence of (n_times, "
            "n_regions) tables is needed. For a single subject, pass [X]. Rows of "
            "edges need no Connectivity step: leave it out, as in pipeline[1:]."
        )
    if isinstance(X, Cohort):
        raise ValueError("X is a whole Cohort. Pass its `timeseries`.")
    if isinstance(X, Mapping):
        raise ValueError(
            "X is a mapping, but a sequence of tables is needed. Pass "
            "asdkit.with_phenotypes(list(X.values()), subject=list(X))."
        )


class Scans:
    """One (n_times, n_regions) table per subject, all of the same regions."""

    def __init__(self, X: Any) -> None:
        _refuse_other_containers(X)
        tables: list[Any] = [X] if isinstance(X, str | PathLike) else list(X)
        self._X = X if isinstance(X, pd.Series) else tables
        self._tables = tables
        if not self._tables:
            raise ValueError("X holds no subjects.")
        if isinstance(tables[0], str | PathLike):
            raise ValueError(
                f"X holds paths or text, such as {str(tables[0])!r}. Read files with "
                "asdkit.datasets.load_cohort, and pass the cohort's `timeseries`."
            )
        self.n_regions = self._common_width()
        self.regions = self._common_names()

    def __len__(self) -> int:
        return len(self._tables)

    def map(self, function: Callable[[Matrix], Matrix]) -> Iterator[Matrix]:
        """Apply a function to each scan, naming the subject if it is refused."""
        first_row_of: dict[int, int] = {}
        for row, table in enumerate(self._tables):
            try:
                scan = self._checked(np.asarray(table, dtype=np.float64))
                yield function(scan)
            except (ValueError, TypeError) as error:
                raise ValueError(f"In {name_rows(self._X, [row])}: {error}") from error
            first_row_of.setdefault(is_ready_matrix(scan), row)
            if len(first_row_of) > 1:
                series, ready = (name_rows(self._X, [first_row_of[k]]) for k in (0, 1))
                raise ValueError(
                    f"X mixes ready matrices ({ready}) and time series ({series}), "
                    "whose edges may not be comparable. Pass every scan in one form, "
                    "such as numpy.corrcoef(scan.T)."
                )

    def _checked(self, scan: Matrix) -> Matrix:
        if not np.isfinite(scan).all():
            columns = np.flatnonzero(~np.isfinite(scan).all(axis=0))
            names = columns if self.regions is None else self.regions[columns]
            raise ValueError(
                f"the scan contains {'NaN' if np.isnan(scan).any() else 'infinity'}. "
                f"Regions affected: {name_some(names.tolist())}."
            )
        if len(scan) < FEWEST_TIMES and not (len(scan) and is_ready_matrix(scan)):
            raise ValueError(
                f"the scan has {len(scan)} time points; {FEWEST_TIMES} are needed."
            )
        if _is_lopsided_matrix(scan):
            raise ValueError(
                "the table is a triangular or asymmetric matrix, and no time series. "
                "Pass the whole symmetric correlation matrix."
            )
        return scan

    def _common_width(self) -> int:
        shapes = [np.shape(table) for table in self._tables]
        for row, shape in enumerate(shapes):
            if len(shape) != 2 or shape[1] < 2:
                raise ValueError(
                    f"The scan of {name_rows(self._X, [row])} has shape {shape}, but "
                    "(n_times, n_regions) with at least two regions is needed."
                )
        width = Counter(shape[1] for shape in shapes).most_common(1)[0][0]
        odd = [row for row, shape in enumerate(shapes) if shape[1] != width]
        if odd:
            raise ValueError(
                f"Region counts differ: most scans have {width} regions, but not "
                f"{name_rows(self._X, odd)}, of shape {shapes[odd[0]]}. Every scan "
                "must be (n_times, n_regions) on the same atlas."
            )
        return width

    def _common_names(self) -> NDArray[np.object_] | None:
        named = {
            row: table.columns
            for row, table in enumerate(self._tables)
            if isinstance(table, pd.DataFrame)
            and not isinstance(table.columns, pd.RangeIndex)
        }
        if not named:
            return None
        first, names = next(iter(named.items()))
        odd = [row for row, columns in named.items() if not columns.equals(names)]
        if odd:
            raise ValueError(
                f"The region names of {name_rows(self._X, odd)} differ from those of "
                f"{name_rows(self._X, [first])}, or are in another order."
            )
        if not names.is_unique:
            repeated = names[names.duplicated()].unique().tolist()
            raise ValueError(f"Region names repeat: {name_some(repeated)}.")
        return np.array([str(name) for name in names], dtype=object)
