"""The report of one evaluation."""

from collections.abc import Mapping, Sequence

import pandas as pd

from asdkit.datasets import Cohort
from asdkit.evaluation import Evaluation, PermutationTest, compare
from asdkit.evaluation._result import format_estimate
from asdkit.report._cohort import describe_cohort
from asdkit.report._connections import add_connections, add_population_graph
from asdkit.report._page import Report
from asdkit.report._predictions import add_groups, add_predictions

_BASELINE = "phenotype baseline"
_COMPARISON = {
    "mean_a": "model",
    "mean_b": "baseline",
    "difference": "difference",
    "low": "difference_low",
    "high": "difference_high",
}


def make_report(
    result: Evaluation,
    cohort: Cohort,
    *,
    name: str = "model",
    baseline: Evaluation | None = None,
    training: Cohort | None = None,
    permutation: PermutationTest | None = None,
    notes: Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
) -> Report:
    """Report an evaluation: scores, cohort, figures, connections and settings.

    Parts that the data cannot support, such as age bands without ages, are left out.

    Parameters
    ----------
    result : asdkit.evaluation.Evaluation
        The evaluation. Connections are reported if it kept its estimators.
    cohort : asdkit.datasets.Cohort
        The cohort that was predicted.
    name : str, default="model"
        What to call the model.
    baseline : asdkit.evaluation.Evaluation, optional
        :func:`asdkit.evaluation.make_baseline`, evaluated on the same folds.
    training : asdkit.datasets.Cohort, optional
        The cohort that was trained on, if it is another one.
    permutation : asdkit.evaluation.PermutationTest, optional
        A permutation test of the same model.
    notes : sequence of str, default=()
        Caveats to show at the top, before the evaluation's own.
    settings : mapping, optional
        Settings to record beside the evaluation's own.

    Returns
    -------
    Report
        Add to it, or call its :meth:`~Report.write`.

    Examples
    --------
    >>> from asdkit.datasets import make_cohort
    >>> from asdkit.evaluation import evaluate, make_baseline
    >>> from asdkit.report import make_report
    >>> cohort = make_cohort(n_subjects=40, n_regions=10, n_sites=2, random_state=0)
    >>> result = evaluate(make_baseline(), cohort.timeseries, cohort.target, cv=2)
    >>> report = make_report(result, cohort, name="baseline")
    >>> report.write("results")  # doctest: +SKIP
    """
    _check_cohort(result, cohort)
    if training is None and result.settings.get("cv") == "another cohort":
        raise ValueError("The model was trained on another cohort: pass training=.")
    report = Report(f"asdkit evaluation: {name}")
    for note in dict.fromkeys([*notes, *result.notes]):
        report.note(note)
    models = {name: result} | ({} if baseline is None else {_BASELINE: baseline})
    scored = result.predictions["y_true"].notna().any()

    if scored:
        _add_scores(report, result, baseline, permutation)
    _add_cohorts(report, cohort, training)
    add_predictions(report, result, models)
    if scored:
        add_groups(report, result, models)
    if result.estimators:
        add_connections(report, result, training or cohort)
        add_population_graph(report, result, training or cohort)
    report.settings({"model": name, **(settings or {}), **result.settings})
    return report


def _check_cohort(result: Evaluation, cohort: Cohort) -> None:
    scored = result.predictions[result.predictions["y_true"].notna().to_numpy()]
    diagnoses = cohort.target.reset_index(drop=True).reindex(scored["row"].to_numpy())
    if (diagnoses.to_numpy() != (scored["y_true"] == result.positive).to_numpy()).any():
        raise ValueError(
            "The cohort's target is not what was scored. Pass the cohort that was "
            "predicted, and evaluate with ASD as the positive class."
        )


def _add_scores(
    report: Report,
    result: Evaluation,
    baseline: Evaluation | None,
    permutation: PermutationTest | None,
) -> None:
    summary, one_fold = result.summary(), len(result.splits) == 1
    report.section("Scores")
    scope = "on the test scans" if one_fold else f"as means over {_folds(result)}"
    report.text(
        f"Accuracy {format_estimate(summary.loc['accuracy'])} "
        f"and AUC {format_estimate(summary.loc['auc'])}, {scope}. "
        "ASD is the positive class. Intervals cover 95%; they come from a "
        "bootstrap over people, with the fitted models held fixed."
    )
    report.table(
        "summary",
        summary,
        "The plain mean over folds, the mean weighted by their sizes, and the score of "
        "the pooled predictions, each with its interval.",
    )
    if result.predictions.duplicated(["repeat", "person"]).any():
        _add_people(report, result)
    if baseline is not None:
        table = compare(
            result, baseline, method="bootstrap" if one_fold else "corrected"
        )
        test = (
            "bootstrap over people"
            if one_fold
            else "t-test corrected for overlapping folds"
        )
        report.table(
            "comparison",
            table.rename(columns=_COMPARISON),
            "Against a baseline that sees phenotypes such as site, sex, age and head "
            f"motion, and no imaging. The difference is tested by a paired {test}.",
            show=[*_COMPARISON.values(), "p_value"],
        )
    if permutation is not None:
        null = pd.DataFrame({permutation.metric: permutation.null_scores})
        report.table(
            "permutations",
            null,
            f"Against {len(null)} runs on labels permuted within sites, whose mean "
            f"{permutation.metric} is {null[permutation.metric].mean():.3f}: "
            f"p = {permutation.p_value:.3g}.",
            show=False,
        )
    report.table("scores", result.scores, "Each fold.", show=len(result.scores) <= 20)
    if baseline is not None:
        report.table(
            "baseline_scores", baseline.scores, "Each fold of the baseline.", show=False
        )


def _add_people(report: Report, result: Evaluation) -> None:
    try:
        summary = result.per_person().summary()
    except ValueError as error:
        report.note(str(error))
    else:
        report.table(
            "summary_per_person", summary, "With each person's sessions averaged."
        )


def _add_cohorts(report: Report, cohort: Cohort, training: Cohort | None) -> None:
    report.section("Cohort")
    report.text(
        "Age, head motion (mean framewise displacement, in mm) and flat regions are "
        "group means. A flat region has no signal, and its correlations count as 0."
    )
    roles = [("", "Cohort", cohort)]
    if training is not None:
        roles = [
            ("", "Test cohort", cohort),
            ("training_", "Training cohort", training),
        ]
    for prefix, title, members in roles:
        caption = f"{title}, with {len(members.regions)} regions."
        report.table(f"{prefix}cohort", describe_cohort(members), caption)
        if n_excluded := len(members.excluded):
            report.table(
                f"{prefix}excluded",
                members.excluded.to_frame(),
                f"Excluded from it: {n_excluded}.",
                show=n_excluded <= 20,
            )


def _folds(result: Evaluation) -> str:
    index = result.scores.index
    if "site" not in index.names:
        return f"{len(index)} folds"
    sites, n_repeats = len(index.unique("site")), len(index.unique("repeat"))
    return f"{sites} held-out sites" + f" in {n_repeats} repeats" * (n_repeats > 1)
