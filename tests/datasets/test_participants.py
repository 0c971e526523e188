import numpy as np
import pandas as pd
import pytest

from asdkit.datasets._participants import read_participants, read_traits

PEOPLE = pd.DataFrame(
    {
        "participant_id": ["sub-01", "sub-02", "sub-03"],
        "group": ["ASD", "control", "n/a"],
        "site": ["Zürich", "Zürich", "San Diego, CA"],
        "sex": ["M", "F", "n/a"],
        "handedness": ["R", "left-handed", "A"],
        "age": [10.5, 12.0, np.nan],
    }
)
EXPECTED = pd.DataFrame(
    {
        "target": [1, 0, np.nan],
        "subject": ["sub-01", "sub-02", "sub-03"],
        "site": ["Zürich", "Zürich", "San Diego, CA"],
        "sex": ["male", "female", np.nan],
        "handedness": ["right", "left", "ambidextrous"],
        "age": [10.5, 12.0, np.nan],
    }
)
CSV = PEOPLE.to_csv(index=False)


def traits_of(source, **options):
    return read_traits(read_participants(source, "auto"), **options)


def assert_expected(source):
    pd.testing.assert_frame_equal(traits_of(source), EXPECTED, check_dtype=False)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        PEOPLE.to_csv(sep="\t", index=False, na_rep="n/a"),
        PEOPLE.to_csv(sep=";", decimal=",", na_rep="-9999"),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "Autism study, wave 1\n\n" + CSV + ",,,,,\n\n",
        CSV.replace("participant_id,group", " Participant ID ,GROUP"),
        CSV.replace("control,Zürich,F", " Control ,zu\u0308rich\xa0,FEMALE"),
    ],
)
def test_text_files(tmp_path, text):
    (tmp_path / "people.csv").write_bytes(text.encode())
    assert_expected(tmp_path / "people.csv")


def test_a_workbook_with_a_cover_sheet_and_an_error_cell(tmp_path):
    with pd.ExcelWriter(tmp_path / "people.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        PEOPLE.to_excel(book, sheet_name="Data", startrow=2, index=False, na_rep="#N/A")
    assert_expected(tmp_path / "people.xlsx")


def test_frames_with_the_id_in_a_column_or_the_index():
    assert_expected(PEOPLE)
    assert_expected(PEOPLE.set_index("participant_id"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV[:-12], "row 4 has 3 cells"),
        (CSV.replace('"', "").replace("A,\n", "A,9\n"), "row 4 has 7 cells"),
        (CSV.replace("participant_id", "who"), "no column named"),
        (CSV.replace("10.5", "ten"), "'sub-01': 'ten'"),
        (CSV.replace("10.5", "126"), "numbers of years.*sub-01"),
        (CSV.replace("sub-02", ""), r"data rows \[2\]"),
        (CSV.replace("handedness", "Sex"), "several columns for sex"),
        (CSV.splitlines()[0], "no rows"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    (tmp_path / "people.csv").write_bytes(text.encode())
    with pytest.raises(ValueError, match=message):
        traits_of(tmp_path / "people.csv")


@pytest.mark.parametrize(
    ("column", "values", "options", "expected"),
    [
        ("DX_GROUP", [1, 2, -9999], {}, [1, 0, np.nan]),
        ("DX_GROUP", [1, 2, 2], {"positive": 2}, [0, 1, 1]),
        ("group", [1.0, 2.0, np.nan], {"positive": "2"}, [0, 1, np.nan]),
        ("group", [-1, 1, 1], {"positive": 1}, [0, 1, 1]),
        ("group", [True, False, None], {"positive": True}, [1, 0, np.nan]),
        ("dx", ["Autism", "TD", "asd "], {}, [1, 0, 1]),
        ("dx", ["ASD", "Asperger", "x"], {"positive": ["asd", "asperger"]}, [1, 1, 0]),
        ("group", [2, 2, 2], {"positive": 1, "negative": 2}, [0, 0, 0]),
        ("dx", ["ASD", "TD", "None"], {}, [1, 0, np.nan]),
        (
            "dx",
            ["ASD", "None", ""],
            {"positive": "ASD", "negative": "none"},
            [1, 0, np.nan],
        ),
        ("dx", ["+", "-", "-"], {"positive": "+", "negative": "-"}, [1, 0, 0]),
        ("dx", ["ASD", "None", "None"], {}, "marks the controls"),
        ("dx", ["A.S.D.", "typically-developing", "T.D."], {}, [1, 0, 0]),
        (
            "dx",
            ["ASD+", "ASD-", "TD"],
            {"positive": "asd+", "negative": ["ASD-", "TD"]},
            [1, 0, 0],
        ),
        ("dx", ["ASD", "ASD-", "TD"], {}, "'asd-'.*positive="),
        ("dx", ["ASD", "(ASD)", "TD"], {}, "positive="),
        ("dx", ["ASD", "ASD?", "TD"], {"positive": "ASD"}, "negative="),
        ("DX_GROUP", [0, 1, 1], {}, "positive="),
        ("group", [1, 2, 2], {}, "positive="),
        ("group", [0, 1, 1], {}, "positive="),
        ("group", ["ASD", "ADHD", "TD"], {}, "positive="),
        ("group", ["ASD", "ADHD", "TD"], {"positive": "ASD"}, "negative="),
        ("group", [1, 2, 3], {"positive": 1, "negative": 2}, "neither"),
        ("group", [1, 2, 2], {"positive": "ASD"}, "not positive='ASD'"),
        ("status", [1, 2, 2], {"positive": 1}, "target="),
    ],
)
def test_diagnoses(column, values, options, expected):
    table = pd.DataFrame({"id": [1, 2, 3], column: values})
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            traits_of(table, **options)
    else:
        np.testing.assert_array_equal(traits_of(table, **options)["target"], expected)


@pytest.mark.parametrize(
    ("subject", "codes", "expected"),
    [
        ("SUB_ID", [1, 2], ["male", "female"]),
        ("SUB_ID", [0, 1], ["0", "1"]),
        ("sub_id", [1, 2], ["1", "2"]),
    ],
)
def test_numbers_are_translated_only_in_abides_table(subject, codes, expected):
    table = pd.DataFrame({subject: [1, 2], "SEX": codes})
    assert traits_of(table)["sex"].tolist() == expected


def test_a_workbook_with_two_such_tables_is_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "people.xlsx") as book:
        for sheet in ("Draft", "Corrected"):
            PEOPLE.to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(ValueError, match=r"\['Draft', 'Corrected'\]"):
        traits_of(tmp_path / "people.xlsx")


def test_an_old_workbook_is_told_what_to_become(tmp_path):
    (tmp_path / "people.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99))
    with pytest.raises(ValueError, match=r"people\.xls: is not an xlsx workbook"):
        traits_of(tmp_path / "people.xls")


def test_the_subject_column_cannot_be_left_out():
    with pytest.raises(ValueError, match="subject cannot be None"):
        read_participants(PEOPLE, None)
