"""A cohort from a user's own files."""

import warnings
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asdkit.datasets._batch import Problems, read_each
from asdkit.datasets._cohort import Cohort, assemble, in_session, list_excluded
from asdkit.datasets._files import find_confounds, find_scans, is_image, list_files
from asdkit.datasets._kinds import check_one_kind
from asdkit.datasets._matching import Scan, match_files, words
from asdkit.datasets._motion import recorded_mean_fd, screen_motion
from asdkit.datasets._participants import (
    find_columns,
    infer_types,
    read_participants,
    read_traits,
)
from asdkit.datasets._regions import (
    abide_table,
    check_atlas,
    merely_count,
    name_regions,
    read_regions,
    recognise_atlas,
)
from asdkit.datasets._scans import (
    align_scans,
    join_runs,
    read_scan,
    refuse_transposed,
    reorder,
)
from asdkit.datasets._text import Table

Files = str | PathLike[str] | Iterable[str | PathLike[str]]

HEADING = "The cohort cannot be loaded."
WHY_IDLE = {
    "variable": "none of the scans is a .mat file",
    "transpose": "the scans are matrices or images",
    "atlas": "regions= names the regions instead",
}


def load_cohort(
    files: Files,
    participants: str | PathLike[str] | pd.DataFrame,
    *,
    subject: str = "auto",
    target: str | None = "auto",
    positive: Any = None,
    negative: Any = None,
    site: str | None = "auto",
    sex: str | None = "auto",
    handedness: str | None = "auto",
    age: str | None = "auto",
    mean_fd: str | None = "auto",
    session: str | None = "auto",
    atlas: Any = None,
    regions: Any = None,
    confounds: Files | None = None,
    confound_columns: Sequence[str] | None = None,
    pattern: str | None = None,
    variable: str | None = None,
    transpose: bool | None = None,
    allow_missing: bool = False,
    allow_mixed: bool = False,
    max_mean_fd: float | None = None,
) -> Cohort:
    """Load a study from its files and its participants table.

    Files and rows are joined by subject id. The runs of a session are standardised
    and joined, and each session is a row. Whatever does not fit together is listed
    in one error.

    Parameters
    ----------
    files : path, glob or list of paths
        Time x region tables or correlation matrices (``.1D``, ``.tsv``, ``.csv``,
        ``.txt``, ``.npy``, ``.mat``), or 4-D NIfTI images. A folder is searched at
        any depth, and may be XCP-D's output.
    participants : path or DataFrame
        A CSV, TSV or xlsx table with a row per subject, or per subject and session.
    subject, target, site, sex, handedness, age, mean_fd, session : str or None
        The table's columns. ``"auto"`` recognises ABIDE's and BIDS's names, and None
        leaves out any but `subject`. Subjects without a diagnosis are unlabelled.
    positive, negative : value or list of values, optional
        The diagnoses that mean autism, and control. `positive` is needed unless they
        are words such as ASD and control, or ABIDE's ``DX_GROUP``.
    atlas : str, image or NiftiLabelsMasker, optional
        One of :func:`fetch_abide`'s atlases, for its region names; the files' ids and
        names often give it away. Or the labels image that NIfTI scans are averaged in.
    regions : list of str, DataFrame or path, optional
        Region names, or a table with ``name`` and any of ``id``, ``hemisphere``,
        ``x``, ``y`` and ``z``.
    confounds : path, glob or list of paths, optional
        A table of signals to regress out for each NIfTI scan, joined by id and run.
    confound_columns : list of str, optional
        The confounds to use; by default all.
    pattern : str, optional
        Only files whose names match, such as ``"*seg-Gordon*"``.
    variable : str, optional
        The variable to read from ``.mat`` files that hold several tables.
    transpose : bool, optional
        Whether the files' rows are regions. By default they are volumes, and files
        that look otherwise are refused.
    allow_missing : bool, default=False
        List participants who have no file in ``excluded``, instead of raising.
    allow_mixed : bool, default=False
        Load scans whose file names differ in task, denoising (``desc-``), atlas or
        statistic, or images that differ in space, instead of raising.
    max_mean_fd : float, optional
        Leave out scans whose mean framewise displacement is above this many
        millimetres or unknown. The cohort's ``excluded`` lists them.

    Returns
    -------
    Cohort
        In the order of the participants table.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import pandas as pd
    >>> from asdkit.datasets import load_cohort
    >>> people = pd.DataFrame({"participant_id": [1, 2], "group": ["ASD", "control"]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for n in (1, 2):
    ...         scan = np.random.default_rng(n).normal(size=(50, 8))
    ...         np.savetxt(f"{folder}/sub-0{n}.txt", scan)
    ...     load_cohort(folder, people)
    <Cohort: 2 scans (1 ASD, 1 controls), 8 regions>
    """
    if confound_columns is not None and confounds is None:
        raise ValueError("confound_columns needs confounds=, the files that hold them.")
    columns = {
        "subject": subject,
        "target": target,
        "site": site,
        "sex": sex,
        "handedness": handedness,
        "age": age,
        "mean_fd": mean_fd,
        "session": session,
    }
    table = read_participants(participants, subject)
    traits = read_traits(table, columns, positive, negative)
    _warn_if_unlabelled(table, columns)

    known = None if regions is None else read_regions(regions)
    inputs = [
        x for x in (participants, regions, atlas) if isinstance(x, str | PathLike)
    ]
    images = None
    if isinstance(atlas, str) and not is_image(atlas):
        atlas = check_atlas(atlas)
    elif atlas is not None:
        from asdkit.datasets._images import ImageReader

        images = ImageReader(atlas, known, confound_columns)
        known = images.regions

    problems = Problems()
    confound_paths = [] if confounds is None else find_confounds(confounds)
    ignore = {*list_files(inputs), *confound_paths}
    paths = find_scans(files, pattern, images is not None, ignore)
    scans = match_files(paths, traits, problems)
    absent = traits.drop(index=[scan.row for scan in scans]).to_dict("records")
    for row in [] if allow_missing else absent:
        what = "Sessions" if in_session(row) else "Participants"
        problems.add(
            f"{what} without a file (see allow_missing=)",
            f"{row['subject']}{in_session(row)}",
        )
    if not scans:
        problems.report(HEADING)
    scan_traits = _describe_scans(traits, scans, find_motion=mean_fd == "auto")
    keep, moved = screen_motion(scan_traits, max_mean_fd)
    scans = [scan for scan, kept in zip(scans, keep, strict=True) if kept]
    paths = [path for scan in scans for path in scan.runs.values()]
    if not allow_mixed:
        check_one_kind(paths, problems)

    def read(path: Path) -> Table:
        return read_scan(path, variable, bool(transpose))

    if images is not None and is_image(paths[0]):
        if confounds is not None:
            paired = match_files(confound_paths, traits, problems)
            images.pair_confounds(scans, paired, problems)
        tables = read_each(images.read, paths, problems, most_threads=1)
    elif confounds is not None:
        raise ValueError(
            f"confounds apply to NIfTI scans with an image as atlas=, not {paths[0]}."
        )
    elif images is not None and images.is_users_masker:
        raise ValueError(
            f"A masker filters only NIfTI scans, not {paths[0]}. Choose the scans with "
            "pattern=, or pass its labels image as atlas= for the regions alone."
        )
    else:
        tables = read_each(read, paths, problems)
    arrays, names, matrices = align_scans(tables, problems)
    joined = [join_runs(scan.runs, arrays, matrices, problems) for scan in scans]
    problems.report(HEADING)
    _warn_if_idle(
        variable=variable and not any(p.suffix.lower() == ".mat" for p in paths),
        transpose=transpose and (matrices or is_image(paths[0])),
        atlas=images is None and atlas and regions is not None,
    )

    n_regions = joined[0].shape[1]
    if known is None and (atlas := atlas or recognise_atlas(names, n_regions, paths)):
        known = abide_table(atlas, names)
    unnamed = known is None and (names is None or merely_count(names))
    if transpose is None and unnamed and not matrices:
        refuse_transposed(joined, paths[0])
    known, order = name_regions(names, n_regions, known)
    if order is not None:
        joined = [reorder(scan, order, matrices) for scan in joined]
    reasons = [f"no file{in_session(row)}" for row in absent] + moved.tolist()
    left_out = [row["subject"] for row in absent] + moved.index.tolist()
    return assemble(
        joined,
        scan_traits[keep],
        infer_types(table.iloc[[scan.row for scan in scans]]),
        known,
        matrices=matrices,
        excluded=list_excluded(left_out, reasons),
    )


