"""Scores of held-out predictions, as observed and with people resampled."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from asdkit._splits import Rows
from asdkit.evaluation._metrics import Floats, mean_defined, weighted_metrics

_WEIGHTS_AT_ONCE = 2**18


class Outcomes:
    """The labelled rows of a table of predictions, as arrays.

    A statistic is a function of (n_people, n_draws) weights whose last axis is the
    draws, so an estimate and its interval always come from the same function.
    """

    def __init__(self, predictions: pd.DataFrame, positive: Any) -> None:
        self.table = table = predictions[predictions["y_true"].notna().to_numpy()]
        if table.empty:
            raise ValueError("No test subject has a label, so nothing can be scored.")
        self.truth = table["y_true"].to_numpy() == positive
        self.called = table["y_pred"].to_numpy() == positive
        self.score = table["score"].to_numpy()
        self.repeat = table["repeat"].to_numpy()
        self.fold = table["fold"].to_numpy()
        _, self.first_rows, self.person = np.unique(
            table["person"].to_numpy(), return_index=True, return_inverse=True
        )

    def cells(self, *keys: Any) -> dict[Any, Rows]:
        """Return the rows of each combination of keys, in sorted order."""
        rows = pd.Series(np.arange(len(self.truth)))
        indices = rows.groupby(list(keys) if len(keys) > 1 else keys[0]).indices
        return dict(sorted(indices.items()))

    def score_cells(self, cells: Iterable[Rows], weights: Floats) -> Floats:
        """Return (n_cells, n_metrics, n_draws) scores."""
        return np.array(
            [
                weighted_metrics(
                    self.truth[rows],
                    self.called[rows],
                    self.score[rows],
                    weights[self.person[rows]],
                )
                for rows in cells
            ]
        )

    def mean_scores(self, cells: Sequence[Rows], weights: Floats) -> Floats:
        """Return (2, n_metrics, n_draws) plain and size-weighted means over cells."""
        scores = self.score_cells(cells, weights)
        drawn = np.array([weights[self.person[rows]].sum(axis=0) for rows in cells])
        # A cell counts as often as its people were drawn, or else a person drawn twice
        # into a small fold would count once, and the interval be too narrow.
        shares = drawn / np.array([[len(rows)] for rows in cells])
        return np.array([mean_defined(scores, w[:, None]) for w in (shares, drawn)])

    def observe(self, statistic: Callable[[Floats], Floats]) -> Floats:
        """Return a statistic with every person counted once."""
        return statistic(np.ones((len(self.first_rows), 1)))[..., 0]

    def resample(self, statistic: Callable[[Floats], Floats], n_draws: int) -> Floats:
        """Return a statistic under draws of people, with replacement within class.

        A person brings all their scans in all repeats, so neither narrows the spread.
        """
        check_scalar(n_draws, "n_bootstrap", Integral, min_val=1)
        is_case = self.truth[self.first_rows]
        people, n_cases = np.argsort(~is_case, kind="stable"), is_case.sum()
        first = np.where(is_case, 0, n_cases)
        peers = np.where(is_case, n_cases, len(people) - n_cases)
        rng = np.random.default_rng(0)
        step = max(16, _WEIGHTS_AT_ONCE // len(people))
        draws = []
        for start in range(0, n_draws, step):
            width = min(step, n_draws - start)
            places = first + (rng.random((width, len(people))) * peers).astype(np.intp)
            drawn = people[places] * width + np.arange(width)[:, None]
            counts = np.bincount(drawn.ravel(), minlength=len(people) * width)
            draws.append(statistic(counts.reshape(-1, width).astype(float)))
        return np.concatenate(draws, axis=-1)


def percentile_interval(draws: Floats, confidence: float) -> Floats:
    """Return the low and the high end along the last axis, over defined draws."""
    check_scalar(
        confidence,
        "confidence",
        Real,
        min_val=0,
        max_val=1,
        include_boundaries="neither",
    )
    ends = np.full((2, *draws.shape[:-1]), np.nan)
    defined = ~np.isnan(draws).all(axis=-1)
    if defined.any():
        tail = (1 - confidence) / 2
        ends[:, defined] = np.nanquantile(draws[defined], [tail, 1 - tail], axis=-1)
    return ends
