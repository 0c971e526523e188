"""The tables and figures of Shao et al. (2021), under each protocol."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest

from asdkit import plotting
from asdkit._edges import SEPARATOR
from asdkit.biomarkers import count_connections, top_connections
from asdkit.datasets import Cohort
from asdkit.evaluation._edge_scores import strongest
from asdkit.report import Report
from asdkit.reproduce._dfs_gcn import (
    AS_PRINTED,
    PROTOCOLS,
    Grid,
    Ranking,
    Results,
    read_published,
)
from asdkit.reproduce._protocols import (
    LEAK_FREE,
    PUBLISHED,
    SCORES,
    keep_best,
)
from asdkit.reproduce._shared_report import (
    TITLES,
    list_subjects,
    side_by_side,
    with_deviation,
)

_COLUMNS = (PUBLISHED, *PROTOCOLS)
_CELL = ["selector", "model", "protocol"]
_NOT_AS_PRINTED = f"model != {AS_PRINTED!r}"
_N_TOP = 30
# As the text has them. The rows of its Table 4 add up otherwise.
_COUNTS_IN_TEXT = {"left": 9, "right": 10, "inter": 11, "under": 25, "over": 5}


def make_report(results: Results, cohort: Cohort, grid: Grid, seed: int) -> Report:
    """Lay out the whole reproduction."""
    report = Report("Reproducing Shao et al. (2021): DFS and a population GCN")
    report.text(
        "The paper's protocol ranks the edges on all subjects, test subjects included, "
        "and reports the feature count with the best accuracy on the test folds. The "
        "leak-free protocol ranks inside each training fold, and reports the count in "
        "the paper's Table 3. The last column repeats the paper's protocol on labels "
        "shuffled within sites, where there is next to nothing to learn."
    )
    report.note(
        "Only the leak-free column estimates how a model does on new subjects. What "
        "the shuffled column scores above chance comes from the protocol alone. The "
        "leak-free counts are fixed before this run, but the paper chose them on the "
        "same subjects; Figure 4 shows the other counts."
    )
    _add_scores(report, results, grid)
    _add_equation_9(report, results)
    _add_curves(report, results)
    _add_connections(report, results, cohort, grid)
    _add_cohort(report, cohort)
    report.settings(
        {
            "cohort": repr(cohort),
            "seed": seed,
            "folds": grid.n_folds,
            "feature counts": sorted(grid.counts),
            **grid.describe_estimators(),
        }
    )
    return report


def headline(results: Results, grid: Grid) -> str:
    """Return the accuracies side by side, for the terminal."""
    table = side_by_side(summarize(results, grid)["accuracy"], _COLUMNS)
    return "\nAccuracy\n" + table.to_string(float_format="{:.3f}".format, na_rep="-")


def summarize(results: Results, grid: Grid) -> pd.DataFrame:
    """Return each protocol's feature count, and its scores' mean and sd over folds."""
    means = _average_folds(results).query(_NOT_AS_PRINTED)
    fixed = [grid.fixed_counts[s, m] for s, m in means[_CELL[:2]].to_numpy()]
    fixed = np.minimum(fixed, results.edges.shape[1])
    may_report = (means["protocol"] != LEAK_FREE) | (means["n_features"] == fixed)
    best = keep_best(means[may_report], _CELL, "accuracy")
    published = read_published("scores").merge(best[_CELL[:2]].drop_duplicates())
    return pd.concat([best, published.assign(protocol=PUBLISHED)]).set_index(_CELL)


def _average_folds(results: Results) -> pd.DataFrame:
    groups = results.folds.groupby([*_CELL, "n_features"], sort=False)[SCORES]
    return groups.mean().join(groups.std().add_suffix("_sd")).reset_index()


def _add_scores(report: Report, results: Results, grid: Grid) -> None:
    summary = summarize(results, grid)
    report.section("Scores (Table 2)")
    for score, title in TITLES.items():
        report.table(
            f"table2_{score}",
            side_by_side(with_deviation(summary, score), _COLUMNS),
            f"{title}: mean ± standard deviation over the folds.",
        )
    report.table("scores", summary, "The same, as numbers.", show=False)
    report.table(
        "folds",
        results.folds,
        "Every fold at every feature count. DFS keeps no edge whose score is 0, so "
        "n_kept can be lower than n_features.",
        show=False,
    )
    report.section("Feature counts (Table 3)")
    counts = side_by_side(summary["n_features"], _COLUMNS)
    report.table("table3", counts.astype("Int64"), "The count behind each score.")


def _add_equation_9(report: Report, results: Results) -> None:
    report.section("Equation 9")
    report.text(
        "As printed, equation 9 gives more similar subjects a smaller weight. "
        "Elsewhere in this report the kernel is of one minus the distance correlation."
    )
    means = _average_folds(results).query("selector == 'DFS'")
    (count,) = means.loc[means["model"] == AS_PRINTED, "n_features"].unique()
    both = means[
        means["model"].isin(["GCN", AS_PRINTED]) & (means["n_features"] == count)
    ]
    both = both.set_index(["model", "protocol"])
    scores = pd.concat(
        {score: with_deviation(both, score) for score in SCORES}, names=["score"]
    )
    caption = f"The GCN on DFS's top {count} edges, with either kernel."
    report.table("equation9", side_by_side(scores, PROTOCOLS), caption)


def _add_curves(report: Report, results: Results) -> None:
    report.section("Scores by feature count (Figure 4)")
    folds = results.folds.query(_NOT_AS_PRINTED)
    for selector in ("DFS", "RFE", "Fisher"):
        axes = report.figure(
            f"figure4_{selector.lower()}",
            f"The classifiers on the edges that {selector} ranks highest.",
            size=(10, 6),
            nrows=2,
            ncols=len(PROTOCOLS),
            sharex=True,
            sharey="row",
        )
        for column, protocol in zip(axes.T, PROTOCOLS, strict=True):
            rows = folds.query("selector == @selector and protocol == @protocol")
            column[0].set_title(protocol.capitalize(), fontsize="medium")
            for ax, score in zip(column, SCORES[:2], strict=True):
                plotting.plot_score_by_feature_count(rows, metric=score, ax=ax)
                ax.get_legend().remove()
                ax.label_outer()
        keys = axes[0, 0].get_legend_handles_labels()
        axes[0, 0].figure.legend(
            *keys, loc="outside lower center", ncols=6, frameon=False
        )


def _add_connections(
    report: Report, results: Results, cohort: Cohort, grid: Grid
) -> None:
    edges, y = results.edges, cohort.target
    scores = pd.Series(results.rankings[Ranking("DFS", False, None)], edges.columns)
    selector = SelectKBest(lambda *_: scores.to_numpy(), k="all").fit(edges, y)
    table = top_connections(selector, edges, y, n=_N_TOP, regions=cohort.regions)
    in_top = [
        strongest(results.rankings[Ranking("DFS", False, fold)], _N_TOP)
        for fold in range(grid.n_folds)
    ]
    frequency = pd.Series(np.mean(in_top, axis=0), edges.columns)
    table["frequency"] = table["edge"].map(frequency)
    published = _look_up_published(edges, y, scores)

    report.section("The top connections (Table 4, Figures 5 and 6)")
    report.note(
        "As in the paper, DFS ranked these on all subjects. Their group differences "
        "are descriptive: the same subjects chose them, which exaggerates them."
    )
    ax = report.figure("figure5", "The summed DFS weights, ranked.", size=(6, 3.2))
    plotting.plot_ranked_weights(scores, n_top=_N_TOP, ax=ax)
    if cohort.regions[["x", "y", "z"]].notna().all(axis=None):
        caption = "The top connections. Wider lines have larger weights."
        ax = report.figure("figure6", caption, size=(9.4, 3.8))
        plotting.plot_connections(table, cohort.regions, ax=ax)
    shown = ["hemisphere", "score", "frequency", "mean_asd", "mean_control"]
    report.table(
        "table4",
        table,
        f"Frequency is the share of training folds with it in their top {_N_TOP}.",
        show=["region_1", "region_2", *shown, "direction"],
    )
    counts = {
        "published, in the text": _COUNTS_IN_TEXT,
        "published, in Table 4": count_connections(published),
        "here": count_connections(table),
    }
    report.table(
        "table4_counts",
        pd.DataFrame(counts).T.astype("Int64").rename_axis("source"),
        "Connections by hemisphere, and by whether they are lower or higher in ASD.",
    )
    report.table(
        "table4_published",
        published.drop(columns=["hemisphere", "direction"]),
        f"The paper's own connections. {(published['rank_here'] <= _N_TOP).sum()} are "
        f"in this run's top {_N_TOP}. One whose weight is 0 here has no rank.",
    )


def _look_up_published(
    edges: pd.DataFrame, y: pd.Series, scores: pd.Series
) -> pd.DataFrame:
    """Return the paper's Table 4, with each edge's rank and group means in this run."""
    table = read_published("connections").set_index("rank")
    first, second = table["region_1"], table["region_2"]
    names = first + SEPARATOR + second
    names = names.where(names.isin(edges.columns), second + SEPARATOR + first)
    means = edges.groupby(y.to_numpy()).mean()
    ranks = scores[scores > 0].rank(ascending=False, method="first")
    sides = [region.str.split().str[0].str.lower() for region in (first, second)]
    return table.assign(
        mean_asd_here=names.map(means.loc[1]),
        mean_control_here=names.map(means.loc[0]),
        rank_here=names.map(ranks).astype("Int64"),
        hemisphere=sides[0].where(sides[0] == sides[1], "inter"),
        direction=np.where(table["mean_asd"] < table["mean_control"], "under", "over"),
    )


def _add_cohort(report: Report, cohort: Cohort) -> None:
    subjects = list_subjects(cohort)
    subjects = subjects.assign(**{s: subjects["sex"] == s for s in ("male", "female")})
    here = subjects.groupby(["site", "group"], sort=False).agg(
        male=("male", "sum"),
        female=("female", "sum"),
        age=("age", "mean"),
        age_sd=("age", "std"),
        fiq=("fiq", "mean"),
        fiq_sd=("fiq", "std"),
    )
    published = read_published("cohort").set_index(["site", "group"])
    table = _format_cohort(here).join(
        _format_cohort(published).add_suffix(", published")
    )
    report.section("The cohort (Table 1)")
    caption = "Mean ± standard deviation. FIQ is the full-scale IQ, where it is known."
    report.table("table1", table.sort_index(axis=1), caption)


def _format_cohort(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Age": with_deviation(table, "age", 1),
            "FIQ": with_deviation(table, "fiq", 1),
            "M/F": table["male"].astype(str) + "/" + table["female"].astype(str),
        }
    )
