"""From ABIDE to a report, for each paper."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from asdkit._phenotypes import with_phenotypes
from asdkit.datasets import Cohort, fetch_abide
from asdkit.evaluation._folds import fix_seed
from asdkit.reproduce import _dfs_gcn, _dfs_gcn_report, _graph_mlp, _graph_mlp_report

_ATLASES = ("cc200", "aal")


def reproduce_dfs_gcn(
    output: str | PathLike[str],
    *,
    full: bool = False,
    data_dir: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> Path:
    """Reproduce Shao et al. (2021): deep feature selection and a population GCN.

    Six classifiers and three selectors are cross-validated on ABIDE's 871
    quality-checked subjects: under the paper's protocol, which ranks the edges on all
    subjects, under a leak-free one, and under the paper's on shuffled labels.

    Parameters
    ----------
    output : path-like
        The folder for ``pieces``, from which an interrupted run resumes, and for
        ``report``. Earlier results in it stay as they are.
    full : bool, default=False
        Run 15 feature counts instead of 5. The default run's pieces are reused.
    data_dir : path-like, optional
        nilearn's cache, as in :func:`asdkit.datasets.fetch_abide`.
    n_jobs : int, optional
        Pieces to compute at once, on joblib's active backend. It changes no result.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the shuffled labels and the networks. Resuming needs an int.
    verbose : bool, default=False
        Show progress, and print the main table.

    Returns
    -------
    pathlib.Path
        The report's page. Its tables and figures lie beside it.

    Examples
    --------
    >>> reproduce_dfs_gcn("asdkit-dfs-gcn", n_jobs=-1)  # doctest: +SKIP
    PosixPath('asdkit-dfs-gcn/report/report.html')
    """
    cohort = fetch_abide("ho", data_dir=data_dir, verbose=verbose)
    # The paper keeps the two samples of Leuven, of UCLA and of UM apart.
    site = cohort.phenotypes["SITE_ID"].to_numpy()
    cohort = replace(
        cohort,
        **{
            name: with_phenotypes(getattr(cohort, name), site=site)
            for name in ("timeseries", "target", "phenotypes")
        },
    )
    grid = _dfs_gcn.Grid(_dfs_gcn.FULL_COUNTS) if full else _dfs_gcn.Grid()
    return run_dfs_gcn(cohort, grid, output, fix_seed(random_state), n_jobs, verbose)


def reproduce_graph_mlp(
    output: str | PathLike[str],
    *,
    full: bool = False,
    atlas: str = "cc200",
    data_dir: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> Path:
    """Reproduce Kazeminejad and Sotero (2020): graph measures and an MLP.

    Each of ABIDE's 17 sites is left out in turn, for positive, negative and absolute
    graphs: under the paper's protocol, which picks the density on the test site, under
    leak-free ones, and under the paper's on shuffled labels.

    Parameters
    ----------
    output : path-like
        The folder for ``pieces``, from which an interrupted run resumes, and for
        ``report``. Earlier results in it stay as they are.
    full : bool, default=False
        Run the paper's 16 densities and 5 repeats, which takes hours. The default
        run's pieces are reused.
    atlas : {"cc200", "aal"}, default="cc200"
        The paper's main atlas, or the one of its supplement.
    data_dir, n_jobs, random_state, verbose
        As in :func:`reproduce_dfs_gcn`.

    Returns
    -------
    pathlib.Path
        The report's page. Its tables and figures lie beside it.

    Examples
    --------
    >>> reproduce_graph_mlp("asdkit-graph-mlp", n_jobs=-1)  # doctest: +SKIP
    PosixPath('asdkit-graph-mlp/report/report.html')
    """
    if atlas not in _ATLASES:
        raise ValueError(f"The paper's atlases are {_ATLASES}; got {atlas!r}.")
    cohort = fetch_abide(
        atlas,
        global_signal_regression=True,
        quality_checked=False,
        data_dir=data_dir,
        verbose=verbose,
    )
    grid = _graph_mlp.Grid()
    if full:
        grid = _graph_mlp.Grid(_graph_mlp.FULL_DENSITIES, _graph_mlp.FULL_REPEATS, 5)
    seed = fix_seed(random_state)
    return run_graph_mlp(cohort, grid, output, seed, n_jobs, verbose, atlas=atlas)


def run_dfs_gcn(
    cohort: Cohort,
    grid: _dfs_gcn.Grid,
    output: str | PathLike[str],
    seed: int,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Path:
    """Run the first paper's experiments on this cohort and grid."""
    folder = Path(output).expanduser()
    results = _dfs_gcn.run_grid(
        cohort, grid, folder / "pieces", seed=seed, n_jobs=n_jobs, verbose=verbose
    )
    if verbose:
        print(_dfs_gcn_report.headline(results, grid))
    report = _dfs_gcn_report.make_report(results, cohort, grid, seed)
    return report.write(folder / "report")


def run_graph_mlp(
    cohort: Cohort,
    grid: _graph_mlp.Grid,
    output: str | PathLike[str],
    seed: int,
    n_jobs: int | None = None,
    verbose: bool = False,
    atlas: str = "cc200",
) -> Path:
    """Run the second paper's experiments on this cohort and grid."""
    folder = Path(output).expanduser()
    results = _graph_mlp.run_grid(
        cohort, grid, folder / "pieces", seed=seed, n_jobs=n_jobs, verbose=verbose
    )
    if verbose:
        print(_graph_mlp_report.headline(results, grid, atlas))
    report = _graph_mlp_report.make_report(results, cohort, grid, seed, atlas)
    return report.write(folder / "report")
