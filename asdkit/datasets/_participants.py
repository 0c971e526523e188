"""The participants table: its columns, codes and missing values."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asdkit.datasets._sheets import read_sheet, squash
from asdkit.datasets._text import MISSING

# In order of preference; letter case, spaces and punctuation do not count.
COLUMN_NAMES = {
    "subject": "participantid subid subjectid subject participant subjid sub id fileid",
    "target": "dxgroup diagnosis dx group",
    "site": "siteid site sitename",
    "sex": "sex gender",
    "handedness": "handednesscategory handedness hand",
    "age": "ageatscan age ageyears",
    "mean_fd": "funcmeanfd meanfd fdmean meanframewisedisplacement",
    "session": "sessionid session ses",
}
MISSING_WORDS = MISSING | {"-9999", "-", "--", "?", ".", "unknown", "missing", "n.a."}
# As a diagnosis, these may mean a control as well as a missing value.
NO_DIAGNOSIS = {"none", "-"}
UPPER_LIMITS = {"age": (125, "years"), "mean_fd": (np.inf, "millimetres")}


def _words(**spellings: str) -> dict[str, str]:
    return {
        spelling: word
        for word, others in spellings.items()
        for spelling in [word, *others.split(",")]
    }


WORDS = {
    "sex": _words(male="m,man,boy", female="f,woman,girl", other="o"),
    "handedness": _words(
        right="r,rh,righthanded",
        left="l,lh,lefthanded",
        ambidextrous="a,ambi,both",
        mixed="m,lr,mixedhanded",
    ),
    "target": _words(
        asd="autism,autistic,asc,autismspectrumdisorder",
        control="controls,td,tc,tdc,hc,nc,nt,ctl,ctrl,healthy,healthycontrol,typical,"
        "typicalcontrol,typicallydeveloping,neurotypical",
    ),
}
# Numbers mean something only in ABIDE's table, whose legend defines them.
ABIDE_CODES = {
    "sex": {"1": "male", "2": "female"},
    "handedness": {"1": "right", "2": "left", "3": "mixed"},
    "site": {f"{s}_{n}": s for s in ("LEUVEN", "UCLA", "UM") for n in (1, 2)},
}


def read_participants(source: Any, subject: str | None) -> pd.DataFrame:
    """Return the participants' table with its rows numbered from 0."""
    if subject is None:
        raise ValueError("subject cannot be None: files are joined to rows by its ids.")
    wanted = COLUMN_NAMES["subject"].split() if subject == "auto" else [squash(subject)]
    if not isinstance(source, pd.DataFrame):
        table = read_sheet(Path(source).expanduser(), wanted)
    elif set(wanted) & set(map(squash, source.columns)):
        table = source.dropna(how="all")
    else:
        table = source.reset_index().dropna(how="all")
    if table.empty:
        raise ValueError("The participants table has no rows.")
    return table.reset_index(drop=True)


def infer_types(table: pd.DataFrame) -> pd.DataFrame:
    """Mark what is missing, and turn columns of numbers into numbers."""
    columns = []
    for _, cells in table.items():
        if pd.api.types.is_string_dtype(cells.dtype):
            cells = _map_distinct(cells, _clean_text)
            with suppress(ValueError):
                cells = pd.to_numeric(cells)
        elif cells.dtype.kind in "if":
            cells = cells.mask(cells == -9999)
        columns.append(cells)
    return pd.concat(columns, axis=1)


def read_traits(
    table: pd.DataFrame,
    named: Mapping[str, str | None] | None = None,
    positive: Any = None,
    negative: Any = None,
) -> pd.DataFrame:
    """Return the index levels that the table has, and the target, in asdkit's words."""
    columns = find_columns(table, named or {})
    is_abide = "SUB_ID" in table or "dxgroup" in map(squash, table.columns)
    traits = pd.DataFrame({"target": np.nan}, index=table.index)
    for role, name in columns.items():
        cells = table[name]
        if role in UPPER_LIMITS:
            traits[role] = _measurements(cells, traits["subject"], *UPPER_LIMITS[role])
            continue
        if role == "target":
            traits[role] = _diagnoses(cells, positive, negative)
            continue
        cells = _map_distinct(cells, _clean_text)
        if role == "subject":
            cells = _subject_ids(cells)
        elif role == "site":
            cells = _one_spelling(cells)
        elif role in WORDS:
            cells = _map_distinct(cells, partial(_as_word, role=role))
        # A 0 shows that someone has recoded ABIDE's column.
        if is_abide and role in ABIDE_CODES and not (cells == "0").any():
            cells = cells.replace(ABIDE_CODES[role])
        traits[role] = cells
    if "target" not in columns and (positive is not None or negative is not None):
        raise ValueError(
            "The participants table has no diagnosis column that asdkit recognises. "
            f"Name one of {list(table.columns)} with target=."
        )
    return traits


