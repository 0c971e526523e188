"""Site harmonisation and confound removal beside neuroCombat and nilearn."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout

import pandas as pd
from neuroCombat import neuroCombat
from nilearn.signal import clean

from asdkit import ConfoundRegressor, Connectivity, SiteHarmonizer
from asdkit.datasets import make_cohort
from benchmarks._harness import Race


def races() -> Iterator[Race]:
    for n_subjects, n_regions in (100, 39), (1000, 200):
        cohort = make_cohort(n_subjects, n_regions, n_sites=10, random_state=0)
        yield from races_on(Connectivity().fit_transform(cohort.timeseries))


def races_on(X: pd.DataFrame) -> Iterator[Race]:
    size, values = f"{X.shape[0]:,} x {X.shape[1]:,}", X.to_numpy()
    table = X.index.to_frame(index=False)

    def combat() -> None:
        with redirect_stdout(io.StringIO()):
            neuroCombat(
                values.T, table[["site", "age"]], "site", continuous_cols=["age"]
            )

    yield Race(
        "`SiteHarmonizer`",
        size,
        lambda: SiteHarmonizer(covariates="age").fit_transform(X),
        "neuroCombat",
        combat,
    )
    confounds = table[["mean_fd", "age"]].to_numpy()
    yield Race(
        "`ConfoundRegressor`",
        size,
        lambda: ConfoundRegressor(["mean_fd", "age"]).fit_transform(X),
        "nilearn `signal.clean`",
        lambda: clean(values, detrend=False, standardize=None, confounds=confounds),
    )
