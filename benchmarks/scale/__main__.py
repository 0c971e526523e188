"""Print each estimator's CPU time and peak memory at ABIDE's size and ten times it."""

import argparse
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import asdkit
from benchmarks._harness import duration

# Subjects, regions, and the selected features that a GCN gets.
SIZES = {
    "871 x 6,105": (871, 111, 800),
    "10x subjects": (8710, 111, 800),
    "10x edges": (871, 350, 8000),
}
LARGEST = (50_000, 111, 800)
SPARSE_GCN = "`PopulationGCNClassifier`, correlation, 10 neighbours"


def scans(n_subjects, n_regions, _, rng):
    return [rng.standard_normal((200, n_regions)) for _ in range(n_subjects)], None


def features(n_subjects, n_features, rng):
    y = rng.integers(2, size=n_subjects)
    X = rng.standard_normal((n_subjects, n_features))
    X += np.outer(y, rng.normal(scale=n_features**-0.5, size=n_features) * 1.5)
    X *= 0.1
    phenotypes = {
        "site": rng.integers(17, size=n_subjects),
        "sex": rng.choice(["female", "male"], n_subjects),
        "age": rng.uniform(7, 50, n_subjects),
        "mean_fd": rng.random(n_subjects),
    }
    return asdkit.with_phenotypes(X, **phenotypes), y


def edges(n_subjects, n_regions, _, rng):
    return features(n_subjects, n_regions * (n_regions - 1) // 2, rng)


def selected(n_subjects, _, n_features, rng):
    return features(n_subjects, n_features, rng)


def gcn(**params):
    return asdkit.PopulationGCNClassifier(random_state=0, **params)


CASES = {
    "`Connectivity`": (lambda: asdkit.Connectivity(), scans),
    "`Connectivity`, tangent": (lambda: asdkit.Connectivity("tangent"), scans),
    "`SiteHarmonizer`": (lambda: asdkit.SiteHarmonizer(), edges),
    "`ConfoundRegressor`": (lambda: asdkit.ConfoundRegressor(), edges),
    "`GraphTheoryFeatures`": (lambda: asdkit.GraphTheoryFeatures(), edges),
    "`AdaptiveRidgeClassifier`": (lambda: asdkit.AdaptiveRidgeClassifier(), edges),
    "`DFSSelector`": (lambda: asdkit.DFSSelector(random_state=0), edges),
    "`RegularizedMLPClassifier`": (
        lambda: asdkit.RegularizedMLPClassifier(random_state=0),
        selected,
    ),
    "`PopulationGCNClassifier`": (gcn, selected),
    SPARSE_GCN: (lambda: gcn(similarity="correlation", n_neighbors=10), selected),
}


def megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def measure(name, size):
    make, simulate = CASES[name]
    rng = np.random.default_rng(0)

    def fit(X, y):
        model = make()
        getattr(model, "fit_transform", model.fit)(X, y)

    fit(*simulate(100, 111, 800, rng))  # Imports and compilation are not the subject.
    X, y = simulate(*size, rng)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak. Linux only.
    before, start = megabytes("VmRSS"), time.process_time()
    fit(X, y)
    seconds, peak = time.process_time() - start, megabytes("VmHWM")
    return f"{duration(seconds)}, +{peak - before:,.0f} MB", peak


def in_new_process(name, size):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, name, size).result()


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only names with this text")
    text = parser.parse_args().text
    print(f"| Estimator | {' | '.join(SIZES)} |\n| --- |{' --: |' * len(SIZES)}")
    for name in CASES:
        if text in name:
            cells = [in_new_process(name, size)[0] for size in SIZES.values()]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if text in SPARSE_GCN:
        cell, peak = in_new_process(SPARSE_GCN, LARGEST)
        print(f"\nThe sparse GCN on 50,000 x 800: {cell}; {peak:,.0f} MB in all.")


if __name__ == "__main__":
    main()
