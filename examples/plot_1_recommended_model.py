"""
The recommended model
=====================

How well does the recommended model do at a site that it has never seen, and does it
beat a model that sees no brain at all?
"""

import matplotlib.pyplot as plt
import pandas as pd
from example_data import abide_or_simulated

from asdkit.evaluation import compare, evaluate, make_baseline
from asdkit.pipelines import make_recommended
from asdkit.plotting import plot_roc, plot_site_scores

cohort = abide_or_simulated()
X, y = cohort.timeseries, cohort.target

# %%
# ``cv="site"`` tests on each site in turn. The model tunes itself on the other sites.

result = evaluate(make_recommended(), X, y, cv="site")
print(result)

# %%
# The baseline knows only site, sex, age and head motion. The paired test allows for the
# training subjects that the folds share.

baseline = evaluate(make_baseline(), X, y, cv="site")
compare(result, baseline)[["difference", "low", "high", "p_value"]].round(3)

# %%
# The smaller the sites, the more their scores scatter. A study that tests on one site
# could report any of them.

results = {"Recommended": result, "Baseline": baseline}
_, (left, right) = plt.subplots(ncols=2, figsize=(10, 5), layout="constrained")
by_site = pd.DataFrame({name: r.by("site")["auc"] for name, r in results.items()})
plot_site_scores(by_site, ax=left)
for name, r in results.items():
    plot_roc(r.predictions["y_true"], r.predictions["score"], label=name, ax=right)
plt.show()
