"""The ``Connectivity`` transformer."""

from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from asdkit._edges import edge_names, numbered_regions, to_edges
from asdkit._validation import like_input, name_some
from asdkit.connectivity import _measures
from asdkit.connectivity._geometry import geometric_mean, inverse_root, tangent_vector
from asdkit.connectivity._measures import Shrinkage
from asdkit.connectivity._scans import FEWEST_TIMES, Matrix, Scans

# Each kind's matrix, and the shrinkage that "auto" stands for.
KINDS = {
    "correlation": (_measures.correlation, None),
    "pearson": (_measures.correlation, 0.0),
    "partial": (_measures.partial_correlation, None),
    "logarithm": (_measures.logarithm, 0.5),
    "tangent": (_measures.covariance, 0.5),
}
# Keeps Fisher's z finite for regions with identical signals.
LARGEST_R = 1 - 1e-7


class Connectivity(TransformerMixin, BaseEstimator):
    """Turn each subject's regional time series into one row of edges.

    X is a sequence of (n_times, n_regions) tables of any lengths. A square,
    symmetric table is taken as a ready correlation matrix. Edges come in nilearn's
    order, without the diagonal. A Series gives a frame on the same index, with
    columns that name both regions; anything else gives an array.

    Parameters
    ----------
    kind : {"correlation", "pearson", "partial", "logarithm", "tangent"}, \
default="correlation"
        ``"correlation"`` and ``"partial"`` are nilearn's Ledoit-Wolf correlation and
        partial correlation, and ``"pearson"`` is Pearson's r. ``"logarithm"`` is the
        matrix logarithm of the shrunk correlation matrix. ``"tangent"`` first whitens
        that matrix by a reference fitted on the training subjects.
    shrinkage : "auto", "ledoit-wolf" or float in [0, 1), default="auto"
        A number s replaces Pearson's matrix R by (1 - s) R + s I. ``"auto"`` is
        Ledoit-Wolf for ``"correlation"`` and ``"partial"``, 0 for ``"pearson"``, and
        0.5 for ``"logarithm"`` and ``"tangent"``. Ledoit-Wolf needs time series, and
        leaves a ready matrix as it is.
    reference : {"mean", "geometric"}, default="mean"
        The tangent space's reference: the arithmetic or the geometric mean.
        ``"geometric"`` with ``shrinkage="ledoit-wolf"`` gives nilearn's values.
    fisher_z : bool, default=False
        Apply Fisher's z (arctanh). Only for the three kinds of correlation.
    window : int, optional
        Average the edges of overlapping windows of this many time points, at most the
        shortest scan's. Their expected values then do not depend on a scan's length.

    Attributes
    ----------
    n_regions_ : int
        The number of regions.
    regions_ : ndarray of shape (n_regions,) or None
        The tables' column names, if they have any.
    reference_ : ndarray of shape (n_regions, n_regions)
        The fitted reference. Only for ``kind="tangent"``.

    Examples
    --------
    >>> from asdkit import Connectivity
    >>> from asdkit.datasets import make_cohort
    >>> cohort = make_cohort(n_subjects=30, n_regions=10, random_state=0)
    >>> Connectivity().fit_transform(cohort.timeseries).shape
    (30, 45)
    """

    def __init__(
        self,
        kind: str = "correlation",
        *,
        shrinkage: str | float = "auto",
        reference: str = "mean",
        fisher_z: bool = False,
        window: int | None = None,
    ) -> None:
        self.kind = kind
        self.shrinkage = shrinkage
        self.reference = reference
        self.fisher_z = fisher_z
        self.window = window

    @property
    def subjectwise(self) -> bool:
        """Whether each row of the output depends on its own subject alone."""
        return self.kind != "tangent"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record the regions and, for ``kind="tangent"``, fit the reference.

        Parameters
        ----------
        X : sequence of array-like of shape (n_times, n_regions)
            One table per subject.
        y : None
            Ignored.

        Returns
        -------
        self : Connectivity
            The fitted transformer.
        """
        self._check_parameters()
        scans = Scans(X)
        if self.kind == "tangent" and self.reference == "geometric":
            self.reference_ = geometric_mean(list(scans.map(self._matrix)))
        elif self.kind == "tangent":
            self.reference_ = np.divide(sum(scans.map(self._matrix)), len(scans))
        self.n_regions_, self.regions_ = scans.n_regions, scans.regions
        return self

    def transform(self, X: Any) -> Any:
        """Compute the edges.

        Parameters
        ----------
        X : sequence of array-like of shape (n_times, n_regions)
            One table per subject.

        Returns
        -------
        ndarray or DataFrame of shape (n_subjects, n_regions * (n_regions - 1) / 2)
            One row of edges per subject.
        """
        check_is_fitted(self)
        scans = Scans(X)
        self._check_regions(scans)
        whitening = inverse_root(self.reference_) if self.kind == "tangent" else None

        def embed(scan: Matrix) -> Matrix:
            matrix = self._matrix(scan)
            return matrix if whitening is None else tangent_vector(matrix, whitening)

        matrices = scans.map(partial(_measures.window_mean, embed, self.window))
        names = self.get_feature_names_out()
        edges = np.empty((len(scans), len(names)))
        for row, matrix in zip(edges, matrices, strict=True):
            row[:] = to_edges(matrix)
        if self.fisher_z:
            np.arctanh(edges.clip(-LARGEST_R, LARGEST_R, out=edges), out=edges)
        return like_input(edges, X, names)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name each edge ``"<region> -- <region>"``; unnamed regions count from 0.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_edges,)
            The edges' names.
        """
        check_is_fitted(self)
        if self.regions_ is None:
            return edge_names(numbered_regions(self.n_regions_))
        return edge_names(self.regions_.tolist())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def _matrix(self, scan: Matrix) -> Matrix:
        measure, automatic = KINDS[self.kind]
        named: dict[Any, Shrinkage] = {"auto": automatic, "ledoit-wolf": None}
        if isinstance(self.shrinkage, str):
            return measure(scan, named[self.shrinkage])
        return measure(scan, self.shrinkage)

    def _check_parameters(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"kind must be one of {list(KINDS)}; got {self.kind!r}.")
        if self.shrinkage not in ("auto", "ledoit-wolf") and not (
            isinstance(self.shrinkage, Real) and 0 <= float(self.shrinkage) < 1
        ):
            raise ValueError(
                "shrinkage must be 'auto', 'ledoit-wolf' or a number in [0, 1); got "
                f"{self.shrinkage!r}."
            )
        if self.reference not in ("mean", "geometric"):
            raise ValueError(
                f"reference must be 'mean' or 'geometric'; got {self.reference!r}."
            )
        if self.window is not None:
            check_scalar(self.window, "window", Integral, min_val=FEWEST_TIMES)
        if self.fisher_z and self.kind in ("logarithm", "tangent"):
            raise ValueError(f"fisher_z needs correlations, not kind={self.kind!r}.")

    def _check_regions(self, scans: Scans) -> None:
        if scans.n_regions != self.n_regions_:
            raise ValueError(
                f"The scans have {scans.n_regions} regions, but Connectivity was "
                f"fitted on {self.n_regions_}. Use the same atlas."
            )
        if self.regions_ is None or scans.regions is None:
            return
        unknown = sorted(set(scans.regions) - set(self.regions_))
        if unknown:
            raise ValueError(
                f"The scans have regions that were not seen in fit: "
                f"{name_some(unknown)}. Use the same atlas and region names."
            )
        if not np.array_equal(scans.regions, self.regions_):
            raise ValueError(
                "The scans' regions are in another order than in fit. Reorder each "
                "table's columns to match `regions_`."
            )
