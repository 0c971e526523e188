"""Loading cohorts, beside nilearn's fetcher and numpy's and pandas's readers."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from nilearn.datasets import fetch_abide_pcp, get_data_dirs

from asdkit.datasets import fetch_abide, load_cohort, make_cohort
from benchmarks._harness import Race

# The peers only parse. asdkit also finds, joins, checks and labels the files.
READERS = {
    "numpy.loadtxt": partial(np.loadtxt, skiprows=1),
    "pandas.read_csv": partial(pd.read_csv, sep="\t"),
}


def races() -> Iterator[Race]:
    yield from abide_races()
    yield from study_races(n_subjects=20, n_regions=100, number_format="%.6f")
    yield from study_races(n_subjects=500, n_regions=200, number_format="%.6f")
    yield from study_races(n_subjects=100, n_regions=400, number_format="%.17g")


def abide_races() -> Iterator[Race]:
    caches = [Path(folder, "ABIDE_pcp") for folder in get_data_dirs()]
    cache = next((cache for cache in caches if cache.is_dir()), caches[0])
    if len(list(cache.glob("cpac/filt_noglobal/*_rois_ho.1D"))) < 871:
        return
    with TemporaryDirectory() as folder:
        # A cache of links, whose binary copy can be deleted without harm.
        linked = Path(folder, cache.name)
        linked.mkdir()
        for source in [cache / "cpac", *cache.glob("*.csv")]:
            (linked / source.name).symlink_to(source)

        def first_load() -> object:
            shutil.rmtree(linked / "asdkit", ignore_errors=True)
            return fetch_abide("ho", data_dir=folder)

        theirs = partial(
            fetch_abide_pcp,
            folder,
            band_pass_filtering=True,
            derivatives="rois_ho",
            verbose=0,
        )
        size, peer = "871 x 111 regions", "nilearn fetch_abide_pcp"
        yield Race("fetch_abide, first load", size, first_load, peer, theirs)
        ours = partial(fetch_abide, "ho", data_dir=folder)
        yield Race("fetch_abide, later loads", size, ours, peer, theirs)


def study_races(n_subjects: int, n_regions: int, number_format: str) -> Iterator[Race]:
    cohort = make_cohort(n_subjects, n_regions, random_state=0)
    size = f"{n_subjects} x {n_regions} regions, {number_format}"
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"sub-{n}.tsv") for n in cohort.phenotypes["SUB_ID"]]
        for path, scan in zip(paths, cohort.timeseries, strict=True):
            header = "\t".join(scan.columns)
            np.savetxt(path, scan, number_format, "\t", header=header, comments="")
        participants = Path(folder, "participants.csv")
        cohort.phenotypes.to_csv(participants, index=False)

        ours = partial(load_cohort, folder, participants)
        for peer, read in READERS.items():

            def theirs(read=read) -> object:
                return pd.read_csv(participants), [read(path) for path in paths]

            yield Race("load_cohort", size, ours, peer, theirs)
