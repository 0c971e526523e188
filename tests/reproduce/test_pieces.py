import pickle
import subprocess
import sys
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest

from asdkit import with_phenotypes
from asdkit.reproduce import _dfs_gcn, _graph_mlp, _pieces
from asdkit.reproduce._pieces import Pieces

# Dies, with no chance to clean up, while it writes its 21st piece.
KILLED_RUN = """
import itertools, os, pickle, sys
from asdkit.reproduce._dfs_gcn import run_grid

written = itertools.count()
os.fsync = lambda file: next(written) == 20 and (os.truncate(file, 99), os._exit(9))
run_grid(*pickle.load(sys.stdin.buffer), seed=3)
"""


def square(calls, task):
    calls.append(task)
    return {"value": np.array(task**2)}


def computed(folder, cohort, settings=0, tasks=(2, 3)):
    calls = []
    done = Pieces(folder, cohort, settings).compute("Squares", square, calls, tasks)
    assert [piece["value"] for piece in done.values()] == [task**2 for task in tasks]
    return calls


def test_only_missing_pieces_are_computed(tmp_path, small_cohort):
    assert computed(tmp_path, small_cohort) == [2, 3]
    assert computed(tmp_path, small_cohort, tasks=(4, 3, 2)) == [4]


def test_stale_pieces_are_neither_used_nor_changed(tmp_path, small_cohort, monkeypatch):
    computed(tmp_path, small_cohort)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
    scans = small_cohort.timeseries.map(pd.DataFrame.copy)
    scans.iloc[-1].iloc[-1, -1] += 1e-9
    resited = with_phenotypes(small_cohort.timeseries, site="elsewhere")
    for cohort, settings in [
        (small_cohort, 1),
        (replace(small_cohort, timeseries=scans), 0),
        (replace(small_cohort, timeseries=resited), 0),
        (replace(small_cohort, target=1 - small_cohort.target), 0),
    ]:
        assert computed(tmp_path, cohort, settings) == [2, 3]
    monkeypatch.setattr(_pieces, "digest_software", lambda: "newer")
    assert computed(tmp_path, small_cohort) == [2, 3]
    assert before == {path: path.stat().st_mtime_ns for path in before}


def test_software_digest_follows_versions_and_computing_code(tmp_path, monkeypatch):
    digest = _pieces.digest_software.__wrapped__
    monkeypatch.setattr(_pieces.asdkit, "__file__", str(tmp_path / "__init__.py"))
    first = digest()
    (tmp_path / "plotting").mkdir()
    (tmp_path / "plotting" / "_style.py").write_text("GREY = 1")
    assert digest() == first
    (tmp_path / "_splits.py").write_text("N = 1")
    second = digest()
    (tmp_path / "_splits.py").write_text("N = 2")
    third = digest()
    monkeypatch.setattr(_pieces, "versions", lambda: {"numpy": "0.1"})
    assert len({first, second, third, digest()}) == 4


def test_a_worker_with_other_software_is_refused():
    with pytest.raises(ValueError, match="another version of asdkit"):
        _pieces._run((square, [], "other software"), 2)


@pytest.mark.parametrize("length", [0, 3, 100])
def test_a_damaged_piece_is_computed_again(tmp_path, small_cohort, length):
    computed(tmp_path, small_cohort, tasks=(2,))
    (path,) = tmp_path.rglob("*.npz")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.warns(UserWarning, match="is damaged"):
        assert computed(tmp_path, small_cohort, tasks=(2,)) == [2]
    assert computed(tmp_path, small_cohort, tasks=(2,)) == []


def test_a_killed_run_resumes_with_the_same_result(
    tmp_path, small_cohort, dfs_grid, dfs_results, capsys
):
    arguments = (small_cohort, dfs_grid, tmp_path)
    run = subprocess.run(
        [sys.executable, "-c", KILLED_RUN], input=pickle.dumps(arguments)
    )
    assert run.returncode == 9
    assert len(list(tmp_path.rglob("*.npz"))) == 20

    resumed = _dfs_gcn.run_grid(*arguments, seed=3, verbose=True)
    assert capsys.readouterr().out.splitlines() == [
        "Rankings: 0 to compute, 15 kept.",
        "Cross-validations: 48 to compute, 5 kept.",
    ]
    pd.testing.assert_frame_equal(resumed.folds, dfs_results.folds, check_exact=True)


def test_a_dask_cluster_gives_the_serial_result(
    tmp_path, small_cohort, graph_grid, graph_results
):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        run = _graph_mlp.run_grid(small_cohort, graph_grid, tmp_path, seed=3, n_jobs=-1)
    pd.testing.assert_frame_equal(run.folds, graph_results.folds, check_exact=True)
