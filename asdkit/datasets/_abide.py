"""ABIDE I, as preprocessed by the Preprocessed Connectomes Project."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asdkit.datasets._batch import Problems, read_each
from asdkit.datasets._cohort import Cohort, assemble
from asdkit.datasets._motion import screen_motion
from asdkit.datasets._participants import read_traits
from asdkit.datasets._regions import (
    NAMED_ATLASES,
    abide_regions,
    atlas_table,
    check_atlas,
)
from asdkit.datasets._snapshot import Snapshot
from asdkit.datasets._text import read_numbers

PIPELINES = ("ccs", "cpac", "dparsf", "niak")
PHENOTYPES = "Phenotypic_V1_0b_preprocessed1.csv"
PASSING_GRADES = {
    "qc_rater_1": ["OK"],
    "qc_anat_rater_2": ["OK", "maybe"],
    "qc_func_rater_2": ["OK", "maybe"],
    "qc_anat_rater_3": ["OK"],
    "qc_func_rater_3": ["OK"],
}
FILES_PER_BATCH = 16
CONNECTIONS = 4


def fetch_abide(
    atlas: str = "ho",
    *,
    global_signal_regression: bool = False,
    quality_checked: bool = True,
    data_dir: str | os.PathLike[str] | None = None,
    pipeline: str = "cpac",
    band_pass_filtering: bool = True,
    n_subjects: int | None = None,
    max_mean_fd: float | None = None,
    url: str | None = None,
    verbose: bool = True,
) -> Cohort:
    """Load ABIDE I's regional time series, downloading those not yet cached.

    Downloads go through nilearn into its cache. The data are for non-commercial
    research, and must be credited to ABIDE [1]_ and to the Preprocessed
    Connectomes Project [2]_.

    Parameters
    ----------
    atlas : {"ho", "cc200", "aal", "cc400", "dosenbach160", "ez", "tt"}, default="ho"
        The parcellation. The first three have anatomical names and coordinates.
    global_signal_regression : bool, default=False
        Whether the global signal was regressed out.
    quality_checked : bool, default=True
        The 871 subjects who passed all three raters, or else all 1,035.
    data_dir : path, optional
        nilearn's cache. By default ``$NILEARN_DATA`` or ``~/nilearn_data``.
    pipeline : {"cpac", "ccs", "dparsf", "niak"}, default="cpac"
        The preprocessing pipeline.
    band_pass_filtering : bool, default=True
        Whether the series were filtered to 0.01 to 0.1 Hz.
    n_subjects : int, optional
        Take only this many, spread evenly over the sites and diagnoses.
    max_mean_fd : float, optional
        Leave out subjects whose mean framewise displacement is above this many
        millimetres or unknown. The cohort's ``excluded`` lists them.
    url : str, optional
        A mirror of the release.
    verbose : bool, default=True
        Show progress while downloading. Loading from the cache prints nothing.

    Returns
    -------
    Cohort
        In the order of the release's table, with its 20 samples merged to 17 sites.

    References
    ----------
    .. [1] Di Martino et al. (2014). Molecular Psychiatry, 19, 659-667.
    .. [2] Craddock et al. (2013). Frontiers in Neuroinformatics, conference abstract.

    Examples
    --------
    >>> from asdkit.datasets import fetch_abide
    >>> fetch_abide("ho")  # doctest: +SKIP
    <Cohort: 871 scans (403 ASD, 468 controls), 111 regions, 17 sites>
    """
    atlas = check_atlas(atlas)
    if pipeline not in PIPELINES:
        raise ValueError(f"pipeline must be one of {PIPELINES}, not {pipeline!r}.")
    cache = _find_cache(data_dir)
    if not (cache / PHENOTYPES).exists():
        _download(cache, url=url, derivatives=[])

    table = pd.read_csv(
        cache / PHENOTYPES, index_col=0, na_values=["-9999"], low_memory=False
    )
    table = table[table["FILE_ID"] != "no_filename"]
    if quality_checked:
        table = table[table[list(PASSING_GRADES)].isin(PASSING_GRADES).all(axis=1)]
    traits = read_traits(table)
    keep, excluded = screen_motion(traits, max_mean_fd)
    table, traits = table[keep], traits[keep]
    if n_subjects is not None:
        rows = _spread(traits, n_subjects)
        table, traits = table.iloc[rows], traits.iloc[rows]

    filtering = "filt" if band_pass_filtering else "nofilt"
    regression = "global" if global_signal_regression else "noglobal"
    folder = cache / pipeline / f"{filtering}_{regression}"
    paths = [folder / f"{name}_rois_{atlas}.1D" for name in table["FILE_ID"]]
    _download_subjects(
        cache,
        table["SUB_ID"][[not path.exists() for path in paths]].tolist(),
        verbose,
        url=url,
        derivatives=[f"rois_{atlas}"],
        pipeline=pipeline,
        band_pass_filtering=bool(band_pass_filtering),
        global_signal_regression=bool(global_signal_regression),
    )
    snapshot = Snapshot(
        cache / "asdkit" / f"{pipeline}-{folder.name}-{atlas}.bin", paths
    )
    scans, ids = snapshot.load() or snapshot.save(*_read(paths, atlas))
    return assemble(scans, traits, table, abide_regions(atlas, ids), excluded=excluded)


def _spread(traits: pd.DataFrame, n_subjects: int) -> np.ndarray:
    if not isinstance(n_subjects, int | np.integer) or n_subjects < 1:
        raise ValueError(f"n_subjects must be a positive integer, not {n_subjects!r}.")
    order = np.lexsort((traits["site"].to_numpy(str), traits["target"]))
    n_subjects = min(n_subjects, len(order))
    return np.sort(order[np.arange(n_subjects) * len(order) // n_subjects])


def _find_cache(data_dir: str | os.PathLike[str] | None) -> Path:
    """Find nilearn's folder for ABIDE. Importing nilearn takes longer than loading."""
    places = [os.getenv("NILEARN_SHARED_DATA"), os.getenv("NILEARN_DATA")]
    places = [*places, "~/nilearn_data"] if data_dir is None else [str(data_dir)]
    folders = [
        Path(folder).expanduser() / "ABIDE_pcp"
        for place in filter(None, places)
        for folder in place.split(os.pathsep)
    ]
    return next((folder for folder in folders if folder.is_dir()), folders[0])