def find_columns(
    table: pd.DataFrame, named: Mapping[str, str | None]
) -> dict[str, Any]:
    """Return the column for each role: the one named, or else the one recognised."""
    columns = {}
    for role, usual in COLUMN_NAMES.items():
        name = named.get(role, "auto")
        if name is None:
            continue
        wanted = usual.split() if name == "auto" else [squash(name)]
        matches = [c for c in table.columns if c == name] or next(
            filter(None, ([c for c in table if squash(c) == w] for w in wanted)), []
        )
        if len(matches) > 1:
            raise ValueError(
                f"The participants table has several columns for {role}: {matches}."
            )
        if matches:
            columns[role] = matches[0]
        elif name != "auto" or role == "subject":
            what = "column of subject ids" if name == "auto" else f"column {name!r}"
            raise ValueError(
                f"The participants table has no {what}. Name one of "
                f"{list(table.columns)} with {role}=."
            )
    return columns


def _clean_text(cell: object) -> str | None:
    """Return a cell as text without stray spaces, or None if it is missing."""
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).split())
    text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)
    return None if text.lower() in MISSING_WORDS else text


def _map_distinct(cells: pd.Series, convert: Callable[[Any], str | None]) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    converted = np.array([*map(convert, distinct), None], dtype=object)
    converted[pd.isna(converted)] = np.nan
    return pd.Series(converted[codes], cells.index, name=cells.name)


def _as_word(text: str, role: str) -> str:
    # Punctuation inside T.D. or left-handed is spelling; that of ASD- or ASD? is not.
    is_word = re.fullmatch(r"[a-z](\D*[a-z])?\.?", text, re.IGNORECASE)
    spelling = squash(text) if is_word else text
    return WORDS[role].get(spelling, text.casefold())


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Merge names that differ in letter case under their most common spelling."""
    counts = cells.value_counts()
    usual: dict[str, str] = {}
    for name, _ in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        usual.setdefault(str(name).casefold(), str(name))
    return _map_distinct(cells, lambda name: usual[name.casefold()])


def _subject_ids(cells: pd.Series) -> pd.Series:
    if cells.hasnans:
        rows = (np.flatnonzero(cells.isna()) + 1).tolist()
        raise ValueError(
            f"The participants table has no {cells.name!r} in data rows {rows[:20]}."
        )
    return cells.astype(int) if cells.str.fullmatch("[0-9]{1,18}").all() else cells


def _measurements(
    cells: pd.Series, subjects: pd.Series, limit: float, unit: str
) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(cells):
        text = _map_distinct(cells, _clean_text).astype("string")
        if not text.str.contains(".", regex=False).any():
            text = text.str.replace(",", ".")
        # BIDS caps ages at "89+".
        cells = text.str.replace(r"^89\+$", "89", regex=True)
    cells = cells.astype(object).where(cells.notna(), np.nan)
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    wrong = cells.notna() & (values != -9999) & ~((values >= 0) & (values < limit))
    if wrong.any():
        found = dict(zip(subjects[wrong][:10], cells[wrong][:10], strict=True))
        raise ValueError(
            f"The participants' column {cells.name!r} must hold numbers of {unit}, "
            f"but these subjects have something else: {found}."
        )
    return values.where(values >= 0)


def _diagnoses(cells: pd.Series, positive: Any, negative: Any) -> pd.Series:
    words = _map_distinct(cells, _as_diagnosis)
    cases, controls = _classes(positive), _classes(negative)
    spelt = set(words.dropna())
    blanks = spelt & NO_DIAGNOSIS - cases - controls
    present = spelt - blanks
    found = f"The participants' column {cells.name!r} holds {sorted(spelt)[:12]}"
    if not cases and not controls:
        if squash(cells.name) == "dxgroup" and present <= {"1", "2"}:
            cases, controls = {"1"}, {"2"}
        elif present <= {"asd", "control"}:
            cases, controls = {"asd"}, {"control"}
    if not cases:
        raise ValueError(f"{found}. Say which value means autism with positive=.")
    if cases & controls:
        raise ValueError(f"{sorted(cases & controls)} is both positive and negative.")
    if not controls:
        controls = present - cases
        if not cases & present and controls - {"control"}:
            raise ValueError(
                f"{found}, and not positive={positive!r}. If nobody has autism, name "
                "the controls' value with negative=."
            )
        if len(controls) > 1:
            raise ValueError(
                f"{found}. List the values that mean autism with positive=, and those "
                "that mean control with negative=."
            )
    if others := sorted(present - cases - controls):
        raise ValueError(f"{found}, and {others} is neither positive nor negative.")
    if blanks and present and present <= cases and negative is None:
        raise ValueError(
            f"{found}. If {min(blanks)!r} marks the controls, say so with negative=; "
            "if it marks the unlabelled, leave those cells empty."
        )
    return words.isin(cases).astype(float).where(words.isin(present))


def _as_diagnosis(cell: object) -> str | None:
    if (word := str(cell).strip().casefold()) in NO_DIAGNOSIS:
        return word
    text = _clean_text(cell)
    return text and _as_word(text, "target")


def _classes(values: Any) -> set[str]:
    if values is None:
        return set()
    values = values if pd.api.types.is_list_like(values) else [values]
    return {_as_diagnosis(value) or "" for value in values}
