"""
Biomarkers on a glass brain
===========================

Which connections does deep feature selection choose, and do they differ between the
groups in people who had no part in choosing them?
"""

import matplotlib.pyplot as plt
from example_data import abide_or_simulated
from sklearn.model_selection import train_test_split

from asdkit import Connectivity, DFSSelector
from asdkit.biomarkers import top_connections
from asdkit.plotting import plot_connections

cohort = abide_or_simulated()
X, y = Connectivity().fit_transform(cohort.timeseries), cohort.target
X_train, X_new, y_train, y_new = train_test_split(X, y, stratify=y, random_state=0)

# %%
# ``frequency`` is the share of the selector's ten inner networks that chose the
# connection. ``direction`` says whether it is weaker or stronger in autism.

selector = DFSSelector(k=30, random_state=0).fit(X_train, y_train)
table = top_connections(selector, X_train, y_train, n=30, regions=cohort.regions)
table[["region_1", "region_2", "score", "frequency", "direction"]].head(8).round(2)

# %%
# A high score makes a connection useful to the classifier, and no more. In ABIDE's
# atlas, ``unnamed`` has two voxels and lies outside many scans, so its connections may
# reflect coverage.

plot_connections(table, cohort.regions)
plt.show()

# %%
# These differences are inflated, because the same subjects chose the connections.
# ``held_out`` measures them in other people.

new = top_connections(selector, X_train, y_train, n=30, held_out=(X_new, y_new))
agree = (new["direction"] == table["direction"]).sum()
print(f"{agree} of {len(table)} keep their direction.")

_, ax = plt.subplots(figsize=(5, 4.5), layout="constrained")
ax.scatter(table["difference"], new["difference"])
ax.axline((0, 0), slope=1, color="grey", linestyle=":", label="Full replication")
ax.axhline(0, color="grey", linewidth=0.8)
ax.set(title="Correlation in autism minus in controls")
ax.set(xlabel="Subjects who chose the connections", ylabel="Held-out subjects")
ax.locator_params(nbins=6)
ax.legend()
plt.show()
