"""Feature tables on their way into and out of an estimator."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from asdkit._phenotypes import find_phenotype, require_phenotype

Fit = TypeVar("Fit", bound=Callable[..., Any])

_MOST_NAMED = 5


def unfitted_on_failure(fit: Fit) -> Fit:
    """Make a ``fit`` that raises leave no mixture of old and new fitted attributes."""

    @wraps(fit)
    def guarded(self: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            raise

    return cast(Fit, guarded)


def validate_features(
    estimator: BaseEstimator | None,
    X: Any,
    *,
    reset: bool = True,
    dtype: DTypeLike | list[DTypeLike] = np.float64,
    **check_params: Any,
) -> NDArray[Any]:
    """Return X as a finite 2-D array, or name the subjects and columns at fault.

    With an estimator, the columns are recorded (``reset``) or checked against the
    recorded ones. The array may share memory with X and be read-only.
    """
    if isinstance(X, pd.Series | list | tuple) and np.ndim(next(iter(X), 0)) == 2:
        raise ValueError(
            "X holds time series, but one row of features per subject is needed. "
            "Put asdkit.Connectivity() before this step."
        )
    if isinstance(X, pd.DataFrame):
        _refuse_text_columns(X)
    if estimator is not None:
        validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)
    values = check_array(
        _plain_values(X),
        dtype=dtype,
        ensure_all_finite=False,
        estimator=estimator,
        input_name="X",
        **check_params,
    )
    if estimator is not None:
        _check_width(estimator, values.shape[1], reset)
    _refuse_non_finite(values, X)
    return values


def numeric_phenotype(X: Any, name: str) -> NDArray[np.float64]:
    """Return an index level as numbers, with NaN for missing, or name the others."""
    values = require_phenotype(X, name)
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = np.flatnonzero(~np.isfinite(numbers) & values.notna().to_numpy())
    if len(bad):
        found = values.iloc[bad[0]]
        advice = " Write decimals with a point." if "," in str(found) else ""
        raise ValueError(
            f"The phenotype {name!r} must be a finite number or missing, but is "
            f"{found!r} in {name_rows(X, bad)}.{advice}"
        )
    return numbers


def like_input(values: NDArray[Any], X: Any, columns: Any) -> Any:
    """Return a frame on X's index if X is pandas, and the array otherwise."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return pd.DataFrame(values, index=X.index, columns=columns, copy=False)
    return values


def input_feature_names(
    estimator: BaseEstimator, input_features: Any = None
) -> NDArray[np.object_]:
    """Return a fitted estimator's input columns: its names, or x0, x1, and so on."""
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)


def name_rows(X: Any, rows: Sequence[int] | NDArray[np.intp]) -> str:
    """Name rows for a message: by subject if the index has one, else by position."""
    subjects = find_phenotype(X, "subject")
    noun = "row" if subjects is None else "subject"
    labels = list(rows) if subjects is None else subjects.iloc[list(rows)].tolist()
    return f"{noun}{'s' if len(labels) > 1 else ''} {name_some(labels)}"


def name_some(items: Sequence[Any]) -> str:
    """List the first few items for a message, and count the rest."""
    named = ", ".join(str(item) for item in items[:_MOST_NAMED])
    rest = len(items) - _MOST_NAMED
    return f"{named} and {rest} more" if rest > 0 else named


def _plain_values(X: Any) -> Any:
    # scikit-learn inspects a frame column by column, which is slow on wide ones.
    if isinstance(X, pd.DataFrame) and all(
        isinstance(dtype, np.dtype) for dtype in set(X.dtypes.to_numpy())
    ):
        return X.to_numpy()
    return X


def _check_width(estimator: BaseEstimator, width: int, reset: bool) -> None:
    if reset:
        estimator.n_features_in_ = width
    elif width != getattr(estimator, "n_features_in_", width):
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def _refuse_text_columns(X: pd.DataFrame) -> None:
    dtypes = X.dtypes.to_numpy()
    if all(pd.api.types.is_numeric_dtype(dtype) for dtype in set(dtypes)):
        return
    text = [
        repr(name)
        for name, column in X.items()
        if not pd.api.types.is_numeric_dtype(column.infer_objects())
    ]
    if text:
        raise ValueError(
            f"X has columns that hold text, not numbers: {name_some(text)}. X holds "
            "imaging features only; move phenotypes to the row index with "
            "asdkit.with_phenotypes(X, site=...) or X.set_index(..., append=True)."
        )


def _refuse_non_finite(values: NDArray[Any], X: Any) -> None:
    # The extremes carry any NaN or infinity, and need no array of X's size.
    if np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        return
    finite = np.isfinite(values)
    rows = np.flatnonzero(~finite.all(axis=1))
    columns = np.flatnonzero(~finite.all(axis=0))
    names = X.columns[columns] if isinstance(X, pd.DataFrame) else columns
    cause = "NaN" if np.isnan(values).any() else "infinity"
    raise ValueError(
        f"X contains {cause} in {name_rows(X, rows)}; columns affected: "
        f"{name_some([repr(name) for name in names.tolist()])}."
    )
