"""The tables and figures of Kazeminejad and Sotero (2020), under each protocol."""

import re
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import stats

from asdkit import plotting
from asdkit._phenotypes import phenotype_table
from asdkit.datasets import Cohort
from asdkit.evaluation import Evaluation, compare, make_splits
from asdkit.evaluation._evaluate import tabulate
from asdkit.evaluation._target import read_target
from asdkit.report import Report
from asdkit.reproduce._graph_mlp import GRAPH, SIGNS, WITH_PCA, Fit, Grid, Results
from asdkit.reproduce._protocols import (
    LEAK_FREE,
    PAPER,
    PUBLISHED,
    SCORES,
    SHUFFLED,
    keep_best,
)
from asdkit.reproduce._shared_report import (
    TITLES,
    list_subjects,
    side_by_side,
    with_deviation,
)

FIXED = f"{LEAK_FREE}, fixed density"
TUNED = f"{LEAK_FREE}, density by validation loss"
AVERAGED = f"{LEAK_FREE}, averaged over densities"

_COLUMNS = (PUBLISHED, PAPER, FIXED, TUNED, AVERAGED, SHUFFLED)
_PAIRS = list(combinations(("neg", "pos", "abs"), 2))
_SITE = ["variant", "sign", "site"]

# All that the paper's running text gives, for CC200. It does not name the sign of the
# two accuracies; the negative one is its best.
_PUBLISHED_ACCURACY = {"accuracy": 0.68, "weighted_accuracy": 0.69}
_PUBLISHED_P_VALUES = {
    ("auc", "OHSU"): 0.024,
    ("auc", "NYU"): 0.020,
    ("accuracy", "OHSU"): 0.014,
    ("accuracy", "NYU"): 0.014,
}


def make_report(
    results: Results, cohort: Cohort, grid: Grid, seed: int, atlas: str
) -> Report:
    """Lay out the whole reproduction."""
    report = Report("Reproducing Kazeminejad and Sotero (2020): graphs and an MLP")
    report.text(
        "Each site is left out in turn. The paper's protocol reports, for each site, "
        "the density with the best AUC on that site. The leak-free protocols fix the "
        f"density at {grid.fixed_density:g}, take the one with the lowest validation "
        "loss among the training subjects, or average the scores of all densities. The "
        "last column repeats the paper's protocol on labels shuffled within sites."
    )
    report.note(
        "Only the leak-free columns estimate how a model does at a new site. ASD is "
        "the positive class here, so the paper's sensitivity is this report's "
        "specificity. The published figures are those in the paper's running text, for "
        "CC200; its tables were not available."
    )
    sites = score_sites(results.folds, grid)
    _add_scores(report, sites, atlas)
    _add_leak_free_tests(report, results, cohort, grid)
    _add_sites(report, sites, results.folds)
    _add_trends(report, results.folds, cohort)
    _add_welch_tests(report, results.folds, atlas)
    _add_cohort(report, cohort)
    features = grid.make_model(WITH_PCA)["features"]
    report.settings(
        {
            "cohort": repr(cohort),
            "atlas": atlas,
            "seed": seed,
            "densities": grid.densities,
            "repeats": dict(grid.repeats),
            "most repeats on shuffled labels": grid.most_shuffled_repeats,
            "principal components": features["pca"].n_components,
            "weight of the components": features.transformer_weights["pca"],
            "MLP": grid.make_model(GRAPH)["mlp"].get_params(),
        }
    )
    return report


def headline(results: Results, grid: Grid, atlas: str) -> str:
    """Return the mean accuracy and AUC side by side, for the terminal."""
    summary = summarize(score_sites(results.folds, grid), atlas)
    return "\n".join(
        f"\n{TITLES[score]}\n"
        + side_by_side(summary[score], _COLUMNS)
        .stack()
        .unstack("sign", sort=False)
        .dropna(how="all")
        .to_string(float_format="{:.3f}".format, na_rep="-")
        for score in SCORES[:2]
    )


