"""Solvers for any piecewise-linear loss, the pinball or the hinge, with any penalty, bounds and offsets."""
