"""The population graph (eq. 8), and the edges that new subjects add to it."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from asdkit._validation import validate_features
from asdkit.population._agreement import (
    Tolerances,
    choose_phenotypes,
    encode_phenotypes,
    multiply_by_agreement,
    read_phenotypes,
)
from asdkit.population._neighbors import strongest_edges
from asdkit.population._similarity import (
    SIMILARITIES,
    Similarity,
    fit_similarities,
    similarities,
)

Weights: TypeAlias = NDArray[np.float32] | sparse.csr_array

MOST_DENSE_NODES = 20_000
MOST_SPARSE_EDGES = 50_000_000
_MOST_FOR_WIDTH = 2048


def population_graph(
    X: Any,
    phenotypes: Any = "auto",
    similarity: Similarity = "dcor",
    *,
    n_neighbors: int | None = None,
) -> Weights:
    """Weigh the edge between every two subjects, as `PopulationGCNClassifier` does.

    A weight is the similarity of the two subjects' features times the number of
    phenotypes on which they agree (eq. 8 of Shao et al. 2021).

    Parameters
    ----------
    X : array-like of shape (n_subjects, n_features)
        Features, with the phenotypes as levels of the row index.
    phenotypes : "auto", list of str or mapping, default="auto"
        "auto" uses those of site, sex and handedness that the index has. A list names
        levels that must be equal. A mapping gives each a tolerance, or None:
        ``{"site": None, "age": 2}``. ``()`` means similarity alone. A missing value
        agrees with nothing.
    similarity : {"dcor", "correlation", "dcor-as-printed"} or callable, default="dcor"
        A Gaussian kernel of one minus the distance correlation, or of one minus
        Pearson's r; its width is the mean of those distances. "dcor-as-printed" is the
        kernel of the distance correlation itself, as eq. 9 has it, which gives alike
        subjects less weight. A callable takes two feature arrays and returns the
        symmetric, non-negative similarity of each pair of their rows.
    n_neighbors : int, default=None
        Keep an edge only if it is among this many strongest of either subject. None
        keeps all, for up to 20,000 subjects.

    Returns
    -------
    ndarray or scipy.sparse.csr_array of shape (n_subjects, n_subjects)
        Symmetric float32 weights, zero on the diagonal; sparse under ``n_neighbors``.

    Examples
    --------
    >>> from asdkit import population_graph, with_phenotypes
    >>> X = [[0.1, 0.5, 0.2], [0.2, 0.6, 0.1], [0.7, 0.1, 0.4]]
    >>> X = with_phenotypes(X, site=["NYU", "NYU", "UM"], sex=["male"] * 3)
    >>> population_graph(X, similarity="correlation").round(1)
    array([[0. , 2. , 0.3],
           [2. , 0. , 0.4],
           [0.3, 0.4, 0. ]], dtype=float32)
    """
    features = validate_features(None, X, dtype=[np.float64, np.float32])
    rule = EdgeRule(choose_phenotypes(X, phenotypes), similarity, n_neighbors)
    values = read_phenotypes(X, len(features), rule.tolerances)
    nodes = Nodes(features, encode_phenotypes(values, rule.tolerances))
    return fit_graph(nodes, rule)[0]


class Nodes(NamedTuple):
    """Subjects' features and encoded phenotypes, a row each."""

    features: NDArray[Any]
    phenotypes: NDArray[np.float64]

    def take(self, rows: Any) -> "Nodes":
        """Return these subjects alone."""
        return Nodes(self.features[rows], self.phenotypes[rows])


@dataclass(frozen=True)
class EdgeRule:
    """How subjects are linked. Only the kernel's width is learned, by `fit_graph`."""

    tolerances: Tolerances
    similarity: Similarity
    n_neighbors: int | None
    width: float | None = None

    def __post_init__(self) -> None:
        if not (callable(self.similarity) or str(self.similarity) in SIMILARITIES):
            raise ValueError(
                f"similarity must be one of {SIMILARITIES} or a callable; got "
                f"{self.similarity!r}."
            )
        count = self.n_neighbors
        if not (count is None or (isinstance(count, Integral) and count > 0)):
            raise ValueError(
                f"n_neighbors must be None or an int above 0; got {count!r}."
            )

    def weigh(self, rows: Nodes, columns: Nodes | None = None) -> NDArray[np.float32]:
        """Return the weights from these subjects to others, or among themselves."""
        others = None if columns is None else columns.features
        weights = similarities(rows.features, others, self.similarity, self.width)
        return _apply_phenotypes(weights, rows, columns, self.tolerances)


