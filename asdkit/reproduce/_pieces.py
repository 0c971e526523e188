"""Finished pieces of a long run, kept on disk so that the run can resume."""

import hashlib
import os
import uuid
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import joblib
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import asdkit
from asdkit._phenotypes import phenotype_table
from asdkit.datasets import Cohort
from asdkit.evaluation._parallel import run_tasks
from asdkit.report import versions

Piece = dict[str, NDArray[Any]]
Task = TypeVar("Task")

# Code that only presents results: changing it spoils no piece.
_PRESENTATION = ("cli/*", "plotting/*", "report/*", "reproduce/*_report.py")


class Pieces:
    """The pieces that belong to one cohort, its settings and the installed software.

    They lie in a subfolder that is named after all three, and a piece's file is named
    after its task. So a task must hold whatever else its result depends on. Settings
    and tasks are plain values, told apart by their ``repr``.
    """

    def __init__(
        self,
        folder: Path,
        cohort: Cohort,
        settings: Any,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        key = joblib.hash((_digest_cohort(cohort), repr(settings), digest_software()))
        self.folder, self.n_jobs, self.verbose = folder / key, n_jobs, verbose
        self.folder.mkdir(parents=True, exist_ok=True)
        if verbose and any(other != self.folder for other in folder.iterdir()):
            print(
                f"{folder} also holds pieces from other data, settings or versions. "
                "They are neither used nor changed."
            )

    def compute(
        self,
        title: str,
        function: Callable[[Any, Task], Piece],
        shared: Any,
        tasks: Sequence[Task],
    ) -> dict[Task, Piece]:
        """Return ``function(shared, task)`` by task, computing what is not kept."""
        done = {task: _read(self._path(task)) for task in tasks}
        pending = [task for task in done if not done[task]]
        if self.verbose:
            kept = len(done) - len(pending)
            print(f"{title}: {len(pending)} to compute, {kept} kept.", flush=True)
        if pending:
            job = (function, shared, digest_software())
            for position, piece in run_tasks(
                _run, job, pending, n_jobs=self.n_jobs, verbose=self.verbose
            ):
                _write(self._path(pending[position]), piece)
                done[pending[position]] = piece
        return done

    def _path(self, task: Any) -> Path:
        return self.folder / f"{joblib.hash(repr(task))}.npz"


@cache
def digest_software() -> str:
    """Digest the libraries' versions and asdkit's code, which can outrun its own."""
    return joblib.hash((versions(), _read_code(Path(asdkit.__file__).parent)))


def _read_code(package: Path) -> dict[str, str]:
    return dict(
        sorted(
            (path.relative_to(package).as_posix(), path.read_text("utf-8"))
            for path in package.rglob("*.py")
            if not any(map(path.match, _PRESENTATION))
        )
    )


def _digest_cohort(cohort: Cohort) -> str:
    table = phenotype_table(cohort.timeseries).assign(
        target=cohort.target.to_numpy(), length=[len(s) for s in cohort.timeseries]
    )
    digest = hashlib.sha256(table.to_csv(lineterminator="\n").encode())
    for scan in cohort.timeseries:
        digest.update(scan.to_numpy(dtype=np.float64).tobytes())
    return digest.hexdigest()


def _run(job: tuple[Callable[[Any, Any], Piece], Any, str], task: Any) -> Piece:
    function, shared, software = job
    if digest_software() != software:
        raise ValueError(
            "A worker has another version of asdkit or of its libraries than this "
            "command. Install the same versions everywhere, and run it again."
        )
    # Sums round differently on more threads, and n_jobs must not change a result.
    with threadpool_limits(1):
        return function(shared, task)


def _read(path: Path) -> Piece:
    """Return a kept piece, or an empty one."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return dict(arrays)
    except FileNotFoundError:
        return {}
    except (BadZipFile, EOFError, ValueError):
        warnings.warn(f"{path} is damaged, and is computed again.", stacklevel=2)
        return {}


def _write(path: Path, piece: Piece) -> None:
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            np.savez(file, **piece)  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