def _warn_if_unlabelled(table: pd.DataFrame, named: dict[str, str | None]) -> None:
    found = find_columns(table, named)
    unused = [name for name in table.columns if name not in found.values()]
    if named["target"] == "auto" and "target" not in found and unused:
        warnings.warn(
            f"Every subject is unlabelled, as none of {unused} is a usual name for the "
            "diagnosis. Name its column with target=, or pass target=None.",
            stacklevel=3,
        )


def _warn_if_idle(**is_idle: object) -> None:
    # No error: the data are right, and a command gives two cohorts the same options.
    for name in filter(is_idle.get, is_idle):
        warnings.warn(f"{name}= has no effect: {WHY_IDLE[name]}.", stacklevel=3)


def _describe_scans(
    traits: pd.DataFrame, scans: list[Scan], find_motion: bool
) -> pd.DataFrame:
    """Give each scan its participant's row, and what only its files can tell."""
    traits = traits.iloc[[scan.row for scan in scans]].reset_index(drop=True)
    # One spelling per person keeps their sessions on one side of every split.
    spellings: dict[tuple[str, ...], Any] = {}
    traits["subject"] = [spellings.setdefault(words(s), s) for s in traits["subject"]]
    if any(scan.session for scan in scans):
        traits["session"] = [scan.session or np.nan for scan in scans]
    if find_motion and "mean_fd" not in traits:
        recorded = [recorded_mean_fd(scan.runs) for scan in scans]
        if not np.isnan(recorded).all():
            traits["mean_fd"] = recorded
    return traits
