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

shared = {"x0": [-1, -2], "max_iter": 30, "tol": 0, "keep_iterates": True, "random_state": 0}
runs = {
    # Gradient descent steps along the sum of the rows' gradients, and the others along a mean.
    "GD": fc.minimize(objective, method="gd", learning_rate=2 / len(X), **shared),
    "SGD": fc.minimize(objective, method="sgd", learning_rate=0.1, **shared),
    "batches of 32": fc.minimize(objective, method="minibatch", batch_size=32, learning_rate=0.1, **shared),
}
for name, run in runs.items():
    print(f"{name}: gap {run.history[1].gap:.1e} after one pass, and {run.history[-1].gap:.1e} after 30")

figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
fc.plot.trajectories(objective, runs, ax=axes[0]).set_title("The two coefficients after each pass")
fc.plot.convergence(runs, ax=axes[1]).set(xlabel="passes over the rows", title="A fixed rate leaves noise")
plt.show()
