import numpy as np
import pandas as pd
import pytest

from asdkit import with_phenotypes
from asdkit._phenotypes import find_phenotype, require_phenotype, subject_groups


def test_levels_are_added_kept_and_replaced():
    X = with_phenotypes(np.eye(3), Site=["a", "b", "a"], age=[9, 10, None])
    Y = with_phenotypes(X, site="c", sex=None)
    assert X.index.names == ["Site", "age"]
    assert Y.index.names == ["age", "site", "sex"]
    assert find_phenotype(Y, "SITE").tolist() == ["c"] * 3
    assert find_phenotype(Y, "sex").isna().all()
    np.testing.assert_array_equal(find_phenotype(Y, "age"), [9, 10, np.nan])
    np.testing.assert_array_equal(Y, np.eye(3))


@pytest.mark.parametrize("lengths", [(5, 5), (5, 7)])
def test_time_series_become_one_cell_each(lengths):
    X = with_phenotypes([np.ones((n, 3)) for n in lengths], site=["a", "b"])
    assert [scan.shape for scan in X] == [(n, 3) for n in lengths]


def test_a_series_is_matched_by_subject_not_by_order():
    X = pd.DataFrame(np.eye(3), index=pd.Index([7, 8, 9], name="subject"))
    age = pd.Series([30, 10, 20], index=pd.Index([9, 7, 8], name="subject"))
    assert find_phenotype(with_phenotypes(X, age=age), "age").tolist() == [10, 20, 30]
    twice = with_phenotypes(X, site="a")
    assert find_phenotype(with_phenotypes(twice, age=age), "age").tolist() == [
        10,
        20,
        30,
    ]


@pytest.mark.parametrize("in_table", ["SUB_ID", None])
@pytest.mark.parametrize("in_x", ["Subject", None])
def test_ids_are_matched_whatever_their_name(in_x, in_table):
    X = pd.DataFrame(np.eye(3), index=pd.Index([7, 8, 9], name=in_x))
    age = pd.Series([30, 10, 20, 40], index=pd.Index([9, 7, 8, 6], name=in_table))
    for rows in [X, with_phenotypes(X, site="a")] if in_x else [X]:
        found = find_phenotype(with_phenotypes(rows, age=age), "age")
        assert found.tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("ids", "age"),
    [
        (["07", "08", "09"], pd.Series({9: 30, 8: 20, 7: 10})),
        ([7.0, 8.0, 9.0], {"9": 30, "8": 20, "7": 10}),
        ([0, 1, 2], {2: 30, 1: 20, 0: 10}),
        (list("abc"), pd.Series([30, 30, 10, 20], index=list("ccab"))),
        (list("aab"), pd.Series([10, 20, 30], pd.Index(list("aab"), name="subject"))),
    ],
)
def test_ids_match_as_text_in_a_mapping_and_when_they_repeat(ids, age):
    X = with_phenotypes(with_phenotypes(np.eye(3), subject=ids), age=age)
    assert find_phenotype(X, "age").tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("cbx", "no value for subject a"),
        ("xyz", "no value for subject a"),
        ("bba", "several values for subject b"),
    ],
)
def test_ids_that_do_not_match_never_fall_back_to_row_order(ids, message):
    X = with_phenotypes(np.eye(3), subject=list("abb"))
    with pytest.raises(ValueError, match=message):
        with_phenotypes(X, age=pd.Series([30, 20, 10], index=list(ids)))


def test_the_columns_of_a_filtered_table_go_by_row_order():
    age = pd.Series([10, 20, 30], index=[1, 2, 5])
    for level in {"subject": [50, 51, 52]}, {"site": [5, 2, 1]}:
        X = with_phenotypes(with_phenotypes(np.eye(3), **level), age=age)
        assert find_phenotype(X, "age").tolist() == [10, 20, 30]


def test_row_numbers_are_no_ids():
    age = pd.Series([30, 10, 20]).sort_values()
    for X in np.eye(3), with_phenotypes(np.eye(3), subject=[0, 1, 2]):
        found = find_phenotype(with_phenotypes(X, age=age), "age")
        assert found.tolist() == [10, 20, 30]


def test_a_series_of_other_subjects_is_refused():
    X = pd.DataFrame(np.eye(2), index=pd.Index([7, 8], name="subject"))
    age = pd.Series([30, 10], index=pd.Index([9, 7], name="subject"))
    with pytest.raises(ValueError, match=r"'age' has no value for subject 8"):
        with_phenotypes(X, age=age)


def test_a_column_of_the_wrong_length_is_named():
    with pytest.raises(ValueError, match=r"'site' has shape \(2,\), but X has 3 rows"):
        with_phenotypes(np.eye(3), site=["a", "b"])


def test_an_absent_phenotype_says_how_to_attach_it():
    with pytest.raises(ValueError, match=r"with_phenotypes\(X, site=\.\.\.\)"):
        require_phenotype(np.eye(3), "site")


def test_only_a_shared_subject_groups_rows():
    X = np.eye(4)
    assert subject_groups(with_phenotypes(X, subject=[1, 2, None, None])) is None
    groups = subject_groups(with_phenotypes(X, subject=["a", None, "a", None]))
    assert groups.tolist() == [0, 1, 0, 2]


def test_slices_of_a_table_can_be_labelled_and_joined_again():
    table = pd.DataFrame(np.eye(4))
    parts = with_phenotypes(table[:2], site="A"), with_phenotypes(table[2:], site="B")
    assert pd.concat(parts).index.get_level_values("site").tolist() == list("AABB")


@pytest.mark.parametrize("ids", [[1, 2, 4, 5], ["003", "001", "002", "004"]])
def test_a_filtered_tables_row_numbers_are_not_taken_for_ids(ids):
    rows = [0, 1, 3, 4] if ids[0] == 1 else [1, 2, 3, 4]
    kept = pd.DataFrame({"id": ids, "age": [30, 10, 20, 40]}, index=rows)
    X = with_phenotypes(with_phenotypes(np.eye(4), subject=kept["id"]), age=kept["age"])
    assert X.index.get_level_values("age").tolist() == [30, 10, 20, 40]
