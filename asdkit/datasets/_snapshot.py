"""A binary copy of many parsed text files, which loads far faster than they do."""

import mmap
import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np

ALIGNMENT = 64

Scans = tuple[list[np.ndarray], list[str]]


class Snapshot:
    """The scans in `sources`, for as long as no file changes its size or date."""

    def __init__(self, path: Path, sources: list[Path]) -> None:
        self.path = path
        self.stamps = [
            f"{source.name} {status.st_size} {status.st_mtime_ns}"
            for source, status in zip(sources, map(os.stat, sources), strict=True)
        ]

    def load(self) -> Scans | None:
        """Return the scans and their region ids, or None unless all are here."""
        try:
            with self.path.open("rb") as file:
                stamps, lengths, ids = (np.load(file).tolist() for _ in range(3))
                if not set(self.stamps) <= set(stamps):
                    return None
                start = file.tell() + -file.tell() % ALIGNMENT
                # Private pages: a change to a scan never reaches the file.
                pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
                values = np.frombuffer(pages, "<f8", offset=start)
                values = values.reshape(sum(lengths), len(ids))
        except (OSError, ValueError, EOFError):
            return None
        saved = dict(zip(stamps, np.split(values, np.cumsum(lengths)), strict=False))
        return [saved[stamp] for stamp in self.stamps], ids

    def save(self, scans: list[np.ndarray], ids: list[str]) -> Scans:
        """Keep the scans for the next time if the folder allows it; return them."""
        lengths = [len(scan) for scan in scans]
        partial = self.path.with_suffix(f".{uuid4().hex}.part")
        try:
            with suppress(OSError):
                self.path.parent.mkdir(exist_ok=True)
                with partial.open("wb") as file:
                    for array in (self.stamps, lengths, ids):
                        np.save(file, array)
                    file.write(bytes(-file.tell() % ALIGNMENT))
                    file.writelines(scan.astype("<f8").tobytes() for scan in scans)
                partial.replace(self.path)
        finally:
            with suppress(OSError):
                partial.unlink()
        return scans, ids
