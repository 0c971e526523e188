"""The transformer from connectivity to graph measures."""

import itertools
import math
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from asdkit._edges import numbered_regions, regions_of
from asdkit._validation import input_feature_names, like_input, name_rows
from asdkit.graph._bitsets import Floats, count_edges, threshold
from asdkit.graph._external import Measure, resolve_measures
from asdkit.graph._input import Connectomes, read_connectomes
from asdkit.graph._measures import Graphs
from asdkit.graph._parameters import name_density, read_densities, read_partition

# A batch is some milliseconds' work and a few megabytes, whatever the cohort's size.
_BATCH_ENTRIES = 2**22
_BATCH_SUBJECTS = 128


class GraphTheoryFeatures(TransformerMixin, BaseEstimator):
    """Graph-theory measures of each subject's strongest connections.

    The connectivity matrix is taken as it is, negated or absolute; the strongest share
    of its edges is kept and binarised; and measures of that graph become the features
    [1]_. Nothing is learned: a subject's features depend on its own matrix alone.

    Parameters
    ----------
    sign : {"pos", "neg", "abs"}, default="pos"
        Keep the most positive, the most negative or the largest absolute values.
    density : float or list of float, default=0.2
        Share of all possible edges to keep. Ties go to the earlier edge, and an exact
        zero is never an edge.
    measures : list, default=None
        None gives ``"path_length"``, ``"efficiency"``, ``"transitivity"``,
        ``"assortativity"`` and, for each region, ``"clustering"``, ``"betweenness"``,
        ``"eigenvector"``, ``"participation"`` and ``"module_zscore"``. Also built in
        are ``"modularity"`` and, for each region, ``"degree"``,
        ``"local_efficiency"``, ``"nodal_efficiency"`` and ``"module"``. An item may
        also be the name of a bctpy function, a callable from the adjacency matrix to a
        number or an array, or a ``(name, measure)`` pair.
    strict : bool, default=True
        Keep only edges of the chosen sign, and warn if subjects have too few for the
        density. False fills the density by rank, whatever the sign.
    average : bool, default=False
        Average each measure over the densities, instead of giving them side by side.
    partition : array-like of shape (n_regions,) or mapping, default=None
        Each region's module, such as its known network, in the regions' order or by
        their names. None finds each graph's modules with Louvain's method.
    n_jobs : int, default=None
        Number of threads over subjects. It does not change the result.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    regions_ : list of str
        The regions' names, from the columns of X, or their positions from 0.
    densities_ : ndarray of shape (n_densities,)
        The densities.
    n_edges_ : ndarray of shape (n_densities,)
        The number of edges that each density asks for.
    n_features_in_ : int
        Number of possible edges, ``n_regions * (n_regions - 1) / 2``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The edges' names, if X had them.

    Notes
    -----
    Measures are on bctpy's scales. Path length is the mean over reachable pairs and
    efficiency the mean over all pairs. A measure that a graph leaves undefined is 0.

    References
    ----------
    .. [1] A. Kazeminejad and R. C. Sotero (2020). The importance of anti-correlations
       in graph theory based classification of autism spectrum disorder.

    Examples
    --------
    >>> import pandas as pd
    >>> from asdkit.graph import GraphTheoryFeatures
    >>> X = pd.DataFrame({"b -- a": [0.8], "c -- a": [-0.3], "c -- b": [0.5]})
    >>> graph = GraphTheoryFeatures(density=0.7, measures=["path_length", "degree"])
    >>> graph.fit_transform(X)
       path_length  degree[a]  degree[b]  degree[c]
    0     1.333333        1.0        2.0        1.0
    """

    subjectwise = True

    def __init__(
        self,
        sign: str = "pos",
        density: Any = 0.2,
        measures: Any = None,
        *,
        strict: bool = True,
        average: bool = False,
        partition: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.sign = sign
        self.density = density
        self.measures = measures
        self.strict = strict
        self.average = average
        self.partition = partition
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and record the regions.

        Parameters
        ----------
        X : array-like of shape (n_subjects, n_edges) or (n_subjects, n, n)
            Edges in nilearn's order without the diagonal, or symmetric matrices.
        y : None
            Ignored.

        Returns
        -------
        self : GraphTheoryFeatures
            The fitted transformer.
        """
        self._fit(X)
        return self

    def transform(self, X: Any) -> Any:
        """Compute the measures.

        Parameters
        ----------
        X : array-like of shape (n_subjects, n_edges) or (n_subjects, n, n)
            Connectivity between the regions seen in ``fit``.

        Returns
        -------
        features : ndarray or DataFrame of shape (n_subjects, n_features_out)
            A frame with the index of X if X is pandas.
        """
        check_is_fitted(self, "regions_")
        connectomes = read_connectomes(self, X, reset=False)
        if connectomes.n_regions != len(self.regions_):
            raise ValueError(
                f"X has {connectomes.n_regions} regions, but {type(self).__name__} was "
                f"fitted on {len(self.regions_)}."
            )
        if self._named and connectomes.regions not in (None, self.regions_):
            raise ValueError("X has other region names, or another order, than in fit.")
        return self._transform(connectomes, X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, then compute the measures.

        Parameters
        ----------
        X : array-like of shape (n_subjects, n_edges) or (n_subjects, n, n)
            Edges in nilearn's order without the diagonal, or symmetric matrices.
        y : None
            Ignored.

        Returns
        -------
        features : ndarray or DataFrame of shape (n_subjects, n_features_out)
            A frame with the index of X if X is pandas.
        """
        return self._transform(self._fit(X), X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the features ``"<measure>"`` or ``"<measure>[<region>]"``.

        Densities side by side add ``"@<density>"``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The edges' names. They name the regions if X had no names in ``fit``.

        Returns
        -------
        names : ndarray of shape (n_features_out,)
            The names, by density, then measure, then region.
        """
        check_is_fitted(self, "regions_")
        regions = self.regions_
        if input_features is not None:
            regions = (
                regions_of(list(input_feature_names(self, input_features))) or regions
            )
        names = [
            name
            for measure, _, shape in self._columns
            for name in _name_entries(measure, shape, regions)
        ]
        if self._n_blocks > 1:
            suffixes = [f"@{name_density(density)}" for density in self.densities_]
            names = [name + suffix for suffix in suffixes for name in names]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _fit(self, X: Any) -> Connectomes:
        if self.sign not in ("pos", "neg", "abs"):
            raise ValueError(f"sign must be 'pos', 'neg' or 'abs'. Got {self.sign!r}.")
        for name in ("strict", "average"):
            if (value := getattr(self, name)) not in (True, False):
                raise ValueError(f"{name} must be True or False. Got {value!r}.")
        self.densities_ = read_densities(self.density)
        measures = resolve_measures(self.measures)
        connectomes = read_connectomes(self, X, reset=True)
        regions = connectomes.regions or numbered_regions(connectomes.n_regions)
        self.n_edges_ = count_edges(self.densities_, len(regions))
        self._named = connectomes.regions is not None
        self._partition = read_partition(self.partition, regions)
        self._n_blocks = 1 if self.average else len(self.densities_)
        self._betweenness = any(measure.source == "betweenness" for measure in measures)
        trial = partial(self._graphs, connectomes, slice(1))
        # Plain tuples, so that a saved model names no private class.
        self._columns = [
            (measure.name, measure.source, measure.find_shape(len(regions), trial))
            for measure in measures
        ]
        self.regions_ = regions
        return connectomes

    def _graphs(self, connectomes: Connectomes, rows: slice) -> Graphs:
        edges, n_regions = connectomes.edges(rows), connectomes.n_regions
        bits = threshold(edges, n_regions, self.n_edges_, self.sign, self.strict)
        return Graphs(bits, self._partition, self._betweenness)

    def _transform(self, connectomes: Connectomes, X: Any) -> Any:
        n_subjects, n_densities = len(connectomes), len(self.densities_)
        width = sum(math.prod(shape) for *_, shape in self._columns)
        features = np.empty((n_subjects, self._n_blocks, width))
        fills_density = np.empty((n_subjects, n_densities), bool)

        def process(rows: slice) -> int:
            graphs = self._graphs(connectomes, rows)
            n_edges = graphs.degree.sum(axis=1).reshape(-1, n_densities) // 2
            fills_density[rows] = n_edges == self.n_edges_
            start = 0
            for name, source, shape in self._columns:
                values = Measure(name, source).compute(graphs, shape)
                values = values.reshape(len(n_edges), n_densities, values.shape[1])
                _refuse_non_finite(values, name, X, rows)
                if self.average:
                    values = values.mean(axis=1, keepdims=True)
                features[rows, :, start : start + values.shape[2]] = values
                start += values.shape[2]
            return len(n_edges)

        batches = gen_batches(n_subjects, self._batch_size(n_subjects))
        parallel = Parallel(self.n_jobs, require="sharedmem", return_as="generator")
        with tqdm(total=n_subjects, unit="subject", disable=not self.verbose) as bar:
            for n_done in parallel(delayed(process)(rows) for rows in batches):
                bar.update(n_done)
        if self.strict and self.sign != "abs" and not fills_density.all():
            warnings.warn(self._describe_shortage(~fills_density), stacklevel=4)
        names = (
            self.get_feature_names_out()
            if isinstance(X, pd.DataFrame | pd.Series)
            else None
        )
        return like_input(features.reshape(n_subjects, -1), X, names)

    def _batch_size(self, n_subjects: int) -> int:
        if not all(Measure(name, source).built_in for name, source, _ in self._columns):
            return 1
        # A subject's own edges take as much memory as several graphs take time.
        entries = len(self.regions_) ** 2 * (len(self.densities_) + 3)
        share = math.ceil(n_subjects / effective_n_jobs(self.n_jobs))
        return max(1, min(_BATCH_ENTRIES // entries, _BATCH_SUBJECTS, share))

    def _describe_shortage(self, short: NDArray[np.bool_]) -> str:
        kind = {"pos": "positive", "neg": "negative"}[self.sign]
        lowest = name_density(self.densities_[short.any(axis=0)].min())
        densities = lowest if short.any(axis=0).sum() == 1 else f"{lowest} or above"
        return (
            f"{short.any(axis=1).sum()} of {len(short)} subjects have too few {kind} "
            f"correlations for a density of {densities}, so their graphs are sparser. "
            "Negative correlations are rare without global signal regression, and flat "
            "regions have no edges. Lower the density, or set strict=False to fill it "
            "by rank regardless of sign."
        )


def _name_entries(name: str, shape: tuple[int, ...], regions: list[str]) -> list[str]:
    if not shape:
        return [name]
    if shape == (len(regions),):
        return [f"{name}[{region}]" for region in regions]
    axes = [
        regions if size == len(regions) else numbered_regions(size) for size in shape
    ]
    return [f"{name}[{', '.join(entry)}]" for entry in itertools.product(*axes)]


def _refuse_non_finite(values: Floats, name: str, X: Any, rows: slice) -> None:
    faulty = np.flatnonzero(~np.isfinite(values).all(axis=(1, 2)))
    if len(faulty):
        subjects = name_rows(X, rows.start + faulty)
        raise ValueError(f"The measure {name!r} is not finite for {subjects}.")
