"""Block Newton's step: from the summed Hessian, or by conjugate gradients with a pass for each product."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...problem.blocks import BlockProblem
from ..linalg.conjugate_gradients import conjugate_gradients
from ..linalg.preconditioner import centred_intercepts, sum_to_zero
from .block_sums import Request, hessian_times
from .curvature import BlockHessian

MOST_PRODUCTS = 60  # in one step, since each is a pass
MOST_REFINEMENTS = 8  # products that refine a step from a whole but ill-conditioned Hessian
CLIPPED = 0.05  # the typical |sum of duals| after clipping, relative to the Newton decrement


@dataclass(frozen=True)
class Step:
    direction: Floats
    decrease: float  # to first order
    dual_direction: Floats  # what the duals follow in a proof
    residual_cost: float = 0.0  # what its inexactness is expected to cost a bound


@dataclass(frozen=True)
class QuadraticModel:
    problem: BlockProblem
    request: Request
    objective: float
    gradient: Floats
    curvature: BlockHessian

    def step(self, accuracy: float, slack: float) -> Step:
        """Conjugate gradients stop at a share `accuracy` of the decrement, or once the rest costs `slack`."""
        theta, is_whole = self.request.theta, self.request.columns is None
        free = None
        if is_whole and (near := self.problem.near_collinearity):
            is_whole, accuracy, free = False, 1e-16, np.ones(theta.shape, bool)
            free[near.redundant] = bool(self.problem.penalty)  # a penalty tells redundant columns apart
        if not self.problem.penalty.is_smooth:
            target = self.curvature.lasso(theta, self.gradient, self.problem.sample.design.workers)
            return self._step(target - theta) if is_whole else self._step_on_face(target, accuracy, slack)
        invert = self.curvature.solver(free)

        def precondition(residual: Floats) -> Floats:
            return sum_to_zero(invert(sum_to_zero(residual)))

        if is_whole:
            return self._step(-precondition(self.gradient))
        direction, residual = self._solve(-self.gradient, precondition, accuracy, slack, 1.0)
        return self._step(direction, direction, self._cost(residual) if self.problem.penalty else 0.0)

    def allowing_for_clipping(self, step: Step, mean_weight: float) -> Step:
        """Rows that enter a squared hinge's flat region have their duals clipped, which unbalances them."""
        residual = np.zeros_like(self.gradient)
        residual[-1] = CLIPPED * mean_weight * abs(step.decrease)
        return replace(step, residual_cost=step.residual_cost + self._cost(residual))

    def _step_on_face(self, target: Floats, accuracy: float, slack: float) -> Step:
        """A step under L1 or bounds. The approximate Hessian chose the signs and active bounds of `target`.

        Conjugate gradients with the true Hessian now correct the other coefficients.
        """
        theta, penalty = self.request.theta, self.problem.penalty
        if (width := theta.shape[1]) > 1 and not penalty.l2 and not penalty.has_bounds:
            # A shift of all classes' weights has no curvature. Its penalty is least with the median at zero.
            target[:-1] -= np.sort(target[:-1])[:, [width // 2]] * target[:-1].all(axis=1, keepdims=True)
        terms = penalty.terms(theta.shape)
        free, (left, right) = terms.is_inside(target), terms.face(target)
        linear_part = terms.thresholds * np.sign(target)
        slopes = self.gradient + self._times(target - theta) + linear_part
        invert = self.curvature.solver(free)

        def precondition(residual: Floats) -> Floats:  # the intercepts' common shift has no curvature
            return centred_intercepts(invert(centred_intercepts(residual)))

        correction, residual = self._solve(-slopes, precondition, accuracy, slack, free)
        exact = (target - theta) + correction  # adding it to `target` would round it away
        violations = terms.violations(target, -residual - linear_part)
        step = self._step(np.clip(exact, left - theta, right - theta), exact, self._cost(violations))
        is_sound = 0 < step.decrease < 2 * self.objective  # a face can be singular
        return step if is_sound else self._step(target - theta, exact, step.residual_cost)

    def _step(
        self, direction: Floats, dual_direction: Floats | None = None, residual_cost: float = 0.0
    ) -> Step:
        l1_change = self.problem.penalty.l1_change(self.request.theta, direction)
        decrease = -float(np.vdot(self.gradient, direction)) - l1_change
        dual_direction = direction if dual_direction is None else dual_direction
        return Step(direction, decrease, dual_direction, residual_cost)

    def _solve(
        self,
        right_side: Floats,
        precondition: Callable[[Floats], Floats],
        accuracy: float,
        slack: float,
        free: NDArray[np.bool_] | float,
    ) -> tuple[Floats, Floats]:
        """The solution, and its residual."""
        last = right_side

        def is_enough(residual: Floats, left: float) -> bool:
            nonlocal last
            last = residual
            return left <= accuracy or self._cost(residual * free) <= slack

        most = MOST_REFINEMENTS if self.request.columns is None else MOST_PRODUCTS
        return conjugate_gradients(self._times, right_side, precondition, is_enough, most)[0], last

    def _times(self, direction: Floats) -> Floats:
        product = self.problem.map_reduce(partial(hessian_times, self.request, direction))
        return product + self.curvature.penalty.ridge(direction)

    def _cost(self, residual: Floats) -> float:
        """What a bound loses if this much of the gradient is not cancelled."""
        penalty, theta, diagonal = self.problem.penalty, self.request.theta, self.curvature.diagonal
        # Repairing the duals' sum costs about that sum, and adds as many typical rows to X' duals.
        imbalance = float(np.abs(residual[-1]).max()) * self.problem.sample.design.intercept
        sizes = np.abs(residual[:-1]) + imbalance * np.sqrt(diagonal[:-1] / (diagonal[-1] + 1e-300))
        by_ridge = float(np.vdot(sizes, sizes)) / (2 * penalty.l2) if penalty.l2 else np.inf
        if not penalty.l1:
            return imbalance + (by_ridge if penalty.l2 else float(np.vdot(sizes, np.abs(theta[:-1]))))
        shrinkage = float(sizes.max()) / penalty.l1
        by_lasso = shrinkage * (penalty.value(theta) + shrinkage * self.objective)
        return imbalance + min(by_ridge + float(np.vdot(sizes, np.abs(theta[:-1]))), by_lasso)
