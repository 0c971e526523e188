import numpy as np
import pandas as pd
import pytest
from neuroCombat import neuroCombat
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from asdkit import ConfoundRegressor, Connectivity, SiteHarmonizer, with_phenotypes
from asdkit._validation import validate_features


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    site = np.repeat([0, 1, 2], [20, 30, 40])
    age, motion = rng.uniform(6, 20, 90) + 5 * site, rng.random(90)
    values = rng.normal(size=(90, 25)) * rng.uniform(0.5, 2, (3, 25))[site]
    values += rng.normal(size=(3, 25))[site] + (0.2 * age + motion)[:, None]
    return with_phenotypes(
        values,
        site=np.array(list("abc"))[site],
        age=age,
        mean_fd=motion,
        sex=rng.choice(["female", "male"], 90),
    )


def neuro_combat(X, **covariates):
    table = X.index.to_frame(index=False)[["site", "age", "sex"]]
    return neuroCombat(X.to_numpy().T, table, "site", **covariates)["data"].T


@pytest.mark.filterwarnings("ignore::DeprecationWarning:neuroCombat")
def test_combat_equals_neurocombat(X):
    assert_allclose(SiteHarmonizer().fit_transform(X), neuro_combat(X), atol=1e-4)
    ours = SiteHarmonizer(covariates=["age", "sex"]).fit_transform(X)
    theirs = neuro_combat(X, continuous_cols=["age"], categorical_cols=["sex"])
    assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:neuroCombat")
def test_combat_equals_neurocombat_on_abide(abide_ho):
    X = Connectivity().fit_transform(abide_ho.timeseries).iloc[:, :500]
    ours = SiteHarmonizer(covariates="age").fit_transform(X, abide_ho.target)
    assert_allclose(ours, neuro_combat(X, continuous_cols=["age"]), atol=1e-4)


def test_centring_equalises_site_means(X):
    means = SiteHarmonizer("center").fit_transform(X).groupby("site").mean()
    assert_allclose(means, np.tile(X.mean(), (3, 1)))


@pytest.mark.parametrize("method", ["center", "combat"])
def test_an_unseen_site_is_adjusted_only_on_request(X, method):
    train, new = X[:50], X[50:]
    assert SiteHarmonizer(method).fit(train).transform(new).equals(new)
    model = SiteHarmonizer(method, new_sites="estimate").fit(train)
    gap = (model.transform(new).mean() - train.mean()).abs().mean()
    assert gap < 0.2 * (new.mean() - train.mean()).abs().mean()
    assert model.transform(new[:1]).equals(new[:1])


def test_lone_and_missing_sites_and_constant_features_are_left_alone(X):
    X = with_phenotypes(X, site=["lone", None, *X.index.get_level_values("site")[2:]])
    X[3] = 0.1
    harmonised = SiteHarmonizer(covariates="age").fit_transform(X)
    assert harmonised[:2].equals(X[:2])
    assert_allclose(harmonised[3], 0.1)
    assert np.isfinite(harmonised.to_numpy()).all()


def test_labels_and_other_test_rows_change_nothing(X):
    expected = SiteHarmonizer().fit(X[::2]).transform(X[1::2])
    model = SiteHarmonizer().fit(X[::2], np.arange(45) % 2)
    assert_allclose(model.transform(X[1:2]), expected[:1])


def test_an_uneven_diagnosis_is_reported(X):
    y = np.r_[np.ones(20), np.arange(70) % 2]
    with pytest.warns(UserWarning, match="one class: a"):
        model = SiteHarmonizer().fit(X, y)
    # Mean squares by hand: 17.5 / 87 within sites, (55 * 35 / 90) / 89 overall.
    assert model.diagnosis_explained_ == pytest.approx(1 - 17.5 / 87 * 89 * 90 / 1925)


@pytest.mark.parametrize(
    "model", [SiteHarmonizer(covariates="group"), ConfoundRegressor("group")]
)
def test_the_diagnosis_is_no_covariate(X, model):
    y = np.arange(90) % 2
    with pytest.raises(ValueError, match="'group' restates the diagnosis"):
        model.fit(with_phenotypes(X, group=np.where(y, "asd", "td")), y)


