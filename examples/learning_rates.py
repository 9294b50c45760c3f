"""Gradient descent needs the right step. Without convexity, it also needs the right start."""

import warnings

import matplotlib.pyplot as plt

import fastconvex as fc

warnings.filterwarnings("ignore", "minimize did not converge")  # each run's reason is printed instead


def bowl(x):
    """Its greatest curvature is 10, so any rate above 2 / 10 diverges."""
    return (x[0] ** 2 + 10 * x[1] ** 2) / 2


def two_valleys(x):
    return x**4 - 3 * x**2 + x


runs = {
    name: fc.minimize(bowl, [9, 1], method="gd", learning_rate=rate, max_iter=100, keep_iterates=True)
    for name, rate in {"too large": 0.201, "about right": 0.17, "too small": 0.005}.items()
}
for name, run in runs.items():
    print(f"{name}: {run.reason}")

starts = [-2.1, -0.1, 0.4, 2.0]
best = fc.minimize(two_valleys, method="gd", learning_rate=0.02, starts=starts, keep_iterates=True)
print("The starts ended at", [round(float(run.x), 3) for run in best.runs])

figure, axes = plt.subplot_mosaic("AA;BC", figsize=(10, 7), layout="constrained")
fc.plot.trajectories(bowl, runs, ax=axes["A"]).set_title(
    "Up to 100 steps at three rates, from the ring to a star"
)
fc.plot.convergence(runs, y="objective", ax=axes["B"]).set_title("Their values")
by_start = {f"from {run.history[0].x:g}": run for run in sorted(best.runs, key=lambda run: run.history[0].x)}
fc.plot.trajectories(two_valleys, by_start, ax=axes["C"]).set_title("Four starts, two minima")
plt.show()
