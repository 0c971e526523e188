"""The examples' cohort: ABIDE if it is cached, and a simulated one otherwise."""

from pathlib import Path

from nilearn.datasets import get_data_dirs

from asdkit.datasets import fetch_abide, make_cohort

# The quality-checked subjects, or all. Any other count is an unfinished download.
COMPLETE = (871, 1035)


def abide_or_simulated(atlas="ho", global_signal_regression=False):
    """Return a cohort without downloading, and print which it is."""
    strategy = "filt_global" if global_signal_regression else "filt_noglobal"
    for cache in get_data_dirs():
        folder = Path(cache, "ABIDE_pcp", "cpac", strategy)
        if len(list(folder.glob(f"*_rois_{atlas}.1D"))) in COMPLETE:
            cohort = fetch_abide(
                atlas, global_signal_regression=global_signal_regression, data_dir=cache
            )
            print(f"Using ABIDE ({atlas}): {cohort}")
            return cohort
    cohort = make_cohort(800, n_regions=110, n_sites=6, effect_size=0.3, random_state=0)
    print(f"ABIDE ({atlas}) is not cached. Using simulated data: {cohort}")
    return cohort
