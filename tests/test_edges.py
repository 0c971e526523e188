import numpy as np
import pytest
from nilearn.connectome import sym_matrix_to_vec

from asdkit._edges import count_regions, edge_names, regions_of, to_edges, to_matrices


def test_edges_are_in_nilearns_order():
    edges = np.arange(20.0).reshape(2, 10)
    matrices = to_matrices(edges)
    np.testing.assert_array_equal(sym_matrix_to_vec(matrices, True), edges)
    np.testing.assert_array_equal(to_edges(matrices), edges)


def test_regions_are_read_back_from_edge_names():
    names = edge_names(["a", "b", "c"])
    assert names.tolist() == ["b -- a", "c -- a", "c -- b"]
    assert regions_of(names) == ["a", "b", "c"]
    assert regions_of(["x0", "x1", "x2"]) is None
    with pytest.raises(ValueError, match="Do not sort"):
        regions_of(names[::-1])


def test_a_width_that_is_no_triangle_names_its_neighbours():
    with pytest.raises(ValueError, match="4 regions have 6 edges and 5 have 10"):
        count_regions(7)
