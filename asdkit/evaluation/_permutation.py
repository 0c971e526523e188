"""Whether a model scores better than it would on labels shuffled within sites."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from asdkit._labels import UNLABELLED, encode_labels
from asdkit._phenotypes import find_phenotype, number_people
from asdkit._splits import Rows
from asdkit._validation import name_rows
from asdkit.evaluation._evaluate import make_job, settle_unlabelled
from asdkit.evaluation._fitting import Job
from asdkit.evaluation._folds import fix_seed, make_splits
from asdkit.evaluation._metrics import METRICS, Floats, mean_defined, score_predictions
from asdkit.evaluation._parallel import run_tasks
from asdkit.evaluation._target import Target, check_rows_match, read_target, take_rows


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The result of :func:`permutation_test`.

    Attributes
    ----------
    metric : str
        The score that was tested.
    score : float
        Its mean over folds, with the true labels.
    null_scores : ndarray of shape (n_permutations,)
        The same with each permutation.
    p_value : float
        The share of all these scores that reach ``score``, itself included.
    """

    metric: str
    score: float
    null_scores: Floats
    p_value: float


def permutation_test(
    estimator: Any,
    X: Any,
    y: Any,
    cv: Any = 10,
    *,
    metric: str = "auc",
    n_permutations: int = 100,
    groups: Any = None,
    positive: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> PermutationTest:
    """Cross-validate again and again with people's labels permuted within sites.

    Each site keeps its share of ASD, so a model that only recognises sites scores
    as well on permuted labels, and is not significant.

    Parameters
    ----------
    estimator, X, y, cv
        As in :func:`evaluate`.
    metric : str, default="auc"
        One of the five scores. Its mean over folds is tested.
    n_permutations : int, default=100
        The smallest possible p-value is ``1 / (n_permutations + 1)``.
    groups, positive, random_state, n_jobs, verbose
        As in :func:`evaluate`.

    Returns
    -------
    PermutationTest

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import RidgeClassifier
    >>> X, y = make_classification(random_state=0)
    >>> permutation_test(RidgeClassifier(), X, y, cv=3, n_permutations=19).p_value
    0.05
    """
    if metric not in METRICS:
        raise ValueError(f"metric must be one of {METRICS}; got {metric!r}.")
    check_scalar(n_permutations, "n_permutations", Integral, min_val=1)
    target, seed = read_target(X, y, positive), fix_seed(random_state)
    if not hasattr(cv, "split") and np.iterable(cv):
        cv = list(cv)
    rng = check_random_state(seed)
    targets = [target] + [
        replace(target, codes=target.codes[_donors(X, target.codes, rng)])
        for _ in range(n_permutations)
    ]
    tasks, runs = [], []
    for run, labels in enumerate(targets):
        splits = make_splits(
            X, labels.labels(), cv=cv, groups=groups, random_state=seed
        )
        for split in settle_unlabelled(estimator, labels, splits)[0]:
            tasks.append((0, labels, split.train, split.test))
            runs.append(run)
    job = make_job(estimator, X, seed, 1, groups, n_jobs)
    folds = np.empty(len(tasks))
    for k, scores in run_tasks(_score, job, tasks, n_jobs=n_jobs, verbose=verbose):
        folds[k] = scores[metric]
    means = np.array(
        [mean_defined(folds[np.equal(runs, run)]) for run in range(len(targets))]
    )
    if np.isnan(means[0]):
        raise ValueError(
            f"No fold has a {metric}, as each holds one class. Test 'accuracy', or use "
            "larger folds."
        )
    # Rounding must not break a tie in the model's favour.
    p_value = float(np.mean(~(means < means[0] - 1e-12)))
    return PermutationTest(metric, float(means[0]), means[1:], p_value)


def permute_labels(X: Any, y: Any, *, random_state: Any = 0) -> Any:
    """Return y with people's labels permuted within sites.

    Parameters
    ----------
    X : DataFrame, Series, array or list of length n_scans
        Its ``subject`` and ``site`` levels are used. Without sites, all are one site;
        a person scanned at several counts for the first.
    y : array-like of shape (n_scans,)
        A person's scans keep one label between them, and unlabelled rows stay so.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    Series or ndarray of shape (n_scans,)
        A Series on the same index if y is one.

    Examples
    --------
    >>> from asdkit import with_phenotypes
    >>> X = with_phenotypes([[0.0]] * 4, site=["NYU", "NYU", "UM", "UM"])
    >>> permute_labels(X, [1, 1, 0, 1], random_state=3)[:2]
    array([1, 1])
    """
    check_rows_match(X, y)
    classes, codes = encode_labels(y)
    donors = _donors(X, codes, check_random_state(random_state))
    if isinstance(y, pd.Series | pd.DataFrame):
        return take_rows(y, donors).set_axis(y.index)
    return Target(classes, codes, None).labels(donors)


def _donors(X: Any, codes: Rows, rng: np.random.RandomState) -> Rows:
    """Return the row whose label each row takes."""
    rows = np.flatnonzero(codes != UNLABELLED)
    _, first, person = np.unique(
        number_people(X)[rows], return_index=True, return_inverse=True
    )
    first = rows[first]
    changing = rows[codes[rows] != codes[first][person]]
    if len(changing):
        raise ValueError(
            f"The scans of {name_rows(X, changing)} have different labels, so people's "
            "labels cannot be permuted."
        )
    site = find_phenotype(X, "site")
    sites = np.zeros(len(first)) if site is None else pd.factorize(site)[0][first]
    shuffled = np.empty_like(first)
    order = np.lexsort((rng.permutation(len(first)), sites))
    shuffled[np.argsort(sites, kind="stable")] = first[order]
    donors = np.arange(len(codes))
    donors[rows] = shuffled[person]
    return donors


def _score(job: Job, task: tuple[int, Target, Rows, Rows]) -> dict[str, float]:
    _, target, _, test = task
    responses = job.run(task)[0]
    return score_predictions(
        target.is_positive[test],
        responses["y_pred"] == target.positive,
        responses["score"],
    )
