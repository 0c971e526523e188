"""The sections on what the fitted models hold."""

from sklearn.pipeline import Pipeline

from asdkit import plotting
from asdkit.biomarkers import count_connections, rank_connections
from asdkit.datasets import Cohort
from asdkit.evaluation import Evaluation
from asdkit.report._page import Report

_COLUMNS = (
    *("region_1", "region_2", "hemisphere", "score", "frequency"),
    *("mean_asd", "mean_control", "direction"),
)
_COUNTS = {
    "over": "higher in ASD",
    "under": "lower in ASD",
    "left": "within the left hemisphere",
    "right": "within the right hemisphere",
    "inter": "between the hemispheres",
    "midline": "to the midline",
}


def add_connections(report: Report, result: Evaluation, cohort: Cohort) -> None:
    """Add the top connections, or the reason why the model has none."""
    report.section("Connections")
    X = cohort.timeseries
    control = next(c for c in result.estimators[0].classes_ if c != result.positive)
    y = cohort.target.map({1: result.positive, 0: control})
    try:
        table, scores = rank_connections(result, X, y, regions=cohort.regions)
    except ValueError as error:
        report.text(f"None are reported. {error}")
        return
    counts = count_connections(table)
    report.text(
        f"The {len(table)} connections with the largest scores over the fitted models: "
        + ", ".join(
            f"{counts[k]} {words}" for k, words in _COUNTS.items() if counts.get(k)
        )
        + ". A score is the feature selector's or, without one, the Haufe pattern."
    )
    report.note(
        "Group means and directions are descriptive: the subjects that they summarise "
        "also chose the connections, which exaggerates the differences."
    )
    drawn = cohort.regions["name"].isin([*table["region_1"], *table["region_2"]])
    if cohort.regions.loc[drawn, ["x", "y", "z"]].notna().all(axis=None):
        ax = report.figure(
            "connections",
            "The top connections from behind, from the side and from above. Wider "
            "lines have larger scores.",
            size=(9.4, 3.8),
        )
        plotting.plot_connections(table, cohort.regions, ax=ax)
    report.table(
        "biomarkers",
        table,
        "Frequency is the share of folds that selected the connection, or that ranked "
        "its pattern among the top. Means are of the model's own connectivity measure, "
        "which need not be a correlation.",
        show=_COLUMNS,
    )
    ax = report.figure("weights", "All connections' scores, ranked.", size=(6, 3.2))
    plotting.plot_ranked_weights(scores, n_top=len(table), ax=ax)


def add_population_graph(report: Report, result: Evaluation, cohort: Cohort) -> None:
    """Add the first fold's graph, if the model has one and the cohort has sites."""
    model = result.estimators[0]
    graph = getattr(model[-1] if isinstance(model, Pipeline) else model, "graph_", None)
    sites = cohort.site.iloc[result.splits[0].train]
    if graph is None or graph.shape[0] != len(sites) or sites.nunique() < 2:
        return
    report.section("Population graph")
    ax = report.figure(
        "population_graph",
        "The weights between the training subjects of the first fitted model.",
        size=(6.8, 5.8),
    )
    plotting.plot_population_graph(graph, sites, ax=ax)
