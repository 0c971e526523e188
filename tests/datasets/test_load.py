import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn.maskers import NiftiLabelsMasker
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from scipy.stats import zscore

from asdkit.datasets import load_cohort
from asdkit.datasets._regions import atlas_table

NAMES = list("abcde")


def scan(seed, n_times=20, columns=NAMES):
    values = np.random.default_rng(seed).normal(size=(n_times, len(columns)))
    return pd.DataFrame(values, columns=columns)


def people(*ids, **columns):
    groups = np.resize(["ASD", "control"], len(ids))
    return pd.DataFrame({"participant_id": ids, "group": groups} | columns)


def levels(cohort, name):
    return cohort.target.index.get_level_values(name).tolist()


@pytest.fixture
def write(tmp_path):
    def write(name, table, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, table)
        elif path.suffix == ".mat":
            savemat(path, {"series": np.asarray(table), "tr": 2.0})
        else:
            separator = {".csv": ",", ".txt": " "}.get(path.suffix, "\t")
            table.to_csv(path, sep=separator, **{"index": False} | options)
        return path

    return write


def test_a_simulated_cohort_survives_the_round_trip(cohort, write, tmp_path):
    for (subject, *_), table in cohort.timeseries.items():
        write(f"sub-{subject:03}.tsv", table)
    participants = write("study.csv", cohort.phenotypes)
    loaded = load_cohort(tmp_path, participants, regions=cohort.regions)
    pd.testing.assert_series_equal(loaded.target, cohort.target)
    pd.testing.assert_frame_equal(loaded.regions, cohort.regions)
    pd.testing.assert_frame_equal(loaded.phenotypes, cohort.phenotypes)
    assert all(map(pd.DataFrame.equals, loaded.timeseries, cohort.timeseries))


@pytest.mark.parametrize("suffix", [".1D", ".tsv", ".csv", ".txt", ".npy", ".mat"])
@pytest.mark.parametrize("header", [True, False])
def test_formats(write, tmp_path, suffix, header):
    for n in (1, 2):
        write(f"{n}{suffix}", scan(n), header=header)
    (tmp_path / "README.txt").write_text("About the study")
    cohort = load_cohort(tmp_path, people(2, 1))
    assert_array_equal(cohort.timeseries.iloc[0], scan(2))
    named = header and suffix not in (".npy", ".mat")
    assert list(cohort.timeseries.iloc[0]) == (NAMES if named else list("01234"))


@pytest.mark.parametrize(
    ("ids", "files"),
    [
        (
            [50003, 7],
            ["sub-0050003_task-rest_seg-7_timeseries.tsv", "sub-07_timeseries.tsv"],
        ),
        (["sub-0050003", "sub-1"], ["Pitt_0050003_rois_x.1D", "UM_2_0000001.1D"]),
        (["Pitt_0050003", "UM_1_0050272"], ["sub-0050003.npy", "50272.npy"]),
        ([50272, 1], ["UM_1_0050272.npy", "1.npy"]),
        ([10, 1], ["s10_cc200.npy", "s1_cc200.npy"]),
        ([7, 100], ["007_schaefer_100.npy", "100_schaefer_100.npy"]),
        ([7, 100], ["s7_schaefer_100.npy", "s100_schaefer_100.npy"]),
        (["A_01", "01"], ["A_01_bold.npy", "01_bold.npy"]),
        ([1, 2], ["001/rest.npy", "002/rest.npy"]),
        ([1, 2], ["site_2/subject1/run_2.npy", "site_1/subject2/run_1.npy"]),
        (["A_01", "B_01"], ["sub-A01.npy", "sub-B01.npy"]),
        (["NYU_sub01", "UM_sub01"], ["nyu_sub01.npy", "um_sub01.npy"]),
        (["abc", "abcd"], ["ABC_bold.npy", "ABCD_bold.npy"]),
    ],
)
def test_files_join_by_id(write, tmp_path, ids, files):
    paths = [write(name, scan(n)) for n, name in enumerate(files)]
    for source in (tmp_path, paths[::-1], f"{tmp_path}/**/*.*"):
        cohort = load_cohort(source, people(*ids))
        assert levels(cohort, "subject") == ids
        assert_array_equal(cohort.timeseries.iloc[0], scan(0))


