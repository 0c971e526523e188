"""Finding a study's files among whatever else its folder holds."""

import glob
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

TABLES = (".1d", ".tsv", ".csv", ".txt", ".npy", ".mat")
IMAGES = (".nii", ".nii.gz")
BIDS_SERIES = ("_timeseries.tsv",)
BIDS_MATRICES = ("_relmat.tsv", "_conmat.tsv")
BIDS_IMAGES = ("_bold.nii", "_bold.nii.gz")
NOT_A_SCAN = re.compile(
    r"^(readme|changes|license|participants|phenotypic|rp_)|confounds"
    r"|_(motion|outliers|design|dseg|scans|sessions|events|xfm)\.",
    re.IGNORECASE,
)


def is_image(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and str(source).lower().endswith(
        IMAGES
    )


def list_files(source: Any) -> list[Path]:
    """Return the files that a folder, a glob, a path or a list of paths stands for."""
    if not isinstance(source, str | os.PathLike):
        return [Path(path).expanduser().absolute() for path in source]
    path = Path(source).expanduser().absolute()
    if path.is_file():
        return [path]
    search = f"{glob.escape(str(path))}/**/*.*" if path.is_dir() else str(path)
    found = glob.glob(search, recursive=True)  # noqa: PTH207 (this one follows links)
    if not found:
        raise FileNotFoundError(f"There are no files in or at {source}.")
    return [path for path in map(Path, sorted(found)) if not path.is_dir()]


def find_confounds(source: Any) -> list[Path]:
    """Return the tables, or only those that are named as confounds if any are."""
    tables = [p for p in list_files(source) if p.name.lower().endswith(TABLES)]
    if not tables:
        raise FileNotFoundError(f"There are no tables of confounds in {source}.")
    return [path for path in tables if "confounds" in path.name.lower()] or tables


def find_scans(
    source: Any, pattern: str | None, images: bool, ignore: Collection[Path]
) -> list[Path]:
    """Return the scans. A folder is searched for the best kind that it has."""
    paths = [path for path in list_files(source) if path not in ignore]
    # Tables that asdkit wrote into the study's folder are results, not scans.
    reports = {path.parent for path in paths if path.name == "report.html"}
    results = {path.parent for path in paths if path.name == "settings.json"} & reports
    if pattern is not None:
        paths = [path for path in paths if path.match(pattern)]
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        paths = [path for path in paths if not NOT_A_SCAN.search(path.name)]
        paths = [path for path in paths if path.parent not in results]
        kinds: list[tuple[str, ...]] = [BIDS_SERIES, BIDS_MATRICES, TABLES, IMAGES]
        if images:
            kinds[2:2] = [BIDS_IMAGES, IMAGES]
        candidates = (
            [path for path in paths if path.name.lower().endswith(endings)]
            for endings in kinds
        )
        paths = next(filter(None, candidates), [])
    if not paths:
        matching = f" that match {pattern!r}" if pattern else ""
        raise FileNotFoundError(
            f"There are no scans{matching} in {source}. Scans end in .1D, "
            f"{', '.join(TABLES[1:] + IMAGES)}."
        )
    return paths
