"""The dual side of a gap: a lower bound on the optimum, from any guess at the duals.

Let f_i be row i's weighted loss of its scores, g the penalty, and * the convex conjugate. For any duals r
that sum to zero (which only an intercept requires), Fenchel's weak duality gives

    optimum >= sum of -f_i*(-r_i) - g*(X' r).

A guess is clipped to the domain of f*, made to sum to zero, and scaled. A poor guess gives a weak bound. On
an unpenalised column, g* is finite only if X' r is zero or points towards a finite bound. Other guesses give
the bound 0.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from .._kernels import native
from .._kernels.arrays import EPSILON, Floats, Indices
from ..data.cost import ROW_WORK
from ..problem.loss import EVERY_ROW
from ..problem.penalty import Penalty
from ..problem.problem import Problem
from .immutable import Immutable
from .primal import Point

ROUNDING = 16 * EPSILON  # the rounding error of a sum, relative to the sum of its absolute terms
NEGLIGIBLE_SUM = 4 * ROUNDING  # a relative size of X' duals that counts as zero on an unpenalised column


class Bound(Immutable):
    """The dual objective `value` at feasible `duals`, with their `correlations` X' duals.

    If `rows` is given, the guess covers only them, and the other rows keep their duals at `rest`.
    Repairs then stay within `rows` if they can, so that no other row has to be read.
    The model `near`, by default `rest`, shows which bounds are likely to be active at the optimum.
    """

    def __init__(
        self,
        problem: Problem,
        guess: Floats,
        rows: Indices | None = None,
        rest: Point | None = None,
        near: Floats | None = None,
    ) -> None:
        design = problem.design
        if rows is None or rest is None:
            duals = _balanced(problem, clipped(problem, guess, EVERY_ROW), None)
            correlations = design.finite(design.rmatvec(duals))
        else:
            if type(rest) is not Point or rest.problem.design is not design:
                rest = Point(problem, rest.theta)
            duals = rest.duals.copy()
            duals[rows] = clipped(problem, guess, rows)
            duals = _balanced(problem, duals, rows)
            correlations = design.finite(design.rmatvec_near(duals, rest.duals, rest.correlations))
        self.problem = problem
        self.value, factor = best_multiple(
            problem.penalty,
            correlations,
            lambda factor: _rows_part(problem, duals if factor == 1 else factor * duals),
            partial(design.term_sizes, duals),
            rest.theta if near is None and rest is not None else near,
        )
        self.duals = duals if factor == 1 else factor * duals
        self.correlations = correlations if factor == 1 else factor * correlations


def relative_gap(objective: float, bound: float, floor: float = 0.0) -> float:
    """objective / bound - 1, which is at least objective / optimum - 1.

    An optimum may be zero. So where the bound is below a `floor`, the difference is divided by that instead.
    """
    if bound < floor or objective == 0:
        return max(objective - bound, 0.0) / floor if objective else 0.0
    return max(objective / bound - 1, 0.0) if bound > 0 else math.inf


def clipped(problem: Problem, guess: Floats, rows: Indices | slice) -> Floats:
    """A copy of the guess for these rows, inside the domain. One that overflowed becomes zero."""
    shape = problem.design.n_rows if isinstance(rows, slice) else len(rows), problem.loss.width
    if np.shape(guess) != shape:
        raise ValueError(f"A solver gave duals of shape {np.shape(guess)}, not {shape}.")
    guess = np.ascontiguousarray(guess, np.float64)
    return problem.loss.clip(guess, rows) if math.isfinite(np.vdot(guess, guess)) else np.zeros(shape)


def _balanced(problem: Problem, duals: Floats, rows: Indices | None) -> Floats:
    """The duals, adjusted to sum to zero if there is an intercept. Only `rows` change, if that is enough."""
    if not problem.design.intercept:
        return duals
    if rows is not None and (excess := _imbalance(duals)) is not None:
        repaired = problem.loss.cancel(duals[rows], excess, rows)
        if repaired is not None:
            duals[rows] = repaired
    for _ in range(4):  # a large repair leaves rounding errors that are large beside what remains
        if (excess := _imbalance(duals)) is None:
            return duals
        repaired = problem.loss.cancel(duals, excess, EVERY_ROW)
        if repaired is None:
            break
        duals = repaired
    return np.zeros_like(duals)


def _imbalance(duals: Floats) -> Floats | None:
    """The duals' sums, unless they are zero to rounding."""
    size = native.column_totals(duals, excess := np.empty(duals.shape[1]))
    return None if np.abs(excess).max() <= 4 * EPSILON * size else excess


def best_multiple(
    penalty: Penalty,
    correlations: Floats,
    rows_part: Callable[[float], float],
    term_sizes: Callable[[], Floats],
    near: Floats | None,
) -> tuple[float, float]:
    """The bound from feasible duals, and the factor on them that gives it.

    A factor below 1 keeps the duals feasible, meets the L1 constraint and improves a poor guess. `rows_part`
    gives the sum of the rows' dual values at a factor, and `term_sizes` gives |X|' |duals|.
    """
    whole = rows_part(1.0)
    if not penalty:  # X' duals must then be zero, to rounding
        return (whole if (np.abs(correlations) <= NEGLIGIBLE_SUM * term_sizes())[:-1].all() else 0.0), 1.0
    factors = [1.0] if penalty.by_column else []
    if penalty.l2 and (conjugate := penalty.conjugate(correlations)) < math.inf:
        factors.append(min(1.0, whole / max(2 * conjugate, 1e-300)))
    counted, free = correlations, penalty.free_columns
    if len(free) or (penalty.l1 and penalty.dual_norms(correlations, near).max() > penalty.l1 * (1 + 1e-6)):
        # On huge columns the rounding error of X' duals alone can exceed the threshold.
        rounding = ROUNDING * (sizes := term_sizes()) * (penalty.l1 > 0)
        rounding[free] = NEGLIGIBLE_SUM * sizes[free]
        excess = np.abs(correlations) - penalty.thresholds(correlations.shape)
        counted = correlations - np.sign(correlations) * np.clip(excess, 0, rounding)
    if penalty.l1:
        factors.append(min(1.0, penalty.l1 / max(float(penalty.dual_norms(counted, near).max()), 1e-300)))
    best = 0.0, 1.0  # no objective is negative
    for factor in {factor for factor in factors if factor > 0}:
        value = (whole if factor == 1 else rows_part(factor)) - penalty.conjugate(factor * counted)
        if value > best[0]:
            best = value, factor
    return best


def _rows_part(problem: Problem, duals: Floats) -> float:
    """The sum of the rows' dual values. It is minus infinity if a repair left any dual outside its domain."""
    kernel = partial(problem.loss.kernel.dual_value, duals)
    return sum(problem.design.over_rows(kernel, duals.size * ROW_WORK))
