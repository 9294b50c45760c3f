"""When a fit for users may end: its gap is proved, and it predicts as the optimum does.

A small relative gap says little where the objective is nearly constant, as it is under a strong penalty or
on tiny columns. So a fit goes on until its predictions have settled too, and to full precision where steps
cost next to nothing. Only the gap is proved. The rest is estimated from the iterates.
"""

import math
from collections.abc import Iterator

from ...certificate.proof import Certifier
from ...problem.blocks import BlockProblem
from ..driver import FINEST, Reason, Record, Report, Stopping, drive
from ..iterate import Iterate, Target
from ..null_model import TIE, NullModel
from ..piecewise.programme import typical_residual
from .disagreement import Disagreement
from .hinge_intercept import with_exact_intercept

DEFAULT_TOL = 1e-4
DISAGREEMENT = 0.003  # the share of predictions that may differ from the optimum's, at the default tol
LEAST_DISAGREEMENT = 1e-5  # the least share that is asked for, however small tol is
REGRESSION_ERROR = 0.003  # the allowed error of a regression's predictions / their spread, at the default tol
FEW_ROWS = 5000  # with fewer rows, the share that differs varies more by chance, so less is allowed
FULL_PRECISION = 1e-20  # an expected gap, at which coefficients have about ten digits
MOST_EXTRA_STEPS = 10  # steps that are taken only because they are cheap, or gain less than rounding


def drive_until_settled(
    iterates: Iterator[Iterate],
    certifier: Certifier,
    target: Target,
    stopping: Stopping,
    report: Report | None,
) -> tuple[Reason, list[Record], float]:
    """As `drive`, but it also returns the gain, 1 - objective / the null model's objective."""
    problem, null = certifier.problem, NullModel.of(certifier)
    iterates, rule = null.in_place_of(iterates, stopping.tol), _Rule(stopping.tol, problem, null)
    reason, history = drive(iterates, certifier, target, stopping, rule.wanted_gap, report)
    if reason != "proved":
        return reason, history, 0.0
    if null.may_be_optimal(certifier.theta, certifier.objective):
        certifier.prefer(null.theta, 2 * TIE)
        return reason, history, 0.0
    gain = max(1 - TIE - certifier.objective / (null.objective + 1e-300), 0)
    is_hinge = not problem.sample.loss.is_smooth and problem.sample.loss.targets is None
    if is_hinge and (theta := with_exact_intercept(certifier, gain)) is not None:
        certifier.prefer(theta, TIE)
    return reason, history, gain


class _Rule:
    def __init__(self, tol: float, problem: BlockProblem, null: NullModel) -> None:
        self.tol, self.null = tol, null
        self.is_regression = problem.sample.loss.targets is not None
        self.disagreement = Disagreement(problem.sample, problem.class_costs)
        allowed = DISAGREEMENT * problem.n_rows / (problem.n_rows + FEW_ROWS)
        # The scores' errors go as the root of the gap.
        self.allowed = max(allowed * math.sqrt(tol / DEFAULT_TOL), LEAST_DISAGREEMENT)
        self.least_gain = 1 / problem.n_rows  # the gain that a column of noise would give
        if self.is_regression and not problem.sample.loss.is_smooth:  # outliers add only a constant
            typical = typical_residual(problem.sample, null.theta) * problem.class_costs[0]
            self.least_gain *= min(typical / (null.objective + 1e-300), 1)
        self.previous_gap, self.extra_steps = math.inf, 0

    def wanted_gap(self, iterate: Iterate) -> float:
        """The expected gap to work towards, or infinity if this iterate will do."""
        gap, wanted = iterate.expected_gap, math.inf
        if gap > max(self.tol, FINEST):
            wanted = self.tol
        elif self.extra_steps < MOST_EXTRA_STEPS:
            if self.null.may_be_optimal(iterate.theta, iterate.objective):
                wanted = self.null.resolution  # any gain at all would decide the predictions
            else:
                is_polished = self._is_worth_polishing(iterate)
                wanted = FULL_PRECISION if is_polished else self._for_predictions(iterate)
            self.extra_steps += wanted == FULL_PRECISION or wanted < gap <= FINEST
        self.disagreement.remember(iterate)
        self.previous_gap = gap
        return wanted

    def _is_worth_polishing(self, iterate: Iterate) -> bool:
        """Whether cheap steps should go on.

        Below a gap of 1e-8, slow progress means that rounding is all that is left.
        """
        gap = iterate.expected_gap
        is_gaining = gap > 1e-8 or FULL_PRECISION < gap < self.previous_gap / 4
        return iterate.is_cheap and self.tol <= DEFAULT_TOL and is_gaining

    def _for_predictions(self, iterate: Iterate) -> float:
        gap, gain = iterate.expected_gap, max(1 - iterate.objective / (self.null.objective + 1e-300), TIE)
        if self.is_regression:  # excess / gain = the predictions' mean squared error / their variance
            wanted = max(REGRESSION_ERROR**2 * self.tol / DEFAULT_TOL * max(gain, self.least_gain), FINEST)
            return math.inf if gap * (1 - gain) <= wanted else wanted / (1 - gain)
        if gap <= (self.allowed * gain) ** 2:  # enough even if the intercept holds the whole excess
            return math.inf
        if gap > (widest := max(100 * self.tol * gain, FINEST)):  # the iterates may not have moved yet
            return widest
        excess = self.disagreement.of(iterate, gain) / self.allowed
        # Half the gap that would just do. The estimate is rough, so it asks for at most four more digits.
        return math.inf if excess <= 1 else gap * max(0.5 / excess / excess, 1e-4)
