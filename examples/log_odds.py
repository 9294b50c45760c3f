"""Logistic regression is discriminative: it fits the log-odds. LDA and naive Bayes are generative."""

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

lda, bayes = LinearDiscriminantAnalysis(store_covariance=True).fit(X, y), GaussianNB().fit(X, y)
models = {"logistic regression": logistic, "LDA": lda, "naive Bayes": bayes}
clouds = {  # a generative model has a mean and a covariance for each class
    "LDA": [(mean, lda.covariance_) for mean in lda.means_],
    "naive Bayes": [(mean, np.diag(spread)) for mean, spread in zip(bayes.theta_, bayes.var_, strict=True)],
}
accuracy = {name: model.score(X_test, y_test) for name, model in models.items()}

figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
log_odds = logistic.decision_function(X)
axes[0, 0].scatter(log_odds, y, 12, np.where(y, "C1", "C0"), alpha=0.4)
axes[0, 0].plot(np.sort(log_odds), np.sort(logistic.predict_proba(X)[:, 1]), color="black")
axes[0, 0].set(xlabel="log-odds, w·x + b", ylabel="probability of class 1", title="The logistic curve")
angles = np.linspace(0, 2 * np.pi, 100)
circle = np.column_stack([np.cos(angles), np.sin(angles)])
for ax, (name, model) in zip(axes.flat[1:], models.items(), strict=True):
    title = f"{'Generative' if name in clouds else 'Discriminative'}: {name}, {accuracy[name]:.1%} right"
    print(title)
    fc.plot.decision_boundary(model, X, y, ax=ax).set_title(title)
    for label, (mean, covariance) in enumerate(clouds.get(name, [])):
        ring = mean + 2 * circle @ np.linalg.cholesky(covariance).T  # two standard deviations out
        ax.plot(*ring.T, color=f"C{label}", label=f"model of {label}", scalex=False, scaley=False)
    ax.legend(loc="lower right", fontsize="small")
plt.show()
