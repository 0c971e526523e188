import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.connectome import ConnectivityMeasure, sym_matrix_to_vec
from numpy.testing import assert_allclose
from scipy.linalg import logm
from sklearn.utils.estimator_checks import parametrize_with_checks

from asdkit import Connectivity, with_phenotypes
from asdkit._edges import to_matrices
from asdkit._validation import validate_features

KINDS = ["correlation", "pearson", "partial", "logarithm", "tangent"]


def make_scans(lengths=(30, 45, 8, 60), n_regions=12, seed=0):
    rng = np.random.default_rng(seed)
    mixing = np.eye(n_regions) + 0.3 * rng.normal(size=(n_regions, n_regions))
    return [rng.normal(size=(n, n_regions)) @ mixing + 100 for n in lengths]


def from_nilearn(kind, train, test):
    measure = ConnectivityMeasure(kind=kind, vectorize=True, discard_diagonal=True)
    return measure.fit([*map(np.asarray, train)]).transform([*map(np.asarray, test)])


@pytest.mark.parametrize(
    ("ours", "theirs"), [("correlation",) * 2, ("partial", "partial correlation")]
)
def test_equals_nilearn_on_abide(abide_ho, ours, theirs):
    scans = abide_ho.timeseries.iloc[::30]
    assert any((scan.std() == 0).any() for scan in scans)
    edges = Connectivity(ours).fit_transform(scans)
    assert_allclose(edges, from_nilearn(theirs, scans, scans), atol=1e-9)


@given(st.integers(0, 99), st.integers(2, 15), st.integers(3, 40))
def test_default_equals_nilearn(seed, n_regions, length):
    scans = make_scans([length, 20], n_regions, seed)
    expected = from_nilearn("correlation", scans, scans)
    assert_allclose(Connectivity().fit_transform(scans), expected, atol=1e-10)


def test_tangent_equals_nilearn_on_new_subjects(abide_ho):
    # On all regions of so few subjects, nilearn's own mean does not converge.
    scans = [scan.iloc[:, :40] for scan in abide_ho.timeseries.iloc[::20]]
    train, test = scans[:-3], scans[-3:]
    ours = Connectivity("tangent", shrinkage="ledoit-wolf", reference="geometric")
    expected = from_nilearn("tangent", train, test)
    assert_allclose(ours.fit(train).transform(test), expected, atol=1e-4)


def test_the_geometric_mean_converges_where_unit_steps_oscillate(abide_ho):
    model = Connectivity("tangent", shrinkage="ledoit-wolf", reference="geometric")
    edges = model.fit_transform(abide_ho.timeseries.iloc[::80])
    assert_allclose(edges.mean(), 0, atol=1e-4)


def test_pearson_and_fisher_z():
    scans = make_scans()
    expected = sym_matrix_to_vec(np.array([np.corrcoef(s.T) for s in scans]), True)
    assert_allclose(Connectivity("pearson").fit_transform(scans), expected)
    z = Connectivity("pearson", fisher_z=True)
    assert_allclose(z.fit_transform(scans), np.arctanh(expected))
    assert np.isfinite(z.fit_transform([scans[0][:, [0, 0]]])).all()


