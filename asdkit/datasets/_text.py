"""Tables of numbers in text files, as programs and spreadsheets write them."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asdkit.datasets._clocks import is_clock

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null", "none", "<na>"})
NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
COMMENT = re.compile(r"#+($|\s|\d)")
INDEX_NAMES = {"", "unnamed: 0", "index"}
# Commas may be decimal commas, and spaces may pad any other separator.
SEPARATORS = "\t;|, "


class Table(NamedTuple):
    """Numbers with the labels that the file gives their columns and rows."""

    values: np.ndarray
    columns: list[str] | None = None
    rows: list[str] | None = None


def read_text(path: Path, formats: str = "UTF-8 text") -> str:
    try:
        return unicodedata.normalize("NFC", path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"is not {formats}; save it as such") from None


def read_numbers(path: Path) -> Table:
    """Read a table of numbers below any title, comments and header."""
    lines = read_text(path).split("\n")
    separator, start = _find_layout(lines)
    try:
        values, rows = _parse_plain(lines[start:], separator), None
    except ValueError:
        values, rows = _parse_cells(lines, start, separator)
    if lines[-1]:
        _check_last_number(lines, separator)
    n_cells = len(_split(lines[start], separator))
    names = _find_names(lines[:start], separator, values.shape[1], n_cells)
    if not names and separator == "," and all(map(NUMBER.fullmatch, lines[start:-1])):
        raise ValueError(
            "may have two columns, or one with decimal commas; name them in a header"
        )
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


def _is_data(line: str, separator: str, fewest: int) -> bool:
    """Tell whether a line starts with mostly numbers, and at least this many."""
    cells = list(islice(filter(None, _split(line, separator)), 9))
    numbers = sum(bool(NUMBER.fullmatch(c)) or c.lower() in MISSING for c in cells)
    mostly = numbers >= fewest and 2 * numbers > len(cells)
    return mostly and not COMMENT.match(cells[0])


def _find_layout(lines: list[str]) -> tuple[str, int]:
    """Return the separator, and the line at which the numbers start."""
    # A lone number is a title, unless the table has only one column.
    for fewest in (2, 1):
        # The last rows vote, as they are furthest from titles and headers.
        votes = (
            next((mark for mark in SEPARATORS if _is_data(line, mark, fewest)), "")
            for line in reversed(lines)
        )
        if counts := Counter(islice(filter(None, votes), 3)):
            separator = max(SEPARATORS, key=counts.__getitem__)
            rows = (
                n for n, row in enumerate(lines) if _is_data(row, separator, fewest)
            )
            return separator, next(rows)
    raise ValueError("holds no table of numbers")


def _parse_plain(lines: list[str], separator: str) -> np.ndarray:
    lines = [line.replace("n/a", "nan") for line in lines]
    return np.loadtxt(
        lines, delimiter=separator.strip(" ") or None, comments=None, ndmin=2
    )


def _body(
    lines: list[str], start: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines[start:], start + 1):
        cells = _split(line, separator)
        if any(cells) and not line.startswith(("# ", "#\t")):
            yield number, cells


def _parse_cells(
    lines: list[str], start: int, separator: str
) -> tuple[np.ndarray, list[str] | None]:
    """Read any table cell by cell, and say exactly what is wrong with a bad one."""
    numbers, rows = zip(*_body(lines, start, separator), strict=True)
    widths = Counter(len(trim(cells)) for cells in rows)
    # A censored volume may be empty but for its time, however many there are.
    width = max(widths, key=lambda n: (n > 1, widths[n]))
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


def _check_last_number(lines: list[str], separator: str) -> None:
    """Notice a cut inside the very last number of a table with fixed decimals."""
    cells = [cell for line in lines[-3:] for cell in _split(line, separator)]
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
        if max(1, n_columns - 1) <= len(names) <= n_cells:
            return [name.removeprefix("#") for name in names]
        if len(names) > max(1, n_columns / 2) and not line.startswith("# "):
            raise ValueError(f"has {len(names)} names above {n_columns} columns")
    return None


def _label(
    values: np.ndarray, names: list[str] | None, rows: list[str] | None
) -> Table:
    """Match the names to the columns, and drop an index that was saved with them."""
    if names is None and _is_numbered(values):
        names = ["" if np.isnan(n) else f"{n:.0f}" for n in values[0]]
        values, rows = values[1:], rows and rows[1:]
    elif names and rows and len(names) > values.shape[1]:
        names = names[1:]
    if names and len(names) > values.shape[1]:
        # The last regions are there by name, with empty cells.
        padding = ((0, 0), (0, len(names) - values.shape[1]))
        values = np.pad(values, padding, constant_values=np.nan)
    if names and rows is None:
        if len(names) < values.shape[1] and is_clock(values[:, 0]):
            names = ["", *names]
        if names[0].lower() in INDEX_NAMES:
            values, names = values[:, 1:], names[1:]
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
    return bool(first.min() <= 1 and (np.diff(np.sort(first)) == 1).all())
