import os
import signal
import warnings

import joblib
import pytest
from joblib.externals.loky import get_reusable_executor
from pandas.testing import assert_frame_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from asdkit import Connectivity
from asdkit.evaluation import evaluate
from asdkit.evaluation._parallel import run_tasks


def test_worker_processes_share_the_cores_and_give_the_serial_result(
    cohort, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    names = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"]
    model = make_pipeline(Connectivity(), RandomForestClassifier(5, n_jobs=-1))
    arguments = model, cohort.timeseries, cohort.target, 4
    try:
        threads = dict(
            run_tasks(lambda _, name: os.environ[name], None, names, n_jobs=2)
        )
        result = evaluate(*arguments, n_jobs=2, return_estimators=True)
    finally:
        get_reusable_executor(reuse=True).shutdown()
    assert set(threads.values()) == {str(max(1, joblib.cpu_count() // 2))}
    assert result.estimators[0][-1].n_jobs == 1
    assert_frame_equal(result.predictions, evaluate(*arguments).predictions)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_nested_search_on_dask_gives_the_serial_result(cohort, client):
    pipeline = make_pipeline(Connectivity(), RidgeClassifier())
    search = GridSearchCV(pipeline, {"ridgeclassifier__alpha": [0.1, 10]}, cv=2)
    arguments = search, cohort.timeseries, cohort.target, "site"
    with joblib.parallel_config("dask"):
        result = evaluate(*arguments)
        workers = dict(run_tasks(lambda *_: os.getpid(), None, range(4)))
        scores = search.fit(*arguments[1:3]).cv_results_["mean_test_score"]
    assert (scores == search.fit(*arguments[1:3]).cv_results_["mean_test_score"]).all()
    assert os.getpid() not in workers.values()
    assert_frame_equal(result.predictions, evaluate(*arguments).predictions)


def test_one_job_on_dask_runs_in_this_process(client):
    with joblib.parallel_config("dask"):
        pids = dict(run_tasks(lambda *_: os.getpid(), None, range(2), n_jobs=1))
    assert pids == {0: os.getpid(), 1: os.getpid()}


def test_killed_workers_change_nothing(cohort, client):
    doomed = set(client.run(os.getpid).values())

    # Both die, so that no copy of the data survives on a worker.
    def kill_the_first_workers(X):
        if os.getpid() in doomed:
            os.kill(os.getpid(), signal.SIGKILL)
        return X

    model = make_pipeline(
        Connectivity(), FunctionTransformer(kill_the_first_workers), RidgeClassifier()
    )
    arguments = model, cohort.timeseries, cohort.target, 6
    with joblib.parallel_config("dask"):
        result = evaluate(*arguments)
    assert not doomed & set(client.run(os.getpid).values())
    assert_frame_equal(result.predictions, evaluate(*arguments).predictions)


def test_warnings_of_worker_processes_reach_the_caller():
    tasks = run_tasks(
        lambda _, text: warnings.warn(text, stacklevel=1), None, "ab", n_jobs=2
    )
    try:
        with pytest.warns(UserWarning, match="a|b") as caught:
            list(tasks)
    finally:
        get_reusable_executor(reuse=True).shutdown()
    assert sorted(str(warning.message) for warning in caught) == ["a", "b"]
