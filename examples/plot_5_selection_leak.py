"""
Selecting before splitting inflates accuracy
============================================

Ranking connections on all subjects and then cross-validating a classifier looks
harmless, since the classifier never trains on a test subject. But the ranking has seen
the test labels. Shuffling the labels, which leaves nothing to learn, shows how much
that is worth.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from example_data import abide_or_simulated
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from asdkit import Connectivity, DFSSelector
from asdkit.evaluation import evaluate

cohort = abide_or_simulated()
X = Connectivity().fit_transform(cohort.timeseries)
labels = {"True labels": cohort.target}
for seed in (1, 2, 3):
    labels[f"Shuffle {seed}"] = np.random.default_rng(seed).permutation(cohort.target)

# %%
# The two protocols share the selector, the classifier and the folds. They differ only
# in whether the selector is inside the pipeline.

selector = DFSSelector(k=250, cv=3, random_state=0)
classifier = RidgeClassifier(alpha=10)


def score(y):
    leaky = evaluate(classifier, selector.fit_transform(X, y), y, cv=5)
    honest = evaluate(make_pipeline(selector, classifier), X, y, cv=5)
    return {
        "Selected on all subjects": leaky.scores["accuracy"].mean(),
        "Selected inside each fold": honest.scores["accuracy"].mean(),
    }


accuracy = pd.DataFrame({name: score(y) for name, y in labels.items()}).T
accuracy.round(3)

# %%
# With selection inside the folds, shuffled labels score near chance, as they must. With
# selection first, they look like a finding.

ax = accuracy.plot.bar(rot=0, color=["#d55e00", "#0072b2"], figsize=(7, 4))
ax.axhline(0.5, color="black", linestyle=":")
ax.set(ylabel="Cross-validated accuracy", ylim=(0, 1.1))
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.2f")
plt.show()

# %%
# :doc:`/results/dfs_gcn` runs Shao et al.'s experiments under both protocols.
