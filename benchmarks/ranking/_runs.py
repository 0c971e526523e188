"""Cross-validation runs, kept on disk one shuffle at a time."""

import time
from dataclasses import replace
from functools import cache

import joblib
import pandas as pd

from asdkit.datasets import fetch_abide
from asdkit.evaluation import evaluate

SEEDS = range(10, 15)
COHORTS = {
    "cc200": {"global_signal_regression": True, "quality_checked": False},
    "ho": {},
}


@cache
def load(atlas):
    return fetch_abide(atlas, **COHORTS[atlas], verbose=False)


def run(folder, name, make, atlas, cv, compute):
    """Return a model's evaluation and the CPU seconds of one cross-validation.

    Without ``compute``, return None if a shuffle has not been run yet.
    """
    seeds = SEEDS[:1] if cv == "site" else SEEDS
    stem = "".join(filter(str.isalnum, name.title()))
    paths = {seed: folder / f"{stem}-{atlas}-{cv}-{seed}.joblib" for seed in seeds}
    for seed, path in paths.items():
        if not path.exists() and not compute:
            return None
        if not path.exists():
            (estimator, X), preparing = prepare(make, atlas)
            start = time.process_time()
            result = evaluate(estimator, X, load(atlas).target, cv, random_state=seed)
            seconds = preparing + time.process_time() - start
            joblib.dump((result, seconds), path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
    results, seconds = zip(*map(joblib.load, paths.values()), strict=True)
    return as_repeats(results, load(atlas).target.index), min(seconds)


@cache
def prepare(make, atlas):
    cohort, start = load(atlas), time.process_time()
    return make(cohort), time.process_time() - start


def as_repeats(results, index):
    """Join single runs as the repeats of one, on the cohort's phenotype index."""
    predictions = pd.concat(
        result.predictions.assign(repeat=k) for k, result in enumerate(results)
    )
    return replace(
        results[0],
        predictions=predictions.set_axis(index[predictions["row"]]),
        splits=[
            split._replace(repeat=k)
            for k, result in enumerate(results)
            for split in result.splits
        ],
        n_train=[count for result in results for count in result.n_train],
    )
