"""The tables and figures of Kazeminejad and Sotero (2020), under each protocol."""

import re
from itertools import product

import pandas as pd

from asdkit import plotting
from asdkit._phenotypes import phenotype_table
from asdkit.datasets import Cohort
from asdkit.report import Report
from asdkit.reproduce._graph_mlp import GRAPH, SIGNS, WITH_PCA, Grid, Results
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
from asdkit.reproduce._signs_report import add_leak_free_tests, add_welch_tests

FIXED = f"{LEAK_FREE}, fixed density"
TUNED = f"{LEAK_FREE}, density by validation loss"
AVERAGED = f"{LEAK_FREE}, scores averaged"
BLENDED = f"{LEAK_FREE}, measures averaged"

_COLUMNS = (PUBLISHED, PAPER, FIXED, TUNED, AVERAGED, BLENDED, SHUFFLED)
_SITE = ["variant", "sign", "site"]

# All that the paper's running text gives, for CC200. It does not name the sign of the
# two accuracies; the negative one is its best.
_PUBLISHED_ACCURACY = {"accuracy": 0.68, "weighted_accuracy": 0.69}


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
        "fourth averages the graph measures over densities, as make_graph_mlp does. "
        "The last column repeats the paper's protocol on labels shuffled within sites."
    )
    report.note(
        "Only the leak-free columns estimate how a model does at a new site. ASD is "
        "the positive class here, so the paper's sensitivity is this report's "
        "specificity. The published figures are those in the paper's running text, for "
        "CC200; its tables were not available."
    )
    sites = score_sites(results.folds, grid)
    _add_scores(report, sites, atlas)
    add_leak_free_tests(report, results, cohort, grid)
    _add_sites(report, sites, results.folds)
    true = results.folds[~results.folds["shuffled"]].dropna(subset="density")
    _add_trends(report, _at_best_density(true), cohort)
    graph = true[true["variant"] == GRAPH]
    add_welch_tests(report, graph, _at_best_density(graph), atlas)
    _add_cohort(report, cohort)
    features = grid.make_model(WITH_PCA)["features"]
    report.settings(
        {
            "cohort": repr(cohort),
            "atlas": atlas,
            "seed": seed,
            "densities": grid.densities,
            "densities of the averaged measures": grid.make_model(GRAPH)[
                "graph"
            ].density,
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
    true, blended = true[true["density"].notna()], true[true["density"].isna()]
    by_loss = true.assign(fit=-true["validation_loss"])
    chosen = {
        PAPER: _at_best_density(true),
        FIXED: true[true["density"] == grid.fixed_density],
        TUNED: keep_best(by_loss, [*_SITE, "repeat"], "fit"),
        AVERAGED: true,
        BLENDED: blended,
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


def _add_sites(report: Report, sites: pd.DataFrame, folds: pd.DataFrame) -> None:
    report.section("Scores by site (Table 2 and its supplements)")
    report.text("The paper's protocol, with the leak-free scores at the fixed density.")
    table = sites.loc[PAPER].join(sites.loc[FIXED, SCORES[:2]].add_prefix("leak_free_"))
    for (variant, sign), rows in table.groupby(["variant", "sign"], sort=False):
        name = "_".join(["sites", *re.findall(r"\w+", variant.lower()), sign])
        report.table(name, rows.droplevel(["variant", "sign"]), f"{variant}; {sign}.")
    report.table("sites", sites, "Every site under every protocol.", show=False)
    report.table(
        "folds",
        folds,
        "Every density and repeat. No density means averaged measures.",
        show=False,
    )


def _add_trends(report: Report, best: pd.DataFrame, cohort: Cohort) -> None:
    ages = phenotype_table(cohort.target).groupby("site")["age"].mean()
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
