"""The names and places of an atlas's regions."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from asdkit._edges import numbered_regions
from asdkit.datasets._participants import infer_types
from asdkit.datasets._sheets import read_sheet, squash

ABIDE_ATLASES = ("aal", "cc200", "cc400", "dosenbach160", "ez", "ho", "tt")
NAMED_ATLASES = ("aal", "cc200", "ho")
# The atlases that their ids give away; 1, 2, ..., 200 could be any of 200 regions.
TELLING_IDS = ("aal", "ho")
COLUMNS = ["name", "hemisphere", "x", "y", "z"]
NAME_COLUMNS = ["name", "label", "region"]
ID_COLUMNS = ["id", "index"]


def check_atlas(atlas: str) -> str:
    name = str(atlas).lower().removeprefix("rois_")
    if name not in ABIDE_ATLASES:
        raise ValueError(
            f"ABIDE's atlases are {', '.join(ABIDE_ATLASES)}, not {atlas!r}."
        )
    return name


def bare_regions(names: Sequence[str]) -> pd.DataFrame:
    """Return the table of regions of which only the names are known."""
    return pd.DataFrame({"name": list(names)}).reindex(columns=COLUMNS)


def abide_regions(atlas: str, ids: Sequence[str]) -> pd.DataFrame:
    """Return the regions that these ids stand for in one of ABIDE's atlases."""
    if atlas not in NAMED_ATLASES:
        return bare_regions([f"{atlas} {region}" for region in ids])
    return atlas_table(atlas).loc[list(ids)].reset_index(drop=True)


def atlas_table(atlas: str) -> pd.DataFrame:
    """Return a named atlas's regions, indexed by their ids as text."""
    path = Path(__file__).with_name("atlases") / f"{atlas}.csv"
    return pd.read_csv(path, dtype={"id": str}).set_index("id")


def abide_table(atlas: str, header: list[str] | None) -> pd.DataFrame:
    """Return one of ABIDE's atlases by id, for files that have this header."""
    if atlas in NAMED_ATLASES:
        return atlas_table(atlas)
    if header is None:
        raise ValueError(
            f"The regions of {atlas} are known only by the ids in a file's header. "
            f"Pass regions=fetch_abide({atlas!r}).regions instead of atlas=."
        )
    ids = [name.removeprefix(f"{atlas} ") for name in header]
    return abide_regions(atlas, ids).set_axis(pd.Index(ids, name="id"))


def recognise_atlas(
    names: list[str] | None, n_regions: int, paths: Sequence[Path]
) -> str | None:
    """Return the ABIDE atlas that the files' ids or names give away, if any."""
    if names is not None and not all(name.isdecimal() for name in names):
        return next(
            (a for a in NAMED_ATLASES if set(atlas_table(a)["name"]) == set(names)),
            None,
        )
    for atlas in ABIDE_ATLASES:
        ids = atlas_table(atlas).index.tolist() if atlas in NAMED_ATLASES else names
        if ids is None or len(ids) != n_regions or set(names or ids) != set(ids):
            continue
        if atlas in TELLING_IDS and names:
            return atlas
        word = re.compile(rf"[-_]{atlas}[-_.]", re.IGNORECASE)
        if all(word.search(path.name) for path in paths):
            return atlas
    return None


def read_regions(regions: Any) -> pd.DataFrame:
    """Return a user's names or table of regions, indexed by id if it has ids."""
    if isinstance(regions, str | PathLike):
        regions = read_sheet(Path(regions).expanduser(), NAME_COLUMNS)
    if not isinstance(regions, pd.DataFrame):
        regions = pd.DataFrame({"name": list(regions)})
    regions = regions.rename(columns=squash)
    name = next((column for column in NAME_COLUMNS if column in regions), None)
    if name is None:
        raise ValueError(f"regions needs a column named one of {NAME_COLUMNS}.")
    table = regions.reindex(columns=COLUMNS).reset_index(drop=True)
    table["name"] = [str(cell).strip() for cell in regions[name]]
    try:
        table[["x", "y", "z"]] = infer_types(table[["x", "y", "z"]]).astype(float)
    except ValueError as error:
        raise ValueError(f"The regions' x, y and z must be numbers: {error}.") from None
    if ids := next((column for column in ID_COLUMNS if column in regions), None):
        table.index = pd.Index(regions[ids].astype(str), name="id")
    table = table[table["name"].map(str.lower) != "background"]
    if repeated := table["name"][table["name"].duplicated()].tolist():
        raise ValueError(f"Region names must be unique, but these repeat: {repeated}.")
    return table


def name_regions(
    names: list[str] | None, n_regions: int, known: pd.DataFrame | None
) -> tuple[pd.DataFrame, list[int] | None]:
    """Return the regions, and the columns that hold them if the header says so."""
    if known is None:
        return bare_regions(names or numbered_regions(n_regions)), None
    if len(known) != n_regions:
        raise ValueError(
            f"The atlas has {len(known)} regions, but the files have {n_regions} "
            "columns. If their rows are the regions, pass transpose=True."
        )
    regions = known.reset_index(drop=True)
    if names is None:
        return _by_position(known), None
    has_ids = known.index.name == "id"
    for labels in [known["name"], known.index] if has_ids else [known["name"]]:
        if (order := find_order(names, list(map(str, labels)))) is not None:
            return regions, order
    # In any other order, a list of names might follow the columns or the numbers.
    if (order := _counting_order(names)) and (
        order == sorted(order) or names == sorted(names)
    ):
        return _by_position(known), order
    if not has_ids and "".join(names).isdecimal():
        if names != sorted(names, key=int):
            raise ValueError(
                f"The files' header has ids out of order, {names[:5]} and so on. Pass "
                "regions= as a table with the columns id and name."
            )
        return regions, None
    strangers = sorted(set(names) - set(known["name"]) - set(known.index))
    raise ValueError(
        f"The files' header has regions that the atlas lacks, such as {strangers[:5]}."
    )


def _by_position(known: pd.DataFrame) -> pd.DataFrame:
    """Return the regions for columns that only their order identifies."""
    ids = pd.to_numeric(known.index.to_series(), errors="coerce").dropna()
    if not ids.is_monotonic_increasing:
        raise ValueError(
            "The files do not name their columns, and the table of regions is not in "
            "the order of its ids. Sort it by id or, if its rows are in the columns' "
            "order, leave the ids out."
        )
    return known.reset_index(drop=True)


def find_order(names: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Return where each wanted name is, or None unless the names are the same."""
    places = {name.casefold(): place for place, name in enumerate(names)}
    order = [places.get(name.casefold(), -1) for name in wanted]
    return order if sorted(order) == list(range(len(names))) else None


def merely_count(names: list[str]) -> bool:
    """Tell whether a header is 0, 1, 2, ... or V1, V2, V3, ..."""
    return _counting_order(names) == list(range(len(names)))


def _counting_order(names: list[str]) -> list[int] | None:
    """Return the order of columns in which their names count, if there is one."""
    prefix = names[0].rstrip("0123456789")
    numbers = [name.removeprefix(prefix).lstrip("0") or "0" for name in names]
    counts = [str(number) for number in range(len(names) + 1)]
    return find_order(numbers, counts[:-1]) or find_order(numbers, counts[1:])
