import html
import json
import socket
import warnings
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from matplotlib.figure import Figure

from asdkit import datasets, pipelines
from asdkit.cli import _main, main
from asdkit.cli._arguments import MODELS
from asdkit.evaluation import evaluate

SITE, REGION = r"=1+$\x{$<b>", "@<i>region"
RESULTS = Path("asdkit-results")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_drawing(monkeypatch):
    """Skip rendering, which takes most of a small run."""
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **__: path.touch())


@pytest.fixture
def study():
    return datasets.make_cohort(48, 8, 3, effect_size=2, random_state=1)


def save(cohort, folder, rows=slice(None), columns=None):
    """Write a study's files, and return the table's path."""
    Path(folder).mkdir()
    scans = cohort.timeseries.iloc[rows]
    table = scans.index.to_frame(index=False)
    table["site"] = table["site"].replace(cohort.site.iloc[0], SITE)
    table["diagnosis"] = cohort.target.iloc[rows].map({1: "ASD", 0: "control"}).array
    for subject, scan in zip(table["subject"], scans, strict=True):
        scan = scan.rename(columns={scan.columns[0]: REGION})
        scan.to_csv(f"{folder}/sub-{subject}.csv", index=False)
    table[columns or table.columns].to_csv(f"{folder}.csv", index=False)
    return f"{folder}.csv"


def read(name, **options):
    return pd.read_csv(RESULTS / f"{name}.csv", **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


def test_the_first_command_gives_the_librarys_scores_twice(capsys, no_drawing):
    assert main(["evaluate"]) == 0
    cohort = datasets.make_cohort(effect_size=0.5, random_state=0)
    model = pipelines.make_recommended(random_state=0)
    expected = evaluate(model, cohort.timeseries, cohort.target).scores
    pd.testing.assert_frame_equal(read("scores", index_col=[0, 1]), expected)
    printed = capsys.readouterr().out
    assert f"{expected['auc'].mean():.3f}" in printed
    assert printed.endswith(f"Report: {RESULTS / 'report.html'}\n")
    assert read("biomarkers")["edge"][:10].isin(cohort.planted_edges.index).sum() >= 7
    assert "simulated" in (RESULTS / "report.html").read_text(encoding="utf-8")

    first = contents(RESULTS)
    assert main(["evaluate", "--quiet"]) == 0
    assert first.items() < contents(RESULTS).items()
    assert read("run-2/predictions").equals(read("predictions"))


@pytest.mark.parametrize("model", MODELS[1:])
def test_every_model_is_reported(model, study, monkeypatch, no_drawing):
    monkeypatch.setattr(datasets, "make_cohort", lambda **_: study)
    with warnings.catch_warnings(action="default"):
        assert main(["evaluate", "--model", model, "--cv", "2", "--seed", "3"]) == 0
    settings = json.loads((RESULTS / "settings.json").read_text())
    assert (settings["model"], settings["random_state"]) == (model, 3)
    assert len(read("predictions")) == 48
    assert (RESULTS / "comparison.csv").exists() == (model != "baseline")
    assert (RESULTS / "figures" / "population_graph.png").exists() == ("gcn" in model)


def test_own_files_with_awkward_names(study):
    table = save(study, "mine")
    options = [
        "--cv",
        "site",
        "--repeats",
        "2",
        "--permutations",
        "3",
        "--max-mean-fd",
        "0.2",
    ]
    assert main(["evaluate", "--data", "mine", "--participants", table, *options]) == 0
    restless = study.timeseries.index.to_frame(index=False).query("mean_fd > 0.2")
    assert len(read("excluded")) == len(restless) > 0
    assert len(read("predictions")) == 2 * (48 - len(restless))
    assert len(read("permutations")) == 3
    for name in ["scores", "by_site", "cohort", "predictions"]:
        assert f"'{SITE}" in set(read(name)["site"])
    assert f"'{REGION}" in set(read("biomarkers")["region_2"])
    page = (RESULTS / "report.html").read_text(encoding="utf-8")
    for name in [SITE, REGION]:
        assert name not in page
        assert html.escape(name) in page


def test_a_pilot_study_of_ids_and_diagnoses_suffices(study, no_drawing):
    pilot = study.target.reset_index(drop=True).groupby(study.target.to_numpy()).head(8)
    table = save(study, "mine", pilot.index, columns=["subject", "diagnosis"])
    assert main(["evaluate", "--data", "mine", "--participants", table]) == 0
    assert len(read("scores")) == 8
    assert read("summary", index_col=0).loc["auc", "mean"] > 0.7


def test_results_inside_the_study_do_not_spoil_the_next_run(
    study, monkeypatch, no_drawing
):
    Path(save(study, "mine")).rename("mine/participants.csv")
    monkeypatch.chdir("mine")
    command = [
        "evaluate",
        "--data",
        ".",
        "--participants",
        "participants.csv",
        "--cv",
        "2",
    ]
    assert main(command) == 0
    assert (
        main([*command, "--age", "none", "--positive", "control", "--negative", "ASD"])
        == 0
    )
    first, second = read("predictions"), read("run-2/predictions")
    assert second["y_true"].equals(1 - first["y_true"])
    assert set(first) - set(second) == {"age"}


@pytest.mark.parametrize("labels", ["both", "ASD", ""])
def test_another_cohort_is_predicted_whatever_its_labels(labels, study, no_drawing):
    save(study, "old", slice(0, None, 2))
    table = pd.read_csv(save(study, "new", slice(1, None, 2)))
    if labels != "both":
        table["diagnosis"] = labels
    table.assign(site="elsewhere").drop(columns="age").to_csv("new.csv", index=False)
    command = "--data old --participants old.csv --test new --test-participants new.csv"
    assert main(["evaluate", *command.split()]) == 0
    assert set(read("predictions")["subject"]) == set(table["subject"])
    assert read("training_cohort")["scans"].iloc[-1] == 24
    assert (RESULTS / "summary.csv").exists() == bool(labels)
    assert (RESULTS / "figures" / "roc.png").exists() == (labels == "both")


def test_abide_gets_its_options(study, monkeypatch, no_drawing):
    monkeypatch.setattr(datasets, "fetch_abide", fetch := Mock(return_value=study))
    command = "--data abide --atlas cc200 --gsr --no-quality-check --model baseline"
    assert main(["evaluate", *command.split(), "--cv", "2"]) == 0
    fetch.assert_called_once_with(
        atlas="cc200",
        global_signal_regression=True,
        quality_checked=False,
        verbose=True,
    )
    assert "Di Martino" in (RESULTS / "report.html").read_text(encoding="utf-8")


def test_a_labels_image_goes_to_the_test_cohort_only(study, monkeypatch, no_drawing):
    other = datasets.make_cohort(8, 8, 1, random_state=2)
    monkeypatch.setattr(datasets, "fetch_abide", fetch := Mock(return_value=study))
    monkeypatch.setattr(datasets, "load_cohort", load := Mock(return_value=other))
    command = "--data abide --test nifti --test-participants p.csv --atlas ho.nii.gz"
    with warnings.catch_warnings(action="ignore"):
        assert main(["evaluate", *command.split(), "--model", "baseline"]) == 0
    fetch.assert_called_once_with(verbose=True)
    assert load.call_args.kwargs == {"atlas": "ho.nii.gz"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--data nowhere --participants mine.csv", "nowhere"),
        ("--data mine --participants absent.csv", "absent.csv"),
        ("--data mine --participants mine.csv --target group", "group"),
        ("--data mine --participants coded.csv", "positive= is --positive"),
        ("--data mine --participants mine.csv --cv site --site none", "with --site"),
        ("--data mine --participants mine.csv --cv 25", "has 24 people"),
    ],
)
def test_bad_input_is_explained_before_the_model(
    options, message, study, monkeypatch, capsys
):
    table = pd.read_csv(save(study, "mine"))
    table["diagnosis"] = table["diagnosis"].map({"ASD": 1, "control": 2})
    table.to_csv("coded.csv", index=False)
    monkeypatch.setattr(pipelines, "make_recommended", factory := Mock())
    assert main(["evaluate", *options.split()]) == 1
    assert message in capsys.readouterr().err
    factory.assert_not_called()
    assert not RESULTS.exists()


