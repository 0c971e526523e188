"""From a file to a checked array, and from many arrays to one set of regions."""

from collections import Counter
from pathlib import Path

import numpy as np

from asdkit.datasets._batch import Problems
from asdkit.datasets._clocks import find_clocks
from asdkit.datasets._files import is_image
from asdkit.datasets._matching import DUPLICATES, Runs, joined_runs
from asdkit.datasets._regions import find_order
from asdkit.datasets._text import Table, read_numbers

MOST_BYTES = 500_000_000
FEWEST_VOLUMES = 3
TOLERANCE = 1e-4


def read_table(path: Path, variable: str | None = None) -> Table:
    """Read a table of numbers from a text, NumPy or MATLAB file."""
    if is_image(path):
        raise ValueError("is an image; pass a labels image or a masker as atlas=")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"is larger than {MOST_BYTES // 10**6} MB")
    match path.suffix.lower():
        case ".npy":
            with path.open("rb") as file:
                values = np.lib.format.read_array(file, allow_pickle=False).squeeze()
        case ".mat":
            values = _read_matlab(path, variable)
        case _:
            return read_numbers(path)
    if values.ndim != 2 or values.dtype.kind not in "iuf":
        raise ValueError(f"holds {values.dtype} of shape {values.shape}, not a table")
    return Table(np.asarray(values, dtype=float))


def _read_matlab(path: Path, variable: str | None) -> np.ndarray:
    from scipy.io import loadmat

    try:
        contents = loadmat(path, squeeze_me=True)
    except NotImplementedError:
        raise ValueError("is in MATLAB's v7.3 format; save it with -v7") from None
    except Exception as error:  # A damaged file raises whatever its bytes lead to.
        raise ValueError(f"is damaged or no MATLAB file ({error})") from None
    tables = {
        name: value
        for name, value in contents.items()
        if isinstance(value, np.ndarray) and value.ndim == 2
        if value.dtype.kind in "iuf"
    }
    if variable is None and len(tables) == 1:
        (variable,) = tables
    if variable not in tables:
        raise ValueError(f"has the tables {list(tables)}; name one with variable=")
    return tables[variable]


def read_scan(path: Path, variable: str | None, transpose: bool) -> Table:
    """Read and check a file's time series or matrix."""
    return check_scan(_drop_clocks(read_table(path, variable)), transpose)


def _drop_clocks(table: Table) -> Table:
    values, columns, rows = table
    if not (clocks := find_clocks(values, columns)):
        return table
    names = columns and [name for n, name in enumerate(columns) if n not in clocks]
    return Table(np.delete(values, clocks, axis=1), names, rows)


def check_scan(table: Table, transpose: bool) -> Table:
    """Return a finite time series, or a correlation matrix with `rows` set."""
    values, columns, rows = table
    if (matrix := _as_correlations(values)) is not None:
        if rows and columns and rows != columns:
            raise ValueError("has different names for its rows and its columns")
        table = Table(matrix, columns or rows, rows or [])
    elif transpose:
        values, columns, _ = _drop_clocks(Table(values.T, rows))
        table = Table(_as_timeseries(values), columns)
    elif rows:
        raise ValueError(
            f"has names, such as {rows[0]!r}, in its first column; if the rows are "
            "regions, it is transposed (pass transpose=True)"
        )
    else:
        table = Table(_as_timeseries(values), columns)
    names = table.columns or []
    if len(set(map(str.casefold, names)) - {""}) < len(names):
        counts = Counter(map(str.casefold, names))
        bad = [name for name in names if not name or counts[name.casefold()] > 1]
        raise ValueError(f"has empty or repeated region names: {bad[:6]}")
    return table


