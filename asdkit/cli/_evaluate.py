"""``asdkit evaluate``: load the cohorts, score the model, write the report."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from asdkit import datasets, evaluation, pipelines
from asdkit._phenotypes import find_phenotype
from asdkit.cli._arguments import ABIDE, ABIDE_OPTIONS, COLUMNS, FILE_OPTIONS, SIMULATED
from asdkit.datasets import Cohort
from asdkit.datasets._files import is_image
from asdkit.evaluation import Evaluation
from asdkit.evaluation._baseline import USUAL_PHENOTYPES
from asdkit.report import make_report

_CREDITS = {
    SIMULATED: "This cohort is simulated, with planted group differences. "
    "Its scores say nothing about autism.",
    ABIDE: "Data: ABIDE I (Di Martino et al. 2014), preprocessed by the Preprocessed "
    "Connectomes Project (Craddock et al. 2013). For non-commercial research.",
}


def run_evaluation(args: Namespace, warnings: list[str]) -> Path:
    """Evaluate as asked and return the report's page, which lists the warnings."""
    training = _load(args.data, args.participants, args)
    test = _load(args.test, args.test_participants, args) if args.test else None
    cohorts = [training] if test is None else [training, test]
    confounds = [
        c for c in USUAL_PHENOTYPES if all(_has(cohort, c) for cohort in cohorts)
    ]

    # The baseline goes first: it meets any fault in the labels or folds in a second.
    baseline = None
    if confounds:
        estimator = evaluation.make_baseline(confounds)
        baseline = _score(
            estimator, training, test, args, main=args.model == "baseline"
        )
    if args.model != "baseline":
        factory = getattr(pipelines, "make_" + args.model.replace("-", "_"))
        estimator = factory(random_state=args.seed)
        result = _score(estimator, training, test, args, main=True)
    elif baseline is not None:
        result, baseline = baseline, None
    else:
        raise ValueError(f"The baseline needs one of {', '.join(USUAL_PHENOTYPES)}.")

    print(f"\nModel: {args.model}\n{result}")
    if baseline is not None and baseline.predictions["y_true"].notna().any():
        scores = baseline.scores[["accuracy", "auc"]].mean()
        print(
            f"\nBaseline from {', '.join(confounds)} alone: "
            f"accuracy {scores['accuracy']:.3f}, AUC {scores['auc']:.3f}."
        )

    report = make_report(
        result,
        cohorts[-1],
        name=args.model,
        baseline=baseline,
        training=None if test is None else training,
        notes=[
            *(_CREDITS[s] for s in (args.data, args.test) if s in _CREDITS),
            *warnings,
        ],
        permutation=_permute(estimator, training, args) if args.permutations else None,
        settings={
            "command": args.command_line,
            "data": f"{args.data}: {training}",
            **({} if test is None else {"test": f"{args.test}: {test}"}),
            "baseline": ", ".join(confounds) or "none",
            "seed": args.seed,
        },
    )
    return report.write(args.output)


def _load(source: str, participants: Path, args: Namespace) -> Cohort:
    def given(names: tuple[str, ...]) -> dict[str, Any]:
        return {n: getattr(args, n) for n in names if getattr(args, n) is not None}

    if source == SIMULATED:
        # At full strength every model is nearly perfect, and the report shows little.
        cohort = datasets.make_cohort(effect_size=0.5, random_state=args.seed)
    elif source == ABIDE:
        options = given(ABIDE_OPTIONS)
        # A labels image is for the other cohort's scans.
        if args.test and is_image(args.atlas):
            del options["atlas"]
        cohort = datasets.fetch_abide(**options, verbose=not args.quiet)
    else:
        options = given(FILE_OPTIONS)
        options |= {c: None for c in COLUMNS if options.get(c, "").lower() == "none"}
        cohort = datasets.load_cohort(source, participants, **options)
    print(f"{source}: {cohort}", flush=True)
    if len(cohort.excluded):
        print(f"Excluded:\n{cohort.excluded.to_string(header=False, max_rows=10)}")
    return cohort


def _has(cohort: Cohort, phenotype: str) -> bool:
    values = find_phenotype(cohort.timeseries, phenotype)
    return values is not None and bool(values.notna().any())


def _folds(cohort: Cohort, args: Namespace) -> int | str:
    """Return ``--cv``: by default ten folds, or as many as can hold both classes."""
    people = cohort.target.groupby(level="subject").first().value_counts()
    most = int(people.min()) if len(people) == 2 else 0
    if most < 2:
        raise ValueError(
            f"Cross-validation needs at least two people in each group: {cohort}."
        )
    if args.cv == "site" and not _has(cohort, "site"):
        raise ValueError("--cv site needs a column of sites. Name it with --site.")
    if isinstance(args.cv, int) and args.cv > most:
        raise ValueError(
            f"--cv {args.cv} is too many folds: the smaller group has {most} people."
        )
    return args.cv or min(most, 10)


def _score(
    estimator: Any, training: Cohort, test: Cohort | None, args: Namespace, main: bool
) -> Evaluation:
    X, y = training.timeseries, training.target
    if test is not None:
        return evaluation.evaluate_transfer(
            estimator, X, y, test.timeseries, test.target, random_state=args.seed
        )
    return evaluation.evaluate(
        estimator,
        X,
        y,
        cv=_folds(training, args),
        n_repeats=args.repeats or 1,
        random_state=args.seed,
        return_estimators=main,
        n_jobs=args.n_jobs if main else 1,
        verbose=main and not args.quiet,
    )


def _permute(
    estimator: Any, cohort: Cohort, args: Namespace
) -> evaluation.PermutationTest:
    test = evaluation.permutation_test(
        estimator,
        cohort.timeseries,
        cohort.target,
        cv=_folds(cohort, args),
        n_permutations=args.permutations,
        random_state=args.seed,
        n_jobs=args.n_jobs,
        verbose=not args.quiet,
    )
    print(f"Against {args.permutations} label permutations: p = {test.p_value:.3g}.")
    return test
