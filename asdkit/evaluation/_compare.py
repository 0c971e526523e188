"""Whether one model scores better than another."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from asdkit._phenotypes import find_phenotype, require_phenotype
from asdkit.evaluation._bootstrap import Outcomes, percentile_interval
from asdkit.evaluation._metrics import METRICS, Floats
from asdkit.evaluation._result import CONFIDENCE, N_BOOTSTRAP, Evaluation

_COLUMNS = [
    "mean_a",
    "mean_b",
    "difference",
    "low",
    "high",
    "statistic",
    "df",
    "p_value",
]


def compare(
    a: Evaluation, b: Evaluation, *, method: str = "corrected", by: str | None = None
) -> pd.DataFrame:
    """Test the difference between two models' mean scores over folds.

    Parameters
    ----------
    a, b : Evaluation
        Except for Welch's test, they must have the same subjects and folds.
    method : {"corrected", "welch", "bootstrap"}, default="corrected"
        ``"corrected"`` is the paired t-test with Nadeau and Bengio's (2003) correction
        for overlapping training sets. ``"welch"`` takes scores as independent, which
        they are not. ``"bootstrap"`` resamples people and holds the fitted models
        fixed; it suits the single fold of :func:`evaluate_transfer`.
    by : str, optional
        With ``"welch"``: test each group of this phenotype over the repeats, as
        Kazeminejad and Sotero (2020) do for each site.

    Returns
    -------
    DataFrame
        A row per score (and group): ``mean_a``, ``mean_b``, their ``difference`` with
        its 95% interval from ``low`` to ``high``, the t ``statistic``, its ``df`` and
        the two-sided ``p_value``, not adjusted for multiple tests.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from asdkit.evaluation import evaluate
    >>> X, y = make_classification(random_state=0)
    >>> ridge = evaluate(RidgeClassifier(), X, y)
    >>> dummy = evaluate(DummyClassifier(), X, y)
    >>> bool(compare(ridge, dummy).loc["auc", "p_value"] < 0.05)
    True
    """
    if method not in ("corrected", "welch", "bootstrap"):
        raise ValueError(
            f"method must be 'corrected', 'welch' or 'bootstrap'; got {method!r}."
        )
    if a.positive != b.positive:
        raise ValueError(
            f"The positive classes differ: {a.positive!r} and {b.positive!r}."
        )
    if by is not None:
        if method != "welch":
            raise ValueError("Only method='welch' tests each group; leave out by.")
        return _welch_by(a, b, by)
    if method == "welch":
        return _table([_welch(a.scores[name], b.scores[name]) for name in METRICS])
    _refuse_other_folds(a, b)
    return _corrected(a, b) if method == "corrected" else _bootstrap(a, b)


def _corrected(a: Evaluation, b: Evaluation) -> pd.DataFrame:
    # A fold that recurs, such as a site in each repeat, is one observation.
    same = pd.factorize(np.array([np.sort(s.test).tobytes().hex() for s in a.splits]))[
        0
    ]
    first, second = a.scores.groupby(same).mean(), b.scores.groupby(same).mean()
    if len(first) < 2:
        raise ValueError(
            "The corrected test needs at least two different folds. To compare two "
            "fitted models on one test cohort, pass method='bootstrap'."
        )
    overlap = sum(len(split.test) for split in a.splits) / sum(a.n_train)
    rows = []
    for name in METRICS:
        differences = (first[name] - second[name]).dropna()
        variance = differences.var() * (1 / max(len(differences), 1) + overlap)
        means = first[name].mean(), second[name].mean()
        rows.append(_t_test(*means, variance, len(differences) - 1))
    return _table(rows)


def _welch(first: pd.Series, second: pd.Series) -> list[float]:
    counts = np.array([first.count(), second.count()])
    with np.errstate(invalid="ignore", divide="ignore"):
        variances = np.array([first.var(), second.var()]) / counts
        df = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    return _t_test(first.mean(), second.mean(), variances.sum(), df)


def _welch_by(a: Evaluation, b: Evaluation, phenotype: str) -> pd.DataFrame:
    require_phenotype(a.predictions, phenotype)
    first, second = _per_repeat(a, phenotype), _per_repeat(b, phenotype)
    tables = {
        group: _table([_welch(first[group][m], second[group][m]) for m in METRICS])
        for group in first
        if group in second
    }
    return pd.concat(tables, names=[phenotype])


def _per_repeat(result: Evaluation, phenotype: str) -> dict[Any, pd.DataFrame]:
    repeats = result.predictions["repeat"].to_numpy()
    if len(set(repeats)) < 2:
        raise ValueError(f"A test for each {phenotype} needs n_repeats of 2 or more.")
    scores = pd.concat(
        Evaluation(rows, result.positive, [], []).by(phenotype)
        for _, rows in result.predictions.groupby(repeats)
    )
    return dict(iter(scores.groupby(level=0, sort=False)))


def _t_test(mean_a: float, mean_b: float, variance: float, df: float) -> list[float]:
    difference, error = mean_a - mean_b, np.sqrt(variance)
    # Scores that never vary leave the t distribution nothing to work with.
    if not error > 1e-12:
        p_value = 1.0 if error >= 0 and abs(difference) < 1e-12 else np.nan
        return [mean_a, mean_b, difference, np.nan, np.nan, np.nan, np.nan, p_value]
    low, high = stats.t.interval(CONFIDENCE, df, difference, error)
    t = difference / error
    return [mean_a, mean_b, difference, low, high, t, df, 2 * stats.t.sf(abs(t), df)]


def _bootstrap(a: Evaluation, b: Evaluation) -> pd.DataFrame:
    pair = Outcomes(a.predictions, a.positive), Outcomes(b.predictions, b.positive)
    folds = list(pair[0].cells(pair[0].repeat, pair[0].fold).values())

    def means(weights: Floats) -> Floats:
        return np.array([outcomes.mean_scores(folds, weights)[0] for outcomes in pair])

    mean_a, mean_b = pair[0].observe(means)
    draws = np.subtract(*pair[0].resample(means, N_BOOTSTRAP))
    low, high = percentile_interval(draws, CONFIDENCE)
    tail = np.minimum((draws <= 0).sum(axis=1), (draws >= 0).sum(axis=1))
    p_value = np.minimum(1, 2 * (tail + 1) / (np.isfinite(draws).sum(axis=1) + 1))
    p_value[np.isnan(mean_a)] = np.nan
    blank = np.full(len(METRICS), np.nan)
    columns = [mean_a, mean_b, mean_a - mean_b, low, high, blank, blank, p_value]
    return _table(np.column_stack(columns))


def _refuse_other_folds(a: Evaluation, b: Evaluation) -> None:
    def layout(result: Evaluation) -> pd.DataFrame:
        table = result.predictions.reset_index(drop=True)
        return table[["repeat", "fold", "row"]].assign(
            truth=table["y_true"] == result.positive, labelled=table["y_true"].notna()
        )

    ids = [find_phenotype(result.predictions, "subject") for result in (a, b)]
    other_people = (
        ids[0] is not None and ids[1] is not None and not ids[0].equals(ids[1])
    )
    if other_people or not layout(a).equals(layout(b)):
        raise ValueError(
            "A paired test needs the same subjects, labels and folds in both results. "
            "Evaluate both with the same y, cv, n_repeats and random_state."
        )


def _table(rows: Any) -> pd.DataFrame:
    return pd.DataFrame(rows, index=pd.Index(METRICS, name="metric"), columns=_COLUMNS)
