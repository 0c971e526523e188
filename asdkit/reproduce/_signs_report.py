"""Whether the signs differ: the paper's tests over repeats, and tests over sites."""

from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import stats

from asdkit import plotting
from asdkit.datasets import Cohort
from asdkit.evaluation import Evaluation, compare, make_splits
from asdkit.evaluation._evaluate import tabulate
from asdkit.evaluation._target import read_target
from asdkit.report import Report
from asdkit.reproduce._graph_mlp import GRAPH, SIGNS, WITH_PCA, Fit, Grid, Results
from asdkit.reproduce._pieces import Piece
from asdkit.reproduce._protocols import SCORES
from asdkit.reproduce._shared_report import TITLES

_PAIRS = list(combinations(("neg", "pos", "abs"), 2))

# All that the paper's running text gives: neg against pos, on CC200.
_PUBLISHED_P_VALUES = {
    ("auc", "OHSU"): 0.024,
    ("auc", "NYU"): 0.020,
    ("accuracy", "OHSU"): 0.014,
    ("accuracy", "NYU"): 0.014,
}


def add_leak_free_tests(
    report: Report, results: Results, cohort: Cohort, grid: Grid
) -> None:
    """Add intervals, and tests between the signs, where no density is chosen."""
    densities = {
        f"{grid.fixed_density:g}": grid.fixed_density,
        "measures averaged": None,
    }
    intervals, tests = {}, {}
    for variant, name in product((GRAPH, WITH_PCA), densities):
        models = {}
        for sign in SIGNS:
            repeats = [
                results.predictions[Fit(variant, False, sign, densities[name], repeat)]
                for repeat in range(grid.repeats[variant])
            ]
            models[sign] = _evaluation(repeats, cohort.target)
            intervals[variant, name, sign] = models[sign].summary().loc[SCORES[:2]]
        for a, b in _PAIRS:
            test = compare(models[a], models[b])
            tests[variant, name, f"{a} - {b}"] = test.loc[SCORES[:2]]
    report.section("Leak-free intervals and tests")
    report.table(
        "intervals",
        pd.concat(intervals, names=["variant", "density", "sign"]),
        "Means over sites, with 95% intervals from a bootstrap over people.",
        show=["mean", "mean_low", "mean_high"],
    )
    report.table(
        "signs_compared",
        pd.concat(tests, names=["variant", "density", "pair"]),
        "Paired t-tests over sites, corrected for overlapping training sets.",
        show=["difference", "low", "high", "p_value"],
    )


def _evaluation(repeats: list[Piece], y: pd.Series) -> Evaluation:
    splits = make_splits(y, y, cv="site", n_repeats=len(repeats))
    responses = [
        {name: repeats[repeat][name][test] for name in ("y_pred", "score")}
        for repeat, _, _, test in splits
    ]
    predictions = tabulate(y, read_target(y, y), splits, responses)
    return Evaluation(predictions, 1, splits, [len(split.train) for split in splits])


def add_welch_tests(
    report: Report, folds: pd.DataFrame, best: pd.DataFrame, atlas: str
) -> None:
    """Add the paper's tests: on all ``folds``, and on each sign's ``best``."""
    report.section("Welch's tests between signs (Figure 3)")
    report.note(
        "The repeats differ only in their seeds. These tests therefore tell whether "
        "two signs differ on these very subjects, not whether they would on others. "
        "They use graph features alone, and are not corrected for their number."
    )
    at_best = welch_tests(best, ["site"])
    published = _PUBLISHED_P_VALUES if atlas == "cc200" else {}
    at_best["published_p_value"] = [
        published.get((score, site), np.nan) if pair == "neg - pos" else np.nan
        for pair, score, site in at_best.index
    ]
    report.table(
        "welch", at_best, "At each sign's best density, all scores.", show=False
    )
    report.table(
        "welch_auc",
        at_best.xs("auc", level="score").loc[["neg - pos", "neg - abs"]],
        "The AUC at each sign's best density.",
    )
    matched = welch_tests(folds, ["density", "site"])
    report.table("welch_by_density", matched, "At equal densities.", show=False)
    axes = report.figure(
        "figure3",
        "p-values at equal densities. Hatched: neither sign's score varied.",
        size=(10, 4 + 0.55 * folds["density"].nunique()),
        nrows=len(SCORES),
        ncols=len(_PAIRS),
        sharex=True,
        sharey=True,
    )
    panels = product(SCORES, matched.index.unique("pair"))
    for ax, (score, pair) in zip(axes.flat, panels, strict=True):
        p_values = matched["p_value"].xs(pair).xs(score).unstack("site")
        plotting.plot_p_values(p_values, ax=ax).label_outer()
        ax.set_title(f"{pair}: {TITLES[score]}", fontsize="medium")
        bar = ax.images[0].colorbar
        key = {"ticks": bar.get_ticks(), "label": bar.ax.get_ylabel()}
        bar.remove()
    ax.figure.colorbar(ax.images[0], ax=axes, extend="min", aspect=40, **key)


def welch_tests(folds: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Test each pair of signs over the repeats. Constant scores get no p-value."""
    scores = folds.melt([*by, "sign"], SCORES, "score")
    moments = scores.groupby(["sign", "score", *by])["value"].agg(
        ["mean", "std", "count"]
    )
    tables = {}
    for pair in _PAIRS:
        a, b = (moments.loc[sign] for sign in pair)
        with np.errstate(divide="ignore", invalid="ignore"):
            test = stats.ttest_ind_from_stats(*a.values.T, *b.values.T, equal_var=False)
        p_value = np.where(a["std"] + b["std"] > 1e-12, test.pvalue, np.nan)
        tables[" - ".join(pair)] = pd.DataFrame(
            {"difference": a["mean"] - b["mean"], "p_value": p_value}
        )
    return pd.concat(tables, names=["pair"])
