"""
A grid search over sites
========================

Deep feature selection and the population graph network make an ordinary scikit-learn
pipeline. Here ``GridSearchCV`` chooses how many connections to keep, leaving out one
site at a time.
"""

from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd
from example_data import abide_or_simulated
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import Pipeline

from asdkit import Connectivity, DFSSelector, PopulationGCNClassifier
from asdkit.plotting import plot_site_scores

cohort = abide_or_simulated()

# %%
# The five largest sites keep the example quick. The phenotypes are in the row index, so
# they follow the rows through every split to the graph network.

keep = cohort.site.isin(cohort.site.value_counts().index[:5])
X = Connectivity().fit_transform(cohort.timeseries[keep])
y, site = cohort.target[keep], cohort.site[keep]
X.iloc[:3, :2].round(2)

# %%
# The ranking of connections does not depend on ``k``. With ``memory`` and a fixed seed,
# the selector trains once per site, however long the grid.

sizes = [50, 150, 400]
with TemporaryDirectory() as cache:
    dfs = DFSSelector(memory=cache, random_state=0)
    pipe = Pipeline([("dfs", dfs), ("gcn", PopulationGCNClassifier(random_state=0))])
    grid = {"dfs__k": sizes}
    search = GridSearchCV(pipe, grid, cv=LeaveOneGroupOut(), scoring="roc_auc")
    search.fit(X, y, groups=site)

print(f"Best: {search.best_params_}, mean AUC {search.best_score_:.3f}")
print("The graph links subjects by", search.best_estimator_["gcn"].phenotypes_)

# %%
# ``LeaveOneGroupOut`` takes the sites in sorted order.

scores = pd.DataFrame(search.cv_results_).filter(like="split").T
scores.index, scores.columns = sorted(site.unique()), [f"k = {k}" for k in sizes]
plot_site_scores(scores)
plt.show()

# %%
# The best of several scores is optimistic. For a figure to report, pass the whole
# search to :func:`~asdkit.evaluation.evaluate`, which repeats it inside each training
# fold.
