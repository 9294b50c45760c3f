"""A solver's contract.

A solver is a generator function of `(problem, target, start)`. It yields an `Iterate` for its start and after
each step. When it can get no further it returns, with or without a start for the next solver in table.py.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from .._kernels.arrays import Floats
from ..certificate.proof import Candidate
from ..problem.problem import Problem


@dataclass(frozen=True)
class Iterate:
    """A solver's model after a step. Its numbers are estimates, which only decide when a proof is tried."""

    theta: Floats
    objective: float
    expected_gap: float  # the gap that a proof is expected to show; 0 asks for a proof at once
    candidate: Callable[[], Candidate]  # called only for a proof, and before the solver goes on
    # Maps theta to the original columns, if it is a reduced problem's.
    lift: Callable[[Floats], Floats] | None = None
    is_cheap: bool = False  # whether another step would cost next to nothing
    is_checkpoint: bool = False  # whether it is the last before a solver starts afresh

    def checkpoint(self) -> "Iterate":
        """A copy that asks for a proof, so that the certificate keeps this model through a fresh start."""
        return replace(self, expected_gap=0.0, is_checkpoint=True)


@dataclass
class Target:
    """The gap that a solver should work towards. The driver may change it between iterates.

    If a solver goes on after an iterate that it expected to meet this gap, then the proof fell short.
    """

    gap: float


Iterates: TypeAlias = Generator[Iterate, None, Any]  # it returns a start, or None
Solver: TypeAlias = Callable[[Problem, Target, Floats | None], Iterates]
