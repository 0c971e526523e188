"""
Your own files
==============

Load a study from a folder of time series and a participants table, and test a model
that was trained elsewhere on it. One site plays the part of your study.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd
from example_data import abide_or_simulated

from asdkit.datasets import load_cohort
from asdkit.evaluation import evaluate_transfer
from asdkit.pipelines import make_recommended
from asdkit.plotting import plot_roc

cohort = abide_or_simulated()
X, y = cohort.timeseries, cohort.target
ours = cohort.site == cohort.site.value_counts().index[0]

# %%
# Write the study as a lab might keep it: a file per person, with a row per volume and a
# column per region, and a spreadsheet with its own column names.

scratch = TemporaryDirectory()
folder = Path(scratch.name)
for number, scan in enumerate(X[ours], start=1):
    scan.to_csv(folder / f"sub-{number:03}_timeseries.tsv", sep="\t", index=False)

participants = pd.DataFrame(
    {
        "ID": range(1, ours.sum() + 1),
        "Cohort": y[ours].map({1: "Autism", 0: "Control"}).to_numpy(),
        "Age": X[ours].index.get_level_values("age"),
    }
)
participants.to_excel(folder / "participants.xlsx", index=False)
participants.head(3)

# %%
# :func:`~asdkit.datasets.load_cohort` matches files to rows by id and recognises the
# usual column names; others are given by argument. A file without a row, or a row
# without a file, would be an error that names it.

study = load_cohort(folder, folder / "participants.xlsx", target="Cohort")
scratch.cleanup()
print(study)

# %%
# Train on the other sites and test on the study. Regions are aligned by name, and each
# person is predicted independently.

result = evaluate_transfer(
    make_recommended(), X[~ours], y[~ours], study.timeseries, study.target
)
print(result)

plot_roc(result.predictions["y_true"], result.predictions["score"])
plt.show()

# %%
# :doc:`/guide/own_data` covers other layouts: XCP-D's output, several sessions, ready
# matrices and NIfTI images.