def test_one_file_is_named_by_its_folder_but_never_by_a_similar_id(write):
    assert len(load_cohort(write("7/rest.npy", scan(0)), people(7)).target) == 1
    for name, subject in [("B01.npy", "A01"), ("sub-11.npy", 1), ("7/sub-8.npy", 7)]:
        with pytest.raises(ValueError, match="match no participant"):
            load_cohort(write(name, scan(0)), people(subject))


def test_everything_wrong_is_in_one_error(write, tmp_path):
    for n in range(1, 10):
        write(f"s{n}.csv", scan(n))
    write("s1.npy", scan(1))
    write("s2.csv", scan(2).T, header=False)
    write("s3.csv", scan(3).iloc[:, :4])
    write("s4.csv", scan(4).rename(columns={"b": "z"}))
    cut = tmp_path / "s5.csv"
    cut.write_bytes(cut.read_bytes()[:-30])
    write("s6.csv", scan(6).corr())
    with pytest.raises(ValueError, match="cannot be loaded") as raised:
        load_cohort(tmp_path, people(1, 2, 3, 4, 5, 6, 7, 8, "sub-08", 44))
    message = str(raised.value).replace(f"{tmp_path}/", "")
    for part in [
        "s1.csv and s1.npy",
        "s2.csv: 5 rows, 20 columns; it looks transposed",
        "s3.csv: 20 rows, 4 columns",
        "s4.csv: ['z']",
        "s5.csv: line 21 has 4 values where others have 5; the file is cut short",
        "pattern=):\n  s6.csv",
        "match no participant:\n  s9.csv",
        "8 and sub-08",
        "allow_missing=):\n  sub-08\n  44",
    ]:
        assert part in message
    assert "s7.csv" not in message


def test_xcp_d_derivatives(write, tmp_path):
    def derive(run, table, displacement):
        stem = f"{run[:6]}/func/{run}"
        for atlas in ("Gordon", "4S156Parcels"):
            name = f"{stem}_space-MNI_seg-{atlas}_stat"
            write(f"{name}-mean_timeseries.tsv", table, na_rep="n/a")
            write(f"{name}-pearsoncorrelation_relmat.tsv", table.corr())
        motion = {"trans_x": 0.0, "framewise_displacement": [np.nan, displacement]}
        write(f"{stem}_motion.tsv", pd.DataFrame(motion), na_rep="n/a")

    runs = [scan(1) * 50 + 900, scan(2, 30)]
    derive("sub-01_ses-a_task-rest_acq-1_run-1", runs[0], 0.1)
    derive("sub-01_ses-a_task-rest_acq-1_run-2", runs[1], 0.3)
    derive("sub-01_ses-a_task-rest_acq-1", pd.concat(runs), 0.2)
    derive("sub-01_ses-b_task-rest", scan(3).assign(c=np.nan), 0.1)
    derive("sub-02_ses-a_task-rest", scan(4), 0.9)
    participants = write("participants.tsv", people("sub-01", "sub-02"))

    with pytest.raises(ValueError, match="pattern="):
        load_cohort(tmp_path, participants)
    cohort = load_cohort(tmp_path, participants, pattern="*Gordon*", max_mean_fd=0.5)
    assert levels(cohort, "session") == ["a", "b"]
    assert levels(cohort, "mean_fd") == pytest.approx([0.2, 0.1])
    assert cohort.excluded.to_dict() == {"sub-02": "mean_fd 0.9 > 0.5 in session a"}
    assert_allclose(cohort.timeseries.iloc[0], np.vstack([zscore(r) for r in runs]))
    assert_array_equal(cohort.timeseries.iloc[1], scan(3).assign(c=0.0))
    matrices = load_cohort(tmp_path, participants, pattern="*Gordon*relmat*").timeseries
    assert_allclose(matrices.iloc[0], (runs[0].corr() + runs[1].corr()) / 2)


