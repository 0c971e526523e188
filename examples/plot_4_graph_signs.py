"""
Positive, negative and absolute graphs
======================================

Most graph analyses discard anti-correlations. Kazeminejad and Sotero (2020) asked
whether a graph of anti-correlations alone classifies as well. Such a graph needs global
signal regression, without which few correlations are negative.
"""

import matplotlib.pyplot as plt
import pandas as pd
from example_data import abide_or_simulated
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from asdkit import Connectivity, GraphTheoryFeatures
from asdkit.evaluation import evaluate

cohort = abide_or_simulated("cc200", global_signal_regression=True)
edges = Connectivity("pearson").fit_transform(cohort.timeseries)

# %%
# Each graph keeps a subject's strongest edges of one sign; ``strict=False`` fills the
# density by rank where there are too few, as the paper does. A ridge classifier stands
# in for the paper's perceptron, :func:`~asdkit.pipelines.make_graph_mlp`, as it is
# quicker.

densities = [0.1, 0.2, 0.3, 0.4]
auc = pd.DataFrame(index=densities, columns=["pos", "neg", "abs"], dtype=float)
for sign in auc.columns:
    for density in densities:
        graph = GraphTheoryFeatures(sign, density, strict=False)
        model = make_pipeline(graph, StandardScaler(), RidgeClassifier(alpha=3000))
        result = evaluate(model, edges, cohort.target, cv="site")
        auc.loc[density, sign] = result.scores["auc"].mean()
auc.round(3)

# %%
# Compare whole curves: the best density, picked on the test sites, overstates a graph.
# The simulated groups differ in only a few edges, which graph measures barely see.

ax = auc.plot(marker="o", xticks=densities, figsize=(6, 4))
ax.axhline(0.5, color="grey", linestyle=":")
ax.set(xlabel="Density", ylabel="Mean AUC over held-out sites")
plt.show()
