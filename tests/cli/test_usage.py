import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import asdkit
from asdkit.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def papers(monkeypatch):
    """Stand in for the reproductions, which take half an hour."""
    run = Mock(return_value=Path("page.html"))
    module = SimpleNamespace(reproduce_dfs_gcn=run.dfs, reproduce_graph_mlp=run.graph)
    monkeypatch.setattr(asdkit, "reproduce", module, raising=False)
    return run


@pytest.mark.parametrize("command", ["", "evaluate", "reproduce graph-mlp"])
def test_help_imports_no_scientific_library(command):
    python = [sys.executable, "-X", "importtime", "-m", "asdkit"]
    done = subprocess.run(
        [*python, *command.split(), "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.startswith(f"usage: asdkit {command}")
    assert "asdkit.cli" in done.stderr
    assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("evaluate --model svm", "dfs-gcn"),
        ("evaluate --cv 1", "at least 2"),
        ("evaluate --repeats 0", "at least 1"),
        ("evaluate --seed -1", "from 0"),
        ("evaluate --n-jobs 0", "number of processes"),
        ("evaluate --data abid", "'abid' is not simulated or abide"),
        ("evaluate --atlas cc200", "--atlas applies only"),
        ("evaluate --gsr", "add --data abide"),
        ("evaluate --participants p.csv", "--participants applies only"),
        ("evaluate --data ABIDE --positive 1", "--positive applies only"),
        ("evaluate --test abide", "real cohorts"),
        ("evaluate --data abide --test abide", "another cohort"),
        ("evaluate --data abide --test mine", "--test-participants"),
        ("evaluate --data a --participants p --test abide --cv 5", "without --test"),
        ("reproduce dfs-gcn --atlas aal", "--atlas"),
        ("reproduce dfs-gcn --scheduler 127.0.0.1:0 --n-jobs 1", "leave out --n-jobs"),
    ],
)
def test_wrong_options_are_refused_before_any_work(command, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(shlex.split(command))
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_reproductions_get_their_options(papers):
    assert main(["reproduce", "dfs-gcn"]) == 0
    papers.dfs.assert_called_once_with(
        Path("asdkit-dfs-gcn"),
        full=False,
        data_dir=None,
        n_jobs=-1,
        random_state=0,
        verbose=True,
    )
    options = "--full --atlas AAL -o out --data-dir d --n-jobs 3 --seed 7 --quiet"
    assert main(["reproduce", "graph-mlp", *options.split()]) == 0
    papers.graph.assert_called_once_with(
        Path("out"),
        atlas="aal",
        full=True,
        data_dir=Path("d"),
        n_jobs=3,
        random_state=7,
        verbose=False,
    )


def test_an_unusable_output_is_found_before_the_work(papers, capsys):
    Path("file").write_text("mine")
    assert main(["reproduce", "dfs-gcn", "--output", "file/results"]) == 1
    assert "file is not one" in capsys.readouterr().err
    papers.dfs.assert_not_called()


def test_errors_are_short_unless_a_traceback_is_asked_for(papers, capsys):
    papers.dfs.side_effect = OSError("Offline.")
    assert main(["reproduce", "dfs-gcn"]) == 1
    assert capsys.readouterr().err == "asdkit: error: Offline.\n"
    with pytest.raises(OSError, match="Offline"):
        main(["reproduce", "dfs-gcn", "--traceback"])


def test_ctrl_c_says_how_to_resume(papers, capsys):
    papers.dfs.side_effect = KeyboardInterrupt
    assert main(["reproduce", "dfs-gcn"]) == 130
    assert "resumes" in capsys.readouterr().err