def test_a_row_per_session(write, tmp_path):
    for n in (1, 2):
        write(f"sub-1/ses-0{n}/bold.npy", scan(n))
    table = people(
        "sub-1", "SUB-01", session=["ses-2", "ses-1"], age=[11, 9], group="ASD"
    )
    cohort = load_cohort(tmp_path, table)
    assert levels(cohort, "session") == ["02", "01"]
    assert levels(cohort, "age") == [11, 9]
    assert levels(cohort, "subject") == ["sub-1", "sub-1"]
    assert_array_equal(cohort.timeseries.iloc[0], scan(2))
    with pytest.raises(ValueError, match="two diagnoses"):
        load_cohort(tmp_path, table.assign(group=["ASD", "TD"]))
    with pytest.raises(ValueError, match="none of the participant's sessions"):
        load_cohort(tmp_path, table[:1])
    (tmp_path / "sub-1/ses-02/bold.npy").unlink()
    (tmp_path / "sub-1/ses-01/bold.npy").rename(tmp_path / "sub-1_ses-01.npy")
    with pytest.raises(
        ValueError, match=r"Sessions without.*\n  sub-1 in session ses-2"
    ):
        load_cohort(tmp_path, table)
    excluded = load_cohort(tmp_path, table, allow_missing=True).excluded
    assert excluded.to_dict() == {"sub-1": "no file in session ses-2"}


def test_a_file_without_a_run_beside_runs_is_a_duplicate(write, tmp_path):
    for n, name in enumerate(["sub-1", "sub-1_run-1", "sub-1_run-2"]):
        write(f"{name}.npy", scan(n))
    with pytest.raises(ValueError, match="Several files for one scan"):
        load_cohort(tmp_path, people(1))


def test_nobody_goes_missing_unnoticed(write, tmp_path):
    for n in (1, 2):
        write(f"{n}.npy", scan(n))
    table = people(1, 2, 3, group=["ASD", "", "TD"])
    cohort = load_cohort(tmp_path, table, allow_missing=True)
    assert_array_equal(cohort.target, [1, np.nan])
    assert cohort.excluded.to_dict() == {3: "no file"}
    assert cohort.site.isna().all()
    assert "1 unlabelled), 5 regions, 1 more in .excluded" in repr(cohort)
    with pytest.raises(ValueError, match="mean_fd="):
        load_cohort(tmp_path, table[:2], max_mean_fd=0.2)
    with pytest.warns(UserWarning, match="status"):
        load_cohort(tmp_path, pd.DataFrame({"id": [1, 2], "status": ["ASD", "TD"]}))


def test_columns_named_by_argument(write, tmp_path):
    write("1.npy", scan(1))
    table = pd.DataFrame({"Who": [1], "Case": ["yes"], "Centre": ["A"], "sex": ["M"]})
    options = {"subject": "who", "target": "Case", "positive": "Yes", "sex": None}
    cohort = load_cohort(tmp_path, table, site="Centre", **options)
    assert cohort.target.to_dict() == {(1, "A"): 1}
    with pytest.raises(ValueError, match="no column 'Center'"):
        load_cohort(tmp_path, table, site="Center", **options)


def test_reordered_columns_are_aligned_by_name(write, tmp_path):
    write("1.csv", scan(1))
    write("2.csv", scan(2).iloc[:, ::-1].rename(columns=str.upper))
    assert load_cohort(tmp_path, people(1, 2)).timeseries.iloc[1].equals(scan(2))
    cohort = load_cohort(tmp_path, people(1, 2), regions=list("badce"))
    assert cohort.timeseries.iloc[1].equals(scan(2)[list("badce")])
    with pytest.raises(ValueError, match="that the atlas lacks"):
        load_cohort(tmp_path, people(1, 2), regions=list("abcdz"))


@pytest.mark.parametrize(
    ("atlas", "name", "header", "options", "named"),
    [
        ("ho", "1.1D", True, {}, True),
        ("aal", "1.1D", True, {}, True),
        ("ho", "1_rois_ho.1D", False, {}, True),
        ("ho", "1.1D", False, {"atlas": "ho"}, True),
        ("ho", "1.1D", False, {}, False),
        ("cc200", "1_rois_cc200.1D", True, {}, True),
        ("cc200", "1.1D", True, {"atlas": "CC200"}, True),
        ("cc200", "1.1D", True, {}, False),
    ],
)
def test_abide_style_files_get_abides_names(write, atlas, name, header, options, named):
    regions = atlas_table(atlas)
    path = write(name, scan(1, columns=list("#" + regions.index)), header=header)
    cohort = load_cohort(path, people(1), **options)
    assert (list(cohort.timeseries.iloc[0]) == list(regions["name"])) == named
    assert cohort.regions["x"].notna().all() == named


