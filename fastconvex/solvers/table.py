"""The one table that selects solvers, by a problem's traits and shape.

Those that apply run in this order. Each takes over when the one before returns, until the driver stops.
A solver may begin afresh, so the last model of the one before is offered for a proof.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from .._kernels.arrays import Floats
from ..problem.blocks import BlockProblem
from ..problem.problem import Problem
from .dual import conjugate_gradients, row_space
from .dual import coordinate_ascent as ascent
from .dual import newton as dual_newton
from .hinge import augmented_lagrangian, interior_point
from .hinge import inexact_interior_point as inexact
from .iterate import Iterate, Iterates, Target
from .l1 import interior_point as l1_interior_point
from .l1 import proximal_newton
from .out_of_core import block_minimisation, hard_margin, working_set
from .out_of_core import newton as block_newton
from .piecewise import interior_point as piecewise
from .piecewise import multipliers
from .piecewise.programme import is_programme
from .smooth import backfitting, least_squares, newton, small_newton, unpenalised
from .softmax import newton as sampled


class SolverEntry(NamedTuple):
    """A solver that needs rows gets a `Problem` in memory. One that needs sums gets a `BlockProblem`."""

    name: str
    needs: Literal["rows", "sums"]
    applies: Callable[[Any], bool]
    run: Callable[..., Iterates]
    takes: Literal["duals", "successors", None] = None  # a fourth argument, if it has one
    is_general: bool = False  # whether it also takes problems that are not plain

    def given(self, problem: BlockProblem) -> Problem | BlockProblem | None:
        """The problem in the form that this solver needs, or None if the solver does not apply."""
        given = problem if self.needs == "sums" else problem.sample
        has_form = self.needs == "sums" or problem.is_in_memory
        takes_it = has_form and (self.is_general or problem.sample.is_plain)
        return given if takes_it and self.applies(given) else None


General = partial(SolverEntry, is_general=True)


SOLVERS = (
    General("least squares", "rows", least_squares.applies, least_squares.solve),
    General("unpenalised Newton", "rows", unpenalised.applies, unpenalised.solve),
    SolverEntry("dual coordinate ascent", "rows", sampled.may_try_ascent, sampled.try_ascent, "duals"),
    SolverEntry("Newton on sampled classes", "rows", sampled.applies, sampled.solve),
    SolverEntry("dual coordinate ascent", "rows", inexact.may_try_ascent, inexact.try_ascent, "duals"),
    SolverEntry("inexact interior point", "rows", inexact.applies, inexact.solve),
    General("backfitting", "rows", backfitting.applies, backfitting.solve),
    SolverEntry("dual coordinate ascent", "rows", ascent.applies, ascent.solve, "duals"),
    General("row space", "rows", row_space.applies, row_space.solve, "successors"),
    General("proximal Newton", "rows", dual_newton.may_try_proximal_newton, dual_newton.try_proximal_newton),
    General("dual Newton", "rows", dual_newton.applies, dual_newton.solve),
    General("dual conjugate gradients", "rows", conjugate_gradients.applies, conjugate_gradients.solve),
    SolverEntry("small Newton", "rows", small_newton.applies, small_newton.solve),
    General("Newton", "rows", newton.applies, newton.solve),
    SolverEntry("interior point", "rows", interior_point.applies, interior_point.solve),
    SolverEntry("augmented Lagrangian", "rows", augmented_lagrangian.applies, augmented_lagrangian.solve),
    SolverEntry("proximal Newton", "rows", l1_interior_point.applies, l1_interior_point.try_proximal_newton),
    SolverEntry("L1 interior point", "rows", l1_interior_point.applies, l1_interior_point.solve),
    General("proximal Newton", "rows", proximal_newton.applies, proximal_newton.solve),
    SolverEntry("constraint generation", "sums", hard_margin.applies, hard_margin.solve),
    SolverEntry("block minimisation", "sums", block_minimisation.applies, block_minimisation.solve),
    General("row working set", "sums", working_set.applies, working_set.solve),
    General("Frisch-Newton", "rows", piecewise.applies, piecewise.solve),
    General("method of multipliers", "rows", is_programme, multipliers.solve),
    General("block Newton", "sums", block_newton.applies, block_newton.solve),
)


class Succession:
    """Runs the table's solvers for one fit, one after another. `names` lists those that have run."""

    def __init__(self, start_duals: Floats | None = None) -> None:
        self.start_duals = start_duals
        self.names: list[str] = []

    def run(self, problem: BlockProblem, target: Target, start: Floats | None, first: int = 0) -> Iterates:
        last: list[Iterate] = []
        for place, solver in enumerate(SOLVERS[first:], first):
            if (given := solver.given(problem)) is not None:
                if last and problem.is_in_memory:  # on blocks a proof would cost a pass
                    yield last.pop().checkpoint()
                self.names.append(solver.name)
                successors = partial(self._after, place)
                extras = {"duals": (self.start_duals,), "successors": (successors,), None: ()}
                iterates = solver.run(given, target, start, *extras[solver.takes])
                handed_over = yield from _keeping_last(iterates, last)
                start = start if handed_over is None else handed_over
        return start

    def _after(self, place: int, problem: Problem, target: Target, start: Floats | None) -> Iterates:
        """The solvers after this place in the table, as one solver."""
        return self.run(BlockProblem.in_memory(problem), target, start, place + 1)


def _keeping_last(iterates: Iterates, last: list[Iterate]) -> Iterates:
    """Passes on a solver's iterates and its result, and keeps the latest iterate in `last`."""
    while True:
        try:
            last[:] = [next(iterates)]
        except StopIteration as end:
            return end.value
        yield last[0]
