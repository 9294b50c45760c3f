"""Logistic regression is a straight line in the log-odds. Naive Bayes and LDA reach theirs another way."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

import fastconvex as fc


def two_clouds(rows, seed):
    """Normal classes with one covariance, whose true log-odds are 4 x0 - 3 x1 - 2.9."""
    random, covariance = np.random.default_rng(seed), np.array([[1.0, 0.8], [0.8, 1.0]])
    y = np.arange(rows) % 2
    shift = covariance @ [4, -3]
    return random.multivariate_normal([0, 0], covariance, rows) + np.outer(y, shift), y


X, y = two_clouds(400, seed=0)
X_test, y_test = two_clouds(20_000, seed=1)
logistic = fc.LogisticRegression(C=np.inf).fit(X, y)
print(logistic.summary(), end="\n\n")

models = {
    "logistic regression": logistic,
    "LDA": LinearDiscriminantAnalysis().fit(X, y),
    "naive Bayes": GaussianNB().fit(X, y),
}
accuracy = {name: model.score(X_test, y_test) for name, model in models.items()}

figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
log_odds = logistic.decision_function(X)
axes[0, 0].scatter(log_odds, y, 12, np.where(y, "C1", "C0"), alpha=0.4)
axes[0, 0].plot(np.sort(log_odds), np.sort(logistic.predict_proba(X)[:, 1]), color="black")
axes[0, 0].set(xlabel="log-odds, w·x + b", ylabel="probability of class 1", title="The logistic curve")
for ax, (name, model) in zip(axes.flat[1:], models.items(), strict=True):
    print(f"{name}: test accuracy {accuracy[name]:.3f}")
    fc.plot.decision_boundary(model, X, y, ax=ax).set_title(f"{name}: {accuracy[name]:.1%} right")
plt.show()
