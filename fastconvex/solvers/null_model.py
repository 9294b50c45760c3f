"""The null model, which has an intercept and no other coefficient, as a candidate for the optimum.

A solver only approaches w = 0, and what it leaves in w and b is noise that would rank rows and break ties
between classes. So where nothing beats the null model, it is returned in closed form.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .._kernels.arrays import EPSILON, Floats
from ..certificate.primal import objective_of
from ..certificate.proof import Candidate, Certifier
from ..problem.problem import Problem
from .iterate import Iterate
from .sampling import spread_sample

TIE = 1e-13  # a relative difference that rounding could explain
LEAST_GAIN = 1e-8  # the least gain that counts, relative to that of classes a whole row's length apart


def null_theta(problem: Problem, class_costs: Floats) -> Floats:
    """The null model's theta. `class_costs` are those of all rows, of which `problem` may hold a sample."""
    if not problem.is_plain:
        return problem.null_model()
    loss, theta, totals = problem.loss, np.zeros(problem.shape), class_costs.tolist()
    if problem.design.intercept and max(totals) - min(totals) > TIE * max(totals):
        best = (loss if class_costs is loss.class_costs else loss.by_class(class_costs)).best_intercept()
        # Classes of equal weight must tie, however their weights were summed.
        theta[-1] = np.rint(1e12 * best) / 1e12 if loss.is_smooth else np.sign(best)
    return theta


@dataclass(frozen=True)
class NullModel:
    problem: Problem
    theta: Floats
    objective: float

    @classmethod
    def of(cls, certifier: Certifier) -> "NullModel":
        problem = certifier.problem
        theta = null_theta(problem.sample, problem.class_costs)
        is_known = not problem.sample.is_plain and not theta[:-1].any()
        return cls(
            problem.sample, theta, certifier.null_objective if is_known else objective_of(problem, theta)
        )

    @cached_property
    def resolution(self) -> float:
        """The least relative gain over the null model that counts. A hinge's gains shrink with C |x|^2."""
        if self.problem.loss.is_smooth:
            return TIE
        design = spread_sample(self.problem).design
        square = design.row_squares(np.append(np.ones(design.n_columns), 0)).mean()
        return min(TIE, LEAST_GAIN * self.objective * float(square))

    def may_be_optimal(self, theta: Floats, objective: float) -> bool:
        """Whether the null model is as good as this theta. Only the hinge and L1 can be optimal at w = 0."""
        if self.problem.loss.is_smooth:
            return self.problem.is_plain and self.problem.penalty.l1 > 0 and not theta[:-1].any()
        if not (self.problem.is_plain and self.objective * (1 - TIE) <= objective < np.inf):
            return False
        # Where rounding hides the gain, the penalty shows it: near the optimum the two are equal.
        is_plainly_worse = objective > self.objective * (1 + TIE)
        is_resolved = is_plainly_worse or self.resolution == TIE
        return is_resolved or self.problem.penalty.value(theta) <= self.resolution * self.objective

    def in_place_of(self, iterates: Iterator[Iterate], tol: float) -> Iterator[Iterate]:
        """The iterates, with the null model in place of one that it may beat.

        Near a hinge's optimum at w = 0, an iterate's gap is of the order |w|, but the null model's is of the
        order |w|^2.
        """
        for iterate in iterates:
            if self.problem.loss.is_smooth or not self.problem.is_plain:
                yield iterate
            elif iterate.expected_gap == 0:
                yield replace(iterate, candidate=partial(self._as_rival, iterate))
            elif self.may_be_optimal(iterate.theta, iterate.objective) and (gap := self._gap(iterate)) <= tol:
                yield Iterate(self.theta, self.objective, gap, partial(self._as_rival, iterate))
            else:
                yield iterate

    def _gap(self, iterate: Iterate) -> float:
        """The null model's gap against the bound that the iterate expects."""
        return abs(self.objective / iterate.objective * (1 + iterate.expected_gap) - 1) + EPSILON

    def _as_rival(self, iterate: Iterate) -> Candidate:
        return iterate.candidate()._replace(rival=self.theta)
