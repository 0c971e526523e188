import csv
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asdkit.report import new_folder, write_csv


def read_cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_results_stay_inside_the_folder_and_never_replace_others(tmp_path):
    wanted = tmp_path / "a" / "results"
    assert new_folder(wanted) == new_folder(wanted) == wanted
    (wanted / "run-3").write_text("mine")
    assert [new_folder(wanted) for _ in "12"] == [wanted / "run-2", wanted / "run-4"]
    assert (wanted / "run-3").read_text() == "mine"


def test_csv_never_replaces_a_file(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(FileExistsError):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "mine"


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("name", ["=1+1", "+A1", "-1-A1", "@SUM(A1)", " =A1"])
def test_formulas_are_text_in_header_index_and_cells(name, dtype, tmp_path):
    names = pd.Series([name, None], dtype=dtype).array
    table = pd.DataFrame({name: names}, index=pd.Index(names, name=f"{name}2"))
    before = table.copy()
    write_csv(table, tmp_path / "a.csv")
    safe = f"'{name}"
    assert read_cells(tmp_path / "a.csv") == [
        [f"{safe}2", safe],
        [safe, safe],
        ["", ""],
    ]
    pd.testing.assert_frame_equal(table, before)


@given(name=st.text(alphabet='=+@;\t\r\n", aé', min_size=1))
def test_no_separator_uncovers_a_formula_and_no_text_is_lost(name, tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    write_csv(pd.DataFrame({"n": [1], "name": [name]}), path)
    _, (_, cell) = read_cells(path)
    assert cell.replace("'", "") == name
    for piece in re.split("[;\t\r\n]", cell):
        assert not piece.lstrip(' "').startswith(("=", "+", "@"))


def test_numbers_and_ordinary_names_survive(tmp_path):
    table = pd.DataFrame(
        {
            "edge": ["Insula -- Zürich", "a-b"],
            "score": [-1 / 3, np.nan],
            "mixed": [-1e-9, -2],
        }
    )
    write_csv(table.astype({"mixed": object}), tmp_path / "a.csv")
    read = pd.read_csv(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read, table, rtol=1e-15, atol=0)


def test_column_levels_are_joined(tmp_path):
    columns = pd.MultiIndex.from_tuples([("auc", "mean"), ("n", "")])
    table = pd.DataFrame([[0.5, 3]], pd.Index(["A"], name="site"), columns)
    write_csv(table, tmp_path / "a.csv")
    assert read_cells(tmp_path / "a.csv") == [
        ["site", "auc mean", "n"],
        ["A", "0.5", "3"],
    ]
