"""The oracle of an `Objective`, whose optimum the estimators' solvers can prove."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ..._kernels.updates import FROM_DATA, GIVEN
from ...objective import Objective
from ...runtime.workers import Workers, thread_count
from ...solvers.driver import Stopping
from ...solvers.sgd.descent import Descent, OrderedRows, fitted_to, rule_for, run_epoch
from ..options import Options
from .oracle import EVERYWHERE, Evaluation, Oracle

DECAY = 0.8  # of the automatic rate after an epoch that raises the value, as SGD's noise grows with the rate


class ObjectiveOracle(Oracle):
    def __init__(self, objective: Objective) -> None:
        self.objective, self.l1 = objective, objective._l1_weights

    def at(self, x: Floats) -> Evaluation:
        value, gradient = self.objective._value_and_gradient(x)
        return Evaluation(x, value, lambda: gradient)

    def flat(self, given: Any) -> Floats:
        return np.zeros(self.objective.size) if given is None else self.objective._checked(given)

    def hessian(self, x: Floats) -> Floats:
        return self.objective.hessian(x)

    def lower_bound(self, tol: float) -> float:
        """The solvers ignore `bounds`, so their lower bound is tight only if their optimum lies inside."""
        if not self.objective._has_proof:
            return 0.0
        found = self.objective._solve(None, Stopping(min(max(tol / 100, 1e-12), 1e-9), max_iter=1000))
        return 0.0 if self.is_outside(found.theta[: self.objective.size, 0]) else found.bound

    @cached_property
    def is_convex(self) -> bool:
        if self.objective.loss.function is None:
            return True
        from ...convexity import check

        return check(self.objective).curvature in ("convex", "affine")

    @property
    def n_rows(self) -> int:
        return self.objective._rows.n_rows

    def batch_gradient(self, x: Floats, rows: Indices) -> Floats:
        return self.objective._value_and_gradient(x, self.objective._rows.gathered(rows))[1]

    def epochs(
        self, start: Evaluation, options: Options, random: np.random.Generator
    ) -> Iterator[Evaluation]:
        """Steps are on the objective divided by C times the rows, so that a row's gradient is not scaled."""
        if self.bounds is not EVERYWHERE:
            raise ValueError(
                f"method={options.method!r} takes no bounds on an Objective. For mini-batches within bounds, "
                "use method='adam' with a batch_size."
            )
        objective, rows = self.objective, self.objective._rows
        share = 1 / (objective._cost * rows.n_rows)
        rule = rule_for(
            objective.loss,
            objective.fit_intercept,
            l2=share * objective._penalty.l2,
            l1=share * objective._penalty.l1,
            batch_size=options.batch_size,
            rate_kind=GIVEN if options.has_given_rate else FROM_DATA,
            momentum=options.momentum or 0.0,
        )
        rule = fitted_to(rule, objective.loss, objective._X, rows.n_rows, is_all=True)
        descent, point = Descent(rule, None, objective._with_intercept(start.x)), start
        with Workers(thread_count(None)) as workers:
            for epoch in count(1):
                if options.has_given_rate:
                    descent.schedule = partial(np.full_like, fill_value=options.rate(epoch))
                run_epoch([OrderedRows(rows)], [descent], random, workers)
                before, point = point, self.at(descent.latest()[: objective.size])
                if not options.has_given_rate and point.value > before.value:
                    descent.decay_rate(DECAY)
                yield point
