"""The sections on held-out predictions, overall and by site, sex and age."""

from collections.abc import Mapping

import pandas as pd

from asdkit import plotting
from asdkit._phenotypes import find_phenotype
from asdkit.evaluation import Evaluation
from asdkit.report._page import Report

_MOST_SITES_DRAWN = 60
_GROUP_COLUMNS = (
    *("n", "n_positive"),
    *("accuracy", "accuracy_low", "accuracy_high"),
    *("auc", "auc_low", "auc_high"),
    *("sensitivity", "specificity"),
)


def add_predictions(
    report: Report, result: Evaluation, models: Mapping[str, Evaluation]
) -> None:
    report.section("Predictions")
    table = result.predictions
    report.table("predictions", table, "Each scan's held-out prediction.", show=False)
    if table["y_true"].nunique() == 2:
        ax = report.figure("roc", "ROC curves of the pooled predictions.")
        for name, model in models.items():
            plotting.plot_roc(
                _truth(model), model.predictions["score"], label=name, ax=ax
            )
    if table["y_true"].nunique() == 2 and table["probability"].notna().all():
        ax = report.figure(
            "calibration",
            "Calibration, in bins of equal size. On the diagonal, probabilities can "
            "be taken at face value.",
        )
        for name, model in models.items():
            plotting.plot_calibration(
                _truth(model), model.predictions["probability"], label=name, ax=ax
            )
    scans = _per_scan(result).dropna(subset=["truth", "mean_fd"])
    if len(scans):
        ax = report.figure(
            "motion",
            "Predictions against head motion. A correlation within a group suggests "
            "that the model responds to motion.",
        )
        plotting.plot_motion(scans["truth"], scans["score"], scans["mean_fd"], ax=ax)


def add_groups(
    report: Report, result: Evaluation, models: Mapping[str, Evaluation]
) -> None:
    scans = _per_scan(result).dropna(subset=["truth"])
    present = [name for name in ("site", "sex", "age") if scans[name].notna().any()]
    if not present:
        return
    report.section("Scores by group")
    report.text(
        "A group's predictions are pooled. Small groups have wide intervals, and a "
        "group with one class has an accuracy but no AUC."
    )
    for name in present:
        table = result.by(name, intervals=True)
        report.table(f"by_{name}", table, f"By {name}.", show=_GROUP_COLUMNS)
    if scans["site"].nunique() > 1 and "site" not in result.scores.index.names:
        caption = "Means over sites, plain and weighted by size."
        report.table("summary_over_sites", result.summary(over="site"), caption)
    if 1 < scans["site"].nunique() <= _MOST_SITES_DRAWN:
        _add_site_figures(report, result, models, scans)


def _add_site_figures(
    report: Report,
    result: Evaluation,
    models: Mapping[str, Evaluation],
    scans: pd.DataFrame,
) -> None:
    aucs = pd.DataFrame(
        {name: model.by("site")["auc"] for name, model in models.items()}
    )
    longest = max(len(str(site)) for site in aucs.index)
    ax = report.figure(
        "sites",
        "AUC within each site. The dotted line is chance.",
        size=(min(3.8 + 0.1 * longest, 9.4), max(3, 1 + 0.2 * len(aucs))),
    )
    plotting.plot_site_scores(aucs, ax=ax)
    sites = result.by("site").assign(mean_age=scans.groupby("site")["age"].mean())
    for column, title in [("n", "size"), ("mean_age", "mean age")]:
        # With fewer, a parabola would follow the points whatever they are.
        if sites.dropna(subset=["auc"])[column].nunique() >= 5:
            ax = report.figure(
                f"site_{title.split()[-1]}",
                f"Each site's AUC against its {title}, with a quadratic fit.",
            )
            plotting.plot_site_trend(sites, column, ax=ax)


def _truth(result: Evaluation) -> pd.Series:
    labels = result.predictions["y_true"]
    return (labels == result.positive).astype(float).where(labels.notna())


def _per_scan(result: Evaluation) -> pd.DataFrame:
    """Return each scan's label, phenotypes and mean score over the repeats."""
    table = result.predictions
    scans = table[["row", "score"]].assign(truth=_truth(result)).reset_index(drop=True)
    scans["score"] = scans.groupby("row")["score"].transform("mean")
    for name in ("site", "sex", "age", "mean_fd"):
        scans[name] = find_phenotype(table, name)
    return scans.drop_duplicates("row")
