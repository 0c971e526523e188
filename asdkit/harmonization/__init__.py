"""Removal of site effects and confounds, fitted on training rows."""

from asdkit.harmonization._confounds import ConfoundRegressor
from asdkit.harmonization._sites import SiteHarmonizer

__all__ = ["ConfoundRegressor", "SiteHarmonizer"]