def _download_subjects(
    cache: Path, subjects: list[int], verbose: bool, **request: Any
) -> None:
    if not subjects:
        return
    from tqdm.auto import tqdm

    def download(start: int) -> int:
        batch = subjects[start : start + FILES_PER_BATCH]
        _download(cache, SUB_ID=batch, **request)
        return len(batch)

    progress = tqdm(total=len(subjects), desc="ABIDE", unit="file", disable=not verbose)
    with progress, ThreadPoolExecutor(CONNECTIONS) as pool:
        for n_files in pool.map(download, range(0, len(subjects), FILES_PER_BATCH)):
            progress.update(n_files)


def _download(cache: Path, **request: Any) -> None:
    from nilearn.datasets import fetch_abide_pcp
    from requests import ConnectionError, RequestException

    try:
        fetch_abide_pcp(cache.parent, quality_checked=False, verbose=0, **request)
    except RequestException as error:
        if isinstance(error, ConnectionError):
            cause = "the server cannot be reached; are you offline?"
        elif error.response is not None:
            cause = f"{error.response.url} answered {error.response.status_code}."
        else:
            cause = "the transfer was cut short."
        raise OSError(
            f"Some ABIDE files are not in the cache {cache} and could not be "
            f"downloaded: {cause} Try again to resume, or point data_dir or "
            "NILEARN_DATA at a cache that has them."
        ) from None


def _read(paths: list[Path], atlas: str) -> tuple[list[np.ndarray], list[str]]:
    """Return the scans and the ids of their regions."""
    problems = Problems()
    tables = read_each(read_numbers, paths, problems)
    if atlas in NAMED_ATLASES:
        ids = atlas_table(atlas).index.tolist()
    else:
        headers = Counter(tuple(table.columns or ()) for table in tables.values())
        ids = list(max(headers, key=headers.__getitem__, default=()))
    for path, table in tables.items():
        if table.columns != ids:
            problems.add(f"Not the {len(ids)} regions of {atlas}", path)
    problems.report(
        "ABIDE's cache is damaged. Delete these files, and they will be downloaded "
        "again."
    )
    return [tables[path].values for path in paths], ids