def test_warnings_are_printed_once_and_reach_the_report(
    study, monkeypatch, capsys, no_drawing
):
    def make_cohort(**_):
        for _ in range(2):
            warnings.warn("Mind the gap.", stacklevel=1)
        return study

    monkeypatch.setattr(datasets, "make_cohort", make_cohort)
    with warnings.catch_warnings(action="always"):
        assert main(["evaluate", "--model", "baseline", "--cv", "2", "--quiet"]) == 0
    assert capsys.readouterr().err == "asdkit: warning: Mind the gap.\n"
    assert "Mind the gap." in (RESULTS / "report.html").read_text(encoding="utf-8")


def test_a_cluster_gives_the_same_predictions(study, monkeypatch, no_drawing):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(datasets, "make_cohort", lambda **_: study)
    assert main(["evaluate", "--cv", "3"]) == 0
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        address = cluster.scheduler_address
        assert main(["evaluate", "--cv", "3", "--scheduler", address]) == 0
        assert cluster.scheduler.n_tasks > 0
    pd.testing.assert_frame_equal(read("run-2/predictions"), read("predictions"))


def test_an_absent_scheduler_is_named(monkeypatch, capsys):
    pytest.importorskip("distributed")
    monkeypatch.setattr(_main, "_CONNECTION_SECONDS", 0.2)
    # Bound, so that it is ours, but not listening.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert main(["evaluate", "--scheduler", address]) == 1
    assert address in capsys.readouterr().err
