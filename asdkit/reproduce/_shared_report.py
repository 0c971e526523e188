"""Tables that both reports lay out alike."""

from collections.abc import Sequence

import pandas as pd

from asdkit._phenotypes import phenotype_table
from asdkit.datasets import Cohort

TITLES = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}
MISSING = "\N{EN DASH}"


def list_subjects(cohort: Cohort) -> pd.DataFrame:
    """Return the phenotypes and ``group``, and all rows again under the site "All"."""
    table = phenotype_table(cohort.target).assign(
        group=cohort.target.map({1: "ASD", 0: "control"}).to_numpy(),
        fiq=cohort.phenotypes.reindex(columns=["FIQ"])["FIQ"].to_numpy(dtype=float),
    )
    return pd.concat([table.sort_values(["site", "group"]), table.assign(site="All")])


def with_deviation(table: pd.DataFrame, column: str, digits: int = 3) -> pd.Series:
    """Write a column and its ``<column>_sd`` as "mean ± sd"."""
    mean, sd = (
        table[name].map(f"{{:.{digits}f}}".format, na_action="ignore").astype("string")
        for name in (column, f"{column}_sd")
    )
    return (mean + " ± " + sd).fillna(mean).fillna(MISSING)


def side_by_side(
    values: pd.Series, columns: Sequence[str], level: str = "protocol"
) -> pd.DataFrame:
    """Turn an index level into these columns, and keep the order of the rows."""
    rows = values.index.droplevel(level).unique()
    return values.unstack(level).reindex(index=rows, columns=columns)
