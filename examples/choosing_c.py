"""Too small a C underfits, and too large a C overfits. Held-out rows show where the balance lies."""

import matplotlib.pyplot as plt
import numpy as np

import fastconvex as fc

random = np.random.default_rng(0)
X = random.normal(size=(250, 30))
y = X[:, :4] @ [2, -1.5, 1, -1] + random.logistic(size=len(X)) > 0  # the other 26 columns are noise

search = {"Cs": np.logspace(-2, 1.5, 22), "l1_ratios": [1.0]}
best = fc.LogisticRegressionCV(**search).fit(X, y)
simple = fc.LogisticRegressionCV(**search, rule="1se").fit(X, y)
for model in best, simple:
    print(f"rule={model.rule!r}: C={model.C_:.3g}, which uses {np.count_nonzero(model.coef_)} of 30 columns")

figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
fc.plot.cv_curve(best, ax=axes[0]).set(
    title="Five-fold cross-validation", ylabel="minus the held-out log loss"
)
axes[0].axvline(simple.C_, color="C3", linestyle=":", label=f"within one standard error, C={simple.C_:.3g}")
axes[0].legend()
fc.plot.coefficient_path(best, ax=axes[1]).set_title("The L1 penalty lets x0 to x3 in before the noise")
plt.show()
