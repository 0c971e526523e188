"""Tables of numbers in text files, as programs and spreadsheets write them."""

import csv
import io
import re
import unicodedata
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null", "none", "<na>"})
NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
COMMENT = re.compile(r"#+($|\s|\d)")
ROW_COUNTERS = {"", "unnamed: 0", "index", "time", "tr", "volume", "frame", "timepoint"}
MOST_HEAD_LINES = 1000


class Table(NamedTuple):
    """Numbers with the labels that the file gives their columns and rows."""

    values: np.ndarray
    columns: list[str] | None = None
    rows: list[str] | None = None


def decode(data: bytes) -> str:
    try:
        return unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8 text; save it as UTF-8") from None


def read_numbers(data: bytes) -> Table:
    """Read a table of numbers below any title, comments and header."""
    data = data.removeprefix(BOM_UTF8)
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    ends_in_newline = data.endswith(b"\n")
    if not ends_in_newline:
        data += b"\n"
    separator = _find_separator(data)
    head, start, first = _find_first_row(data, separator)

    try:
        values, rows = _parse_plain(data[start:], separator), None
    except ValueError:
        values, rows = _parse_cells(data, start, separator)
    if not ends_in_newline:
        _check_last_number(data, separator)
    names = _find_names(head, separator, values.shape[1], len(first))
    with np.errstate(invalid="ignore"):
        return _label(values, names, rows)