def test_the_wrong_atlas_is_refused(write):
    with pytest.raises(ValueError, match="111 regions, but the files have 5"):
        load_cohort(write("1.npy", scan(1)), people(1), atlas="ho")


@pytest.mark.parametrize(
    ("name", "change", "options"),
    [
        ("1.mat", lambda r: r, {}),
        ("1.csv", lambda r: r, {"index": True}),
        ("1.csv", lambda r: r - np.eye(5), {}),
        ("1.npy", np.triu, {}),
        ("1.csv", lambda r: np.arctanh(r - np.eye(5)) + np.diag([np.inf] * 5), {}),
    ],
)
def test_ready_matrices(write, name, change, options):
    r = scan(1).corr()
    cohort = load_cohort(write(name, change(r), **options), people(1))
    matrix = cohort.timeseries.iloc[0]
    assert matrix.index.equals(matrix.columns)
    assert_allclose(matrix, r)


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("1.npy", scan(1).cov() * 9, "not of correlations"),
        ("1.npy", scan(1).mask(scan(1) > 1.5), r"missing or infinite value at volume"),
        ("1.npy", scan(1).corr().mask(np.eye(5, k=1) > 0, 0), "not symmetric"),
        ("1.npy", scan(1, 5) * (1 - np.eye(5)), "not symmetric"),
        ("1.npy", np.zeros((9, 4)), "constant"),
        ("1.npy", np.ones((9, 4, 2)), r"shape \(9, 4, 2\)"),
        ("1.npy", scan(1)[:2], "too few"),
        ("1.csv", scan(1, columns=list("abcaA")), "repeated region names"),
    ],
)
def test_bad_scans(write, name, table, message):
    with pytest.raises(ValueError, match=rf"{name}: .*{message}"):
        load_cohort(write(name, table), people(1))


@pytest.mark.parametrize("name", ["1.npy", "1.mat"])
@pytest.mark.parametrize("size", [0, 60, 300])
def test_cut_binary_files(write, name, size):
    path = write(name, scan(1))
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(ValueError, match=name):
        load_cohort(path, people(1))


def test_matlab_files_with_several_tables(tmp_path):
    savemat(
        tmp_path / "1.mat", {"raw": scan(1).to_numpy(), "clean": scan(2).to_numpy()}
    )
    with pytest.raises(ValueError, match="variable="):
        load_cohort(tmp_path, people(1))
    cohort = load_cohort(tmp_path, people(1), variable="clean")
    assert_array_equal(cohort.timeseries.iloc[0], scan(2))


def test_censored_volumes_are_dropped(write):
    table = scan(1)
    table.iloc[[0, 7]] = np.nan
    cohort = load_cohort(write("1.tsv", table, na_rep="n/a"), people(1))
    assert_array_equal(cohort.timeseries.iloc[0], table.dropna())


def test_transposed_files_with_names(write):
    path = write("1.csv", scan(1).T, index=True)
    with pytest.raises(ValueError, match="transpose=True"):
        load_cohort(path, people(1))
    assert (
        load_cohort(path, people(1), transpose=True).timeseries.iloc[0].equals(scan(1))
    )


def test_real_scans_are_refused_only_when_transposed(abide_ho, write):
    for _, site in abide_ho.timeseries.groupby(level="site"):
        length = site.map(len).mode()[0]
        scans = [table for table in site if len(table) == length][:10]
        table = people(*range(len(scans)))
        paths = [write(f"{n}.npy", values) for n, values in enumerate(scans)]
        assert len(load_cohort(paths, table).regions) == 111
        paths = [write(f"{n}.npy", values.T) for n, values in enumerate(scans)]
        with pytest.raises(ValueError, match="look transposed"):
            load_cohort(paths, table)
    assert len(load_cohort(paths, table, transpose=False).regions) == length


