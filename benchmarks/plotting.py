"""The plots that nilearn and scikit-learn also draw, through to the finished PNG."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from nilearn.plotting import plot_connectome
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import RocCurveDisplay

from asdkit import plotting
from benchmarks._harness import Race

N_REGIONS = 200


def to_png(
    plot: Callable[..., object], *args: object, keyword: str = "ax"
) -> Callable[[], None]:
    def draw() -> None:
        figure = Figure(figsize=(9, 4))
        plot(*args, **{keyword: figure.subplots()})
        figure.savefig(io.BytesIO())

    return draw


def races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    places = rng.uniform(-50, 50, (N_REGIONS, 3))
    regions = pd.DataFrame(places, columns=list("xyz")).assign(name=range(N_REGIONS))
    for n_edges in (30, 1000):
        pairs = np.transpose(np.tril_indices(N_REGIONS, -1))
        first, second = rng.choice(pairs, n_edges, replace=False).T
        edges = pd.DataFrame({"region_1": first, "region_2": second})
        edges = edges.assign(score=rng.random(n_edges), direction="over")
        matrix = np.zeros((N_REGIONS, N_REGIONS))
        matrix[first, second] = matrix[second, first] = edges["score"]
        theirs = partial(plot_connectome, colorbar=False)
        yield Race(
            "`plot_connections`",
            f"{n_edges:,} edges",
            to_png(plotting.plot_connections, edges, regions),
            "nilearn `plot_connectome`",
            to_png(theirs, matrix, places, keyword="axes"),
        )
    for n_scans in (1000, 50_000):
        score = rng.random(n_scans)
        truth = (rng.random(n_scans) < score).astype(int)
        for ours, display in [
            (plotting.plot_roc, RocCurveDisplay),
            (plotting.plot_calibration, CalibrationDisplay),
        ]:
            yield Race(
                f"`{ours.__name__}`",
                f"{n_scans:,} scans",
                to_png(ours, truth, score),
                f"scikit-learn `{display.__name__}`",
                to_png(display.from_predictions, truth, score),
            )