def _as_timeseries(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        missing = np.isnan(values)
        uncovered, censored = missing.all(axis=0), missing.all(axis=1)
        values = np.where(uncovered, 0.0, values)
        wrong = np.argwhere(~np.isfinite(values) & ~censored[:, None]) + 1
        if len(wrong):
            raise ValueError(
                f"has a missing or infinite value at volume {wrong[0, 0]}, region "
                f"{wrong[0, 1]}; only whole regions or whole volumes may be missing"
            )
        values = values[~censored]
    if len(values) < FEWEST_VOLUMES or values.shape[1] < 2:
        raise ValueError(f"has shape {values.shape}: too few volumes or regions")
    if (values[0] == values[-1]).all() and (values == values[0]).all():
        raise ValueError("is constant in every region")
    return values


def _as_correlations(values: np.ndarray) -> np.ndarray | None:
    """Return a symmetric or triangular matrix as Pearson's r, and otherwise None."""
    if len(values) < values.shape[1] and np.isnan(values[0]).any():
        # An uncovered region's row of empty cells was read as an empty line.
        covered = ~np.isnan(values).all(axis=0)
        if covered.sum() == len(values):
            values, rows = np.full((len(covered),) * 2, np.nan), values
            values[covered] = rows
    if len(values) != values.shape[1] or len(values) < 2:
        return None
    diagonal = np.diagonal(values)
    is_fisher_z = np.isposinf(diagonal).any()
    diagonal = diagonal[np.isfinite(diagonal) & (diagonal != 0)]
    matrix = np.where(np.isnan(values), 0.0, values)
    np.fill_diagonal(matrix, 0.0)
    if not np.triu(matrix).any() or not np.tril(matrix).any():
        matrix = matrix + matrix.T
    elif not np.allclose(matrix, matrix.T, rtol=0, atol=TOLERANCE):
        # A time series can be square too, but not with one value down its diagonal.
        if not np.allclose(diagonal, diagonal[:1], rtol=TOLERANCE, atol=0):
            return None
        raise ValueError(
            "is a connectivity matrix, but not symmetric: pass the correlations as "
            "they were before any thresholding by row, or symmetrise them"
        )
    if is_fisher_z:
        matrix = np.tanh(matrix)
    if not matrix.any():
        raise ValueError("is a matrix without any connection")
    if np.abs(matrix).max() > 1 + TOLERANCE or (abs(diagonal - 1) > TOLERANCE).any():
        raise ValueError(
            "is a symmetric matrix, but not of correlations: convert Fisher's z with "
            "tanh, and scale a covariance to a unit diagonal"
        )
    matrix = ((matrix + matrix.T) / 2).clip(-1, 1)
    np.fill_diagonal(matrix, 1.0)
    return matrix


def align_scans(
    tables: dict[Path, Table], problems: Problems
) -> tuple[dict[Path, np.ndarray], list[str] | None, bool]:
    """Return the arrays in one order of regions, its names, and if they are matrices.

    Files are held against what most files have.
    """
    kinds = Counter((t.values.shape[1], t.rows is not None) for t in tables.values())
    n_regions, matrices = max(kinds, key=kinds.__getitem__, default=(0, False))
    headers = Counter(
        tuple(table.columns)
        for table in tables.values()
        if table.columns and len(table.columns) == n_regions
    )
    names = list(max(headers, key=headers.__getitem__)) if headers else None

    arrays = {}
    for path, (values, columns, rows) in tables.items():
        if (rows is not None) != matrices:
            kind = "Time series among matrices" if matrices else "Matrices among series"
            problems.add(f"{kind} (choose one kind with pattern=)", path)
        elif values.shape[1] != n_regions:
            same_rows = len(values) == n_regions
            problems.add(
                f"Files without the {n_regions} regions that most have",
                f"{path}: {len(values)} rows, {values.shape[1]} columns"
                + "; it looks transposed" * same_rows,
            )
        elif names is None or columns is None or columns == names:
            arrays[path] = values
        elif (order := find_order(columns, names)) is not None:
            arrays[path] = reorder(values, order, matrices)
        else:
            own = [name for name in columns if name not in names]
            problems.add(
                "Files with other region names than most", f"{path}: {own[:5]}"
            )
    if len(kinds) > 1 and len({len(t.values) for t in tables.values()}) == 1:
        problems.add(
            "All have as many rows", "if these are regions, pass transpose=True"
        )
    return arrays, names, matrices


def reorder(values: np.ndarray, order: list[int], matrix: bool) -> np.ndarray:
    if order == sorted(order):
        return values
    return values[np.ix_(order, order)] if matrix else values[:, order]


def refuse_transposed(scans: list[np.ndarray], example: Path) -> None:
    """Raise if the tables are smooth along their rows, as only time is."""
    if scans[0].shape[1] < 30:
        return
    across, far, down = [], [], []
    for scan in scans[:10]:
        by_column, by_row = _standardize(scan), _standardize(scan.T)
        centred = _standardize(by_row.T)
        across.append((centred[:, 1:] * centred[:, :-1]).mean(axis=0))
        far.append((centred[:, 15:] * centred[:, :-15]).mean())
        down.append((by_column[1:] * by_column[:-1]).mean())
    # Every volume resembles the next, whereas some neighbouring regions do not.
    weakest = np.quantile(np.mean(across, axis=0), 0.05)
    if weakest > max(0.4, 0.4 + float(np.mean(far)), float(np.mean(down))):
        raise ValueError(
            f"Files such as {example} look transposed: each column resembles the "
            "next, as volumes do. Say whether the rows are regions with "
            "transpose=True or transpose=False."
        )


def _standardize(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    varies = (values != values[0]).any(axis=0)
    return centred / np.where(varies, centred.std(axis=0), np.inf)


def join_runs(
    runs: Runs, arrays: dict[Path, np.ndarray], matrices: bool, problems: Problems
) -> np.ndarray:
    """Standardise and join the runs of a session, or average their matrices."""
    if not all(path in arrays for path in runs.values()):
        return np.empty((0, 0))  # The reason is among the problems already.
    if len(runs) == 1:
        return arrays[next(iter(runs.values()))]
    parts = {run: arrays[path] for run, path in runs.items()}
    for whole in joined_runs(runs):
        pieces = [part for run, part in parts.items() if set(whole) < set(run)]
        if len(pieces) < 2 or not (
            matrices or len(parts[whole]) == sum(map(len, pieces))
        ):
            problems.add(DUPLICATES, " and ".join(map(str, runs.values())))
        del parts[whole]
    if matrices:
        return np.mean(list(parts.values()), axis=0)
    return np.concatenate([_standardize(part) for part in parts.values()])
