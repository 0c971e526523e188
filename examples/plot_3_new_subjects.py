"""
Transduction and new subjects
=============================

The graph network classifies the nodes of a graph of subjects. A subject without a
diagnosis can be in that graph during training, or join it afterwards.
"""

import matplotlib.pyplot as plt
from example_data import abide_or_simulated
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from asdkit.pipelines import make_dfs_gcn
from asdkit.plotting import plot_population_graph

cohort = abide_or_simulated()
X, y = cohort.timeseries, cohort.target
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
model = make_dfs_gcn(k=400, random_state=0)


def show(name, fitted):
    auc = roc_auc_score(y_test, fitted.predict_proba(X_test)[:, 1])
    print(f"{name}: {fitted['gcn'].graph_.shape[0]} fitted nodes, AUC {auc:.3f}")


# %%
# **Transductive.** NaN hides the test subjects' labels. Their scans shape the graph,
# but they add nothing to the loss, and the selector ignores them.

transductive = clone(model).fit(X, y.mask(y.index.isin(y_test.index)))
show("Transductive", transductive)

# %%
# Subjects are linked by the similarity of their scans, times the number of phenotypes
# that they share. The blocks on the diagonal are the sites.

plot_population_graph(transductive["gcn"].graph_, cohort.site)
plt.show()

# %%
# **New subjects.** This model never saw the test scans. ``predict_proba`` adds them to
# its graph together, and runs the trained weights forward.

model.fit(X_train, y_train)
show("New, together", model)

# %%
# Subjects that join together affect each other's predictions. With
# ``inference="independent"`` each joins alone, which needs no refit.

model.set_params(gcn__inference="independent")
show("New, each alone", model)
