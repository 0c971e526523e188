"""Held-out predictions, and the tables that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from asdkit._phenotypes import find_phenotype, require_phenotype
from asdkit._validation import name_rows, name_some
from asdkit.evaluation._bootstrap import Outcomes, percentile_interval
from asdkit.evaluation._folds import Split
from asdkit.evaluation._metrics import METRICS, Floats

AGE_BANDS = (12, 18)
CONFIDENCE = 0.95
N_BOOTSTRAP = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of :func:`evaluate` or :func:`evaluate_transfer`.

    Printing it gives the summary and the notes.

    Attributes
    ----------
    predictions : DataFrame of shape (n_scans * n_repeats, 8)
        Held-out predictions on X's index: ``repeat``, ``fold``, ``row`` (the position
        in X), ``person`` (a number shared by repeat scans), ``y_true``, ``y_pred``,
        ``score`` (higher for the positive class: the decision function, or else the
        probability) and ``probability`` (NaN without ``predict_proba``).
    positive : label
        The class that sensitivity counts.
    splits : list of Split
        The rows that each fold was trained and tested on.
    n_train : list of int
        The number of labelled training rows in each fold.
    estimators : list of estimators
        Each fold's fitted model, if they were asked for. They take what X holds.
    settings : dict
        The estimator, the folds and the seed, as plain values.
    remarks : list of str
        What the run noticed about its input; part of ``notes``.
    training_index : Index or None
        The row index of the X from which the training rows were taken.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from asdkit.evaluation import evaluate
    >>> result = evaluate(RidgeClassifier(), *make_classification(random_state=0), cv=5)
    >>> auc = result.summary().loc["auc"]
    >>> bool(0.5 < auc["mean_low"] < auc["mean"] < auc["mean_high"])
    True
    """

    predictions: pd.DataFrame
    positive: Any
    splits: list[Split]
    n_train: list[int]
    estimators: list[Any] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    training_index: pd.Index | None = None

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per fold: ``n_train``, ``n_test`` and the five scores.

        The index is ``repeat`` and ``fold``, and ``site`` when folds are whole sites.
        A score that needs a class which the fold lacks is NaN.
        """
        outcomes = Outcomes(self.predictions, self.positive)
        folds = outcomes.cells(outcomes.repeat, outcomes.fold)
        table = pd.DataFrame(
            outcomes.observe(lambda w: outcomes.score_cells(folds.values(), w)),
            index=pd.MultiIndex.from_tuples(list(folds), names=["repeat", "fold"]),
            columns=list(METRICS),
        )
        table.insert(0, "n_train", self.n_train)
        table.insert(1, "n_test", [len(rows) for rows in folds.values()])
        site = find_phenotype(outcomes.table, "site")
        if site is not None and site.nunique() > 1 and site.notna().all():
            codes = pd.factorize(site)[0]
            parts = outcomes.cells(outcomes.repeat, outcomes.fold, codes)
            if len(parts) == len(folds) == len(outcomes.cells(outcomes.repeat, codes)):
                names = site.iloc[[rows[0] for rows in folds.values()]]
                table = table.set_index(pd.Index(names, name="site"), append=True)
        return table

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores must know, such as sites with one class."""
        if self.predictions["y_true"].isna().all():
            return [*self.remarks, "No test subject has a label, so none is scored."]
        notes = list(self.remarks)
        if (self.scores[["accuracy", "auc"]] == 1).all().any():
            notes.append(
                "A perfect score is perfect in every bootstrap draw, so its interval "
                "has no width. That does not make it certain."
            )
        lacking = self.scores.index[self.scores["auc"].isna()]
        if lacking.empty:
            return notes
        if "site" in lacking.names:
            where = "Site " + name_some(lacking.unique("site").tolist())
        else:
            where = f"{len(lacking)} of {len(self.scores)} folds"
        note = (
            f"{where}: the test subjects have only one class, so there is an accuracy "
            "but no AUC or balanced accuracy. Means leave out the undefined scores; "
            "pooled scores include every subject."
        )
        if len(lacking) == len(self.scores) > 1:
            note += (
                " Each fold's training rows lean towards the other class, so a weak "
                "model can score far below chance. Prefer repeated stratified folds."
            )
        return [*notes, note]

    def summary(
        self,
        over: str = "fold",
        *,
        confidence: float = CONFIDENCE,
        n_bootstrap: int = N_BOOTSTRAP,
    ) -> pd.DataFrame:
        """Return each score's plain mean, size-weighted mean and pooled value.

        Parameters
        ----------
        over : str, default="fold"
            What the means average over: ``"fold"``, or a phenotype such as ``"site"``.
        confidence : float, default=0.95
            The coverage of the intervals.
        n_bootstrap : int, default=2000
            Draws of people, from a fixed seed. The fitted models are held fixed.

        Returns
        -------
        DataFrame of shape (5, 10)
            A row per score. ``mean`` and ``sd`` are over folds, ``weighted`` counts
            each fold by its size, and ``pooled`` scores a repeat's predictions as
            one set, averaged over repeats. Each estimate has its own interval, such
            as ``mean_low`` and ``mean_high``.
        """
        outcomes = Outcomes(self.predictions, self.positive)
        key = outcomes.fold if over == "fold" else _groups(outcomes, over, None).codes
        cells = list(outcomes.cells(outcomes.repeat, key).values())
        repeats = list(outcomes.cells(outcomes.repeat).values())

        def estimates(weights: Floats) -> Floats:
            pooled = outcomes.mean_scores(repeats, weights)[0]
            return np.array([*outcomes.mean_scores(cells, weights), pooled])

        values = outcomes.observe(estimates)
        draws = outcomes.resample(estimates, n_bootstrap)
        low, high = percentile_interval(draws, confidence)
        table = pd.DataFrame(index=pd.Index(METRICS, name="metric"))
        for k, name in enumerate(["mean", "weighted", "pooled"]):
            table[[name, f"{name}_low", f"{name}_high"]] = np.column_stack(
                [values[k], low[k], high[k]]
            )
        per_cell = outcomes.observe(lambda w: outcomes.score_cells(cells, w))
        table.insert(3, "sd", pd.DataFrame(per_cell).std().to_numpy())
        return table

    def by(
        self,
        phenotype: str,
        *,
        bins: Sequence[float] | None = None,
        intervals: bool = False,
    ) -> pd.DataFrame:
        """Return the scores of each site, sex, age band or other group.

        Parameters
        ----------
        phenotype : str
            A level of X's index. Missing values form the group ``"unknown"``.
        bins : sequence of float, optional
            Where a numeric phenotype is cut into bands. For age: 12 and 18 years.
        intervals : bool, default=False
            Add 95% intervals, such as ``auc_low`` and ``auc_high``.

        Returns
        -------
        DataFrame
            A row per group: ``n`` scans, ``n_positive`` and the five scores. A group's
            predictions are pooled within a repeat, and the repeats averaged.
        """
        outcomes = Outcomes(self.predictions, self.positive)
        groups = _groups(outcomes, phenotype, bins)
        cells: list[list[Any]] = [[] for _ in groups.categories]
        for (group, _), rows in outcomes.cells(groups.codes, outcomes.repeat).items():
            cells[group].append(rows)

        def estimates(weights: Floats) -> Floats:
            return np.array([outcomes.mean_scores(rows, weights)[0] for rows in cells])

        scans = ~outcomes.table["row"].duplicated().to_numpy()
        counts = {
            name: np.bincount(groups.codes[rows], minlength=len(cells))
            for name, rows in [("n", scans), ("n_positive", scans & outcomes.truth)]
        }
        table = pd.DataFrame(counts, index=groups.categories.rename(phenotype))
        table[list(METRICS)] = outcomes.observe(estimates)
        if intervals:
            draws = outcomes.resample(estimates, N_BOOTSTRAP)
            low, high = percentile_interval(draws, CONFIDENCE)
            for k, name in enumerate(METRICS):
                table[f"{name}_low"], table[f"{name}_high"] = low[:, k], high[:, k]
        return table

    def per_person(self) -> "Evaluation":
        """Return the evaluation with each person's sessions averaged into one row.

        Scores and probabilities are averaged. A person gets the label that their
        sessions agree on, and otherwise the one that the fold's model gives to such a
        score. The row keeps the phenotypes of the first labelled session.
        """
        scans = self.predictions.reset_index(drop=True)
        scans = scans.iloc[np.argsort(scans["y_true"].isna(), kind="stable")]
        people = scans.groupby(["repeat", "fold", "person"])
        changing = scans.index[people["y_true"].transform("nunique") > 1]
        if len(changing):
            once = changing[~scans.loc[changing, "person"].duplicated()]
            raise ValueError(
                f"The sessions of {name_rows(self.predictions, once)} have different "
                "labels, so they cannot be scored as one person."
            )
        means = people[["score", "probability"]].transform("mean")
        merged = scans.assign(score=means["score"], probability=means["probability"])
        split = people["y_pred"].transform("nunique") > 1
        if split.any():
            threshold = _thresholds(scans, self.positive)
            negative = scans["y_pred"][scans["y_pred"] != self.positive].iloc[0]
            merged.loc[split, "y_pred"] = negative
            merged.loc[split & (merged["score"] > threshold), "y_pred"] = self.positive
        merged = merged[people.cumcount() == 0].sort_index()
        return replace(
            self,
            predictions=merged.set_axis(self.predictions.index[merged.index]),
            settings=self.settings | {"unit": "person"},
        )

    def __repr__(self) -> str:
        scans = self.predictions.drop_duplicates("row")
        repeats = self.predictions["repeat"].nunique()
        lines = [
            f"Scans: {len(scans)}. People: {scans['person'].nunique()}. "
            f"Folds: {len(self.splits)}. Repeats: {repeats}. "
            f"Positive class: {self.positive!r}."
        ]
        if scans["y_true"].notna().any():
            lines += ["", _format_summary(self.summary()), ""]
            lines += [f"In brackets: {CONFIDENCE:.0%} bootstrap intervals over people."]
        return "\n".join(lines + self.notes)


