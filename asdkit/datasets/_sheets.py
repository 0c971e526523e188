"""Tables of text, such as a participants table, from CSV, TSV or a workbook."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from asdkit.datasets._text import read_text, trim

MOST_BYTES = 200_000_000
MOST_TITLE_ROWS = 50


def squash(text: object) -> str:
    """Reduce a name to its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", str(text).casefold())


def read_sheet(path: Path, key_names: Sequence[str]) -> pd.DataFrame:
    """Read the table whose header, below any title, has one of these squashed names."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"is larger than {MOST_BYTES // 10**6} MB")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            sheets = pd.read_excel(
                path, None, header=None, dtype=str, na_filter=False, engine="openpyxl"
            )
            readings = [
                iter(sheet.fillna("").to_numpy().tolist()) for sheet in sheets.values()
            ]
        else:
            sheets, text = {}, read_text(path, "an xlsx workbook or UTF-8 text")
            readings = [_split(text, separator) for separator in "\t,;|"]
        tops = [_read_to_header(rows, key_names) for rows in readings]
        # The right separator, or sheet, gives the widest header.
        widths = [len(trim(top[-1])) * found for top, found in tops]
        if not any(widths):
            first = next((row for row in tops[0][0] if any(row)), [])
            raise ValueError(
                f"has no column named one of {list(key_names)}, in any letter case; "
                f"it starts with {str(first)[:200]}"
            )
        rivals = [s for s, n in zip(sheets, widths, strict=False) if n == max(widths)]
        if len(rivals) > 1:
            raise ValueError(f"has the table in the sheets {rivals}; keep only one")
        best = widths.index(max(widths))
        return _as_frame(tops[best][0], readings[best])
    except (ValueError, csv.Error, BadZipFile, KeyError) as error:
        raise ValueError(f"Cannot read {path}: {error}.") from None


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _read_to_header(
    rows: Iterator[list[str]], key_names: Sequence[str]
) -> tuple[list[list[str]], bool]:
    top = [[""]]
    for row in islice(rows, MOST_TITLE_ROWS):
        top.append(list(map(str.strip, row)))
        if set(key_names) & set(map(squash, row)):
            return top, True
    return top, False


def _as_frame(top: list[list[str]], rows: Iterator[list[str]]) -> pd.DataFrame:
    header = trim(top[-1])
    body = []
    for number, row in enumerate(rows, len(top)):
        cells = list(map(str.strip, row))
        if not any(cells) or cells[0].startswith("# "):
            continue
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise ValueError(
                f"row {number} has {len(cells)} cells where the header has "
                f"{len(header)}; it is cut short, or a separator is not quoted"
            )
        body.append(cells[: len(header)])
    return pd.DataFrame(body, columns=header, dtype=object)