def trim(cells: list[str]) -> list[str]:
    """Drop the empty cells at the end of a row."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split() if separator == " " else line.split(separator)
    return list(map(str.strip, cells))


def _find_separator(data: bytes) -> str:
    """Tell the separator from what stands between numbers half-way down the file."""
    sample = data[len(data) // 2 :][:400] if len(data) > 2000 else data
    counts = {
        separator: len(re.findall(rb'[\da]"? *%b *"?[-+.\dn]' % mark, sample))
        for separator, mark in [("\t", b"\t"), (";", b";"), ("|", rb"\|"), (",", b",")]
    }
    counts[" "] = len(re.findall(rb'\d"? +"?[-+.\d]', sample))
    # Commas may be decimal commas, of which a row has more than separators.
    most = max(counts.values())
    order = "\t;| ," if b"." not in sample else "\t;|, "
    return next(mark for mark in order if counts[mark] >= 0.4 * most)


def _is_data(cells: list[str]) -> bool:
    cells = list(islice(filter(None, cells), 9))
    numbers = sum(bool(NUMBER.fullmatch(c)) or c.lower() in MISSING for c in cells)
    return numbers >= 2 and 2 * numbers > len(cells) and not COMMENT.match(cells[0])


def _find_first_row(data: bytes, separator: str) -> tuple[list[str], int, list[str]]:
    """Return the lines above the numbers, where these start, and their first row."""
    head: list[str] = []
    start = 0
    for raw in islice(io.BytesIO(data), MOST_HEAD_LINES):
        line = decode(raw).rstrip("\r\n")
        cells = _split(line, separator)
        if _is_data(cells):
            return head, start, cells
        if any(cells):
            head.append(line)
        start += len(raw)
    raise ValueError("holds no table of numbers")


def _parse_plain(body: bytes, separator: str) -> np.ndarray:
    lines = io.BytesIO(body.replace(b"n/a", b"nan"))
    return np.loadtxt(
        lines, delimiter=separator.strip(" ") or None, comments=None, ndmin=2
    )


def _body(data: bytes, start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = decode(data[start:]).split("\n")
    for number, line in enumerate(lines, data.count(b"\n", 0, start) + 1):
        cells = _split(line.rstrip("\r"), separator)
        if any(cells) and not line.startswith(("# ", "#\t")):
            yield number, cells


def _parse_cells(
    data: bytes, start: int, separator: str
) -> tuple[np.ndarray, list[str] | None]:
    """Read any table cell by cell, and say exactly what is wrong with a bad one."""
    numbers, rows = zip(*_body(data, start, separator), strict=True)
    width = Counter(len(trim(cells)) for cells in rows).most_common(1)[0][0]
    for number, cells in zip(numbers, rows, strict=True):
        if len(cells) < width or any(cells[width:]):
            cause = "; the file is cut short" if number == numbers[-1] else ""
            raise ValueError(
                f"line {number} has {len(trim(cells))} values where others have {width}"
                + cause * (len(cells) < width)
            )
    labelled = all(
        cells[0].lower() not in MISSING and not NUMBER.fullmatch(cells[0])
        for cells in rows[len(rows) > 1 :]
    )
    decimal_comma = separator != "," and not any("." in "".join(r[1:]) for r in rows)
    values = np.empty((len(rows), width - labelled))
    for row, (number, cells) in enumerate(zip(numbers, rows, strict=True)):
        try:
            values[row] = cells[labelled:width]
        except ValueError:
            values[row] = [
                _to_float(cell, decimal_comma, number) for cell in cells[labelled:width]
            ]
    return values, [cells[0] for cells in rows] if labelled else None


def _to_float(cell: str, decimal_comma: bool, line: int) -> float:
    if cell.lower() in MISSING:
        return np.nan
    text = cell.replace("\u2212", "-")
    try:
        return float(text.replace(",", ".") if decimal_comma else text)
    except ValueError:
        raise ValueError(f"line {line} has {cell[:40]!r}, not a number") from None


def _check_last_number(data: bytes, separator: str) -> None:
    """Notice a cut inside the very last number of a table with fixed decimals."""
    lines = decode(data).splitlines()[-3:]
    cells = [cell for line in lines for cell in _split(line, separator)]
    *others, last = (len(cell.partition(".")[2]) for cell in cells)
    if len(others) > 8 and len(set(others)) == 1 and last < others[0]:
        raise ValueError(f"ends in {cells[-1]!r}, in mid-number; the file is cut short")


def _find_names(
    head: list[str], separator: str, n_columns: int, n_cells: int
) -> list[str] | None:
    """Pick the header from among titles and comments, by its number of cells."""
    for line in reversed(head):
        mark = "\t" if separator == " " and "\t" in line else separator
        names = trim(_split(re.sub(r"^#\s+", "", line), mark))
        # R leaves out the name of its column of row numbers.
        if max(2, n_columns - 1) <= len(names) <= n_cells:
            return [name.removeprefix("#") for name in names]
        if len(names) > max(1, n_columns / 2) and not line.startswith("# "):
            raise ValueError(f"has {len(names)} names above {n_columns} columns")
    return None


def _label(
    values: np.ndarray, names: list[str] | None, rows: list[str] | None
) -> Table:
    """Match the names to the columns, and drop a column that only numbers the rows."""
    if names is None and _is_numbered(values):
        names = ["" if np.isnan(n) else f"{n:.0f}" for n in values[0]]
        values, rows = values[1:], rows and rows[1:]
    elif names and rows and len(names) > values.shape[1]:
        names = names[1:]
    if names and len(names) > values.shape[1]:
        # The last regions are there by name, with empty cells.
        padding = ((0, 0), (0, len(names) - values.shape[1]))
        values = np.pad(values, padding, constant_values=np.nan)
    if rows is None:
        first = names[0] if names and len(names) == values.shape[1] else None
        if (first is not None and first.lower() in ROW_COUNTERS) or _counts_rows(
            values
        ):
            values, names = values[:, 1:], names and names[first is not None :]
    if names and len(names) != values.shape[1]:
        raise ValueError(f"has {len(names)} names above {values.shape[1]} columns")
    return Table(values, names, rows)


def _is_numbered(values: np.ndarray) -> bool:
    """Tell whether the first row is a header of region numbers."""
    first = values[0, int(np.isnan(values[0, 0])) :]
    if min(values.shape) < 2 or not (first[0] >= 0 and (first == first.round()).all()):
        return False
    if (values[1:] % 1 > 0).any():
        return len(np.unique(first)) == len(first)
    return bool(first[0] <= 1 and (np.diff(first) == 1).all())


def _counts_rows(values: np.ndarray) -> bool:
    """Tell whether the first column is a row number or a clock, and no signal."""
    if len(values) < 4 or values.shape[1] < 3:
        return False
    steps = np.diff(values[:, :2], axis=0)
    even = (steps[0] > 0) & (np.abs(steps - steps[0]) <= 0.02 * steps[0]).all(axis=0)
    return bool(even[0] and not even[1])
