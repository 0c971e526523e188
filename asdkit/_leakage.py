"""Phenotypes that give the diagnosis away, by their values or by being missing."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import chi2_contingency

from asdkit._labels import UNLABELLED
from asdkit._phenotypes import number_people, require_phenotype

# Shares of the labels' variance. A copy of y with 7% of exceptions explains the
# first, and a value that is missing in a fifth of one class the second.
_RESTATING_SHARE = 0.75
_TELLING_SHARE = 0.1
_BEYOND_CHANCE = 1e-3
# Honest recruitment can tie these closely to the diagnosis, as at a clinic.
_RECRUITED = ("site", "sex", "handedness")


def refuse_restated_labels(X: Any, name: str, codes: NDArray[np.intp]) -> None:
    """Raise if a phenotype gives nearly each person's class."""
    people = _people(X, name, codes)
    known = people[people["value"] >= 0]
    # A value that nobody shares fits any class, so all such values count as one.
    values = known["value"].where(known["value"].duplicated(keep=False), -1)
    if _explains(people["value"] < 0, people["label"], _RESTATING_SHARE):
        cause = "it is missing in one class and hardly ever in another"
    elif not _explains(values, known["label"], _RESTATING_SHARE):
        return
    elif str(name).casefold() not in _RECRUITED or _explains(values, known["label"], 1):
        cause = "its values tell the classes apart, with few exceptions or none"
    else:
        warnings.warn(
            f"The phenotype {name!r} alone tells the classes apart, with few "
            "exceptions. Compare the scores with those of make_baseline().",
            stacklevel=2,
        )
        return
    raise ValueError(
        f"The phenotype {name!r} restates the diagnosis: {cause}. It would hand the "
        "model the labels of test subjects, so name the levels to use without it."
    )


def is_missing_by_class(X: Any, name: str, codes: NDArray[np.intp]) -> bool:
    """Say whether a phenotype is missing much more often in one class."""
    people = _people(X, name, codes)
    return _explains(people["value"] < 0, people["label"], _TELLING_SHARE)


def explained_share(counts: pd.DataFrame) -> float:
    """Return the share of the labels' variance that groups explain beyond chance.

    ``counts`` has a row per group and a column per class. Too few give NaN.
    """
    sizes, n_rows = counts.sum(axis=1), counts.to_numpy().sum()
    if counts.shape[1] < 2 or n_rows <= len(counts):
        return np.nan
    within = (sizes - (counts**2).sum(axis=1) / sizes).sum() / (n_rows - len(counts))
    overall = (n_rows - (counts.sum() ** 2).sum() / n_rows) / (n_rows - 1)
    return max(0.0, float(1 - within / overall))


def _people(X: Any, name: str, codes: NDArray[np.intp]) -> pd.DataFrame:
    """List each labelled person's values once, numbered, with -1 for missing."""
    values = pd.factorize(require_phenotype(X, name))[0]
    scans = pd.DataFrame({"value": values, "label": codes, "person": number_people(X)})
    return scans[codes != UNLABELLED].drop_duplicates()


def _explains(groups: pd.Series, labels: pd.Series, share: float) -> bool:
    counts = labels.groupby(groups).value_counts().unstack(fill_value=0)
    # Pearson's statistic would take one member of a rare class for evidence.
    return explained_share(counts) >= share and bool(
        chi2_contingency(counts, lambda_="log-likelihood").pvalue < _BEYOND_CHANCE
    )
