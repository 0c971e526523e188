"""Cohorts: ABIDE, a simulated one, and your own."""

from asdkit.datasets._abide import fetch_abide
from asdkit.datasets._cohort import Cohort
from asdkit.datasets._load import load_cohort
from asdkit.datasets._simulate import make_cohort

__all__ = ["Cohort", "fetch_abide", "load_cohort", "make_cohort"]
