"""What both reproductions share: the protocols' names, their labels and folds."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from asdkit.connectivity import Connectivity
from asdkit.datasets import Cohort
from asdkit.evaluation import Split, make_splits, permute_labels, score_predictions
from asdkit.reproduce._pieces import Piece

PUBLISHED = "published"
PAPER = "paper's protocol"
LEAK_FREE = "leak-free"
SHUFFLED = "paper's protocol, shuffled labels"

SCORES = ["accuracy", "auc", "sensitivity", "specificity"]


class Labels(NamedTuple):
    """Every subject's label, 1 for ASD, and the folds that go with them."""

    y: NDArray[np.int_]
    splits: list[Split]

    def score(self, piece: Piece) -> pd.DataFrame:
        """Return each fold's scores, from out-of-fold ``y_pred`` and ``score``."""
        return pd.DataFrame(
            {"fold": fold, "n_test": len(test)}
            | score_predictions(
                self.y[test], piece["y_pred"][test], piece["score"][test], positive=1
            )
            for _, fold, _, test in self.splits
        )


def draw_labels(target: pd.Series, cv: Any, shuffled: bool, seed: int) -> Labels:
    """Split the true labels, or those shuffled within sites."""
    y = permute_labels(target, target, random_state=seed) if shuffled else target
    return Labels(y.to_numpy(), make_splits(y, y, cv=cv, random_state=seed))


def correlate(cohort: Cohort, kind: str) -> pd.DataFrame:
    """Return the edges, rounded alike however many threads are at hand."""
    with threadpool_limits(1):
        return Connectivity(kind=kind).fit_transform(cohort.timeseries)


def keep_best(table: pd.DataFrame, groups: list[str], score: str) -> pd.DataFrame:
    """Keep each group's row with the highest score: the first of equals, or of NaNs."""
    ranked = table.sort_values(score, ascending=False, kind="stable")
    return ranked.drop_duplicates(groups).sort_index()
