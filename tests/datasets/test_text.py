import numpy as np
import pandas as pd
import pytest

from asdkit.datasets._text import read_numbers

NAMES = ["Left Insula", "Précuneus", "Vermis_3", "PCC"]


@pytest.fixture(params=[12, 400], ids=["short", "long"])
def scan(request):
    values = np.random.default_rng(0).normal(size=(request.param, 4)) * [1, 30, 900, 1]
    return pd.DataFrame(values.round(5), columns=NAMES)


def plain(scan, **options):
    return scan.to_csv(**{"index": False, "float_format": "%.5f"} | options)


def with_cell(scan, row, text):
    scan = scan.astype(object)
    scan.iloc[row, 0] = text
    return scan.to_csv(index=False)


WITH_NAMES = {
    "csv": plain,
    "tsv": lambda s: plain(s, sep="\t"),
    "spaces": lambda s: plain(s, sep=" "),
    "decimal commas": lambda s: plain(s, sep=";", decimal=","),
    "tabs and decimal commas": lambda s: plain(s, sep="\t", decimal=","),
    "windows": lambda s: "\ufeff" + plain(s, lineterminator="\r\n"),
    "old mac": lambda s: plain(s, lineterminator="\r"),
    "no last newline": lambda s: plain(s).rstrip(),
    "half a last newline": lambda s: plain(s, lineterminator="\r\n")[:-1],
    "quoted": lambda s: plain(s, quoting=1),
    "padded": lambda s: plain(s).replace(",", " , "),
    "trailing separator": lambda s: plain(s, lineterminator=",\n"),
    "title and empty rows": lambda s: "Study 7,,,\n\n" + plain(s) + ",,,\n\n",
    "comments": lambda s: "# made 2020\n# " + plain(s) + "# end\n",
    "pandas index": lambda s: plain(s, index=True),
    "r row names": lambda s: plain(s, index=True, index_label=False),
    "clock": lambda s: plain(s.set_axis(s.index * 0.72), index=True, index_label="t"),
    "scientific": lambda s: plain(s, float_format="%.18e"),
}


@pytest.mark.parametrize("form", WITH_NAMES)
def test_forms_with_a_header(scan, form):
    table = read_numbers(WITH_NAMES[form](scan).encode())
    assert table.columns == NAMES
    np.testing.assert_array_equal(table.values, scan)


@pytest.mark.parametrize("separator", [",", "\t", " ", "   "])
@pytest.mark.parametrize(
    "header", [None, ["#10", "#11", "#17", "#26"], ["0", "1", "2", "3"]]
)
def test_no_header_or_one_of_numbers(scan, separator, header):
    text = plain(scan, header=header or False).replace(",", separator)
    table = read_numbers(text.encode())
    assert table.columns == (header and [name.lstrip("#") for name in header])
    np.testing.assert_array_equal(table.values, scan)


def test_a_first_row_of_whole_numbers_is_data_among_whole_numbers(scan):
    whole = scan.abs().mul(100).astype(int)
    np.testing.assert_array_equal(
        read_numbers(plain(whole, header=False).encode()).values, whole
    )


@pytest.mark.parametrize("region", [0, 2, 3])
@pytest.mark.parametrize("mark", ["n/a", "NaN", "nan", "", "#N/A"])
def test_uncovered_regions(scan, region, mark):
    scan.iloc[:, region] = np.nan
    table = read_numbers(plain(scan, sep="\t", na_rep=mark).encode())
    assert table.columns == NAMES
    np.testing.assert_array_equal(table.values, scan)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda s: plain(s)[:-14], "cut short"),
        (lambda s: plain(s)[:-3], "mid-number"),
        (lambda s: with_cell(s, 0, "#DIV/0!"), "line 2 has '#DIV/0!'"),
        (lambda s: with_cell(s, 5, "1,234.5"), "line 7 has '1,234.5'"),
        (lambda s: with_cell(s, 5, "1.2.3"), "line 7"),
        (lambda s: with_cell(s, 5, "1e"), "line 7"),
        (lambda s: plain(s) + plain(s), "'Left Insula', not a number"),
        (lambda s: "a,b," + plain(s), "6 names above 4 columns"),
        (lambda s: plain(s[:0]), "no table"),
    ],
)
def test_damage_is_named(scan, damage, message):
    with pytest.raises(ValueError, match=message):
        read_numbers(damage(scan).encode())


def test_other_encodings_are_named(scan):
    with pytest.raises(ValueError, match="UTF-8"):
        read_numbers(plain(scan).encode("utf-16"))
