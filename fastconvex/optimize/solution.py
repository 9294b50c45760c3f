"""What `minimize` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class HistoryEntry(NamedTuple):
    """The record of one iteration of `minimize`.

    Attributes
    ----------
    iteration : int
        The number of the iteration. The starting point is 0.
    objective : float
        The function's value.
    gap : float
        The proved gap, as in `Solution`, or NaN if there is no proof.
    seconds : float
        The time since the run began, without the time spent in the callback.
    x : float, array, dict or None
        The iterate. In `history`, it is None unless `keep_iterates=True`.
    """

    iteration: int
    objective: float
    gap: float
    seconds: float
    x: Any


Record = HistoryEntry  # the name in pickles of 0.1.0


@dataclass(frozen=True, eq=False)
class Solution:
    """Where a run of `minimize` ended, and why.

    Attributes
    ----------
    x : float, array or dict
        The point at which the run ended, in the form of `x0`. For a formula, it is a dict by variable name.
        If the run diverged, it is the lowest point that was visited.
    value : float
        The function's value at `x`.
    gap : float
        For an `Objective` with a built-in loss, this is a proved upper bound on `value / optimum - 1`.
        It is infinite if there is no proof.
    converged : bool
        Whether the value is within `tol` of a local minimum, as shown by the gap or by a search around `x`.
        A lowest value that is only approached, as `exp(x)` approaches 0, counts as a minimum here.
    reason : str
        Why the run ended, and what to try if it did not converge.
    n_iter : int
        The number of iterations. With batches, an iteration is an epoch.
    is_global : bool
        Whether the run converged on a function that is proved convex, and the gap or the tangents around `x`
        bound that function from below. `value` is then within `tol` of the function's infimum, which need not
        be attained at any point.
    history : list of named tuples
        A record of the starting point and of each iteration, with the fields `iteration`, `objective`,
        `gap`, `seconds` and `x`. The last is None unless `keep_iterates=True`.
    runs : list of Solution
        The run from each starting point, with the best first.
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
