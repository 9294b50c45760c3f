"""A convex set holds its segments. A convex function stays under every chord and above every tangent."""

import matplotlib.pyplot as plt
import numpy as np

import fastconvex as fc
from fastconvex import convexity

left, right = convexity.Ball([-0.7, 0], 1), convexity.Ball([0.7, 0], 1)
intersection, union = convexity.check_set(left & right), convexity.check_set(left | right)
softplus, two_valleys = convexity.check("log(1 + exp(x))"), convexity.check("x**4 - 3*x**2 + x")
print(intersection, union, softplus, two_valleys, sep="\n\n")

figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
across, up = np.meshgrid(np.linspace(-2, 2, 400), np.linspace(-1.3, 1.3, 260))
in_left, in_right = np.hypot(across + 0.7, up) <= 1, np.hypot(across - 0.7, up) <= 1
for ax, inside in zip(axes[0], (in_left & in_right, in_left | in_right), strict=True):
    ax.contourf(across, up, inside, [0.5, 1], colors="C0", alpha=0.3)
    for centre in -0.7, 0.7:
        ax.add_patch(plt.Circle((centre, 0), 1, fill=False, color="0.5"))
    ax.set_aspect("equal")
axes[0, 0].set_title("An intersection of balls is convex")
axes[0, 1].set_title("Their union is not")
axes[0, 1].plot([-0.7, 0.7], [0.93, 0.93], "o-", color="C3", label="a segment that leaves it")
axes[0, 1].legend(loc="lower center")

x, ends = np.linspace(-4, 4, 201), np.array([-3, 3])
axes[1, 0].plot(x, np.logaddexp(0, x), label="log(1 + exp(x))")
axes[1, 0].plot(ends, np.logaddexp(0, ends), "o-", color="black", label="chord")
tangent = np.log(2) + x / 2  # f(0) + f'(0) x
axes[1, 0].plot(x, tangent, color="C2", marker="o", markevery=[100], label="tangent at 0")
axes[1, 0].set(xlabel="x", title="Convex: under its chords, above its tangents")
axes[1, 0].grid(alpha=0.3)
axes[1, 0].legend()

fc.plot.witness(two_valleys, ax=axes[1, 1]).set_title("Not convex: above a chord, under a tangent")
near = np.array([-1.5, 1])
axes[1, 1].plot(near, near, color="C2", label="tangent at 0")  # f(0) = 0 and f'(0) = 1
axes[1, 1].set_ylim(top=1)
axes[1, 1].legend(loc="lower right", fontsize="small")
plt.show()
