"""What a check found, and how that is printed."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

from .explaining.notebook import markdown
from .proving.proof import CONCAVE, CONVEX, WORDS
from .variable import Point, Variable, describe, show_point

if TYPE_CHECKING:
    from .subject import Subject

Curvature: TypeAlias = Literal["convex", "concave", "affine", "neither", "unknown"]


class PrintedProof(ABC):
    """Prints a verdict as a headline, numbered steps and notes, in a terminal or a notebook."""

    proof: list[str]

    @abstractmethod
    def _headline(self) -> str: ...

    def _notes(self) -> Sequence[str]:
        return ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._headline()}>"

    def __str__(self) -> str:
        fill = partial(textwrap.fill, width=100, subsequent_indent=" " * 5, break_on_hyphens=False)
        lines = [fill(step, initial_indent=f"{k:3}. ") for k, step in enumerate(self.proof, 1)]
        notes = [line for note in self._notes() for line in ("", fill(f"Note: {note}", subsequent_indent=""))]
        return "\n".join([f"{self._headline()}.", "", *lines, *notes])

    def _repr_markdown_(self) -> str:
        return markdown(self._headline(), self.proof, self._notes())


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(PrintedProof):
    """The result of `check`. Print it to read the proof.

    Attributes
    ----------
    curvature : {"convex", "concave", "affine", "neither", "unknown"}
        The first three are proved. "neither" means that convexity and concavity are both refuted.
    proof : list of str
        The steps of the proof, as sentences. For "unknown", they say what was established.
    not_convex, not_concave : (dict, dict) or None
        Two points, each a dict from names to values, whose midpoint breaks the inequality of convexity or
        of concavity. Both points have the same values of any parameters. None if no such pair was found.
    domain : str
        The set that the verdict is about, in words.
    notes : list of str
        Remarks on what was assumed, as of a name that was not declared, or on a requested kind of proof
        that was not found.
    """

    curvature: Curvature
    proof: list[str]
    not_convex: tuple[Point, Point] | None
    not_concave: tuple[Point, Point] | None
    domain: str
    notes: list[str]
    _subject: "Subject" = field(kw_only=True)

    @property
    def is_convex(self) -> bool | None:
        """True if convexity is proved, False if it is refuted, and otherwise None."""
        return True if self.curvature in ("convex", "affine") else False if self.not_convex else None

    def __bool__(self) -> bool:
        raise TypeError("A verdict is not true or false. Use its curvature or is_convex.")

    def _notes(self) -> Sequence[str]:
        return self.notes

    def _headline(self) -> str:
        name, parameters = self._subject.name, describe(self._subject.space.parameters)
        has_preposition = self.domain.startswith(("on ", "in ", "inside ", "where "))
        where = self.domain and (f" {self.domain}" if has_preposition else f" for {self.domain}")
        every = f", for every {parameters}" * bool(parameters)
        if self.curvature == "neither" and parameters:
            return f"{name} is neither always convex nor always concave{where}, given {parameters}"
        if self.curvature == "neither":
            return f"{name} is neither convex nor concave{where}"
        if self.curvature != "unknown":
            return f"{name} is {self.curvature}{where}{every}"
        if self.not_convex:
            always, given = ("always ", f", given {parameters}") if parameters else ("", "")
            return f"{name} is not {always}convex{where}{given}, and whether it is concave is unknown"
        return f"Whether {name} is convex{where}{every}{',' * bool(every)} is unknown"


def verdict_of(
    subject: "Subject",
    proved: list[int],
    steps: list[str],
    witnesses: dict[int, tuple[Point, Point, float]],
    notes: list[str],
    natural: str = "",
    is_whole: bool = True,
) -> Verdict:
    """Assemble a verdict from the proved senses and the witnesses.

    `natural` states the natural domain, if that is narrower than the box. Unless `is_whole`, the verdict
    leaves out the domain's boundary.
    """
    curvature: Curvature
    if proved:
        curvature = "affine" if len(proved) == 2 else "convex" if proved == [CONVEX] else "concave"
    else:
        curvature = "neither" if len(witnesses) == 2 else "unknown"
        steps = [*(_refutation(subject, sense, *found) for sense, found in witnesses.items()), *steps]
    against = [witnesses[sense][:2] if sense in witnesses else None for sense in (CONVEX, CONCAVE)]
    domain = _domain(subject, natural, is_whole)
    return Verdict(
        curvature, steps, against[0], against[1], domain, list(dict.fromkeys(notes)), _subject=subject
    )


def _domain(subject: "Subject", natural: str, is_whole: bool) -> str:
    constraints, variables = subject.where.text, subject.space.variables
    if natural or constraints:  # unbounded scalars then need no mention
        variables = {name: each for name, each in variables.items() if each != Variable()}
    if constraints and not constraints.startswith("in "):
        constraints = f"where {constraints}"
    parts = [
        describe(variables),
        constraints,
        natural,
        "without the boundary" * bool(constraints and not is_whole),
    ]
    return ", ".join(filter(None, parts))


def _refutation(subject: "Subject", sense: int, a: Point, b: Point, size: float) -> str:
    first, second = (show_point({name: end[name] for name in subject.space.variables}) for end in (a, b))
    values = show_point({name: a[name] for name in subject.space.parameters})
    amount = f"{size:.3g} " if 0 < size < math.inf else ""
    caveat = "" if subject.formula else ", as computed in floats"
    return (
        f"It is not {WORDS[sense]}{f' for {values}' * bool(values)}: midway between ({first}) and ({second}) "
        f"it lies {amount}{'above' if sense == CONVEX else 'below'} the chord{caveat}."
    )
