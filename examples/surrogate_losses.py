"""The count of errors is a staircase with no slope to follow. Convex losses lie above it, and have one."""

import matplotlib.pyplot as plt
import numpy as np

import fastconvex as fc


def logistic_in_bits(margins):
    """In base 2 it passes through (0, 1), so it bounds the zero-one loss, as the hinge does."""
    return fc.losses.logistic(margins) / np.log(2)


signs = np.repeat([-1, 1], 15)
x = np.random.default_rng(3).normal(size=30) + signs
thresholds = np.linspace(-3, 3, 601)
margins = signs * (x - thresholds[:, None])  # of the rule "x is above the threshold"

figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
fc.plot.losses("hinge", logistic_in_bits, ax=axes[0]).set_title("One row's loss")
curves = {
    "zero-one": fc.losses.zero_one(margins).mean(axis=1),
    "hinge": fc.losses.hinge(margins).mean(axis=1),
    "logistic in bits": logistic_in_bits(margins).mean(axis=1),
}
for (name, curve), colour in zip(curves.items(), ("black", "C0", "C1"), strict=True):
    best = curve.argmin()
    print(f"{name}: least at {thresholds[best]:.2f}, where the error rate is {curves['zero-one'][best]:.2f}")
    axes[1].plot(thresholds, curve, color=colour, label=name)
axes[1].set(xlabel="threshold", ylabel="mean loss", title="The mean over 30 rows, as the boundary moves")
axes[1].legend()
plt.show()
