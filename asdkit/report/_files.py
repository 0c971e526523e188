"""Write files without overwriting results or handing formulas to a spreadsheet."""

import re
from os import PathLike
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

# What starts a formula: in the cell, or in a piece of it where the spreadsheet's locale
# splits on semicolons or tabs and so disregards the quotes. A plain number is none.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])(?![+-]?\d*\.?\d+\Z)')


def new_folder(path: str | PathLike[str]) -> Path:
    """Return an empty folder for results, leaving earlier results as they are.

    Parameters
    ----------
    path : path-like
        The wanted folder, which is created if need be. If it holds anything, a new
        subfolder is used: ``run-2``, then ``run-3``, and so on.

    Returns
    -------
    pathlib.Path
        An empty folder.

    Examples
    --------
    >>> import tempfile
    >>> from asdkit.report import new_folder
    >>> with tempfile.TemporaryDirectory() as results:
    ...     (new_folder(results) / "scores.csv").touch()
    ...     new_folder(results).name
    'run-2'
    """
    folder = Path(path).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        return folder
    number = 2
    while True:
        try:
            (folder / f"run-{number}").mkdir()
        except FileExistsError:
            number += 1
        else:
            return folder / f"run-{number}"


def write_csv(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table as UTF-8 CSV in which text stays text.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, in cells,
    index and header alike. Numbers keep their sign and full precision.

    Parameters
    ----------
    table : pandas.DataFrame
        Its index is written if it has a name.
    path : path-like
        A file that does not exist yet.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from asdkit.report import write_csv
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sites.csv")
    ...     write_csv(pd.DataFrame({"site": ["=1+1"], "effect": [-0.5]}), path)
    ...     path.read_text().split()
    ['site,effect', "'=1+1,-0.5"]
    """
    table = flatten(table)
    for position, dtype in enumerate(table.dtypes):
        if not is_numeric_dtype(dtype):
            column = table.iloc[:, position].astype(object)
            table.isetitem(position, column.map(_as_text, na_action="ignore").array)
    header = [_as_text(name) for name in table.columns]
    table.to_csv(path, mode="x", index=False, header=header, lineterminator="\r\n")


def flatten(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy with one row of column names and the named index as columns."""
    names = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in table.columns
    ]
    table = table.set_axis(names, axis=1)
    levels = [name for name in table.index.names if name not in (None, *names)]
    return (table.reset_index(levels) if levels else table).reset_index(drop=True)


def _as_text(value: object) -> str:
    return str(value) if isinstance(value, float) else _FORMULA.sub("'", str(value))
