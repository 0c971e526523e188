import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from nilearn.datasets import fetch_abide_pcp, get_data_dirs

from asdkit.datasets import _abide, fetch_abide
from asdkit.datasets._regions import atlas_table

N_SUBJECTS = 20


def scan_of(subject, n_regions):
    return np.random.default_rng(subject).normal(size=(12, n_regions)).round(6)


def release_table():
    ids = np.arange(N_SUBJECTS) + 50001
    table = pd.DataFrame(
        {
            "SUB_ID": ids,
            "SITE_ID": np.repeat(["UM_1", "UM_2", "NYU", "NYU"], 5),
            "FILE_ID": [f"Site_00{n}" for n in ids],
            "DX_GROUP": ids % 2 + 1,
            "SEX": 2,
            "HANDEDNESS_CATEGORY": np.resize(["R", "-9999", "L->R", "Ambi"], 20),
            "AGE_AT_SCAN": 10.5,
            "func_mean_fd": [0.9, np.nan] + [0.1] * 18,
        }
        | dict.fromkeys(_abide.PASSING_GRADES, "OK")
    )
    table.loc[18, "qc_rater_1"] = "fail"
    table.loc[19, "FILE_ID"] = "no_filename"
    return table


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback copy of the release, which can cut or withhold one subject's file."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    state = SimpleNamespace(requests=[], cut=None, absent=None)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            subject = 0
            if self.path.endswith(".csv"):
                text = release_table().to_csv()
            else:
                _, subject, _, atlas = Path(self.path).stem.split("_")
                ids = atlas_table("ho").index if atlas == "ho" else [1, 2, 7]
                scan = pd.DataFrame(scan_of(int(subject), len(ids)))
                text = scan.to_csv(sep="\t", index=False, header=[f"#{i}" for i in ids])
            if int(subject) == state.absent:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            if int(subject) == state.cut:
                text = "".join(text.splitlines(keepends=True)[:-2])
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        options = {"url": state.url, "verbose": False}
        state.fetch = lambda *a, **k: fetch_abide(*a, data_dir=tmp_path, **options | k)
        yield state
        httpd.shutdown()


def test_download_then_cache(server, capsys):
    cohort = server.fetch(verbose=True)
    assert "18/18" in capsys.readouterr().err
    assert len(server.requests) == 19
    assert cohort.target.index[0] == (50001, "UM", "female", "right", 10.5, 0.9)
    hands = cohort.target.index.get_level_values("handedness")
    assert hands[:4].fillna("").tolist() == ["right", "", "mixed", "ambidextrous"]
    assert cohort.target.tolist()[:2] == [0, 1]
    assert cohort.timeseries.iloc[0].columns[0] == "Left Thalamus"

    cohort.timeseries.iloc[3].iloc[0, 0] = 99.0
    for _ in range(2):
        scan = server.fetch(verbose=True).timeseries.iloc[3]
        np.testing.assert_array_equal(scan, scan_of(50004, 111))
        scan.iloc[0, 0] = 99.0
    assert len(server.requests) == 19
    assert capsys.readouterr() == ("", "")
    assert len(server.fetch(quality_checked=False).target) == 19
    assert len(server.requests) == 20


def test_other_atlases_and_pipelines(server):
    options = {"global_signal_regression": True, "band_pass_filtering": False}
    cohort = server.fetch("cc400", pipeline="niak", n_subjects=4, **options)
    assert server.requests[-1].startswith("/Outputs/niak/nofilt_global/rois_cc400/")
    assert cohort.regions["name"].tolist() == ["cc400 1", "cc400 2", "cc400 7"]
    assert cohort.target.groupby(cohort.site).mean().to_dict() == {
        "NYU": 0.5,
        "UM": 0.5,
    }
    assert len(server.requests) == 5