def test_confounds_are_fitted_on_training_rows(X):
    table = X.index.to_frame(index=False)[["mean_fd", "site"]]
    design = pd.get_dummies(table).to_numpy(float)
    fitted = LinearRegression().fit(design[::2], X[::2]).predict(design[1::2])
    ours = ConfoundRegressor(["mean_fd", "site"]).fit(X[::2]).transform(X[1::2])
    assert ours.index.equals(X.index[1::2])
    assert_allclose(ours, X[1::2] - fitted + X[::2].mean(), atol=1e-10)


@pytest.mark.parametrize(
    "model", [SiteHarmonizer(covariates="age"), ConfoundRegressor("age")]
)
def test_numbers_written_as_text_are_numbers(X, model):
    ages = [str(age) for age in X.index.get_level_values("age")]
    assert_allclose(
        model.fit_transform(with_phenotypes(X, age=ages)), model.fit_transform(X)
    )
    with pytest.raises(ValueError, match=r"'age' must be .* is '89\+' in row 0"):
        model.fit(with_phenotypes(X, age=["89+", *ages[1:]]))


@pytest.mark.parametrize(
    ("spelling", "message"),
    [("{:.0f},5", "decimals with a point"), ("{} years", "90 categories in 90 rows")],
)
def test_numbers_that_would_become_categories_are_refused(X, spelling, message):
    ages = X.index.get_level_values("age").map(spelling.format)
    with pytest.raises(ValueError, match=message):
        ConfoundRegressor("age").fit(with_phenotypes(X, age=ages))


@pytest.mark.parametrize("model", [SiteHarmonizer(), ConfoundRegressor("site")])
def test_a_site_is_the_same_as_number_and_as_text(X, model):
    site = np.arange(90) % 3
    expected = model.fit_transform(with_phenotypes(X, site=site.astype(float)))
    assert_allclose(
        model.transform(with_phenotypes(X, site=site.astype(str))), expected
    )


def test_combat_counts_people_not_scans(X):
    X = with_phenotypes(X, subject=range(90), site=["lone", *"ab" * 44, "a"])
    once, twice = (SiteHarmonizer().fit(pd.concat([X] * n)) for n in (1, 2))
    assert twice.sites_.tolist() == ["a", "b"]
    assert_allclose(twice.transform(X), once.transform(X))
    new = with_phenotypes(X[:2], subject=99, site="new")
    assert twice.set_params(new_sites="estimate").transform(new).equals(new)


def test_none_names_no_levels(X):
    with pytest.raises(ValueError, match="covariates must name an index level"):
        SiteHarmonizer(covariates=None).fit(X)
    with pytest.raises(ValueError, match="confounds must name an index level"):
        ConfoundRegressor(None).fit(X)


def test_unknown_confounds_remove_nothing(X):
    new = with_phenotypes(X[:3], mean_fd=None, site="new")
    assert ConfoundRegressor(["mean_fd", "site"]).fit(X).transform(new).equals(new)
    constant = with_phenotypes(X, mean_fd=0.1)
    assert_allclose(ConfoundRegressor().fit(constant).transform(X), X)


@pytest.mark.parametrize("model", [SiteHarmonizer(), ConfoundRegressor()])
def test_a_lost_index_is_an_error(X, model):
    with pytest.raises(ValueError, match="with_phenotypes"):
        model.fit(X).transform(X.to_numpy())


@pytest.mark.parametrize("model", [SiteHarmonizer(), ConfoundRegressor()])
def test_labels_of_another_length_are_an_error(X, model):
    with pytest.raises(ValueError, match=r"\[90, 80\]"):
        model.fit(X, np.arange(80) % 2)


class WithIndex:
    """Derives phenotypes from each row, since scikit-learn's checks pass none."""

    def _indexed(self, X):
        values = validate_features(None, X)
        return with_phenotypes(values, site="a", mean_fd=np.sin(values[:, 0]))

    def fit(self, X, y=None):
        return super().fit(self._indexed(X))

    def transform(self, X):
        return np.asarray(super().transform(self._indexed(X)))


class IndexedHarmonizer(WithIndex, SiteHarmonizer):
    pass


class IndexedRegressor(WithIndex, ConfoundRegressor):
    pass


@parametrize_with_checks([IndexedHarmonizer(), IndexedRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)
