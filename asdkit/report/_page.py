"""Collect text, tables and figures, and write them as one page."""

from __future__ import annotations

import base64
import json
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata, resources
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import asdkit
from asdkit.report._cells import format_table
from asdkit.report._files import flatten, new_folder, write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "torch",
    "skorch",
    "numba",
    "nilearn",
    "matplotlib",
)
_DOTS_PER_INCH = 200
_PIXELS_PER_INCH = 100


def versions() -> dict[str, str]:
    """Return the versions of asdkit, Python and the libraries behind the numbers.

    Returns
    -------
    dict of str to str
        Version by name.

    Examples
    --------
    >>> from asdkit.report import versions
    >>> list(versions())[:3]
    ['asdkit', 'python', 'numpy']
    """
    return {
        "asdkit": asdkit.__version__,
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in _LIBRARIES},
    }


@dataclass
class _Section:
    title: str
    blocks: list[dict[str, Any]] = field(default_factory=list)


class Report:
    """A page of text, tables and figures that opens anywhere, offline.

    Content appears in the order in which it is added. All text is escaped, and the page
    has no scripts and loads nothing. Tables and figures are also written as files.

    Parameters
    ----------
    title : str
        The page's heading.

    Examples
    --------
    >>> import tempfile
    >>> import pandas as pd
    >>> from asdkit.plotting import plot_roc
    >>> from asdkit.report import Report
    >>> report = Report("My study")
    >>> report.section("Scores")
    >>> report.table("scores", pd.DataFrame({"auc": [0.75]}), "Out-of-fold scores.")
    >>> ax = plot_roc([0, 1], [0.2, 0.7], ax=report.figure("roc", "ROC curve."))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sorted(path.name for path in report.write(folder).parent.iterdir())
    ['figures', 'report.html', 'scores.csv']
    """

    def __init__(self, title: str) -> None:
        self.title = title
        self._sections = [_Section("")]
        self._tables: dict[str, pd.DataFrame] = {}
        self._figures: dict[str, Figure] = {}
        self._settings: dict[str, object] = {}

    def section(self, title: str) -> None:
        """Start a section.

        Parameters
        ----------
        title : str
            Its heading.
        """
        self._sections.append(_Section(title))

    def text(self, text: str) -> None:
        """Add a paragraph.

        Parameters
        ----------
        text : str
            Plain text.
        """
        self._add(kind="text", text=text)

    def note(self, text: str) -> None:
        """Add a highlighted paragraph.

        Parameters
        ----------
        text : str
            A caveat that readers must not miss, in plain text.
        """
        self._add(kind="note", text=text)

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        caption: str = "",
        *,
        show: bool | Sequence[str] = True,
    ) -> None:
        """Add a table: rounded on the page, and in full as ``<name>.csv``.

        The page shows columns such as ``auc``, ``auc_low`` and ``auc_high`` as one.

        Parameters
        ----------
        name : str
            The file's name: letters, digits, ``_`` and ``-``.
        table : pandas.DataFrame
            Its index is included if it has a name.
        caption : str, default=""
            What the table shows.
        show : bool or sequence of str, default=True
            The columns to show on the page. With ``False``, it has only the caption
            and the file's name.
        """
        _check_name(name, self._tables)
        self._tables[name] = table.copy()
        shown = table if isinstance(show, bool) else table[list(show)]
        cells = format_table(flatten(shown)) if show else {}
        self._add(kind="table", file=f"{name}.csv", caption=caption, **cells)

    def figure(
        self,
        name: str,
        caption: str = "",
        *,
        size: tuple[float, float] = (4.6, 4),
        **grid: Any,
    ) -> Any:
        """Add a figure to draw on, which is also saved as ``figures/<name>.png``.

        Parameters
        ----------
        name : str
            The file's name: letters, digits, ``_`` and ``-``.
        caption : str, default=""
            What the figure shows.
        size : tuple of float, default=(4.6, 4)
            Width and height in inches. The page is about ten inches wide.
        **grid
            Passed to :meth:`matplotlib.figure.Figure.subplots`, such as ``ncols``.

        Returns
        -------
        matplotlib.axes.Axes or ndarray of Axes
            Empty axes, which pyplot does not know of.
        """
        from matplotlib.figure import Figure

        _check_name(name, self._figures)
        self._figures[name] = figure = Figure(figsize=size, layout="constrained")
        width = round(size[0] * _PIXELS_PER_INCH)
        self._add(kind="figure", name=name, caption=caption, width=width)
        return figure.subplots(**grid)

    def settings(self, settings: Mapping[str, object]) -> None:
        """Add a section of settings and versions, also saved as ``settings.json``.

        Parameters
        ----------
        settings : mapping
            All that is needed to repeat the run, such as the seed.
        """
        self._settings = {**settings, "versions": versions()}
        self.section("Settings and versions")
        self._add(kind="pairs", pairs=dict(settings))
        self._add(kind="pairs", pairs=self._settings["versions"])

    def write(self, folder: str | PathLike[str]) -> Path:
        """Write ``report.html`` and its tables and figures.

        Parameters
        ----------
        folder : path-like
            Where to write. If it is not empty, a numbered subfolder is used; see
            :func:`new_folder`.

        Returns
        -------
        pathlib.Path
            The page.
        """
        import jinja2

        folder = new_folder(folder)
        # Numbers go first, so that a figure that cannot be drawn loses none of them.
        for name, table in self._tables.items():
            write_csv(table, folder / f"{name}.csv")
        if self._settings:
            text = json.dumps(self._settings, indent=2, default=str)
            (folder / "settings.json").write_text(text + "\n", encoding="utf-8")
        images = {}
        for name, figure in self._figures.items():
            path = folder / "figures" / f"{name}.png"
            path.parent.mkdir(exist_ok=True)
            figure.savefig(path, dpi=_DOTS_PER_INCH)
            images[name] = base64.b64encode(path.read_bytes()).decode()

        source = resources.files(__package__).joinpath("page.html").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True)
        html = template.render(title=self.title, sections=self._sections, images=images)
        page = folder / "report.html"
        page.write_text(html, encoding="utf-8", errors="backslashreplace")
        return page

    def _add(self, **block: Any) -> None:
        self._sections[-1].blocks.append(block)


def _check_name(name: str, taken: Mapping[str, object]) -> None:
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"{name!r} must consist of letters, digits, '_' and '-'.")
    # Some file systems ignore letter case.
    if name.lower() in map(str.lower, taken):
        raise ValueError(f"The report already has a file named {name!r}.")