def score_sites(folds: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """Return each site's density and scores, averaged over repeats, by protocol."""
    true, shuffled = folds[~folds["shuffled"]], folds[folds["shuffled"]]
    by_loss = true.assign(fit=-true["validation_loss"])
    chosen = {
        PAPER: _at_best_density(true),
        FIXED: true[true["density"] == grid.fixed_density],
        TUNED: keep_best(by_loss, [*_SITE, "repeat"], "fit"),
        AVERAGED: true,
        SHUFFLED: _at_best_density(shuffled),
    }
    rows = pd.concat(chosen, names=["protocol", None]).reset_index("protocol")
    groups = rows.groupby(["protocol", *_SITE])
    table = groups[["n_test", "density", *SCORES]].mean().astype({"n_test": int})
    table["density"] = table["density"].where(groups["density"].nunique() == 1)
    order = [
        (p, *site) for p in chosen for site in true[_SITE].drop_duplicates().values
    ]
    return table.loc[order]


def summarize(sites: pd.DataFrame, atlas: str) -> pd.DataFrame:
    """Return the plain means over sites, and the accuracy weighted by their sizes."""
    groups = sites.assign(n_right=sites["accuracy"] * sites["n_test"]).groupby(
        ["variant", "sign", "protocol"], sort=False
    )
    table = groups[SCORES].mean()
    table["weighted_accuracy"] = groups["n_right"].sum() / groups["n_test"].sum()
    if atlas == "cc200":
        table.loc[(WITH_PCA, "neg", PUBLISHED)] = pd.Series(_PUBLISHED_ACCURACY)
    return table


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


def _at_best_density(folds: pd.DataFrame) -> pd.DataFrame:
    """Keep each site's repeats at the density with the best mean AUC on that site."""
    means = folds.groupby([*_SITE, "density"], as_index=False, sort=False)["auc"].mean()
    return folds.merge(keep_best(means, _SITE, "auc").drop(columns="auc"))


def _add_scores(report: Report, sites: pd.DataFrame, atlas: str) -> None:
    summary = summarize(sites, atlas)
    report.section("Scores")
    captions = {score: f"{title}, mean over sites." for score, title in TITLES.items()}
    captions["weighted_accuracy"] = "Accuracy, weighted by the sites' sizes."
    for score, caption in captions.items():
        report.table(score, side_by_side(summary[score], _COLUMNS), caption)


def _add_leak_free_tests(
    report: Report, results: Results, cohort: Cohort, grid: Grid
) -> None:
    models = {
        (variant, sign): _evaluation(results, cohort.target, grid, variant, sign)
        for variant, sign in product((GRAPH, WITH_PCA), SIGNS)
    }
    intervals = pd.concat(
        {name: model.summary().loc[SCORES[:2]] for name, model in models.items()},
        names=["variant", "sign"],
    )
    tests = pd.concat(
        {
            (variant, f"{a} - {b}"): compare(models[variant, a], models[variant, b])
            for variant, (a, b) in product((GRAPH, WITH_PCA), _PAIRS)
        },
        names=["variant", "pair"],
    )
    report.section(f"Leak-free, at a density of {grid.fixed_density:g}")
    report.table(
        "intervals",
        intervals,
        "Means over sites, with 95% intervals from a bootstrap over people.",
        show=["mean", "mean_low", "mean_high"],
    )
    report.table(
        "signs_compared",
        tests.query("metric in @SCORES[:2]"),
        "Paired t-tests over sites, corrected for overlapping training sets.",
        show=["difference", "low", "high", "p_value"],
    )


def _evaluation(
    results: Results, y: pd.Series, grid: Grid, variant: str, sign: str
) -> Evaluation:
    splits = make_splits(y, y, cv="site", n_repeats=grid.repeats[variant])
    responses = []
    for repeat, _, _, test in splits:
        piece = results.predictions[
            Fit(variant, False, sign, grid.fixed_density, repeat)
        ]
        responses.append({name: piece[name][test] for name in ("y_pred", "score")})
    predictions = tabulate(y, read_target(y, y), splits, responses)
    return Evaluation(predictions, 1, splits, [len(split.train) for split in splits])


def _add_sites(report: Report, sites: pd.DataFrame, folds: pd.DataFrame) -> None:
    report.section("Scores by site (Table 2 and its supplements)")
    report.text("The paper's protocol, with the leak-free scores at the fixed density.")
    table = sites.loc[PAPER].join(sites.loc[FIXED, SCORES[:2]].add_prefix("leak_free_"))
    for (variant, sign), rows in table.groupby(["variant", "sign"], sort=False):
        name = "_".join(["sites", *re.findall(r"\w+", variant.lower()), sign])
        report.table(name, rows.droplevel(["variant", "sign"]), f"{variant}; {sign}.")
    report.table("sites", sites, "Every site under every protocol.", show=False)
    report.table("folds", folds, "Every density and repeat.", show=False)


def _add_trends(report: Report, folds: pd.DataFrame, cohort: Cohort) -> None:
    ages = phenotype_table(cohort.target).groupby("site")["age"].mean()
    best = _at_best_density(folds[~folds["shuffled"]])
    best = best.assign(mean_age=best["site"].map(ages), subjects=best["n_test"])
    report.section("AUC against a site's age and size (Figure 2)")
    for name, x in [("figure2", "mean_age"), ("figure2_size", "subjects")]:
        axes = report.figure(
            name,
            "The paper's protocol: a point per site and repeat, and a quadratic fit.",
            size=(9.5, 5.4),
            nrows=2,
            ncols=len(SIGNS),
            sharex=True,
            sharey=True,
        )
        panels = product((WITH_PCA, GRAPH), SIGNS)
        for ax, (variant, sign) in zip(axes.flat, panels, strict=True):
            rows = best.query("variant == @variant and sign == @sign")
            plotting.plot_site_trend(rows, x, ax=ax).label_outer()
            ax.set_title(f"{variant}; {sign}", fontsize="medium")


def _add_welch_tests(report: Report, folds: pd.DataFrame, atlas: str) -> None:
    folds = folds[~folds["shuffled"] & (folds["variant"] == GRAPH)]
    report.section("Welch's tests between signs (Figure 3)")
    report.note(
        "The repeats differ only in their seeds. These tests therefore tell whether "
        "two signs differ on these very subjects, not whether they would on others. "
        "They use graph features alone, and are not corrected for their number."
    )
    at_best = welch_tests(_at_best_density(folds), ["site"])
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
        size=(11, 4 + 0.5 * folds["density"].nunique() + 2),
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


def _add_cohort(report: Report, cohort: Cohort) -> None:
    groups = list_subjects(cohort).groupby(["site", "group", "sex"], sort=False)["age"]
    ages = groups.agg(n="size", age="mean", age_sd="std")
    cells = ages["n"].astype(str) + " (" + with_deviation(ages, "age", 1) + ")"
    report.section("The cohort (Table 1)")
    report.table(
        "table1",
        side_by_side(cells, ["male", "female"], "sex"),
        "Subjects, and their age's mean ± standard deviation. The paper has 1,035.",
    )
