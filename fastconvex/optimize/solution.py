"""What `minimize` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class HistoryEntry(NamedTuple):
    """One iterate. `gap` is NaN without a proof, and `x` is None unless iterates are kept."""

    iteration: int
    objective: float
    gap: float
    seconds: float
    x: Any


Record = HistoryEntry  # as saved solutions of the first release name it


@dataclass(frozen=True, eq=False)
class Solution:
    """Where a run of `minimize` ended, and why.

    Attributes
    ----------
    x : float, array or dict
        In the form of `x0`; for a formula, a dict by name. After a blow-up it is the lowest point seen.
    value : float
    gap : float
        A proved bound on `value / optimum - 1` for an `Objective` with a built-in loss; otherwise infinite.
    converged : bool
        Whether the value is within `tol` of a local minimum, by the gap or by a search around `x`.
    reason : str
        Why the run ended, and what to try if it fell short.
    n_iter : int
        Iterations. With batches, epochs.
    is_global : bool
        Whether the run converged on a function that is proved convex, and the gap or the tangents around `x`
        bound that function from below.
    history : list of records with `iteration`, `objective`, `gap`, `seconds` and `x`
        The first is the starting point.
    runs : list of Solution
        The run from each start, best first.
    """

    x: Any
    value: float
    gap: float
    converged: bool
    reason: str
    n_iter: int
    is_global: bool
    history: list[HistoryEntry] = field(repr=False)
    runs: list["Solution"] = field(default_factory=list, repr=False)
