import numpy as np
import pandas as pd
import pytest

from asdkit.datasets._scans import read_scan
from asdkit.datasets._text import read_numbers

NAMES = ["Left Insula", "Précuneus", "Vermis_3", "PCC"]


@pytest.fixture(params=[12, 400], ids=["short", "long"])
def scan(request):
    values = np.random.default_rng(0).normal(size=(request.param, 4)) * [1, 30, 900, 1]
    return pd.DataFrame(values.round(5), columns=NAMES)


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "scan.txt").write_bytes(text.encode(encoding))
        return tmp_path / "scan.txt"

    return save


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
    "scrubbed r row names": lambda s: plain(
        s.set_axis(s.index + s.index // 5), index=True, index_label=False
    ),
    "a title of numbers": lambda s: "2020 01 31\n" + plain(s),
    "spaces and decimal commas": lambda s: plain(s, sep=" ", decimal=","),
    "scientific": lambda s: plain(s, float_format="%.18e"),
}


@pytest.mark.parametrize("form", WITH_NAMES)
def test_forms_with_a_header(save, scan, form):
    table = read_numbers(save(WITH_NAMES[form](scan)))
    assert table.columns == NAMES
    np.testing.assert_array_equal(table.values, scan)


@pytest.mark.parametrize("separator", [",", "\t", " ", "   "])
@pytest.mark.parametrize(
    "header", [None, ["#10", "#11", "#17", "#26"], ["0", "1", "2", "3"]]
)
def test_no_header_or_one_of_numbers(save, scan, separator, header):
    text = plain(scan, header=header or False).replace(",", separator)
    table = read_numbers(save(text))
    assert table.columns == (header and [name.lstrip("#") for name in header])
    np.testing.assert_array_equal(table.values, scan)


def test_a_first_row_of_whole_numbers_is_data_among_whole_numbers(save, scan):
    whole = scan.abs().mul(100).astype(int)
    np.testing.assert_array_equal(
        read_numbers(save(plain(whole, header=False))).values, whole
    )


@pytest.mark.parametrize("region", [0, 2, 3])
@pytest.mark.parametrize("mark", ["n/a", "NaN", "nan", "", "#N/A"])
def test_uncovered_regions(save, scan, region, mark):
    scan.iloc[:, region] = np.nan
    table = read_numbers(save(plain(scan, sep="\t", na_rep=mark)))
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
def test_damage_is_named(save, scan, damage, message):
    with pytest.raises(ValueError, match=message):
        read_numbers(save(damage(scan)))


def test_other_encodings_are_named(save, scan):
    with pytest.raises(ValueError, match="UTF-8"):
        read_numbers(save(plain(scan), "utf-16"))


@pytest.mark.parametrize("separator", [",", "\t", ";", " "])
@pytest.mark.parametrize("mark", ["nan", "n/a", "NaN", "NA", ""])
@pytest.mark.parametrize("censored", [slice(0, 30), slice(10, 30), slice(10, 40)])
def test_censored_volumes_anywhere(save, separator, mark, censored):
    scan = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 111)).round(5))
    scan.iloc[censored] = np.nan
    path = save(plain(scan, sep=separator, na_rep=mark, header=False))
    np.testing.assert_array_equal(read_scan(path, None, False).values, scan.dropna())


CLOCKS = {
    "share of the scan": lambda rows: rows / len(rows),
    "even": lambda n: n * 0.72,
    "scrubbed": lambda n: (n + 2 * (n // 5)) * 2.0,
    "two runs": lambda n: n % (len(n) // 2) * 2.0,
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("place", [0, 4])
@pytest.mark.parametrize(
    "options", [{}, {"header": False}, {"index": True, "header": False}]
)
def test_clocks_are_no_regions(save, scan, clock, place, options):
    timed = scan.copy()
    timed.insert(place, "t", CLOCKS[clock](scan.index))
    table = read_scan(save(plain(timed, **options)), None, False)
    assert table.columns == (None if options else NAMES)
    np.testing.assert_array_equal(table.values, scan)


def test_a_clock_in_a_mostly_censored_or_transposed_file(save):
    rng = np.random.default_rng(0)
    scan = pd.DataFrame(rng.normal(size=(200, 4)).round(5), columns=NAMES)
    scan = scan.set_axis(scan.index * 0.8).rename_axis("seconds")
    kept = scan[rng.random(200) < 0.3]
    for text, transpose in [
        (plain(kept, index=True), False),
        (plain(kept.reindex(scan.index), index=True), False),
        (plain(kept.reset_index().T, index=True, header=False), True),
    ]:
        table = read_scan(save(text), None, transpose)
        assert table.columns == NAMES
        np.testing.assert_array_equal(table.values, kept)


def test_a_region_called_t_and_a_drifting_one_are_no_clocks(save, scan):
    scan = scan.set_axis(list("TFPO"), axis=1).assign(F=scan["PCC"] + scan.index / 9)
    assert read_scan(save(plain(scan)), None, False).columns == list("TFPO")


def test_one_column_with_decimal_commas_is_not_taken_for_two(save, scan):
    for header, message in [(True, "1 names above 2"), (False, "decimal commas")]:
        with pytest.raises(ValueError, match=message):
            read_numbers(
                save(plain(scan[["PCC"]], sep=";", decimal=",", header=header))
            )
