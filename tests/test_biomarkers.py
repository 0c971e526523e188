import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold, f_classif
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from asdkit import Connectivity
from asdkit.biomarkers import connection_scores, count_connections, top_connections
from asdkit.evaluation import evaluate, evaluate_transfer


@pytest.fixture(scope="module")
def data(cohort):
    return Connectivity().fit_transform(cohort.timeseries), cohort.target


def test_a_selector_gives_table_4(cohort, data):
    edges, y = data
    model = make_pipeline(
        Connectivity(), StandardScaler(), SelectKBest(k=20), GaussianNB()
    )
    model.fit(cohort.timeseries, y)
    table = top_connections(model, cohort.timeseries, y, n=5, regions=cohort.regions)
    expected = pd.Series(f_classif(edges, y)[0], edges.columns).nlargest(5)
    assert table["edge"].tolist() == expected.index.tolist()
    assert_allclose(table["score"], expected)
    assert_allclose(table["mean_asd"], edges.loc[y == 1, expected.index].mean())
    assert_allclose(table["mean_control"], edges.loc[y == 0, expected.index].mean())
    planted = cohort.planted_edges[expected.index].map({1: "over", -1: "under"})
    assert table["direction"].tolist() == planted.tolist()
    sides = [
        {part.split()[0].lower() for part in edge.split(" -- ")}
        for edge in table["edge"]
    ]
    assert table["hemisphere"].tolist() == [
        s.pop() if len(s) == 1 else "inter" for s in sides
    ]
    assert table["descriptive"].all()
    assert table["frequency"].isna().all()
    assert count_connections(table).sum() == 10
    assert_frame_equal(top_connections(model, cohort.timeseries, y, n=5), table)


def test_scores_are_traced_through_an_earlier_selector(data):
    edges, y = data
    first = VarianceThreshold(edges.var(ddof=0).median())
    scores = connection_scores(make_pipeline(first, SelectKBest()).fit(edges, y), edges)
    assert_allclose(scores, f_classif(edges, y)[0] * first.get_support())


@pytest.mark.parametrize(
    "steps",
    [
        [LogisticRegression()],
        [StandardScaler(), RidgeClassifier()],
        [StandardScaler(), PCA(20, random_state=0), SVC(kernel="linear")],
        [PCA(20, random_state=0), SelectKBest(k=5), RidgeClassifier()],
    ],
)
def test_a_linear_model_gives_its_haufe_pattern(data, steps):
    edges, y = data
    model = make_pipeline(*steps).fit(edges, y)
    covariance = np.cov(model.decision_function(edges), edges.T)
    expected = covariance[0, 1:] / covariance[0, 0]
    assert_allclose(connection_scores(model, edges), expected, atol=1e-10)
    assert_allclose(connection_scores(model, edges, positive=0), -expected, atol=1e-10)


def test_a_suppressor_has_a_weight_but_no_pattern():
    rng = np.random.default_rng(0)
    y, noise = np.arange(4000) % 2, rng.normal(size=4000)
    X = np.column_stack([y + noise, noise, rng.normal(size=4000)])
    model = RidgeClassifier().fit(X, y)
    scores = connection_scores(model, X)
    assert abs(model.coef_.ravel()[1]) > 1
    assert abs(scores.iloc[1]) < 0.1 * scores.iloc[0]


def test_haufe_lists_only_the_edges_that_a_selector_kept(data):
    model = make_pipeline(SelectKBest(k=4), RidgeClassifier()).fit(*data)
    table = top_connections(model, *data, method="haufe")
    assert set(table["edge"]) == set(model[0].get_feature_names_out())
    assert (np.sign(table["score"]) == np.sign(table["difference"])).all()


def test_frequency_counts_the_fold_models_of_a_search(cohort):
    X, y = cohort.timeseries, cohort.target
    pipeline = make_pipeline(Connectivity(), SelectKBest(), RidgeClassifier())
    search = GridSearchCV(pipeline, {"selectkbest__k": [8, 15]}, cv=2)
    folds = evaluate(search, X, y, cv=3, return_estimators=True)
    table = top_connections(search.fit(X, y), X, y, folds=folds)
    chosen = [
        fitted.best_estimator_[1].get_feature_names_out() for fitted in folds.estimators
    ]
    assert_allclose(
        table["frequency"], [np.mean([e in c for c in chosen]) for e in table["edge"]]
    )
    assert 0 < table["frequency"].mean() < 1