def test_images_with_an_atlas_and_confounds(write, tmp_path):
    labels = np.repeat([3, 0, 8, 20], 4).reshape(4, 2, 2).astype(np.int16)
    affine = np.diag([10.0, 10, 10, 1])
    affine[0, 3] = -15
    nibabel.Nifti1Image(labels, affine).to_filename(tmp_path / "atlas.nii.gz")
    signals, drift = scan(1, columns=[3, 8, 20]), scan(2, columns=["csf"])
    voxels = (signals + 5 * drift.to_numpy()).reindex(
        columns=labels.ravel(), fill_value=0
    )
    bold = voxels.to_numpy().T.reshape(4, 2, 2, -1)
    # The second subject's field of view misses the last region.
    for n, data in [(1, bold), (2, bold[:3])]:
        image = nibabel.Nifti1Image(data, affine)
        image.to_filename(tmp_path / f"sub-{n}_desc-preproc_bold.nii.gz")
        confounds = drift.assign(framewise_displacement=[np.nan] + [0.2] * 19)
        write(f"sub-{n}_desc-confounds_timeseries.tsv", confounds, na_rep="n/a")
    names = pd.DataFrame({"index": [20, 8, 3, 0], "name": [*"cba", "Background"]})
    options = {"atlas": tmp_path / "atlas.nii.gz", "regions": write("dseg.tsv", names)}
    options |= {"confounds": tmp_path, "confound_columns": ["csf"]}

    with pytest.warns(UserWarning, match="removed"):
        cohort = load_cohort(tmp_path, people(1, 2), **options)
    design = drift.assign(mean=1).to_numpy()
    residuals = signals - design @ np.linalg.lstsq(design, signals)[0]
    whole, cropped = cohort.timeseries
    assert_allclose(whole - whole.mean(), residuals, atol=1e-5)
    assert_allclose(cropped, whole.assign(c=0.0), atol=1e-5)
    assert cohort.regions["x"].tolist() == [-15, 5, 15]
    assert cohort.regions["hemisphere"].tolist() == ["left", "right", "right"]
    assert levels(cohort, "mean_fd") == pytest.approx([0.2, 0.2])

    (tmp_path / "sub-2_desc-confounds_timeseries.tsv").unlink()
    (tmp_path / "sub-2_desc-preproc_bold.nii.gz").write_bytes(b"cut")
    with pytest.raises(ValueError, match=r"(?s)without confounds.*sub-2.*damaged"):
        load_cohort(tmp_path, people(1, 2), **options)
    with pytest.raises(ValueError, match="atlas="):
        load_cohort(tmp_path / "sub-1_desc-preproc_bold.nii.gz", people(1))


def test_a_pattern_is_held_against_names_and_not_against_the_folder(write, tmp_path):
    write("home/1_ho.npy", scan(1))
    write("home/1_tt.npy", scan(2))
    cohort = load_cohort(tmp_path, people(1), pattern="*ho*")
    assert_array_equal(cohort.timeseries.iloc[0], scan(1))


def test_no_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        load_cohort(tmp_path / "nowhere", people(1))


@pytest.mark.parametrize("index", [False, True])
def test_a_header_that_counts_the_volumes_hides_no_transposition(write, index):
    smooth = scan(1, 100, range(40)).rolling(6).mean().dropna().reset_index(drop=True)
    path = write("1.csv", smooth.T, index=index)
    with pytest.raises(ValueError, match="look transposed"):
        load_cohort(path, people(1))
    loaded = load_cohort(path, people(1), transpose=True)
    assert_array_equal(loaded.timeseries.iloc[0], smooth)


def test_a_table_of_regions_out_of_order_needs_a_header(write):
    table = pd.DataFrame({"index": [2, 1, 3], "name": list("abc"), "x": "n/a"})
    regions = write("regions.csv", table)
    path = write("1.csv", scan(1, columns=[1, 2, 3]))
    cohort = load_cohort(path, people(1), regions=regions)
    assert cohort.timeseries.iloc[0]["b"].equals(scan(1, columns=[1, 2, 3])[1])
    with pytest.raises(ValueError, match="order of its ids"):
        load_cohort(write("1.npy", scan(1).iloc[:, :3]), people(1), regions=regions)
    with pytest.raises(ValueError, match="x, y and z must be numbers"):
        load_cohort(path, people(1), regions=table.assign(x="left"))


