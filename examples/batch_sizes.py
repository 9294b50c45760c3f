"""Gradient descent takes one exact step in each pass over the rows. SGD takes a noisy step at every row."""

import warnings

import matplotlib.pyplot as plt
import numpy as np

import fastconvex as fc

warnings.filterwarnings("ignore", "minimize did not converge")  # each run is cut off on purpose

random = np.random.default_rng(0)
X = random.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000)
y = X @ [2, -1] + random.logistic(size=len(X)) > 0
objective = fc.Objective(X, y, "logistic", fit_intercept=False)

methods = {
    # Gradient descent steps along the sum of the rows' gradients, and the others along a mean.
    "GD": {"method": "gd", "learning_rate": 2 / len(X)},
    "SGD": {"method": "sgd", "learning_rate": 0.05},
    "batches of 32": {"method": "minibatch", "batch_size": 32, "learning_rate": 0.1},
}


def runs_of(passes):
    shared = {"x0": [-1, -2], "max_iter": passes, "tol": 0, "keep_iterates": True, "random_state": 0}
    return {name: fc.minimize(objective, **options, **shared) for name, options in methods.items()}


runs, leaders = runs_of(120), []
# One pass may be lucky, so the later stages take the median of several.
stages = {"After one pass": (1, 1), "In passes 15 to 35": (15, 35), "In passes 100 to 120": (100, 120)}
for stage, (first, last) in stages.items():
    gaps = {name: np.median([r.gap for r in run.history[first : last + 1]]) for name, run in runs.items()}
    leaders.append(min(gaps, key=gaps.get))
    listed = ", ".join(f"{name} {gap:.0e}" for name, gap in gaps.items())
    print(f"{stage}, the gaps are: {listed}. The lead goes to {leaders[-1]}.")

figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
fc.plot.trajectories(objective, runs_of(10), ax=axes[0]).set_title(
    "The two coefficients in the first ten passes"
)
axes[0].legend(loc="lower right")
fc.plot.convergence(runs, ax=axes[1]).set(xlabel="passes over the rows", ylabel="gap to the optimum")
axes[1].set_xscale("symlog", linthresh=1, linscale=0.3)
axes[1].set(xlim=(0, 130), title=f"In the lead: {', then '.join(leaders)}")
plt.show()
