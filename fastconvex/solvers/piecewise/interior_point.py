"""A primal-dual interior-point method, for a piecewise-linear loss with few enough columns, or rows.

Problem: that of programme.py. Each residual is split into its parts above and below the kink, and the central
path has above * (high - dual) = q mu and below * (dual - low) = (1 - q) mu. Here q is the quantile, or 1/2
for a hinge. The path then begins at duals of zero, which saves most of the steps for an extreme quantile.

Method: predictor-corrector steps, each with one factorisation. The last digits cost only a few steps, and
show which coefficients are zero or on a bound, so no proof is offered before vertex.py has made them exact.

Source: Mehrotra, "On the implementation of a primal-dual interior point method" (1992). For quantiles it is
the Frisch-Newton method of Portnoy and Koenker, "The Gaussian hare and the Laplacian tortoise" (1997).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...certificate.proof import NEARLY_ZERO, Candidate
from ...problem.problem import Problem
from ..iterate import Iterate, Iterates, Target
from .equations import Direction, Equations, equations_for, is_affordable
from .programme import Programme, is_programme, typical_residual
from .vertex import vertex_near


class FrischNewtonSettings(NamedTuple):
    # The first mu, relative to a typical row's loss at the start, or at the null model if that is more.
    first_mu: float = 2.0
    # A start is dropped if its loss exceeds this multiple of the null model's.
    worst_start: float = 3
    # After a predictor step shorter than this, its second-order term is scaled down, since it would mislead.
    short_step: float = 0.1
    # A row's mu grows as this power of its cost. Otherwise heavy rows would cut steps short.
    cost_power: float = 0.75
    # The least factor on a row's mu, so that the gap still shows whether light rows have converged.
    least_weight: float = 1e-3
    # The least fraction to the boundary. It approaches 1 as the predictor becomes accurate.
    to_boundary: float = 0.99
    # Below this gap, the rows on their kinks can usually be told from the others.
    identifying_gap: float = 1e-6
    # An error of a vertex that rounding could explain.
    exact: float = 1e-12
    # Below this gap, the equations are mostly rounding.
    finest_gap: float = 1e-15
    # Within this many steps, a gap below `identifying_gap` must halve.
    window: int = 10
    # It usually takes about 20 steps.
    most_steps: int = 200


SETTINGS = FrischNewtonSettings()


def applies(problem: Problem) -> bool:
    """Without a penalty, the method of multipliers would meet singular Hessians."""
    if not is_programme(problem) or equations_for(problem) is None:
        return False
    return is_affordable(problem) or not (problem.penalty.l1 or problem.penalty.l2)


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    return follow_path(Programme(problem), target, start)


def follow_path(programme: Programme, target: Target, start: Floats | None) -> Iterates:
    """It asks for a proof at each vertex, and at its last point. It ends early if rounding defeats it."""
    path, gaps, is_moving = _Path(programme, start), list[float](), True
    best: tuple[float, Iterate] | None = None
    while True:
        theta, objective = programme.model(path.theta, path.residuals)
        scale = float(np.clip(objective, NEARLY_ZERO * path.scale, path.scale))
        gaps.append(gap := path.complementarity / scale + path.infeasibility)
        is_last = objective == 0 or not is_moving or _has_ended(gaps)
        if is_moving and len(gaps) > 1 and gap <= SETTINGS.identifying_gap:
            error, vertex = path.vertex(scale)
            best = best if best and not error < best[0] else (error, vertex)
        if best and (best[0] <= SETTINGS.exact or is_last):
            yield best[1]
            best = None
        candidate = partial(Candidate, theta, path.duals[: programme.n_rows, None])
        yield Iterate(theta, objective, 0.0 if is_last else max(gap, 2 * target.gap), candidate)
        if is_last:
            return theta
        is_moving = path.advance()


def _has_ended(gaps: list[float]) -> bool:
    earlier = gaps[-1 - SETTINGS.window] if len(gaps) > SETTINGS.window else np.inf
    is_stuck = earlier / 2 < gaps[-1] <= SETTINGS.identifying_gap
    return is_stuck or not gaps[-1] > SETTINGS.finest_gap or len(gaps) > SETTINGS.most_steps


def _is_good_start(programme: Programme, start: Floats) -> bool:
    """Whether its loss is moderate, and no coefficient with a bound and no penalty has drifted.

    If such a column is a combination of others, the barrier pushes its coefficient away from the bound, and
    nothing pushes back. Fits that each start from the one before would multiply that drift.
    """
    problem = programme.problem
    limit = SETTINGS.worst_start * problem.null_objective_limit()
    if not problem.summed_loss(problem.design.scores(start)) <= limit:
        return False
    if not (problem.penalty.has_bounds and len(free := problem.penalty.free_columns)):
        return True
    bounded = np.intersect1d(free, programme.picked)
    distances = np.abs(start - problem.null_model())[bounded, 0]
    return bool((programme.sizes[bounded] * distances <= limit).all())


class _Path:
    """An interior point, whose arrays `parts` and `rooms` each have two rows.

    `parts` holds the residuals' parts above and below their kinks. `rooms` holds high - dual and dual - low.
    """

    equations: Equations

    def __init__(self, programme: Programme, start: Floats | None) -> None:
        """Any model can be the start. The point then meets all conditions but D theta = A' duals."""
        problem, rows, low, high = programme.problem, slice(programme.n_rows), programme.low, programme.high
        null, widths = problem.null_model(), high - low
        self.programme, self.infeasibility = programme, 1.0
        start = (
            problem.penalty.clip(start) if start is not None and _is_good_start(programme, start) else null
        )
        self.theta = start[:, 0]
        self.residuals = programme.kinks - programme.times(self.theta)
        unit, sizes = typical_residual(problem, null), widths * np.abs(self.residuals)
        self.scale = unit * float(widths[rows].sum())  # the objective's size without outliers
        width, weights = np.median(widths[rows]), np.ones_like(widths)
        weights[rows] = np.maximum((widths[rows] / width) ** SETTINGS.cost_power, SETTINGS.least_weight)
        mu = SETTINGS.first_mu * max(np.median(sizes[rows]), unit * width) * weights
        self.shares = np.where((low < 0) & (high > 0), [high, -low] / widths, 0.5)
        # Each dual's distance from the end on its residual's side, as a share of its range, solves a
        # quadratic.
        is_above = self.residuals > 0
        own, other = np.where(is_above, self.shares, self.shares[::-1])
        near = 2 * mu * own / (sizes + mu + np.hypot(sizes - mu, 2 * np.sqrt(sizes * other) * np.sqrt(mu)))
        self.rooms = widths * np.where(is_above, [near, 1 - near], [1 - near, near])
        self.duals = np.where(is_above, high - self.rooms[0], low + self.rooms[1])
        self.parts = mu * self.shares / self.rooms
        self.shares *= weights / weights.sum()  # each product's share of their sum on the path

    @property
    def complementarity(self) -> float:
        return float(np.vdot(self.parts, self.rooms))

    def advance(self) -> bool:
        """Takes a predictor-corrector step. Returns False, and stays, if the step is of no use."""
        form, ratios = equations_for(self.programme.problem, self.programme.columns), self.parts / self.rooms
        assert form is not None
        self.equations = form(self.programme, 1 / (ratios[0] + ratios[1]))
        _, parts, rooms = self._direction(ratios, np.zeros((2, 1)))
        primal, dual = self._lengths(parts, rooms, 1.0)
        total = self.complementarity
        left = float(np.vdot(self.parts + primal * parts, self.rooms + dual * rooms)) / total
        trust = min(primal / SETTINGS.short_step, 1) * min(dual / SETTINGS.short_step, 1)
        products = left**3 * total * self.shares - trust * parts * rooms
        direction, parts, rooms = self._direction(ratios, products / self.rooms)
        primal, dual = self._lengths(parts, rooms, max(SETTINGS.to_boundary, 1 - max(left, 1e-4)))
        if not (np.isfinite(direction.theta).all() and primal > 0 and dual > 0):
            return False
        self.before = self.parts, self.rooms
        self.theta, self.duals = self.theta + primal * direction.theta, self.duals + dual * direction.duals
        self.residuals = self.residuals - primal * direction.scores
        self.parts, self.rooms = self.parts + primal * parts, self.rooms + dual * rooms
        self.infeasibility *= 1 - dual
        return True

    def vertex(self, scale: float) -> tuple[float, Iterate]:
        """The error of the nearby vertex, and its iterate.

        A row counts as on its kink if its parts fall faster than its smaller room (Tapia's indicator).
        """
        parts, rooms = self.before
        is_on_kink = self.parts.sum(axis=0) / parts.sum(axis=0) < self.rooms.min(axis=0) / rooms.min(axis=0)
        found = vertex_near(self.equations, self.theta, self.duals, is_on_kink)
        theta, objective = self.programme.model(found.theta, found.residuals)
        error = found.slackness / scale + found.infeasibility + EPSILON
        candidate = partial(Candidate, theta, found.duals[: self.programme.n_rows, None])
        return np.nan_to_num(error, nan=np.inf), Iterate(theta, objective, 0.0, candidate)

    def _direction(self, ratios: Floats, aims: Floats) -> tuple[Direction, Floats, Floats]:
        """Newton's direction, and the changes of `parts` and `rooms`.

        `aims` is the wanted products / `rooms`.
        """
        direction = self.equations.solve(self.theta, self.duals, self.residuals - aims[0] + aims[1])
        rooms = direction.duals * [[-1.0], [1.0]]
        return direction, aims - self.parts - ratios * rooms, rooms

    def _lengths(self, parts: Floats, rooms: Floats, share: float) -> tuple[float, float]:
        """The primal and the dual step length, which must be equal if there is an L2 term."""
        primal = share / max(-float((parts / self.parts).min()), share)
        dual = share / max(-float((rooms / self.rooms).min()), share)
        return (min(primal, dual),) * 2 if self.programme.problem.penalty.l2 else (primal, dual)
