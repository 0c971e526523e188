"""Joining files to participants by subject id, session and run."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from asdkit.datasets._batch import Problems

Key = tuple[str, ...]
Runs = dict[Key, Path]

DUPLICATES = "Several files for one scan (choose one kind with pattern=)"
# An id this many characters longer than another in the same name is the subject's.
CLEAR_LEAD = 3
START = r"(?<![^\W_])"
EXTENSION = re.compile(r"\.(1d|tsv|csv|txt|npy|mat|nii(\.gz)?)$", re.IGNORECASE)
SESSION = re.compile(rf"{START}(?:ses-([^\W_]+)|(?:session|ses)[-_ ]?(\d+))", re.I)
RUN = re.compile(
    rf"{START}(?:(dir|acq)-([^\W_]+)|(run|rest(?=_\d\W))[-_ ]?(\d+))", re.I
)
# Parts of a name whose numbers are nobody's id.
OTHER_ENTITY = re.compile(
    rf"{START}(?:(?:task|space|seg|atlas|stat|desc|res|den|echo|rec|cohort)-[^\W_]+"
    r"|rois_[^\W_]+)",
    re.IGNORECASE,
)
SUBJECT_PREFIX = re.compile(rf"{START}(?:subject|subj|sub)(?:[-_ ]|(?=\d))", re.I)


class Scan(NamedTuple):
    """One row of the cohort: a participant's files from one session."""

    row: int
    session: str | None
    runs: Runs


def words(text: Any) -> Key:
    """Split an id into words, without ``sub-``, letter case or leading zeros."""
    text = unicodedata.normalize("NFKC", str(text)).casefold()
    text = re.sub(r"(?<!\d)0+(?=\d)", "", SUBJECT_PREFIX.sub(" ", text))
    return tuple(re.findall(r"[^\W_]+", text))


def session_key(label: Any) -> Key:
    return () if pd.isna(label) else words(SESSION.sub(r"\1\2", str(label)))


def joined_runs(runs: Runs) -> list[Key]:
    """Return the files that hold others joined, which XCP-D names without the run."""
    return [run for run in runs if any(set(run) < set(other) for other in runs)]


def without_visit(name: str) -> str:
    """Remove the session and the run from a name."""
    return RUN.sub("", SESSION.sub("", name))


class Subjects:
    """Finds the participants that a file's path names."""

    def __init__(self, ids: Iterable[Any]) -> None:
        self.ids = set(map(words, ids))
        self.longest = max(map(len, self.ids))
        # BIDS allows no punctuation in a label, so A_01 is written sub-A01.
        self.squashed = _group(("".join(key), key) for key in self.ids)
        self.numbered = _group(
            (number[0], key)
            for key in self.ids
            if key and (number := re.search(r"\d+$", key[-1]))
        )

    def find_each(self, files: Sequence[Sequence[str]]) -> list[set[Key]]:
        """Return each file's best matches, given its folders' names and its own."""
        found = [self.find(parts) for parts in files]
        # The 100 of 007_schaefer_100 is in every name, so it is not subject 100.
        if len(files) > 1 and (everywhere := set.intersection(*found)):
            others = (self.find(parts, everywhere) for parts in files)
            return [other or first for other, first in zip(others, found, strict=True)]
        return found

    def find(self, parts: Sequence[str], but: Iterable[Key] = ()) -> set[Key]:
        """Return the best matches among the names of a file and its folders."""
        names = [OTHER_ENTITY.sub("", without_visit(p)) for p in parts]
        labelled = [n[m.start() :] for n in names if (m := SUBJECT_PREFIX.search(n))]
        keys = [key for key in map(words, labelled or names) if key]
        if labelled and self.longest > 1:
            # An id such as NYU_sub01 starts before its label.
            whole = {k for key in map(words, names) for k in self._within(key, True)}
            if found := {key for key in whole if len(key) > 1}:
                return found
        for rule in (self._whole, self._within, self._by_number):
            found = {match for key in keys for match in rule(key, bool(labelled))}
            if found := found.difference(but):
                return found if labelled else _longest(found)
        return set()

    def _whole(self, key: Key, labelled: bool) -> list[Key]:
        return [key] if key in self.ids and not labelled else []

    def _within(self, key: Key, labelled: bool) -> list[Key]:
        found = []
        for start in range(1 if labelled else len(key)):
            spans = (key[start : start + n] for n in range(self.longest, 0, -1))
            found += [span for span in spans if span in self.ids][:1]
        return found

    def _by_number(self, key: Key, labelled: bool) -> list[Key]:
        """Match a bare number on one side to a number with a prefix on the other."""
        if key[0].isdecimal():
            return self.numbered.get(key[0], [])
        numbers = re.findall(r"\d+", key[0] if labelled else " ".join(key))
        bare: list[Key] = [(n,) for n in numbers if (n,) in self.ids]
        return self.squashed.get(key[0]) or bare


