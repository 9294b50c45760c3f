"""Every separating line has a margin, the distance to its nearest row. The hard-margin SVM has the widest."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LogisticRegression

import fastconvex as fc

y = np.arange(40) % 2
X = np.random.default_rng(0).normal(scale=0.6, size=(40, 2)) + np.outer(y, [3.5, 2.5])

lines = {
    "A line chosen by hand": ([1, 0], -2.2),  # w and b, for x0 - 2.2 = 0
    "scikit-learn's logistic regression": LogisticRegression().fit(X, y),
    "The hard-margin SVM": fc.LinearSVM(C=np.inf).fit(X, y),
}
found = {name: fc.margins(line, X, y) for name, line in lines.items()}
found["The first line, times 10"] = fc.margins(([10, 0], -22), X, y)
for name, margins in found.items():
    print(
        f"{name}: functional margin {margins.functional.min():.2f}, geometric {margins.geometric.min():.2f}"
    )

figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
for ax, (name, line) in zip(axes, lines.items(), strict=True):
    fc.plot.decision_boundary(line, X, y, margins=False, ax=ax)
    distances = found[name].geometric
    ax.add_patch(plt.Circle(X[distances.argmin()], distances.min(), fill=False, color="C3"))
    ax.set(title=f"{name}\nnearest row at {distances.min():.2f}", aspect="equal")
    ax.get_legend().remove()
axes[-1].plot([], [], "o", color="C3", fillstyle="none", markersize=12, label="radius = margin")
axes[-1].legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
plt.show()
