"""ComBat's parametric empirical Bayes (Johnson, Li and Rabinovic, 2007)."""

import numpy as np

from asdkit.harmonization._design import Matrix

MOST_ITERATIONS = 100
TOLERANCE = 1e-8


def site_effects(
    residuals: Matrix, pooled_sd: Matrix, n_people: int
) -> tuple[Matrix, Matrix]:
    """Return one site's shift and relative spread, shrunk towards all features'.

    ``residuals`` are the site's rows less the grand mean and the covariates. Repeat
    scans are no independent evidence, so the sample's size is ``n_people``.
    """
    shifts, spreads = residuals.mean(axis=0), np.ones(residuals.shape[1])
    varies = pooled_sd > 0
    if varies.sum() < 2:
        return shifts, spreads
    means = shifts[varies] / pooled_sd[varies]
    scans_each = len(residuals) / n_people
    variances = residuals.var(axis=0, ddof=scans_each)[varies] / pooled_sd[varies] ** 2
    squares = (n_people - 1) * variances
    # An edge that is flat throughout a site says nothing of that site's spread.
    variances = np.where(variances > 1e-20, variances, 1)

    # The priors, by moments: normal for the shift, inverse gamma for the variance.
    prior_mean, prior_weight = means.mean(), n_people * means.var(ddof=1)
    shape = 2 + variances.mean() ** 2 / max(variances.var(ddof=1), 1e-12)
    scale = variances.mean() * (shape - 1)
    for _ in range(MOST_ITERATIONS):
        shrunk = means + (prior_mean - means) * variances / (prior_weight + variances)
        scatter = squares + n_people * (means - shrunk) ** 2
        previous, variances = (
            variances,
            (scatter / 2 + scale) / (n_people / 2 + shape - 1),
        )
        if np.abs(variances / previous - 1).max() < TOLERANCE:
            break
    shifts[varies], spreads[varies] = shrunk * pooled_sd[varies], np.sqrt(variances)
    return shifts, spreads
