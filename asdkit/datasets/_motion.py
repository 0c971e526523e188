"""Head motion: where pipelines record it, and whom it excludes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from asdkit.datasets._cohort import in_session, list_excluded
from asdkit.datasets._matching import Runs, joined_runs

# A BIDS name up to where the derivative's own entities start.
BIDS_RUN = re.compile(r"sub-.*?_(?=(space|seg|atlas|stat|desc|res)-|timeseries|bold)")
MOTION_FILES = ("motion", "desc-filtered_motion", "desc-confounds_timeseries")
DISPLACEMENT = "framewise_displacement"


def recorded_mean_fd(runs: Runs) -> float:
    """Average a session's displacements, which are unknown if any run's are."""
    wholes = joined_runs(runs)
    records = [_displacements(path) for run, path in runs.items() if run not in wholes]
    return float(np.concatenate(records).mean()) if all(map(len, records)) else np.nan


def _displacements(path: Path) -> np.ndarray:
    """Return the displacements that XCP-D or fMRIPrep wrote beside a run, if any."""
    run = BIDS_RUN.match(path.name)
    names = [f"{run[0]}{kind}.tsv" for kind in MOTION_FILES] if run else []
    for record in filter(Path.exists, map(path.with_name, names)):
        try:
            table = pd.read_csv(
                record, sep="\t", usecols=DISPLACEMENT.__eq__, dtype=float
            )
        except ValueError as error:
            raise ValueError(f"Cannot read {record}: {error}") from None
        if DISPLACEMENT in table:
            return table[DISPLACEMENT].dropna().to_numpy()
    return np.empty(0)


def screen_motion(
    traits: pd.DataFrame, max_mean_fd: float | None
) -> tuple[np.ndarray, pd.Series]:
    """Return which rows are known to be still enough, and why the others go."""
    if max_mean_fd is None:
        return np.ones(len(traits), dtype=bool), list_excluded([], [])
    if "mean_fd" not in traits:
        raise ValueError(
            "max_mean_fd needs each scan's mean framewise displacement. Name its "
            "column of the participants table with mean_fd=."
        )
    keep = (traits["mean_fd"] <= max_mean_fd).to_numpy()
    if not keep.any():
        raise ValueError(
            f"max_mean_fd={max_mean_fd} excludes everyone: the lowest mean framewise "
            f"displacement is {traits['mean_fd'].min():.3g} mm."
        )
    reasons = []
    for row in traits[~keep].to_dict("records"):
        fd = row["mean_fd"]
        verdict = "is unknown" if np.isnan(fd) else f"{fd:.4g} > {max_mean_fd}"
        reasons.append(f"mean_fd {verdict}{in_session(row)}")
    return keep, list_excluded(traits["subject"][~keep].tolist(), reasons)