@pytest.mark.parametrize("shrinkage", [0.1, 0.5])
@pytest.mark.filterwarnings("ignore:logm result may be inaccurate")
def test_logarithm_and_tangent_equal_scipy(shrinkage):
    scans = make_scans()
    shrunk = np.array([np.corrcoef(scan.T) for scan in scans]) * (1 - shrinkage)
    shrunk += shrinkage * np.eye(12)
    values, vectors = np.linalg.eigh(shrunk[:2].mean(axis=0))
    whitening = vectors / np.sqrt(values) @ vectors.T
    for kind, matrices in (
        ("logarithm", shrunk),
        ("tangent", whitening @ shrunk @ whitening),
    ):
        edges = Connectivity(kind, shrinkage=shrinkage).fit(scans[:2]).transform(scans)
        expected = sym_matrix_to_vec(np.array([*map(logm, matrices)]), True)
        assert_allclose(edges, expected, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("level", [0, 1000.1])
def test_flat_regions_short_scans_and_a_single_subject(kind, level):
    scans = make_scans()
    for scan in scans:
        scan[:, 3] = level
    model = Connectivity(kind).fit(scans)
    edges = model.transform(scans)
    assert np.isfinite(edges).all()
    assert_allclose(to_matrices(edges)[:, 3], 0, atol=1e-12 * (kind == "tangent"))
    assert_allclose(model.transform(scans[2:3]), edges[2:3])


@pytest.mark.parametrize("kind", ["pearson", "logarithm", "tangent"])
def test_ready_matrices_give_the_edges_of_their_time_series(kind):
    scans = make_scans(lengths=(12, 8, 40))
    matrices = np.array([np.corrcoef(scan.T) for scan in scans])
    model = Connectivity(kind)
    assert_allclose(
        model.fit_transform(matrices), model.fit_transform(scans), atol=1e-9
    )


def named_scans():
    tables = [pd.DataFrame(s, columns=list("abc")) for s in make_scans(n_regions=3)]
    return with_phenotypes(tables, subject=[11, 12, 13, 14])


def test_pandas_in_gives_the_same_index_and_region_names():
    scans = named_scans()
    edges = Connectivity().fit_transform(scans)
    assert edges.index.equals(scans.index)
    assert edges.columns.tolist() == ["b -- a", "c -- a", "c -- b"]
    assert isinstance(Connectivity().fit_transform(list(scans)), np.ndarray)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scan: scan.assign(b=np.nan), "subject 12.*NaN.*: b"),
        (lambda scan: scan.assign(c=np.inf), "subject 12.*infinity.*: c"),
        (lambda scan: scan.assign(c="text"), "subject 12.*text"),
        (lambda scan: scan.assign(d=1.0), "most scans have 3 regions.*subject 12"),
        (lambda scan: scan[["b", "a", "c"]], "subject 12.*another order"),
        (lambda scan: scan[:2], "subject 12.*2 time points"),
        (lambda scan: scan * 0, "subject 12.*flat"),
        (lambda scan: 3 * scan.corr(), "subject 12.*no correlations"),
        (lambda scan: scan.corr() / 3, "subject 12.*diagonal is neither"),
    ],
)
def test_a_bad_scan_is_named(spoil, message):
    tables = list(named_scans())
    tables[1] = spoil(tables[1])
    with pytest.raises(ValueError, match=message):
        Connectivity().fit_transform(with_phenotypes(tables, subject=[11, 12, 13, 14]))


@pytest.mark.parametrize(
    ("columns", "message"),
    [("bac", "another order"), ("abx", "not seen in fit: x"), ("ab", "2 regions")],
)
def test_other_regions_at_transform_are_refused(columns, message):
    scan = pd.DataFrame(make_scans([9], len(columns))[0], columns=list(columns))
    with pytest.raises(ValueError, match=message):
        Connectivity().fit(named_scans()).transform([scan])


@pytest.mark.parametrize("kind", ["partial", "logarithm"])
def test_a_singular_matrix_asks_for_shrinkage(kind):
    with pytest.raises(ValueError, match=r"row 2.*larger shrinkage"):
        Connectivity(kind, shrinkage=0).fit_transform(make_scans())


class OnRows(Connectivity):
    """Makes a scan of each row, since scikit-learn's checks pass only 2-D data."""

    def _scans(self, X, reset):
        rows = validate_features(self, X, reset=reset)
        return [make_scans([10], 3)[0] + np.eye(10, 3) * row.sum() for row in rows]

    def fit(self, X, y=None):
        return super().fit(self._scans(X, True))

    def transform(self, X):
        return super().transform(self._scans(X, False))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


@parametrize_with_checks([OnRows(), OnRows("tangent")])
def test_estimator_checks(estimator, check):
    check(estimator)
