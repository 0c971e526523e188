"""The command's options, and which of them go together."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

import asdkit

MODELS = (
    "recommended",
    "dfs-gcn",
    "population-gcn",
    "graph-mlp",
    "graph-ensemble",
    "baseline",
)
SIMULATED, ABIDE = "simulated", "abide"

# The options that go to a loader as keyword arguments of the same name.
COLUMNS = {
    "subject": "subject ids",
    "target": "diagnoses",
    "site": "sites",
    "sex": "sexes",
    "handedness": "handedness",
    "age": "ages",
    "mean_fd": "mean framewise displacements",
    "session": "sessions",
}
_FILE_OPTIONS = (
    *COLUMNS,
    *("positive", "negative", "regions", "confounds", "pattern", "variable"),
    *("confound_columns", "transpose", "allow_missing", "allow_mixed"),
)
_ABIDE_OPTIONS = ("global_signal_regression", "quality_checked", "data_dir")
_COMMON_OPTIONS = ("atlas", "max_mean_fd")
FILE_OPTIONS = (*_FILE_OPTIONS, *_COMMON_OPTIONS)
ABIDE_OPTIONS = (*_ABIDE_OPTIONS, *_COMMON_OPTIONS)
_OTHER_FLAGS = {
    "global_signal_regression": "--gsr",
    "quality_checked": "--no-quality-check",
}


def parse_arguments(argv: Sequence[str]) -> Namespace:
    """Return the arguments, or exit with a usage error."""
    parser = ArgumentParser(
        prog="asdkit",
        description="Classify autism from resting-state fMRI. "
        "A research tool, not a diagnostic device.",
    )
    parser.add_argument(
        "--version", action="version", version=f"asdkit {asdkit.__version__}"
    )
    commands = parser.add_subparsers(dest="command", required=True)
    _add_evaluate(commands.add_parser)
    _add_reproduce(commands.add_parser)

    args = parser.parse_args(argv)
    if args.command == "evaluate" and (conflict := _find_conflict(args)):
        parser.exit(2, f"asdkit evaluate: error: {conflict}\n")
    if args.scheduler and args.n_jobs not in (None, -1):
        parser.error(
            "--scheduler uses all of the cluster's workers; leave out --n-jobs"
        )
    if args.n_jobs is None:
        # One evaluation is often over before worker processes have started.
        args.n_jobs = -1 if args.scheduler or args.command == "reproduce" else 1
    return args


def flag(name: str) -> str:
    """Return the option that sets this keyword argument."""
    return _OTHER_FLAGS.get(name, "--" + name.replace("_", "-"))


def _add_evaluate(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser(
        "evaluate",
        help="score a model and write a report",
        usage="%(prog)s [--model NAME] [--data SOURCE] [--test SOURCE] [options]",
        description="Score a model beside a baseline that sees only site, sex, age and "
        "head motion. Print the summary, and write CSV tables and an HTML report.",
    )
    add = parser.add_argument
    add(
        "--model",
        type=str.lower,
        choices=MODELS,
        default=MODELS[0],
        metavar="NAME",
        help="%(choices)s (default: %(default)s)",
    )
    add(
        "--data",
        type=_source,
        default=SIMULATED,
        metavar="SOURCE",
        help="simulated (default), abide, or a folder or quoted glob of your files",
    )
    add("--participants", type=_path, metavar="FILE", help="the table of your --data")
    add(
        "--test",
        type=_source,
        metavar="SOURCE",
        help="train on all of --data and test on this: abide, a folder or a glob",
    )
    add(
        "--test-participants",
        type=_path,
        metavar="FILE",
        help="the table of your --test",
    )

    add = parser.add_argument_group("cross-validation").add_argument
    add(
        "--cv",
        type=_folds,
        metavar="N|site",
        help="folds (default: 10), or site to leave one site out at a time",
    )
    add("--repeats", type=_at_least(1), metavar="N", help="reshuffles (default: 1)")
    add(
        "--permutations",
        type=_at_least(1),
        metavar="N",
        help="test the AUC against N runs on labels permuted within sites",
    )

    add = parser.add_argument_group("ABIDE and your files").add_argument
    add(
        "--atlas",
        help="ho (ABIDE's default), cc200, aal, ...; for NIfTI scans, a labels image",
    )
    add(
        "--max-mean-fd", type=float, metavar="MM", help="exclude scans with more motion"
    )

    add = parser.add_argument_group("ABIDE").add_argument
    add(
        "--gsr",
        dest="global_signal_regression",
        action="store_const",
        const=True,
        help="with global signal regression",
    )
    add(
        "--no-quality-check",
        dest="quality_checked",
        action="store_const",
        const=False,
        help="all 1,035 subjects, not the 871 who passed quality checks",
    )
    _add_data_dir(add)

    add = parser.add_argument_group(
        "your files",
        "Columns with ABIDE's or BIDS's names are found unaided; "
        "the name none leaves one out.",
    ).add_argument
    for name, content in COLUMNS.items():
        add(flag(name), metavar="COLUMN", help=f"the column of {content}")
    add("--positive", nargs="+", metavar="VALUE", help="diagnoses that mean autism")
    add("--negative", nargs="+", metavar="VALUE", help="diagnoses that mean control")
    add("--regions", metavar="FILE", help="a table of region names and coordinates")
    add("--confounds", metavar="SOURCE", help="the confounds of NIfTI scans")
    add("--confound-columns", nargs="+", metavar="NAME", help="(default: all)")
    add("--pattern", metavar="GLOB", help="which files of the folder to read")
    add("--variable", metavar="NAME", help="the variable to read from .mat files")
    add("--transpose", action=BooleanOptionalAction, help="rows are regions")
    add(
        "--allow-missing",
        action="store_const",
        const=True,
        help="exclude and list participants who have no file",
    )
    add(
        "--allow-mixed",
        action="store_const",
        const=True,
        help="load files whose names differ in task, denoising or atlas",
    )
    _add_run_options(parser, output="asdkit-results", n_jobs="1")


def _add_reproduce(add_parser: Callable[..., ArgumentParser]) -> None:
    papers = add_parser("reproduce", help="reproduce a paper on ABIDE").add_subparsers(
        dest="paper", required=True
    )
    for name, paper in [
        ("dfs-gcn", "Shao et al. (2021): deep feature selection and a population GCN"),
        ("graph-mlp", "Kazeminejad and Sotero (2020): graph measures and an MLP"),
    ]:
        parser = papers.add_parser(
            name,
            help=paper,
            description=f"{paper}. An interrupted run resumes in the same --output.",
        )
        add = parser.add_argument
        add("--full", action="store_true", help="run the paper's whole grid")
        if name == "graph-mlp":
            add(
                "--atlas",
                type=str.lower,
                default="cc200",
                help="cc200 (default) or aal",
            )
        _add_data_dir(add)
        _add_run_options(parser, output=f"asdkit-{name}", n_jobs="all cores")


def _add_data_dir(add: Callable[..., object]) -> None:
    add(
        "--data-dir",
        type=_path,
        metavar="FOLDER",
        help="nilearn's cache (default: $NILEARN_DATA or ~/nilearn_data)",
    )


def _add_run_options(parser: ArgumentParser, output: str, n_jobs: str) -> None:
    add = parser.add_argument_group("running").add_argument
    add(
        "-o",
        "--output",
        type=_path,
        default=output,
        metavar="FOLDER",
        help="earlier results in it are kept (default: %(default)s)",
    )
    add("--seed", type=_seed, default=0, metavar="N", help="(default: %(default)s)")
    add(
        "--n-jobs",
        type=_jobs,
        metavar="N",
        help=f"processes; -1 is one per core (default: {n_jobs})",
    )
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--quiet", action="store_true", help="show no progress")
    add("--traceback", action="store_true", help="show where an error arose")


def _find_conflict(args: Namespace) -> str | None:
    """Say what is missing, or which option would be ignored."""
    own_data = args.data not in (SIMULATED, ABIDE)
    own_test = args.test not in (None, ABIDE)
    own, abide = own_data or own_test, ABIDE in (args.data, args.test)
    if args.test is not None and SIMULATED in (args.data, args.test):
        return (
            "--test needs real cohorts on both sides, as in --data abide --test FOLDER"
        )
    if args.test == args.data:
        return "--test must be another cohort than --data"
    if own_data and args.participants is None:
        return f"{args.data!r} is not simulated or abide, so it needs --participants"
    if own_test and args.test_participants is None:
        return "your own --test files need --test-participants"
    for names, applies, where in [
        (["participants"], own_data, "with --data FOLDER"),
        (["test_participants"], own_test, "with --test FOLDER"),
        (["cv", "repeats", "permutations"], args.test is None, "without --test"),
        (_FILE_OPTIONS, own, "to your own files"),
        (_ABIDE_OPTIONS, abide, "to ABIDE: add --data abide"),
        (_COMMON_OPTIONS, own or abide, "to ABIDE or your own files: add --data"),
    ]:
        for name in names:
            if not applies and getattr(args, name) is not None:
                return f"{flag(name)} applies only {where}"
    return None


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _source(text: str) -> str:
    return text.lower() if text.lower() in (SIMULATED, ABIDE) else text


def _at_least(lowest: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < lowest:
            raise ArgumentTypeError(f"must be at least {lowest}, not {text}")
        return int(text)

    return integer


def _folds(text: str) -> int | str:
    if text.lower() == "site":
        return "site"
    if not text.isdecimal() or int(text) < 2:
        raise ArgumentTypeError(f"must be site or at least 2 folds, not {text!r}")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise ArgumentTypeError(f"must be from 0 to {2**31 - 1}, not {text!r}")
    return int(text)


def _jobs(text: str) -> int:
    if not text.removeprefix("-").isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"must be a number of processes or -1, not {text!r}")
    return int(text)