@pytest.mark.parametrize("kind", ["logarithm", "tangent"])
def test_an_evaluation_averages_patterns_of_training_rows(cohort, kind):
    X, y = cohort.timeseries, cohort.target.map({1: 1, 0: 2})
    model = make_pipeline(Connectivity(kind), RidgeClassifier())
    result = evaluate(model, X, y, cv=2, positive=1, return_estimators=True)
    patterns = [
        connection_scores(fitted, X.iloc[split.train], positive=1)
        for fitted, split in zip(result.estimators, result.splits, strict=True)
    ]
    assert_allclose(connection_scores(result, X), np.mean(patterns, axis=0))
    table = top_connections(result, X, y, n=5)
    assert_allclose(np.sign(table["score"]), cohort.planted_edges[table["edge"]])
    with pytest.raises(ValueError, match="same order"):
        connection_scores(result, X[::-1])


def test_dfs_brings_its_inner_folds(cohort, data):
    from asdkit import DFSSelector

    selector = DFSSelector(k=10, cv=3, random_state=0).fit(*data)
    table = top_connections(selector, *data, n=5)
    assert_allclose(table["score"], np.sort(selector.scores_)[::-1][:5], rtol=1e-6)
    assert table["edge"].isin(cohort.planted_edges.index).sum() >= 4
    assert table["frequency"].between(1 / 3, 1).all()


def test_the_recommended_model_finds_planted_edges(cohort):
    from asdkit.pipelines import make_recommended

    X, y = cohort.timeseries, cohort.target
    table = top_connections(make_recommended().fit(X, y), X, y, n=5)
    assert_allclose(np.sign(table["score"]), cohort.planted_edges[table["edge"]])


def test_held_out_people_make_the_differences_testable(data):
    edges, y = data
    model = SelectKBest().fit(edges[::2], y[::2])
    X_new, y_new = edges[1::2], y[1::2]
    twice = pd.concat([X_new] * 2), pd.concat([y_new] * 2)
    table = top_connections(model, edges[::2], y[::2], n=5, held_out=twice)
    groups = (X_new.loc[y_new == label, table["edge"]] for label in (1, 0))
    assert_allclose(table["p_value"], stats.ttest_ind(*groups, equal_var=False).pvalue)
    assert not table["descriptive"].any()
    with pytest.raises(ValueError, match="also in the training cohort"):
        top_connections(model, edges[::2], y[::2], held_out=data)
    with pytest.warns(UserWarning, match="same people"):
        top_connections(model, edges[::2], y[::2], held_out=(edges[::2] + 1, y[::2]))


def test_hemispheres_may_be_letters(cohort, data):
    letters = cohort.regions["hemisphere"].str[0].str.upper()
    model, regions = SelectKBest().fit(*data), cohort.regions.assign(hemisphere=letters)
    table = top_connections(model, *data, regions=regions)
    assert_frame_equal(table, top_connections(model, *data, regions=cohort.regions))


def test_plain_arrays_take_names_from_the_regions(cohort, data):
    X, y = (part.to_numpy() for part in data)
    table = top_connections(SelectKBest().fit(X, y), X, y, regions=cohort.regions)
    assert_frame_equal(table, top_connections(SelectKBest().fit(*data), *data))


def test_models_without_edge_scores_are_refused(data):
    from asdkit import GraphTheoryFeatures

    edges, y = data
    with pytest.raises(ValueError, match="gives the edges no score"):
        top_connections(GaussianNB().fit(edges, y), edges, y)
    with pytest.raises(ValueError, match="return_estimators=True"):
        top_connections(evaluate(GaussianNB(), edges, y, cv=2), edges, y)
    with pytest.raises(ValueError, match="which class is ASD"):
        top_connections(SelectKBest().fit(edges, y + 1), edges, y + 1)
    graph = make_pipeline(GraphTheoryFeatures(measures=["degree"]), RidgeClassifier())
    with pytest.raises(ValueError, match="other measures"):
        top_connections(graph.fit(edges, y), edges, y)


def test_only_edges_that_reach_the_classifier_are_listed_and_counted(data):
    eliminate = RFE(RidgeClassifier(), n_features_to_select=3, step=5)
    model = make_pipeline(SelectKBest(k=20), eliminate, RidgeClassifier())
    result = evaluate(model, *data, cv=4, return_estimators=True)
    used = [fitted[:-1].get_feature_names_out() for fitted in result.estimators]
    expected = pd.Series(np.concatenate(used)).value_counts() / 4
    table = top_connections(result, *data).set_index("edge")
    assert table["frequency"].to_dict() == expected.to_dict()


def test_a_transfer_is_explained_on_its_training_cohort(cohort, data):
    X, y = data
    result = evaluate_transfer(RidgeClassifier(), X[::2], y[::2], X[1::2], y[1::2])
    assert_frame_equal(
        top_connections(result, X[::2], y[::2], regions=cohort.regions[["name"]]),
        top_connections(result.estimators[0], X[::2], y[::2]),
    )
    with pytest.raises(ValueError, match="the training cohort"):
        top_connections(result, X[1::2], y[1::2])
    with pytest.raises(ValueError, match="same form"):
        top_connections(result, X[::2], y[::2], held_out=(cohort.timeseries, y))
