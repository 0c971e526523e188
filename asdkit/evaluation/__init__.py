"""Leak-free scores, their intervals, and tests between models."""

from asdkit.evaluation._baseline import make_baseline
from asdkit.evaluation._compare import compare
from asdkit.evaluation._evaluate import evaluate
from asdkit.evaluation._folds import Split, make_splits
from asdkit.evaluation._metrics import METRICS, score_predictions
from asdkit.evaluation._permutation import (
    PermutationTest,
    permutation_test,
    permute_labels,
)
from asdkit.evaluation._result import Evaluation
from asdkit.evaluation._transfer import apply_model, evaluate_transfer

__all__ = [
    "METRICS",
    "Evaluation",
    "PermutationTest",
    "Split",
    "apply_model",
    "compare",
    "evaluate",
    "evaluate_transfer",
    "make_baseline",
    "make_splits",
    "permutation_test",
    "permute_labels",
    "score_predictions",
]
