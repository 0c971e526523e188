"""A simulated multi-site cohort with a known answer."""

from numbers import Integral

import numpy as np
import pandas as pd

from asdkit._edges import SEPARATOR
from asdkit.datasets._cohort import Cohort, assemble

N_NETWORKS = 6
BRAIN_CENTRE = np.array([0.0, -18.0, 16.0])
BRAIN_RADII = np.array([58.0, 74.0, 48.0])


def make_cohort(
    n_subjects: int = 200,
    n_regions: int = 40,
    n_sites: int = 4,
    *,
    n_timepoints: int | tuple[int, int] = (100, 200),
    n_planted: int | None = None,
    effect_size: float = 1.0,
    site_effect: float = 1.0,
    motion_confound: float = 0.0,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
) -> Cohort:
    """Simulate a multi-site cohort in which a few known edges differ in autism.

    Regions load on shared networks, with either sign. The loadings vary by site and
    by subject, and head motion adds a signal common to all regions. Half of each
    site has autism. By default the planted edges are the only group difference.

    Parameters
    ----------
    n_subjects : int, default=200
        Number of subjects, one scan each.
    n_regions : int, default=40
        Number of regions, in mirrored pairs within a brain-sized ellipsoid.
    n_sites : int, default=4
        Number of sites, of unequal sizes.
    n_timepoints : int or (int, int), default=(100, 200)
        The length of every scan, or the shortest and the longest site's length.
        With a range, scans also lose up to a tenth of their volumes within it.
    n_planted : int, optional
        Number of edges that differ between the groups. They share no region, so
        there are at most ``n_regions // 2``. The default is that many, up to 10.
    effect_size : float, default=1.0
        Scales the group difference. At 1, Cohen's d of a planted edge is about 1.
        At 0 there is nothing to learn.
    site_effect : float, default=1.0
        Scales the differences between sites.
    motion_confound : float, default=0.0
        How much more the autistic subjects move: 0.5 is half as much again.
    random_state : int, Generator or RandomState, optional
        An int gives the same cohort every time.

    Returns
    -------
    Cohort
        With the answer in ``planted_edges``, and ABIDE's columns in ``phenotypes``.

    Examples
    --------
    >>> from asdkit.datasets import make_cohort
    >>> cohort = make_cohort(60, 12, 3, n_planted=2, random_state=0)
    >>> cohort
    <Cohort: 60 scans (30 ASD, 30 controls), 12 regions, 3 sites>
    >>> cohort.planted_edges.tolist()
    [1, -1]
    """
    shortest, longest = np.broadcast_to(n_timepoints, 2).tolist()
    _check_count("n_sites", n_sites, 1)
    _check_count("n_subjects", n_subjects, n_sites)
    _check_count("n_regions", n_regions, 2)
    _check_count("n_timepoints", shortest, 3)
    _check_count("n_timepoints[1]", longest, shortest)
    n_planted = min(10, n_regions // 2) if n_planted is None else n_planted
    _check_count("n_planted", n_planted, 0, n_regions // 2)
    if not np.isfinite([effect_size, site_effect]).all() or not motion_confound > -1:
        raise ValueError(
            "effect_size and site_effect must be finite, and motion_confound above -1."
        )

    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    rng = np.random.default_rng(random_state)
    regions = _draw_regions(n_regions, rng)
    sites, traits = _draw_people(n_subjects, n_sites, motion_confound, rng)
    site_lengths = rng.permutation(np.linspace(longest, shortest, n_sites))
    lengths = site_lengths[sites] * rng.uniform(0.9, 1, n_subjects)
    lengths = lengths.round().astype(int).clip(shortest)

    pairs = np.sort(rng.permutation(n_regions)[: 2 * n_planted].reshape(-1, 2), axis=1)
    directions = np.resize([1, -1], n_planted)
    shifts = 0.24 * effect_size * np.outer(traits["target"] - 0.5, directions)
    couplings = np.tanh(shifts + rng.normal(0, 0.08, shifts.shape))

    loadings = _draw_loadings(n_regions, rng)
    site_loadings = loadings + site_effect * rng.normal(
        0, 0.07, (n_sites, *loadings.shape)
    )
    scans = [
        _draw_scan(length, site_loadings[site], mean_fd, pairs, coupling, rng)
        for length, site, mean_fd, coupling in zip(
            lengths, sites, traits["mean_fd"], couplings, strict=True
        )
    ]
    names = regions["name"].to_numpy()
    edges = [f"{names[later]}{SEPARATOR}{names[earlier]}" for earlier, later in pairs]
    planted = pd.Series(directions, pd.Index(edges, name="edge"), name="direction")
    return assemble(
        scans, traits, _as_abide_table(traits), regions, planted_edges=planted
    )


def _check_count(name: str, value: int, least: int, most: float = np.inf) -> None:
    if not isinstance(value, Integral) or not least <= value <= most:
        bounds = f"of at least {least}" if most == np.inf else f"in [{least}, {most}]"
        raise ValueError(f"{name} must be an integer {bounds}, not {value!r}.")


def _draw_regions(n_regions: int, rng: np.random.Generator) -> pd.DataFrame:
    pair, is_right = np.divmod(np.arange(n_regions), 2)
    points = rng.normal(size=(pair[-1] + 1, 3))
    points[:, 0] = np.abs(points[:, 0]) + 0.3
    depth = rng.uniform(0.55, 0.95, (len(points), 1))
    points *= depth / np.linalg.norm(points, axis=1, keepdims=True)
    x, y, z = (BRAIN_CENTRE + BRAIN_RADII * points[pair]).round(1).T
    sides = np.where(is_right, "right", "left")
    names = [f"{side.title()} {n + 1}" for side, n in zip(sides, pair, strict=True)]
    return pd.DataFrame(
        {"name": names, "hemisphere": sides, "x": np.where(is_right, x, -x)}
        | {"y": y, "z": z}
    )


def _draw_people(
    n_subjects: int, n_sites: int, motion_confound: float, rng: np.random.Generator
) -> tuple[np.ndarray, pd.DataFrame]:
    shares = np.cumsum(rng.permutation(np.linspace(1.5, 1, n_sites)))
    spare = np.diff((shares / shares[-1] * (n_subjects - n_sites)).round(), prepend=0)
    sites = np.repeat(np.arange(n_sites), 1 + spare.astype(int))
    # Alternating labels balance every site; they are then shuffled within it.
    target = np.arange(n_subjects)[np.lexsort((rng.random(n_subjects), sites))] % 2
    age = rng.uniform(11, 24, n_sites)[sites] * rng.lognormal(0, 0.2, n_subjects)
    mean_fd = rng.lognormal(np.log(0.09), 0.6, n_subjects)
    hands = ["right", "left", "mixed"]
    return sites, pd.DataFrame(
        {
            "subject": np.arange(1, n_subjects + 1),
            "site": [f"SITE{site + 1}" for site in sites],
            "sex": rng.choice(["male", "female"], n_subjects, p=[0.8, 0.2]),
            "handedness": rng.choice(hands, n_subjects, p=[0.87, 0.1, 0.03]),
            "age": age.round(2),
            "mean_fd": (mean_fd * (1 + motion_confound * target)).round(4),
            "target": target,
        }
    )


def _draw_loadings(n_regions: int, rng: np.random.Generator) -> np.ndarray:
    """Put mirrored regions in one network, and against the network next to it."""
    regions = np.arange(n_regions)
    network = regions // 2 % N_NETWORKS
    loadings = rng.normal(0, 0.12, (N_NETWORKS, n_regions))
    loadings[network, regions] += 0.8
    loadings[network ^ 1, regions] -= 0.25
    return loadings


def _draw_scan(
    length: int,
    loadings: np.ndarray,
    mean_fd: float,
    pairs: np.ndarray,
    coupling: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    n_regions = loadings.shape[1]
    # Mixing two regions' own noise moves their edge, and no other edge or variance.
    signal = rng.standard_normal((length + 1, n_regions))
    first, second = pairs.T
    signal[:, second] *= np.sqrt(1 - coupling**2)
    signal[:, second] += coupling * signal[:, first]
    own_loadings = loadings + rng.normal(0, 0.08, loadings.shape)
    common = np.full(n_regions, 0.25 + 0.6 * np.tanh(mean_fd))
    sources = rng.standard_normal((length + 1, N_NETWORKS + 1))
    signal += sources @ np.vstack([own_loadings, common])
    # Neighbouring volumes are correlated, as in a band-passed scan.
    return signal[1:] + 0.5 * signal[:-1]


def _as_abide_table(traits: pd.DataFrame) -> pd.DataFrame:
    hands = {"right": "R", "left": "L", "mixed": "Mixed"}
    return pd.DataFrame(
        {
            "SUB_ID": traits["subject"],
            "SITE_ID": traits["site"],
            "DX_GROUP": 2 - traits["target"],
            "AGE_AT_SCAN": traits["age"],
            "SEX": traits["sex"].map({"male": 1, "female": 2}),
            "HANDEDNESS_CATEGORY": traits["handedness"].map(hands),
            "func_mean_fd": traits["mean_fd"],
        }
    )