def test_a_name_that_holds_two_ids_goes_to_neither(write):
    path = write("3_visit_10.npy", scan(1))
    with pytest.raises(ValueError, match="match several participants"):
        load_cohort(path, people(3, 10), allow_missing=True)


def test_runs_of_different_tasks_are_not_joined(write, tmp_path):
    write("sub-1_task-rest_run-1.npy", scan(1))
    write("sub-1_task-faces_run-2.npy", scan(2))
    with pytest.raises(ValueError, match="pattern="):
        load_cohort(tmp_path, people(1))


def test_abides_labels_image_gets_abides_names_and_cut_images_are_named(tmp_path):
    regions = atlas_table("ho")
    labels = regions.index.to_numpy(dtype=np.int16).reshape(37, 3, 1)
    voxels = scan(1, 60, range(111)).to_numpy().T.reshape(37, 3, 1, -1)
    atlas, bold = tmp_path / "atlas.nii.gz", tmp_path / "sub-1.nii.gz"
    nibabel.Nifti1Image(labels, np.eye(4)).to_filename(atlas)
    nibabel.Nifti1Image(voxels, np.eye(4)).to_filename(bold)
    cohort = load_cohort(bold, people(1), atlas=atlas)
    assert list(cohort.timeseries.iloc[0]) == list(regions["name"])
    for path in bold, atlas:
        path.write_bytes(path.read_bytes()[:-99])
        with pytest.raises(ValueError, match=f"{path.name}:? is missing, damaged"):
            load_cohort(bold, people(1), atlas=atlas)


def test_a_square_time_series_is_no_matrix(write):
    cohort = load_cohort(write("1.csv", scan(1, 5)), people(1))
    assert cohort.timeseries.iloc[0].equals(scan(1, 5))


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("task-rest", "task-nback"),
        ("desc-gsr", "desc-nogsr"),
        ("desc-gsr", "bold"),
        ("rois_cc200", "atlas-schaefer200"),
        ("seg-A_stat-pearsoncorrelation", "seg-A_stat-partialcorrelation"),
    ],
)
def test_subjects_of_different_kinds_load_only_on_request(write, tmp_path, usual, odd):
    for n, kind in enumerate([odd, usual, usual]):
        write(f"sub-{n}_{kind}.npy", scan(n))
    with pytest.raises(ValueError, match=rf"allow_mixed.*\n.*sub-0_{odd}.npy$"):
        load_cohort(tmp_path, people(0, 1, 2))
    assert len(load_cohort(tmp_path, people(0, 1, 2), allow_mixed=True).target) == 3


def test_sites_may_name_and_acquire_one_kind_differently(write, tmp_path):
    write("NYU_sub-1_task-rest_acq-fast_dir-AP_space-fsLR_seg-CC200.npy", scan(1))
    write("UM_sub-2_task-RestingState_rec-norm_space-MNI_atlas-cc200.npy", scan(2))
    write("Yale_sub-3_rois_cc200.npy", scan(3))
    assert len(load_cohort(tmp_path, people(1, 2, 3)).target) == 3


@pytest.mark.parametrize(("prefix", "first"), [("", 0), ("", 1), ("ROI_", 1)])
def test_a_header_that_counts_out_of_order_is_named_by_number(write, prefix, first):
    table = scan(1, columns=[f"{prefix}{n + first}" for n in range(12)])
    path = write("1.csv", table.sort_index(axis=1))
    cohort = load_cohort(path, people(1), regions=list("abcdefghijkl"))
    assert_array_equal(cohort.timeseries.iloc[0], table)


def test_a_list_of_names_is_ambiguous_under_a_rearranged_count(write):
    table = scan(1, columns=[1, 3, 5, 2, 4])
    with pytest.raises(ValueError, match="ids out of order"):
        load_cohort(write("1.csv", table), people(1), regions=NAMES)


def test_a_number_after_rois_is_no_atlas(write, tmp_path):
    for n in (1, 2):
        write(f"sub-{n}_rois_2021010{n}.npy", scan(n))
    assert len(load_cohort(tmp_path, people(1, 2)).target) == 2


