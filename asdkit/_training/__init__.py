"""Seeded skorch training, shared by every network in asdkit.

All randomness (starting weights, dropout, shuffling) comes from one NumPy
generator per fit. torch's global generator is never touched, so fits repeat
exactly, also side by side in threads.
"""

from asdkit._training._classification import CrossEntropy, ProbabilisticClassifierMixin
from asdkit._training._inputs import check_number, check_sizes, fit_scaling, standardize
from asdkit._training._layers import (
    Dropout,
    as_tensor,
    coarsen,
    glorot,
    linear,
    make_rng,
    pack,
    zeros,
)
from asdkit._training._loop import History, Penalty, train

__all__ = [
    "CrossEntropy",
    "Dropout",
    "History",
    "Penalty",
    "ProbabilisticClassifierMixin",
    "as_tensor",
    "check_number",
    "check_sizes",
    "coarsen",
    "fit_scaling",
    "glorot",
    "linear",
    "make_rng",
    "pack",
    "standardize",
    "train",
    "zeros",
]
