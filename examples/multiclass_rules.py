"""A line can separate any two of these classes, but no line separates a middle class from all the rest."""

import warnings

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

import fastconvex as fc

warnings.filterwarnings("ignore", ".*optimum at w = 0")  # for a middle class, which is the lesson

centres = [[-4, -1], [-1.3, 0.2], [1.3, -0.2], [4, 1]]
X, y = make_blobs(300, centers=centres, cluster_std=0.6, random_state=0)
X_test, y_test = make_blobs(4000, centers=centres, cluster_std=0.6, random_state=1)

models = {
    "One-vs-one": fc.OneVsOneClassifier(fc.LinearSVM()).fit(X, y),
    "One-vs-rest": fc.OneVsRestClassifier(fc.LinearSVM()).fit(X, y),
}
accuracy = {name: model.score(X_test, y_test) for name, model in models.items()}

figure, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    title = f"{name}: {len(model.estimators_)} models, {accuracy[name]:.1%} right"
    print(title)
    fc.plot.decision_boundary(model, X, y, ax=ax).set_title(title)
plt.show()
