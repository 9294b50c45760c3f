"""The maximum margin, how one outlier shrinks it, and how a soft margin tolerates the outlier."""

import matplotlib.pyplot as plt
import numpy as np

import fastconvex as fc

y = np.arange(40) % 2
X = np.random.default_rng(0).normal(scale=0.6, size=(40, 2)) + np.outer(y, [3.5, 2.5])
X_outlier, y_outlier = np.vstack([X, [0.2, 1.5]]), np.append(y, 1)

hard = fc.LinearSVM(C=np.inf).fit(X, y)
squeezed = fc.LinearSVM(C=np.inf).fit(X_outlier, y_outlier)
soft = fc.LinearSVM(C=0.3).fit(X_outlier, y_outlier)
print("The hard margin rests on rows", hard.support_)
slacks = soft.slack(X_outlier, y_outlier)
lengths = slacks * soft.margin_  # slack is in units of the margin
intruders = np.flatnonzero(slacks > 0.01)
for row in intruders:
    print(f"Row {row} has a slack of {slacks[row]:.2f}, which is a length of {lengths[row]:.2f}")

try:  # an outlier in the middle of the other class makes them inseparable
    fc.LinearSVM(C=np.inf).fit(np.vstack([X, [0, 0]]), y_outlier)
except fc.NotSeparableError as error:
    print(error)

figure, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
panels = [
    ("Hard", hard, X, y),
    ("Hard, with an outlier", squeezed, X_outlier, y_outlier),
    ("Soft, with the outlier", soft, X_outlier, y_outlier),
]
for ax, (title, model, rows, labels) in zip(axes, panels, strict=True):
    fc.plot.decision_boundary(model, rows, labels, slacks=model is soft, ax=ax)
    ax.set(title=f"{title}: margin {model.margin_:.2f}", aspect="equal")
    ax.get_legend().set_visible(ax is axes[-1])
for row, place in zip(intruders, [(2.2, -1.1), (-1.5, 3.1)], strict=False):
    text = f"slack {slacks[row]:.2f},\nlength {lengths[row]:.2f}"
    arrow = {"arrowstyle": "-", "color": "0.5", "shrinkB": 7}
    box = {"facecolor": "white", "edgecolor": "0.7"}
    axes[-1].annotate(text, X_outlier[row], place, color="C3", arrowprops=arrow, bbox=box)
plt.show()
