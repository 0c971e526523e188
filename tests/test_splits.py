import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from asdkit._splits import stratified_folds, validation_split

# Each person's class, where -1 is unlabelled, and number of scans.
people = st.lists(
    st.tuples(st.integers(-1, 2), st.integers(1, 3)), min_size=1, max_size=40
).filter(lambda people: any(code >= 0 for code, _ in people))


@given(people, st.integers(2, 10))
def test_people_stay_whole_and_every_class_is_trained_on(people, n_splits):
    classes, scans = np.transpose(people)
    codes, groups = np.repeat(classes, scans), np.repeat(range(len(scans)), scans)
    folds = stratified_folds(codes, groups, n_splits, 0)
    for train, test in [*folds, validation_split(codes, groups, 0.2, 0)]:
        assert sorted([*train, *test]) == np.flatnonzero(codes >= 0).tolist()
        assert not set(groups[train]) & set(groups[test])
        assert set(codes[train]) == set(codes) - {-1}


def test_folds_are_stratified_and_cover_each_row_once():
    codes = np.repeat([0, 1], [30, 20])
    tests = [test for _, test in stratified_folds(codes, None, 10, 0)]
    assert all(np.bincount(codes[test]).tolist() == [3, 2] for test in tests)
    assert sorted(np.concatenate(tests)) == list(range(50))
