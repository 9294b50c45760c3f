"""`check_set`, and the verdict that it returns."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..checker import SECONDS, checked_seconds
from ..graph.precision import precision
from ..refuting.region import Region
from ..variable import Variable, show_point, show_value
from ..verdict import PrintedProof
from .inequalities import true_set
from .segments import SegmentSearch
from .shapes import Set


@dataclass(frozen=True, eq=False, repr=False)
class SetVerdict(PrintedProof):
    """The result of `check_set`. Print it to read the proof.

    Attributes
    ----------
    is_convex : bool or None
        True if convexity is proved, False if it is refuted, and otherwise None.
    proof : list of str
        The steps of the proof or of the refutation, as sentences.
    not_convex : (point, point) or None
        Two members whose midpoint is outside. They are dicts if the set has named variables.
    """

    is_convex: bool | None
    proof: list[str]
    not_convex: tuple[Any, Any] | None
    _name: str = field(kw_only=True)

    def __bool__(self) -> bool:
        raise TypeError("A verdict is not true or false. Use its is_convex.")

    def _headline(self) -> str:
        if self.is_convex is None:
            return f"Whether {self._name} is convex is unknown"
        return f"{self._name} is {'convex' if self.is_convex else 'not convex'}"


def check_set(
    members: Set | str | list[str] | Callable[..., Any],
    variables: Mapping[str, Variable] | None = None,
    *,
    seconds: float = SECONDS,
) -> SetVerdict:
    """Prove that a set is convex from how it was built, or find a segment that leaves it.

    Parameters
    ----------
    members : Set, str, list of str or callable
        A set, inequalities such as "x**2 + y**2 <= 1" that all hold at its members, or a function that
        is true at its members.
    variables : dict of str to Variable, optional
        The shapes and bounds of the names in the inequalities or the function.
    seconds : float, default=1.5
        The processor time after which the answer is unknown.

    Returns
    -------
    SetVerdict
        The answer, with its proof or with two members whose midpoint is outside the set.

    Examples
    --------
    >>> from fastconvex.convexity import Ball, check_set
    >>> check_set(Ball([0, 0]) | Ball([3, 0])).is_convex
    False
    """
    seconds = checked_seconds(seconds)
    if isinstance(members, Set):
        if variables is not None:
            raise ValueError("variables applies to inequalities and functions, and not to a set.")
    elif isinstance(members, list | tuple) and members and all(isinstance(each, str) for each in members):
        parts = (f"({each})" if re.search(r"or\b", each) else each for each in members)
        members = true_set(" and ".join(parts), variables)
    elif callable(members) or isinstance(members, str):
        members = true_set(members, variables)
    else:
        raise TypeError(
            f"Expected a set, inequalities or a membership function, not {type(members).__name__}."
        )
    name, space = repr(members), members._space
    if proof := members._proof(seconds / 2):
        return SetVerdict(True, proof.steps(), None, _name=name)
    everywhere = np.full(members.dimension, np.inf)
    is_boxed = space is not None and len(members._pieces) == 1
    region = Region(space.low, space.high) if space and is_boxed else Region(-everywhere, everywhere)
    with precision(200):
        ends = SegmentSearch(members._pieces, region).run(seconds / 2)
    if ends is None:
        return SetVerdict(
            None, ["No rule proves it convex, and no segment was found to leave it."], None, _name=name
        )
    points = [*ends, np.array([float(f"{entry:.15g}") for entry in ends[0] / 2 + ends[1] / 2])]
    a, b, middle = (f"({show_point(space.named(x))})" if space else show_value(x) for x in points)
    witness = (space.named(ends[0]), space.named(ends[1])) if space else ends
    return SetVerdict(False, [f"It holds {a} and {b}, but not their midpoint {middle}."], witness, _name=name)
