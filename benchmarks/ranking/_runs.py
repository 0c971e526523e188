"""Cross-validation runs, kept on disk one shuffle at a time."""

import time
from dataclasses import replace
from functools import cache

import joblib
import pandas as pd

from asdkit.datasets import fetch_abide
from asdkit.evaluation import evaluate, make_splits

SEEDS = range(10, 15)
COHORTS = {
    "cc200": {"global_signal_regression": True, "quality_checked": False},
    "ho": {},
}


@cache
def load(atlas):
    return fetch_abide(atlas, **COHORTS[atlas], verbose=False)


def run(folder, name, make, atlas, cv, n_shuffles):
    """Run the first shuffles, and return all kept so far with their CPU seconds."""
    stem = "".join(filter(str.isalnum, name.title()))
    kept = []
    for seed in SEEDS[:1] if cv == "site" else SEEDS:
        path = folder / f"{stem}-{atlas}-{cv}-{seed}.joblib"
        if not path.exists():
            if len(kept) >= n_shuffles:
                break
            (estimator, X), preparing = prepare(make, atlas)
            y = load(atlas).target
            splits = make_splits(load(atlas).timeseries, y, cv=cv, random_state=seed)
            folds = [(split.train, split.test) for split in splits]
            start = time.process_time()
            result = evaluate(estimator, X, y, folds, random_state=seed)
            seconds = preparing + time.process_time() - start
            joblib.dump((result, seconds), path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
        kept.append(joblib.load(path))
    return kept


@cache
def prepare(make, atlas):
    cohort, start = load(atlas), time.process_time()
    return make(cohort), time.process_time() - start


def as_repeats(runs, atlas):
    """Join single runs as the repeats of one, on the cohort's phenotype index."""
    results, index = [result for result, _ in runs], load(atlas).target.index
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
