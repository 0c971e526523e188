"""The table that describes a cohort."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from asdkit._phenotypes import phenotype_table

if TYPE_CHECKING:
    from asdkit.datasets import Cohort


def describe_cohort(cohort: Cohort) -> pd.DataFrame:
    """Describe a cohort by site: sizes, age, head motion and flat regions.

    Parameters
    ----------
    cohort : asdkit.datasets.Cohort
        The cohort.

    Returns
    -------
    pandas.DataFrame
        A row per site, then ``"All"``. The columns count ``scans``, ``people``, and
        the scans that are ``asd``, ``control``, ``unlabelled`` and ``female``. Then
        come each group's mean ``age``, ``mean_fd`` and ``flat_regions``, the number of
        ``scans_with_flat_regions`` and the ``most_flat_regions`` in one scan. A column
        with nothing to say is left out, such as ``people`` where nobody has two scans
        and ``female`` where sex is coded in numbers.

    Examples
    --------
    >>> from asdkit.datasets import make_cohort
    >>> from asdkit.report import describe_cohort
    >>> cohort = make_cohort(n_subjects=40, n_regions=10, n_sites=2, random_state=0)
    >>> int(describe_cohort(cohort).loc["All", "scans"])
    40
    """
    scans = phenotype_table(cohort.timeseries)
    scans = scans.reindex(columns=["subject", "site", "sex", "age", "mean_fd"])
    scans["target"] = cohort.target.to_numpy(dtype=float, na_value=np.nan)
    scans["flat"] = [_count_flat_regions(scan) for scan in cohort.timeseries]

    sites = scans["site"].astype(object)
    groups = [*scans.groupby(sites.fillna("unknown"))] if sites.notna().any() else []
    groups.append(("All", scans))
    table = pd.DataFrame(
        [_describe(rows) for _, rows in groups],
        index=pd.Index([site for site, _ in groups], name="site"),
    )
    nothing_to_say = {
        "people": scans["subject"].is_unique,
        "unlabelled": scans["target"].notna().all(),
        "female": not scans["sex"].isin(["female", "male"]).any(),
    }
    table = table.drop(columns=[name for name, drop in nothing_to_say.items() if drop])
    return table.dropna(axis=1, how="all")


def _describe(scans: pd.DataFrame) -> dict[str, float]:
    asd, control = scans[scans["target"] == 1], scans[scans["target"] == 0]
    return {
        "scans": len(scans),
        "people": scans["subject"].nunique(),
        "asd": len(asd),
        "control": len(control),
        "unlabelled": scans["target"].isna().sum(),
        "female": (scans["sex"] == "female").sum(),
        "age_asd": asd["age"].mean(),
        "age_control": control["age"].mean(),
        "mean_fd_asd": asd["mean_fd"].mean(),
        "mean_fd_control": control["mean_fd"].mean(),
        "flat_regions_asd": asd["flat"].mean(),
        "flat_regions_control": control["flat"].mean(),
        "scans_with_flat_regions": (scans["flat"] > 0).sum(),
        "most_flat_regions": scans["flat"].max(),
    }


def _count_flat_regions(scan: pd.DataFrame) -> int:
    values = scan.to_numpy()
    if scan.index.equals(scan.columns):
        # In a ready matrix, a flat region correlates with no other.
        values = np.nan_to_num(values) * ~np.eye(len(values), dtype=bool)
    return int(np.sum(~(np.ptp(values, axis=0) > 0)))
