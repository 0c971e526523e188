import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def cached_abide(folder, atlas, **options):
    from asdkit.datasets import fetch_abide

    cache = Path(os.environ.get("NILEARN_DATA", "~/nilearn_data")).expanduser()
    if not any((cache / "ABIDE_pcp" / "cpac" / folder).glob(f"*_rois_{atlas}.1D")):
        pytest.skip(f"ABIDE's {atlas} time series are not cached in {cache}")
    return fetch_abide(atlas, data_dir=cache, **options)


@pytest.fixture(scope="session")
def abide_ho():
    return cached_abide("filt_noglobal", "ho")


@pytest.fixture(scope="session")
def abide_cc200():
    return cached_abide(
        "filt_global", "cc200", global_signal_regression=True, quality_checked=False
    )


@pytest.fixture(scope="session")
def cohort():
    from asdkit.datasets import make_cohort

    return make_cohort(n_subjects=120, n_regions=20, n_sites=3, random_state=0)