def _longest(ids: set[Key]) -> set[Key]:
    """Take UM_1_0050272 for subject 50272 and not 1, but leave 3_visit_10 in doubt."""
    ids = {key for key in ids if not any(set(key) < set(other) for other in ids)}
    most = max(len("".join(key)) for key in ids)
    return {key for key in ids if len("".join(key)) > most - CLEAR_LEAD}


def _group(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)


def match_files(
    paths: Sequence[Path], traits: pd.DataFrame, problems: Problems
) -> list[Scan]:
    """Group the files into scans, in the order of the participants' rows."""
    subjects = Subjects(traits["subject"])
    rows = _number_rows(traits, problems)
    rows_of = _group((subject, row) for (subject, _), row in rows.items())
    root = Path(os.path.commonpath([path.parent for path in paths]))
    names = [
        [*path.parts[len(root.parts) : -1], EXTENSION.sub("", path.name)]
        for path in paths
    ]

    found = []
    for path, parts, matches in zip(
        paths, names, subjects.find_each(names), strict=True
    ):
        owners = matches
        if not owners and not SUBJECT_PREFIX.search("/".join(parts)):
            # One subject's files alone have that subject's folder as their root.
            owners = subjects.find(root.parts[-3:]) if len(rows_of) == 1 else set()
        if len(owners) != 1:
            cause = "several participants" if owners else "no participant"
            problems.add(f"Files that match {cause}", path)
            continue
        (subject,) = owners
        text = "/".join(parts) + "/"
        labels = ["".join(groups) for groups in SESSION.findall(text)]
        session = labels[-1] if labels else None
        row = rows.get((subject, session_key(session)), rows.get((subject, ())))
        if row is None and session is None and len(rows_of[subject]) == 1:
            row = rows_of[subject][0]
        if row is None:
            problems.add("Files that match none of the participant's sessions", path)
            continue
        run = dict.fromkeys(words("".join(m))[0] for m in RUN.findall(text))
        found.append(((row, session_key(session)), (session, tuple(run), path)))

    scans = []
    groups = _group(found)
    n_sessions = pd.Series([row for row, _ in groups], dtype=int).value_counts()
    for (row, key), files in sorted(
        groups.items(), key=lambda item: _natural(*item[0])
    ):
        runs = _group((run, path) for _, run, path in files)
        for same in runs.values():
            if len(same) > 1:
                problems.add(DUPLICATES, " and ".join(map(str, same)))
        # Runs of another task, or from another atlas, are not more of the same scan.
        kinds = {frozenset(OTHER_ENTITY.findall(p.name.lower())) for _, _, p in files}
        if len(kinds) > 1 and len(runs) == len(files):
            problems.add(DUPLICATES, " and ".join(str(path) for _, _, path in files))
        if not key and n_sessions[row] > 1:
            problems.add("Files without a session, beside files with one", files[0][2])
        order = sorted(runs, key=lambda run: _natural(0, run))
        scans.append(Scan(row, files[0][0], {run: runs[run][0] for run in order}))
    return scans


def _natural(row: int, key: Key) -> tuple[int, list[str]]:
    return row, [re.sub(r"\d+", lambda n: n[0].zfill(20), word) for word in key]


def _number_rows(
    traits: pd.DataFrame, problems: Problems
) -> dict[tuple[Key, Key], int]:
    subjects = list(map(words, traits["subject"]))
    sessions = map(session_key, traits.get("session", [None] * len(traits)))
    keys = zip(subjects, sessions, strict=True)
    rows = _group((key, row) for row, key in enumerate(keys))
    for same in rows.values():
        if len(same) > 1:
            ids = traits["subject"].iloc[same]
            problems.add("Several rows for one scan", " and ".join(map(str, ids)))
    diagnosed = zip(subjects, traits["target"], traits["subject"], strict=True)
    people = _group((key, (dx, name)) for key, dx, name in diagnosed if dx in (0, 1))
    for diagnoses in people.values():
        if len({dx for dx, _ in diagnoses}) > 1:
            problems.add("Participants with two diagnoses", diagnoses[0][1])
    return {key: same[0] for key, same in rows.items()}
