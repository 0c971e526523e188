"""A smooth basis over age, along which a linear model's weights can vary."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asdkit._phenotypes import find_phenotype

# In log-age, since development slows down: ages 8 and 12 lie one spacing apart.
SPACING = 0.4
MOST_KNOTS = 12


def log_ages(X: Any, n_rows: int) -> NDArray[np.float64]:
    """Return each row's log-age, or NaN where it has no positive, finite age."""
    ages = find_phenotype(X, "age")
    if ages is None:
        return np.full(n_rows, np.nan)
    years = pd.to_numeric(ages, errors="coerce").to_numpy(float, na_value=np.nan)
    return np.log(np.where((years > 0) & np.isfinite(years), years, np.nan))


def place_knots(ages: NDArray[np.float64]) -> NDArray[np.float64]:
    """Spread knots over the known log-ages; there are none if these hardly differ."""
    known = ages[~np.isnan(ages)]
    span = np.ptp(known) if len(known) else 0.0
    if span < SPACING:
        return np.empty(0)
    count = min(MOST_KNOTS, 1 + int(np.ceil(span / SPACING)))
    return np.linspace(known.min(), known.max(), count)


def age_basis(ages: NDArray[np.float64], knots: NDArray[np.float64]) -> NDArray[Any]:
    """Return rows of unit norm: half shared by all, half by subjects of like age.

    A row of unknown age is NaN.
    """
    if not len(knots):
        return np.ones((len(ages), 1))
    distances = ages.clip(knots[0], knots[-1])[:, None] - knots
    bumps = np.exp(-((distances / max(SPACING, knots[1] - knots[0])) ** 2))
    bumps /= np.linalg.norm(bumps, axis=1, keepdims=True)
    return np.column_stack([np.where(np.isnan(ages), np.nan, 1), bumps]) / np.sqrt(2)
