"""Principal components of edges, in time and memory linear in the subjects."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.decomposition import KernelPCA

MOST_FITTED_ROWS = 3000


class SampledKernelPCA(KernelPCA):
    """``KernelPCA`` whose Gram matrix holds at most 3,000 evenly spaced rows."""

    def fit(self, X: Any, y: Any = None) -> Self:
        if len(X) > MOST_FITTED_ROWS:
            rows = np.arange(MOST_FITTED_ROWS) * len(X) // MOST_FITTED_ROWS
            X = X.iloc[rows] if isinstance(X, pd.DataFrame) else np.asarray(X)[rows]
        return super().fit(X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        if len(X) > MOST_FITTED_ROWS:
            return self.fit(X).transform(X)
        return super().fit_transform(X)
