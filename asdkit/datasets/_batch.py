"""Reading many files at once, and reporting all that is wrong with them at once."""

import csv
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from asdkit.datasets._text import Table

MOST_LISTED = 25


class Problems:
    """Collects what is wrong, by cause, for a single error."""

    def __init__(self) -> None:
        self.by_cause: dict[str, list[str]] = {}

    def add(self, cause: str, item: object) -> None:
        self.by_cause.setdefault(cause, []).append(str(item))

    def report(self, heading: str) -> None:
        lines = [heading]
        for cause, items in self.by_cause.items():
            lines += [f"{cause}:", *(f"  {item}" for item in items[:MOST_LISTED])]
            if len(items) > MOST_LISTED:
                lines += [f"  and {len(items) - MOST_LISTED} more"]
        if self.by_cause:
            raise ValueError("\n".join(lines))


def read_each(
    read: Callable[[Path], Table],
    paths: Sequence[Path],
    problems: Problems,
    most_threads: int = 4,
) -> dict[Path, Table]:
    """Read the files in threads, and note those that cannot be read."""

    def attempt(path: Path) -> Table | Exception:
        try:
            return read(path)
        except (ValueError, OSError, csv.Error) as error:
            return error

    allowed = os.getenv("OMP_NUM_THREADS", "")
    n_threads = int(allowed) if allowed.isdecimal() else os.cpu_count()
    with ThreadPoolExecutor(min(most_threads, n_threads or 1)) as pool:
        results = dict(zip(paths, pool.map(attempt, paths), strict=True))
    for path, result in results.items():
        if isinstance(result, Exception):
            problems.add("Unreadable files", f"{path}: {result}")
    return {path: table for path, table in results.items() if isinstance(table, Table)}