def test_a_cut_download_never_loads_as_a_short_scan(server, tmp_path):
    server.cut = 50002
    with pytest.raises(OSError, match="cut short"):
        server.fetch()
    assert not list(tmp_path.rglob("*50002*.1D"))
    server.cut = None
    np.testing.assert_array_equal(
        server.fetch().timeseries.iloc[1], scan_of(50002, 111)
    )


def test_a_file_that_the_server_lacks_is_named(server):
    server.absent = 50002
    with pytest.raises(OSError, match=r"0050002_rois_tt\.1D answered 404"):
        server.fetch("tt")


def test_offline_names_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(OSError, match="offline") as raised:
            fetch_abide(data_dir=tmp_path, url=url)
    assert str(tmp_path) in str(raised.value)
    assert len(str(raised.value).replace(str(tmp_path), "")) < 250


def test_changes_to_the_cache_are_noticed(server, tmp_path):
    server.fetch(n_subjects=2)
    (snapshot,) = tmp_path.rglob("*.bin")
    for size in (snapshot.stat().st_size - 8, 40, 0):
        snapshot.write_bytes(snapshot.read_bytes()[:size])
        scan = server.fetch(n_subjects=2).timeseries.iloc[0]
        assert scan.shape == (12, 111)
    path = next(tmp_path.rglob("*.1D"))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match=rf"(?s)Delete.*{path.name}.*cut short"):
        server.fetch(n_subjects=2)


def test_a_cache_that_cannot_take_the_binary_copy_still_loads(server, tmp_path):
    (tmp_path / "ABIDE_pcp").mkdir()
    (tmp_path / "ABIDE_pcp" / "asdkit").touch()
    assert len(server.fetch("tt", n_subjects=2).target) == 2


def test_motion_excludes_and_reports(server):
    cohort = server.fetch("tt", max_mean_fd=0.1)
    assert len(cohort.target) == len(cohort.phenotypes) == 16
    assert cohort.excluded.to_dict() == {
        50001: "mean_fd 0.9 > 0.1",
        50002: "mean_fd is unknown",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"atlas": "schaefer"}, "cc200"),
        ({"pipeline": "fsl"}, "dparsf"),
        ({"n_subjects": 0}, "positive"),
        ({"max_mean_fd": 0}, "everyone"),
    ],
)
def test_bad_options(server, options, message):
    with pytest.raises(ValueError, match=message):
        server.fetch(**options)


def test_the_cache_is_nilearns(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NILEARN_SHARED_DATA", str(tmp_path / "shared"))
    monkeypatch.setenv("NILEARN_DATA", str(tmp_path / "own"))
    for folder in reversed(get_data_dirs()):
        Path(folder, "ABIDE_pcp").mkdir(parents=True)
        assert _abide._find_cache(None) == Path(folder, "ABIDE_pcp")


@pytest.mark.parametrize(("atlas", "size"), [("ho", 111), ("cc200", 200), ("aal", 116)])
def test_region_tables(atlas, size):
    regions = atlas_table(atlas)
    assert regions["name"].nunique() == len(regions) == size
    x = regions.groupby("hemisphere")["x"]
    assert x.max()["left"] < 0 < x.min()["right"]


def test_the_real_cohorts(abide_ho, abide_cc200):
    assert repr(abide_ho) == (
        "<Cohort: 871 scans (403 ASD, 468 controls), 111 regions, 17 sites>"
    )
    assert repr(abide_cc200) == (
        "<Cohort: 1035 scans (505 ASD, 530 controls), 200 regions, 17 sites>"
    )


def test_the_real_series_equal_nilearns(abide_ho, server):
    subjects = abide_ho.phenotypes["SUB_ID"].iloc[::200].tolist()
    theirs = fetch_abide_pcp(
        band_pass_filtering=True,
        derivatives="rois_ho",
        SUB_ID=subjects,
        url=server.url,
        verbose=0,
    )
    for ours, scan in zip(abide_ho.timeseries.iloc[::200], theirs.rois_ho, strict=True):
        np.testing.assert_array_equal(ours, scan)
