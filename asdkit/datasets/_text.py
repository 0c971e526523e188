"""Tables of numbers in text files, as programs and spreadsheets write them."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null", "none", "<na>"})
NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# Smaller files are read before the compiled reader has been loaded.
COMPILED_FROM_BYTES = 8192


class Table(NamedTuple):
    """Numbers with the labels that the file gives their columns and rows."""

    values: np.ndarray
    columns: list[str] | None = None
    rows: list[str] | None = None


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8 text; save it as UTF-8") from None


def read_numbers(data: bytes) -> Table:
    """Read a table of numbers below any title, comments and header."""
    data = data.removeprefix(BOM_UTF8)
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    ends_in_newline = data.endswith((b"\n", b"\r"))
    if not ends_in_newline:
        data += b"\n"
    separator = _find_separator(data)
    header, start, first = _find_first_row(data, separator)

    values, rows = None, None
    if len(data) >= COMPILED_FROM_BYTES:
        from asdkit.datasets._decimals import parse_decimals

        values = parse_decimals(data, start, separator, len(first))
    if values is None:
        values, rows = _parse_cells(data, start, separator)
    if not ends_in_newline:
        _check_last_number(data, separator)
    return _label_columns(values, rows, header, separator)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split() if separator == " " else line.split(separator)
    return [cell.strip() for cell in cells]


def _find_separator(data: bytes) -> str:
    """Tell the separator from what stands between numbers half-way down the file."""
    sample = data[len(data) // 2 :][:1000] if len(data) > 2000 else data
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
    cells = [cell for cell in cells[:9] if cell]
    numbers = sum(bool(NUMBER.fullmatch(c)) or c.lower() in MISSING for c in cells)
    return numbers >= 2 and 2 * numbers > len(cells) and not cells[0].startswith("#")


def _find_first_row(data: bytes, separator: str) -> tuple[str, int, list[str]]:
    """Return the last line above the numbers, where they start, and their first row."""
    header, start = "", 0
    for raw in io.BytesIO(data):
        line = decode(raw).rstrip("\r\n")
        cells = _split(line, separator)
        if _is_data(cells):
            return header, start, _split(line.rstrip(), separator)
        if any(cells):
            header = line
        start += len(raw)
    raise ValueError("holds no table of numbers")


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
    width = len(rows[len(rows) // 2])
    for number, cells in zip(numbers, rows, strict=True):
        if len(cells) < width or any(cells[width:]):
            cause = "; the file is cut short" if number == numbers[-1] else ""
            raise ValueError(
                f"line {number} has {len(cells)} values where others have {width}"
                + cause * (len(cells) < width)
            )
    labelled = all(
        cells[0].lower() not in MISSING and not NUMBER.fullmatch(cells[0])
        for cells in rows[1:]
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


def _label_columns(
    values: np.ndarray, rows: list[str] | None, header: str, separator: str
) -> Table:
    """Match the header to the columns, and drop spreadsheet padding and row numbers."""
    names = _split(re.sub(r"^#\s+", "", header), separator)
    if separator == " " and "\t" in header:
        names = _split(header.removeprefix("# ").strip(), "\t")
    if not _fits(names, values) and _is_numbered(values):
        corner = [""] * int(np.isnan(values[0, 0]))
        names = corner + [f"{n:.0f}" for n in values[0, len(corner) :]]
        values, rows = values[1:], rows and rows[1:]
    elif rows is not None and len(names) > values.shape[1]:
        names = names[1:]

    while names and not names[-1]:
        names.pop()
    if len(names) < 2 or (header.startswith("# ") and not _fits(names, values)):
        names = []
    if rows is None and _counts_rows(values):
        values = values[:, 1:]
        names = names[len(names) > values.shape[1] :]
    if names and np.isnan(values[:, len(names) :]).all():
        values = values[:, : len(names)]
    if names and len(names) != values.shape[1]:
        if separator != " " or len(names) > values.shape[1] / 2:
            raise ValueError(
                f"has {len(names)} names in its header but {values.shape[1]} columns"
            )
        names = []
    return Table(values, [name.removeprefix("#") for name in names] or None, rows)


def _fits(names: list[str], values: np.ndarray) -> bool:
    return sum(map(bool, names)) in (values.shape[1], values.shape[1] - 1) and (
        len(names) > 1
    )


def _is_numbered(values: np.ndarray) -> bool:
    """Tell whether the first row is a header of region numbers."""
    first = values[0, int(np.isnan(values[0, 0])) :]
    if len(values) < 2 or not (first[0] >= 0 and (first == first.round()).all()):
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
