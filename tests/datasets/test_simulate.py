import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from asdkit._edges import edge_names, to_edges
from asdkit.datasets import make_cohort


def correlations(cohort):
    rows = [to_edges(np.corrcoef(scan.T)) for scan in cohort.timeseries]
    return pd.DataFrame(rows, columns=edge_names(cohort.regions["name"]))


def contrast(X, mask):
    mask = np.asarray(mask)
    return pd.Series(ttest_ind(X[mask], X[~mask]).statistic, X.columns)


def accuracy(X, y):
    return cross_val_score(LogisticRegression(C=0.01), scale(X), np.asarray(y)).mean()


def test_the_planted_edges_are_the_strongest_group_differences():
    cohort = make_cohort(400, 24, random_state=1)
    t = contrast(correlations(cohort), cohort.target == 1)
    assert set(t.abs().nlargest(10).index) == set(cohort.planted_edges.index)
    assert (np.sign(t[cohort.planted_edges.index]) == cohort.planted_edges).all()
    assert t.drop(cohort.planted_edges.index).abs().max() < 4.5


def test_the_default_signal_is_learnable_but_not_trivial():
    cohort = make_cohort(random_state=0)
    assert 0.65 < accuracy(correlations(cohort), cohort.target) < 0.9


def test_effects_can_be_switched_off():
    cohort = make_cohort(200, 40, 2, effect_size=0, site_effect=0, random_state=0)
    X = correlations(cohort)
    for groups in (cohort.target == 1, cohort.site == "SITE1"):
        t = contrast(X, groups)
        assert t.std() == pytest.approx(1, abs=0.15)
        assert abs((t * cohort.planted_edges).mean()) < 1


def test_it_looks_like_abide(cohort):
    X = correlations(cohort)
    assert 0.1 < (X < 0).to_numpy().mean() < 0.5
    assert accuracy(X, cohort.site) > 0.8
    motion = cohort.target.index.get_level_values("mean_fd")
    assert np.corrcoef(motion, X.mean(axis=1))[0, 1] > 0.2
    lengths = cohort.timeseries.map(len)
    assert lengths.between(100, 200).all()
    assert lengths.nunique() > 10
    assert cohort.target.groupby(cohort.site).mean().between(0.45, 0.55).all()
    assert ((cohort.regions["x"] < 0) == (cohort.regions["hemisphere"] == "left")).all()


def test_regions_lie_inside_the_brain():
    from nilearn.datasets import load_mni152_brain_mask

    mask = load_mni152_brain_mask(resolution=4)
    points = make_cohort(4, 200, random_state=0).regions[["x", "y", "z"]].assign(w=1)
    voxels = (np.linalg.inv(mask.affine) @ points.to_numpy().T)[:3].round().astype(int)
    assert mask.get_fdata()[tuple(voxels)].mean() > 0.95


def test_motion_can_confound_the_diagnosis():
    cohort = make_cohort(400, 4, motion_confound=1.0, random_state=0)
    means = cohort.phenotypes["func_mean_fd"].groupby(cohort.target).mean()
    assert means[1] / means[0] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_a_seed_repeats_the_cohort(seed):
    first, same, other = (make_cohort(6, 5, 2, random_state=seed(s)) for s in (1, 1, 2))
    assert first.target.equals(same.target)
    assert correlations(first).equals(correlations(same))
    assert not correlations(first).equals(correlations(other))


@pytest.mark.parametrize(
    "options",
    [{"n_subjects": 3}, {"n_regions": 1}, {"n_planted": 21}, {"n_timepoints": (9, 5)}],
)
def test_impossible_sizes_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_cohort(**options)
