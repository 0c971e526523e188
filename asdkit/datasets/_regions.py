"""The names and places of an atlas's regions."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

ABIDE_ATLASES = ("aal", "cc200", "cc400", "dosenbach160", "ez", "ho", "tt")
NAMED_ATLASES = ("aal", "cc200", "ho")
COLUMNS = ["name", "hemisphere", "x", "y", "z"]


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
