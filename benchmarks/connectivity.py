"""Connectivity and the recommended model beside nilearn."""

from collections.abc import Iterator

from nilearn.connectome import ConnectivityMeasure
from sklearn.model_selection import StratifiedKFold, cross_validate

from asdkit import Connectivity
from asdkit.datasets import make_cohort
from asdkit.evaluation import evaluate
from asdkit.pipelines import make_recommended
from benchmarks._harness import Race
from benchmarks.ranking._peers import nilearn_tangent

# asdkit's settings, and nilearn's nearest kind.
KINDS = {
    "correlation": (Connectivity(), "correlation"),
    "partial": (Connectivity("partial"), "partial correlation"),
    "tangent, nilearn's settings": (
        Connectivity("tangent", shrinkage="ledoit-wolf", reference="geometric"),
        "tangent",
    ),
    "tangent": (Connectivity("tangent"), "tangent"),
    "logarithm": (Connectivity("logarithm"), "tangent"),
}


def races() -> Iterator[Race]:
    for n_subjects, n_regions in (100, 39), (30, 400):
        scans = make_cohort(n_subjects, n_regions, random_state=0).timeseries
        arrays = [scan.to_numpy() for scan in scans]
        for name, (ours, kind) in KINDS.items():
            peer = ConnectivityMeasure(kind=kind, vectorize=True, discard_diagonal=True)
            yield Race(
                f"`Connectivity`, {name}",
                f"{n_subjects} scans, {n_regions} regions",
                lambda ours=ours, scans=scans: ours.fit_transform(scans),
                f"nilearn, {kind}",
                lambda peer=peer, arrays=arrays: peer.fit_transform(arrays),
            )
    yield recommended_race(100, 39, target=None)
    yield recommended_race(400, 111, target=10)


def recommended_race(n_subjects: int, n_regions: int, target: float | None) -> Race:
    cohort = make_cohort(n_subjects, n_regions, random_state=0)
    (peer, arrays), y = nilearn_tangent(cohort), cohort.target
    one_fold = [next(StratifiedKFold(10).split(arrays, y))]
    return Race(
        "`make_recommended`, 10-fold",
        f"{n_subjects} scans, {n_regions} regions",
        lambda: evaluate(make_recommended(), cohort.timeseries, y, cv=10),
        "nilearn tangent + logistic",
        lambda: cross_validate(peer, arrays, y, cv=one_fold),
        target=target,
        their_scale=10,
    )
