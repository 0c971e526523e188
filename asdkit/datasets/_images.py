"""Regional time series from preprocessed 4-D images, through nilearn's masker."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from nibabel.filebasedimages import ImageFileError
from nilearn.image import get_data, load_img
from nilearn.maskers import NiftiLabelsMasker
from sklearn.base import clone

from asdkit.datasets._batch import Problems
from asdkit.datasets._files import is_image
from asdkit.datasets._kinds import stated_kind
from asdkit.datasets._matching import Scan, session_key
from asdkit.datasets._regions import TELLING_IDS, atlas_table, bare_regions
from asdkit.datasets._scans import check_scan, read_table
from asdkit.datasets._text import Table

# The share of a region that one side must hold for it not to be on the midline.
ONE_SIDED = 0.75


class ImageReader:
    """Averages images within the regions of an atlas, less their confounds."""

    def __init__(
        self, atlas: Any, named: pd.DataFrame | None, columns: Sequence[str] | None
    ) -> None:
        self.is_users_masker = isinstance(atlas, NiftiLabelsMasker)
        if not self.is_users_masker:
            image = Path(atlas).expanduser() if is_image(atlas) else atlas
            try:
                image = _read_image(image)
            except ValueError as error:
                raise ValueError(f"The atlas {atlas} {error}.") from None
            atlas = NiftiLabelsMasker(image, standardize=None, reports=False)
        self.masker = atlas
        self.regions = _describe_regions(atlas, named)
        self.columns = [columns] if isinstance(columns, str) else columns
        self.confounds: dict[Path, Path] = {}

    def pair_confounds(
        self, scans: list[Scan], confounds: list[Scan], problems: Problems
    ) -> None:
        tables = {
            (scan.row, session_key(scan.session)): scan.runs for scan in confounds
        }
        for scan in scans:
            runs = tables.get((scan.row, session_key(scan.session)), {})
            for run, path in scan.runs.items():
                if run not in runs:
                    problems.add("Images without confounds", path)
                    continue
                self.confounds[path] = runs[run]
                tasks = {stated_kind(file).get("task") for file in (path, runs[run])}
                if len(tasks - {None}) > 1:
                    problems.add("Confounds of another task", f"{runs[run]} for {path}")

    def read(self, path: Path) -> Table:
        """Return one image's series, in which regions outside the image are flat."""
        image = _read_image(path)
        if image.ndim != 4:
            raise ValueError(f"has shape {image.shape}, and is no 4-D scan")
        confounds = None
        if path in self.confounds:
            n_volumes = image.shape[3]
            confounds = _read_confounds(self.confounds[path], self.columns, n_volumes)
        masker = clone(self.masker)
        signals = np.asarray(masker.fit_transform(image, confounds=confounds))
        ids = masker.region_ids_
        found = [f"{ids[column]:.0f}" for column in range(signals.shape[1])]
        values = np.zeros((len(signals), len(self.regions)))
        values[:, self.regions.index.get_indexer(pd.Index(found))] = signals
        return check_scan(Table(values), transpose=False)


def _read_image(source: Any) -> Any:
    try:
        image = load_img(source)
        get_data(image)  # Only its voxels show that a file is cut short.
    except (EOFError, OSError, ValueError, zlib.error, ImageFileError) as error:
        raise ValueError(f"is missing, damaged or no image ({error})") from None
    return image


def _describe_regions(
    masker: NiftiLabelsMasker, named: pd.DataFrame | None
) -> pd.DataFrame:
    """Return the regions of a labels image by id, with any names given for them."""
    image = load_img(masker.labels_img)
    labels = np.asarray(image.dataobj)
    labels = labels.reshape(labels.shape[:3]) if labels.shape[3:] == (1,) else labels
    if labels.ndim != 3 or (labels != labels.round()).any():
        raise ValueError("The atlas must be a 3-D image of whole-number labels.")
    inside = labels != masker.background_label
    points = apply_affine(image.affine, np.argwhere(inside))
    voxels = pd.DataFrame(points, columns=["x", "y", "z"])
    voxels["side"] = np.sign(voxels["x"].where(voxels["x"] != 0))
    means = voxels.groupby(labels[inside].astype(int)).mean()

    ids = pd.Index(means.index.astype(str), name="id")
    regions = bare_regions(ids.tolist()).set_axis(ids)
    regions[["x", "y", "z"]] = means[["x", "y", "z"]].to_numpy().round(1)
    sided = (means["side"].abs() >= 2 * ONE_SIDED - 1).to_numpy()
    sides = np.where(means["side"] < 0, "left", "right")
    regions["hemisphere"] = np.where(sided, sides, "midline")
    if named is None:
        tables = map(atlas_table, TELLING_IDS)
        named = next((table for table in tables if table.index.equals(ids)), None)
    if named is not None:
        by_id = named.index.name == "id"
        if not (ids.isin(named.index).all() if by_id else len(named) == len(ids)):
            raise ValueError(
                f"regions has {len(named)} names, which are not those of the atlas's "
                f"{len(ids)} labels."
            )
        regions["name"] = (named.loc[ids] if by_id else named)["name"].to_numpy()
    return regions


def _read_confounds(
    path: Path, columns: Sequence[str] | None, n_volumes: int
) -> np.ndarray:
    try:
        values, names, _ = read_table(path)
    except ValueError as error:
        raise ValueError(f"its confounds file {path} {error}") from None
    table = pd.DataFrame(values, columns=names)
    if columns is not None:
        if absent := [column for column in columns if column not in table]:
            raise ValueError(f"its confounds file {path} has no columns {absent}")
        table = table[list(columns)]
    if len(table) != n_volumes:
        raise ValueError(f"has {n_volumes} volumes, but {path} has {len(table)} rows")
    if 2 * table.shape[1] > n_volumes:
        raise ValueError(
            f"has {n_volumes} volumes, too few for the {table.shape[1]} confounds in "
            f"{path}; choose some with confound_columns="
        )
    # Derivatives and displacements have no value at the first volume.
    return table.fillna(table.mean()).dropna(axis=1).to_numpy()