def _thresholds(scans: pd.DataFrame, positive: Any) -> pd.Series:
    """Return the usual cut of each row's fold, moved as far as its labels demand."""
    usual = 0.5 if scans["score"].equals(scans["probability"]) else 0.0
    called, folds = scans["y_pred"] == positive, [scans["repeat"], scans["fold"]]
    low = scans["score"].mask(called).groupby(folds).transform("max")
    high = scans["score"].where(called).groupby(folds).transform("min")
    return pd.Series(usual, scans.index).clip(low, high)


def _groups(
    outcomes: Outcomes, phenotype: str, bins: Sequence[float] | None
) -> pd.Categorical:
    values = require_phenotype(outcomes.table, phenotype).astype(object).infer_objects()
    numeric = pd.api.types.is_numeric_dtype(values)
    if bins is None and phenotype.casefold() == "age" and numeric:
        bins = AGE_BANDS
    if bins is not None:
        cuts = sorted({float(cut) for cut in bins} - {-np.inf, np.inf})
        if not cuts:
            raise ValueError(f"bins needs a finite place to cut; got {bins!r}.")
        inner = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
        names = [f"under {cuts[0]:g}", *inner, f"{cuts[-1]:g} and over"]
        values = pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=names)
    groups = pd.Categorical(values)
    if "unknown" not in groups.categories and values.isna().any():
        groups = groups.add_categories("unknown")
    if values.isna().any():
        groups = groups.fillna("unknown")
    return groups.remove_unused_categories()


def format_estimate(row: pd.Series, name: str = "mean") -> str:
    """Write an estimate in a row of the summary with its interval."""
    value, low, high = row[[name, f"{name}_low", f"{name}_high"]]
    return "undefined" if np.isnan(value) else f"{value:.3f} [{low:.3f}, {high:.3f}]"


def _format_summary(summary: pd.DataFrame) -> str:
    titles = {
        "mean": "mean of folds",
        "weighted": "weighted by size",
        "pooled": "pooled",
    }
    table = {
        title: summary.apply(format_estimate, axis=1, args=(name,))
        for name, title in titles.items()
    }
    return str(pd.DataFrame(table).rename_axis(None).to_string())
