"""Run a command, and turn its errors into short messages.

The scientific libraries are imported only once the arguments are known to be good, so
that help and usage errors appear at once.
"""

import os
import re
import shlex
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from asdkit.cli._arguments import ABIDE_OPTIONS, FILE_OPTIONS, flag, parse_arguments

_CONNECTION_SECONDS = 10
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``asdkit`` command.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments; by default those of the process.

    Returns
    -------
    int
        0 on success, 1 after an error and 130 after Ctrl-C. As usual with argparse,
        wrong usage raises ``SystemExit(2)``.

    Examples
    --------
    >>> from asdkit.cli import main
    >>> main(["evaluate", "--model", "baseline"])  # doctest: +SKIP
    """
    argv = sys.argv[1:] if argv is None else argv
    args = parse_arguments(argv)
    args.command_line = shlex.join(["asdkit", *argv])
    try:
        _check_writable(args.output)
        with _brief_warnings() as seen, _cluster(args.scheduler):
            if args.command == "evaluate":
                from asdkit.cli._evaluate import run_evaluation

                page = run_evaluation(args, seen)
            else:
                page = _reproduce(args)
    except KeyboardInterrupt:
        advice = " The same command resumes." if args.command == "reproduce" else ""
        print(f"\nasdkit: interrupted.{advice}", file=sys.stderr)
        return _INTERRUPTED
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        if args.traceback:
            raise
        print(f"asdkit: error: {_explain(error)}", file=sys.stderr)
        return 1
    print(f"\nReport: {page}")
    return 0


def _reproduce(args: Namespace) -> Path:
    from asdkit import reproduce

    options = {
        "full": args.full,
        "data_dir": args.data_dir,
        "n_jobs": args.n_jobs,
        "random_state": args.seed,
        "verbose": not args.quiet,
    }
    if args.paper == "dfs-gcn":
        return reproduce.reproduce_dfs_gcn(args.output, **options)
    return reproduce.reproduce_graph_mlp(args.output, atlas=args.atlas, **options)


def _explain(error: Exception) -> str:
    """Return the message, and the options behind the Python arguments that it names."""
    message = str(error) or type(error).__name__
    options = [
        f"{name}= is {flag(name)}"
        for name in dict.fromkeys(re.findall(r"(\w+)=", message))
        if name in FILE_OPTIONS or name in ABIDE_OPTIONS
    ]
    return (
        f"{message}\nOn the command line, {', '.join(options)}." if options else message
    )


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in [folder, *folder.parents] if os.path.lexists(path))
    if not nearest.is_dir():
        raise NotADirectoryError(f"--output needs a folder, but {nearest} is not one.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(
            f"{nearest.resolve()} is not writable. Name another folder with --output."
        )


@contextmanager
def _brief_warnings() -> Iterator[list[str]]:
    """Print each distinct warning once, on one line, and keep it for the report."""
    seen: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in seen:
            seen.append(str(message))
            print(f"asdkit: warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield seen


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at this address, if there is one."""
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "--scheduler needs Dask: pip install 'asdkit[dask]'"
        ) from error
    with Client(address, timeout=_CONNECTION_SECONDS), joblib.parallel_config("dask"):
        yield
