"""The recommended model."""

from typing import Any

from sklearn.pipeline import Pipeline

from asdkit._compose import keep_index
from asdkit.connectivity import Connectivity
from asdkit.linear import AdaptiveRidgeClassifier


def make_recommended(*, random_state: Any = 0) -> Pipeline:
    """Return the recommended model, from time series to calibrated probabilities.

    It is the matrix logarithm of each subject's shrunk correlations, then
    :class:`~asdkit.AdaptiveRidgeClassifier`. It tunes itself inside ``fit``, uses age
    if the index has it, and predicts each subject independently of the others.

    Parameters
    ----------
    random_state : int, RandomState instance or None, default=0
        Shuffles the inner folds.

    Returns
    -------
    Pipeline
        With the steps ``"connectivity"`` and ``"ridge"``.

    Examples
    --------
    >>> from asdkit.datasets import make_cohort
    >>> from asdkit.pipelines import make_recommended
    >>> cohort = make_cohort(n_subjects=60, n_regions=10, random_state=0)
    >>> model = make_recommended().fit(cohort.timeseries[:50], cohort.target[:50])
    >>> model.predict_proba(cohort.timeseries[50:]).shape
    (10, 2)
    """
    steps = [
        ("connectivity", Connectivity(kind="logarithm")),
        ("ridge", AdaptiveRidgeClassifier(random_state=random_state)),
    ]
    return keep_index(Pipeline(steps))
