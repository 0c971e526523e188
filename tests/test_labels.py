import numpy as np
import pandas as pd
import pytest

from asdkit._labels import encode_labels


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([1, None, 0, 1], [0, 1]),
        (np.array([1, np.nan, -1, 1]), [-1, 1]),
        (["td", np.nan, "asd", "td"], ["asd", "td"]),
        (pd.Series([2, None, 1, 2], dtype="Int64"), [1, 2]),
        (pd.Series(["td", None, "asd", "td"], dtype="category"), ["asd", "td"]),
        ([True, None, False, True], [False, True]),
    ],
)
def test_missing_labels_are_unlabelled(y, classes):
    found, codes = encode_labels(y)
    assert found.tolist() == classes
    assert codes.tolist() == [1, -1, 0, 1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 1, None], "only one class, 1"),
        ([None, None], "no label"),
        ([0, 1, -1], "NaN"),
        ([0.5, 1.2, 3.3], "continuous"),
        ([0, 1, np.inf], "infinity"),
        (np.array(["asd", "td", np.nan]), "the text 'nan'"),
        (["asd", "td", " "], "the text ' '"),
        (["asd", "td", "NA"], "'NA' beside other classes"),
        (["0", "1", "None"], "'None' beside other classes"),
        ([0.0, 1.0, -9999.0], "-9999.0 beside other classes"),
    ],
)
def test_unusable_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y)


def test_numbers_held_as_objects_are_classes_without_a_none_too():
    labels = pd.Series([1, 0, None], dtype=object)
    assert encode_labels(labels[:2])[0].tolist() == [0, 1]


def test_none_can_be_the_diagnosis_of_controls():
    assert encode_labels(["ASD", "None"])[0].tolist() == ["ASD", "None"]
