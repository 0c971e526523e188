"""The section on the connections behind a model."""

from asdkit import plotting
from asdkit.biomarkers import connection_scores, count_connections, top_connections
from asdkit.datasets import Cohort
from asdkit.evaluation import Evaluation
from asdkit.report._page import Report


def add_connections(report: Report, result: Evaluation, cohort: Cohort) -> None:
    X = cohort.timeseries
    try:
        table = top_connections(result, X, cohort.target, regions=cohort.regions)
        scores = connection_scores(result, X)
    except ValueError as error:
        report.section("Connections")
        report.text(f"None are reported. {error}")
        return
    counts = count_connections(table)
    report.section("Connections")
    report.text(
        f"The {len(table)} connections with the largest scores, averaged over the "
        f"fitted models: {counts['over']} are higher in ASD and {counts['under']} lower."
    )
    report.note(
        "Group means and directions are descriptive: the subjects that they summarise "
        "also chose the connections, which exaggerates the differences."
    )
    if cohort.regions[["x", "y", "z"]].notna().all(axis=None):
        ax = report.figure(
            "connections",
            "The top connections from behind, from the side and from above. Wider "
            "lines have larger scores.",
            size=(9.4, 3.8),
        )
        plotting.plot_connections(table, cohort.regions, ax=ax)
    shown = [
        "region_1",
        "region_2",
        "hemisphere",
        "score",
        "frequency",
        "mean_asd",
        "mean_control",
        "direction",
    ]
    report.table(
        "biomarkers",
        table,
        "Frequency is the share of folds that selected the connection.",
        show=shown,
    )
    ax = report.figure(
        "weights", "The scores of all connections, ranked.", size=(6, 3.2)
    )
    plotting.plot_ranked_weights(scores, n_top=len(table), ax=ax)
