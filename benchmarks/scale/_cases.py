"""Each estimator, its simulated input, and one measured fit."""

import re
import time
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