def test_a_list_of_names_fits_other_ids_only_if_they_ascend(write):
    table = scan(1, columns=[3, 8, 20, 21, 40])
    cohort = load_cohort(write("1.csv", table), people(1), regions=NAMES)
    assert cohort.timeseries.iloc[0].equals(scan(1))
    with pytest.raises(ValueError, match="ids out of order"):
        load_cohort(write("1.csv", table.iloc[:, ::-1]), people(1), regions=NAMES)


def test_abides_ids_are_recognised_in_any_order(write):
    regions = atlas_table("ho")
    table = scan(1, columns=list(regions.index))
    cohort = load_cohort(write("1.csv", table.sort_index(axis=1)), people(1))
    assert list(cohort.timeseries.iloc[0]) == list(regions["name"])
    assert_array_equal(cohort.timeseries.iloc[0], table)


def test_motion_is_unknown_unless_every_run_has_it(write, tmp_path):
    still = pd.DataFrame({"framewise_displacement": [0.1] * 20})
    for run in ["sub-1_run-1", "sub-1_run-2", "sub-2_run-1", "sub-2_run-2"]:
        write(f"{run}_timeseries.tsv", scan(1))
        write(f"{run}_motion.tsv", still)
    (tmp_path / "sub-2_run-2_motion.tsv").unlink()
    write("sub-1_timeseries.tsv", scan(1, 40))
    cohort = load_cohort(tmp_path, people(1, 2), max_mean_fd=0.2)
    assert levels(cohort, "mean_fd") == pytest.approx([0.1])
    assert cohort.excluded.to_dict() == {2: "mean_fd is unknown"}


@pytest.fixture
def drifting_image(tmp_path):
    """An image of three regions with a linear drift, and its atlas."""
    voxels = scan(1, columns=range(3)).to_numpy().T + np.arange(20)
    paths = tmp_path / "sub-1_task-rest_bold.nii", tmp_path / "atlas.nii"
    for path, data in zip(paths, [voxels, np.arange(1.0, 4)], strict=True):
        nibabel.Nifti1Image(data[:, None, None], np.eye(4)).to_filename(path)
    return paths


@pytest.mark.parametrize("columns", [["trend"], ["trend", "a", "b"]])
@pytest.mark.parametrize("options", [{}, {"header": False}, {"index": True}])
def test_a_trend_is_a_confound(write, drifting_image, columns, options):
    bold, atlas = drifting_image
    table = scan(2).assign(trend=np.linspace(-9.5, 9.5, 20))[columns]
    confounds = write("sub-1_confounds.tsv", table, **options)
    cohort = load_cohort(bold, people(1), atlas=atlas, confounds=confounds)
    design, signals = table.assign(mean=1).to_numpy(), scan(1, columns=range(3))
    residuals = signals - design @ np.linalg.lstsq(design, signals)[0]
    series = cohort.timeseries.iloc[0]
    assert_allclose(series - series.mean(), residuals, atol=1e-5)


def test_cleaning_that_would_not_happen_is_refused(write, drifting_image):
    bold, atlas = drifting_image
    table = write("sub-1_task-nback.tsv", scan(1).iloc[:, :3])
    for files, options, message in [
        (bold, {"atlas": atlas, "confound_columns": ["a"]}, "needs confounds="),
        (bold, {"atlas": atlas, "confounds": table}, "another task"),
        (table, {"atlas": NiftiLabelsMasker(atlas, detrend=True)}, "only NIfTI"),
        (table, {"confounds": write("1_confounds.tsv", scan(2))}, "apply to NIfTI"),
    ]:
        with pytest.raises(ValueError, match=message):
            load_cohort(files, people(1), **options)


@pytest.mark.parametrize(
    "option", [{"variable": "x"}, {"transpose": True}, {"atlas": "ho"}]
)
def test_an_option_without_effect_is_reported(write, option):
    path = write("1.csv", scan(1).corr())
    with pytest.warns(UserWarning, match=f"{min(option)}= has no effect"):
        load_cohort(path, people(1), regions=NAMES, **option)
