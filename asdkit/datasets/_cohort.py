"""The one form in which every source of data is returned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from asdkit._phenotypes import as_series, find_phenotype

LEVELS = ("subject", "site", "sex", "handedness", "age", "mean_fd", "session")


def list_excluded(subjects: Sequence[object], reasons: Sequence[str]) -> pd.Series:
    return pd.Series(reasons, pd.Index(subjects, name="subject"), object, "reason")


def in_session(row: Mapping[Any, Any]) -> str:
    """Return the words that tell a scan from the subject's others, if any."""
    return f" in session {row['session']}" if pd.notna(row.get("session")) else ""


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Scans, diagnoses and phenotypes, with one row per scan.

    Attributes
    ----------
    timeseries : Series of shape (n_scans,)
        One (n_times, n_regions) DataFrame per scan, with region names as columns.
        A ready correlation matrix has the names as row labels too. The index has
        the levels ``subject``, ``site``, ``sex``, ``handedness``, ``age``,
        ``mean_fd`` and ``session``, as far as the source has them.
    target : Series of shape (n_scans,)
        1 for autism, 0 for a control and NaN for no diagnosis, on the same index.
    phenotypes : DataFrame of shape (n_scans, n_columns)
        The source's whole table, on the same index.
    regions : DataFrame of shape (n_regions, 5)
        Each region's unique ``name``, its ``hemisphere`` and its centroid ``x``,
        ``y``, ``z`` in MNI millimetres. What is not known is NaN.
    excluded : Series
        Why each scan that was left out on request was left out, by subject.
    planted_edges : Series
        In a simulated cohort, the edges that differ between the groups, by name:
        +1 where autism has the higher correlation and -1 where it has the lower.

    Examples
    --------
    >>> from asdkit.datasets import make_cohort
    >>> cohort = make_cohort(n_subjects=40, n_regions=10, n_sites=2, random_state=0)
    >>> cohort
    <Cohort: 40 scans (20 ASD, 20 controls), 10 regions, 2 sites>
    >>> cohort.timeseries.index.names
    FrozenList(['subject', 'site', 'sex', 'handedness', 'age', 'mean_fd'])
    """

    timeseries: pd.Series
    target: pd.Series
    phenotypes: pd.DataFrame
    regions: pd.DataFrame
    excluded: pd.Series = field(default_factory=lambda: list_excluded([], []))
    planted_edges: pd.Series = field(default_factory=lambda: pd.Series(dtype=int))

    @property
    def site(self) -> pd.Series:
        """The site of each scan, or NaN where it is not known."""
        site = find_phenotype(self.target, "site")
        values = np.nan if site is None else site.array
        return pd.Series(values, index=self.target.index, name="site")

    def __repr__(self) -> str:
        groups = [f"{(self.target == 1).sum()} ASD"]
        groups += [f"{(self.target == 0).sum()} controls"]
        if self.target.hasnans:
            groups += [f"{self.target.isna().sum()} unlabelled"]
        parts = [f"{len(self.target)} scans ({', '.join(groups)})"]
        parts += [f"{len(self.regions)} regions"]
        if n_sites := self.site.nunique():
            parts += [f"{n_sites} site{'s' * (n_sites > 1)}"]
        if len(self.excluded):
            parts += [f"{len(self.excluded)} more in .excluded"]
        return f"<Cohort: {', '.join(parts)}>"


def assemble(
    scans: Sequence[np.ndarray],
    traits: pd.DataFrame,
    phenotypes: pd.DataFrame,
    regions: pd.DataFrame,
    *,
    matrices: bool = False,
    **extras: pd.Series,
) -> Cohort:
    """Build a cohort from arrays and `traits`: the index levels and the target."""
    index = pd.MultiIndex.from_frame(traits[[n for n in LEVELS if n in traits]])
    names = pd.Index(regions["name"].to_numpy())
    rows = names if matrices else None
    tables = [pd.DataFrame(scan, rows, names, copy=False) for scan in scans]
    target = traits["target"].astype(float if traits["target"].hasnans else int)
    return Cohort(
        as_series(tables, index),
        target.set_axis(index),
        phenotypes.set_axis(index),
        regions,
        **extras,
    )