def fit_graph(nodes: Nodes, rule: EdgeRule) -> tuple[Weights, float | None]:
    """Return the graph of these subjects, and the kernel width that they set."""
    n_nodes, n_neighbors = len(nodes.features), rule.n_neighbors
    _refuse_oversized(n_nodes, n_neighbors)
    if n_neighbors is None or n_nodes <= _MOST_FOR_WIDTH:
        dense, width = fit_similarities(nodes.features, rule.similarity)
        _apply_phenotypes(dense, nodes, None, rule.tolerances)
        if n_neighbors is None:
            return dense, width
        edges = strongest_edges(lambda i, j: dense[i, j], dense.shape, n_neighbors)
    else:
        sample = np.linspace(0, n_nodes - 1, _MOST_FOR_WIDTH).astype(np.intp)
        width = fit_similarities(nodes.features[sample], rule.similarity)[1]
        rule = replace(rule, width=width)
        edges = strongest_edges(
            lambda i, j: rule.weigh(nodes.take(i), None if i == j else nodes.take(j)),
            (n_nodes, n_nodes),
            n_neighbors,
            symmetric=True,
        )
    return edges.maximum(edges.T), width


def link_separately(new: Nodes, fitted: Nodes, rule: EdgeRule) -> Weights:
    """Return each new subject's edges to the fitted subjects, a row each."""
    if rule.n_neighbors is None:
        return rule.weigh(new, fitted)
    return strongest_edges(
        lambda i, j: rule.weigh(new.take(i), fitted.take(j)),
        (len(new.features), len(fitted.features)),
        rule.n_neighbors,
    )


def extend_graph(graph: Weights, new: Nodes, fitted: Nodes, rule: EdgeRule) -> Weights:
    """Append new subjects to a graph. The edges that it has stay as they are."""
    n_new, n_fitted = len(new.features), len(fitted.features)
    n_nodes = n_fitted + n_new
    _refuse_oversized(n_nodes, rule.n_neighbors, extending=True)
    if rule.n_neighbors is None:
        links = rule.weigh(new, fitted)
        extended = np.empty((n_nodes, n_nodes), dtype=np.float32)
        extended[:n_fitted, :n_fitted], extended[:n_fitted, n_fitted:] = graph, links.T
        extended[n_fitted:] = np.hstack([links, rule.weigh(new)])
        return extended

    nodes = Nodes(*map(np.concatenate, zip(fitted, new, strict=True)))

    def weigh(rows: slice, columns: slice) -> NDArray[np.float32]:
        weights = rule.weigh(new.take(rows), nodes.take(columns))
        own = n_fitted + np.arange(rows.start, rows.stop)
        weights[own[:, None] == np.arange(columns.start, columns.stop)] = 0
        return weights

    links = strongest_edges(weigh, (n_new, n_nodes), rule.n_neighbors)
    widened = sparse.hstack(
        [graph, sparse.csr_array((n_fitted, n_new), dtype=np.float32)]
    )
    edges = sparse.vstack([widened, links], format="csr")
    return edges.maximum(edges.T)


def _apply_phenotypes(
    weights: NDArray[np.float32],
    rows: Nodes,
    columns: Nodes | None,
    tolerances: Tolerances,
) -> NDArray[np.float32]:
    """Turn similarities into edge weights, in place."""
    if columns is None:
        np.fill_diagonal(weights, 0)
        columns = rows
    multiply_by_agreement(weights, rows.phenotypes, columns.phenotypes, tolerances)
    return weights


def _refuse_oversized(
    n_nodes: int, n_neighbors: int | None, extending: bool = False
) -> None:
    if n_neighbors is None and n_nodes > MOST_DENSE_NODES:
        problem = (
            f"A dense graph of {n_nodes:,} subjects needs {4e-9 * n_nodes**2:,.1f} GB "
            f"of memory a copy; the limit is {MOST_DENSE_NODES:,} subjects. Use a "
            "sparse graph, such as n_neighbors=10 with similarity='correlation'"
        )
    elif n_neighbors and n_nodes * min(n_neighbors, n_nodes) > MOST_SPARSE_EDGES:
        problem = (
            f"{n_nodes:,} subjects with n_neighbors={n_neighbors:,} exceed the limit "
            f"of {MOST_SPARSE_EDGES:,} edges. Lower n_neighbors to "
            f"{MOST_SPARSE_EDGES // n_nodes:,} or less"
        )
    else:
        return
    alternative = ", or predict with inference='independent'" if extending else ""
    raise ValueError(f"{problem}{alternative}.")
