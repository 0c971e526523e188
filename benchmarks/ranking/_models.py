"""Each entry of the ranking: a function from a cohort to an estimator and its X."""

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline

import asdkit
from asdkit import pipelines
from asdkit.evaluation import make_baseline
from benchmarks.ranking._peers import mida_ridge, nilearn_tangent

RECOMMENDED = "Recommended"


def recommended_with(step):
    model = pipelines.make_recommended()
    model.steps.insert(1, ("adjust", step))
    return model


def without_graph(model):
    return model.set_params(gcn__order=0)


def ridge_on(kind):
    return make_pipeline(
        asdkit.Connectivity(kind), RidgeClassifierCV(np.logspace(0, 4, 9))
    )


def on_timeseries(make):
    return lambda cohort: (make(), cohort.timeseries)


OURS = {
    RECOMMENDED: pipelines.make_recommended,
    "Recommended, without age": lambda: pipelines.make_recommended().set_params(
        ridge__use_age=False
    ),
    "Recommended, motion regressed out": lambda: recommended_with(
        asdkit.ConfoundRegressor("mean_fd")
    ),
    "Recommended, after ComBat": lambda: recommended_with(
        asdkit.SiteHarmonizer(covariates="age")
    ),
    "Recommended, after centring each new site's batch": lambda: recommended_with(
        asdkit.SiteHarmonizer("center", new_sites="estimate")
    ),
    "Population GCN": pipelines.make_population_gcn,
    "Population GCN, without the graph": lambda: without_graph(
        pipelines.make_population_gcn()
    ),
    "DFS + GCN": pipelines.make_dfs_gcn,
    "DFS + GCN, without the graph": lambda: without_graph(pipelines.make_dfs_gcn()),
    "Graph MLP": lambda: pipelines.make_graph_mlp("neg"),
    "Graph MLP with PCA": lambda: pipelines.make_graph_mlp("neg", pca=100),
    "Graph ensemble": pipelines.make_graph_ensemble,
    "Ridge on the matrix logarithm": lambda: ridge_on("logarithm"),
    "Ridge on Pearson's r": lambda: ridge_on("pearson"),
    "Site, sex, age and motion alone": make_baseline,
}
MODELS = {name: on_timeseries(make) for name, make in OURS.items()} | {
    "Peer: PyKale MIDA + ridge": mida_ridge,
    "Peer: nilearn tangent + logistic": nilearn_tangent,
}
