"""Cross-validation of any classifier on a cohort."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from asdkit._phenotypes import number_people
from asdkit._splits import Rows
from asdkit.evaluation._fitting import Job, Responses, prepare, takes_unlabelled
from asdkit.evaluation._folds import Split, fix_seed, make_splits
from asdkit.evaluation._parallel import run_tasks
from asdkit.evaluation._result import Evaluation
from asdkit.evaluation._screening import (
    note_copied_scans,
    note_lengths,
    note_reused_ids,
)
from asdkit.evaluation._subjectwise import Rewriter, row_numbers
from asdkit.evaluation._target import Target, read_target, row_index


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    cv: Any = 10,
    *,
    n_repeats: int = 1,
    groups: Any = None,
    positive: Any = None,
    random_state: Any = 0,
    return_estimators: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Cross-validate a classifier, with each person on one side of every split.

    Every step is fitted on a fold's training rows and gets X's phenotype index.
    Leading steps with a true ``subjectwise`` attribute are computed once.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier, pipeline, ensemble or search. It is cloned.
    X : DataFrame, Series, array or list of length n_scans
        Features or time series. Rows that share a ``subject`` level are one person.
    y : array-like of shape (n_scans,)
        Two classes. NaN or None marks a row that is not scored; it joins the training
        rows if every supervised step is asdkit's.
    cv : int, "site", splitter or list of (train, test), default=10
        A number of shuffled, stratified folds of people; ``"site"`` to leave one site
        out at a time; a scikit-learn splitter; or rows by position.
    n_repeats : int, default=1
        Repeat ``r`` shuffles with ``random_state + r`` and reseeds the estimator.
    groups : str or array-like of shape (n_scans,), optional
        Groups that folds keep whole: an index level or values. ``LeaveOneGroupOut``
        and ``LeavePGroupsOut`` default to sites, other group splitters to people.
    positive : label, optional
        The ASD class. Needed unless the labels are 0 and 1, -1 and 1, booleans, or
        words such as ``"ASD"`` and ``"control"``.
    random_state : int, RandomState or None, default=0
        Seeds the folds, and every step or splitter whose own ``random_state`` is None.
    return_estimators : bool, default=False
        Keep each fold's fitted model, for :mod:`asdkit.biomarkers`.
    n_jobs : int, optional
        Folds to fit at once, on joblib's active backend.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Evaluation
        ``scores`` per fold, held-out ``predictions``, and tables made from them.

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from asdkit import Connectivity
    >>> from asdkit.datasets import make_cohort
    >>> cohort = make_cohort(n_subjects=60, n_regions=10, n_sites=3, random_state=0)
    >>> model = make_pipeline(Connectivity(), RidgeClassifier())
    >>> result = evaluate(model, cohort.timeseries, cohort.target, cv="site")
    >>> len(result.scores), len(result.predictions)
    (3, 60)
    """
    target, seed = read_target(X, y, positive), fix_seed(random_state)
    doubts = note_reused_ids(X) + note_lengths(estimator, X, target)
    for doubt in doubts:
        warnings.warn(doubt, UserWarning, stacklevel=2)
    splits = make_splits(
        X, y, cv=cv, n_repeats=n_repeats, groups=groups, random_state=seed
    )
    splits, remarks = settle_unlabelled(estimator, target, splits)
    job = make_job(estimator, X, seed, n_repeats, groups, n_jobs, return_estimators)
    tasks = [
        (k * n_repeats // len(splits), target, split.train, split.test)
        for k, split in enumerate(splits)
    ]
    done = dict(run_tasks(Job.run, job, tasks, n_jobs=n_jobs, verbose=verbose))
    responses, models = zip(*(done[k] for k in range(len(tasks))), strict=True)
    return Evaluation(
        predictions=tabulate(X, target, splits, responses),
        positive=target.positive,
        splits=splits,
        n_train=[int(target.labelled[split.train].sum()) for split in splits],
        estimators=list(models) if return_estimators else [],
        settings=describe(estimator, cv, n_repeats, seed, target),
        remarks=doubts + note_copied_scans(X) + remarks,
        training_index=row_index(X),
    )


def make_job(
    estimator: Any,
    X: Any,
    seed: int,
    n_repeats: int,
    groups: Any,
    n_jobs: int | None,
    return_estimators: bool = False,
) -> Job:
    """Do the subject-wise work, and return an estimator for each repeat."""
    rewriter = Rewriter(X, n_jobs, restorable=return_estimators)
    one_job = joblib.effective_n_jobs(n_jobs) > 1
    estimators = [
        rewriter.rewrite(
            prepare(estimator, X, seed=seed, repeat=k, groups=groups, one_job=one_job)
        )
        for k in range(n_repeats)
    ]
    return Job(estimators, row_numbers(X), return_estimators)


def settle_unlabelled(
    estimator: Any, target: Target, splits: list[Split]
) -> tuple[list[Split], list[str]]:
    """Drop unlabelled training rows unless the estimator takes them, and say which."""
    labelled = target.labelled
    if labelled.all():
        return splits, []
    remark = f"Unlabelled scans: {(~labelled).sum()}. They are not scored, "
    if takes_unlabelled(estimator):
        return splits, [remark + "and join the training rows without a label."]
    splits = [
        split._replace(train=split.train[labelled[split.train]]) for split in splits
    ]
    return splits, [
        remark + "nor trained on: the estimator needs a label in every row."
    ]


def tabulate(
    X: Any, target: Target, splits: list[Split], responses: Sequence[Responses]
) -> pd.DataFrame:
    """Gather the folds' predictions on X's index, by repeat and then in X's order."""
    rows: Rows = np.concatenate([split.test for split in splits])
    sizes = [len(split.test) for split in splits]
    columns = {
        "repeat": np.repeat([split.repeat for split in splits], sizes),
        "fold": np.repeat([split.fold for split in splits], sizes),
        "row": rows,
        "person": number_people(X)[rows],
        "y_true": target.labels(rows),
    }
    for name in responses[0]:
        columns[name] = np.concatenate([response[name] for response in responses])
    table = pd.DataFrame(columns, index=row_index(X)[rows])
    return table.iloc[np.lexsort((rows, columns["repeat"]))]


def describe(
    estimator: Any, cv: Any, n_repeats: int, seed: int, target: Target
) -> dict[str, Any]:
    """Return a run's settings as plain values."""
    if isinstance(cv, int | np.integer):
        cv = int(cv)
    elif not isinstance(cv, str):
        cv = " ".join(repr(cv).split()) if hasattr(cv, "split") else "given folds"
    # A plain repr leaves out the middle of a long estimator.
    text = BaseEstimator.__repr__(estimator, N_CHAR_MAX=sys.maxsize)
    return {
        "estimator": " ".join(text.split()),
        "cv": cv,
        "n_repeats": n_repeats,
        "random_state": seed,
        "positive": target.positive,
        "unit": "scan",
    }
