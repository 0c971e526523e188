"""A smooth basis over age, along which a linear model's weights can vary."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asdkit._validation import name_rows, numeric_phenotype

# In log-age, since development slows down: ages 8 and 12 lie one spacing apart.
SPACING = 0.4
MOST_KNOTS = 12
# Years and months differ by 12; children and adults by less than this.
OTHER_UNIT = 6
MOST_YEARS = 125


def log_ages(X: Any) -> NDArray[np.float64]:
    """Return each row's log-age, or NaN where the age is missing or 0."""
    ages = numeric_phenotype(X, "age")
    if len(negative := np.flatnonzero(ages < 0)):
        raise ValueError(
            f"The phenotype 'age' is negative in {name_rows(X, negative)}. Give ages "
            "in years, not standardised, with NaN for missing, or set use_age=False."
        )
    return np.log(np.where(ages > 0, ages, np.nan))


def warn_of_other_unit(
    X: Any, ages: NDArray[np.float64], knots: NDArray[np.float64]
) -> None:
    """Warn of log-ages so far from the training range that their unit is in doubt."""
    values, (youngest, oldest) = np.exp(ages), np.exp(knots[[0, -1]])
    # Adding 1 spares infants, whose ages in years differ by any factor.
    low, high = (youngest + 1) / OTHER_UNIT - 1, (oldest + 1) * OTHER_UNIT - 1
    if oldest < MOST_YEARS:
        high = min(high, max(MOST_YEARS, 2 * oldest))
    if len(far := np.flatnonzero((values < low) | (values > high))):
        warnings.warn(
            f"The phenotype 'age' is {values[far[0]]:.4g} in {name_rows(X, far)}, but "
            f"ran from {youngest:.4g} to {oldest:.4g} in fit, so the nearest of those "
            "stands in for it. Check that both are in the same unit.",
            stacklevel=3,
        )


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
