"""A table's cells as the page shows them."""

from numbers import Integral, Real
from typing import Any

import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_float_dtype, is_scalar

_MISSING = "\N{EN DASH}"


def format_table(table: pd.DataFrame) -> dict[str, list[Any]]:
    """Return the header, which columns hold numbers, and the rows as text."""
    header = list(table.columns)
    numeric = [is_any_real_numeric_dtype(dtype) for dtype in table.dtypes]
    columns = [_format_column(column) for _, column in table.items()]
    for k in reversed(range(len(header))):
        if header[k + 1 : k + 3] == [f"{header[k]}_low", f"{header[k]}_high"]:
            columns[k] = [
                value if low == _MISSING else f"{value} [{low}, {high}]"
                for value, low, high in zip(*columns[k : k + 3], strict=True)
            ]
            del header[k + 1 : k + 3], numeric[k + 1 : k + 3], columns[k + 1 : k + 3]
    return {
        "header": header,
        "numeric": numeric,
        "rows": list(zip(*columns, strict=True)),
    }


def _format_column(column: pd.Series) -> list[str]:
    spec = ".3f"
    if is_float_dtype(column) and column.notna().any():
        largest = column.abs().max()
        spec = ".1f" if largest >= 10 else "#.3g" if 0 < largest < 0.02 else spec
    return [_format_cell(value, spec) for value in column]


def _format_cell(value: Any, spec: str) -> str:
    if is_scalar(value) and pd.isna(value):
        return _MISSING
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    text = format(value, spec)
    # A small p-value must not read as zero.
    return f"{value:.1e}" if value and not float(text) else text
