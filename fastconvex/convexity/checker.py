"""`check`, for a formula, for an objective, and for a function that can only be called."""

import math
from numbers import Real
from typing import Any

import numpy as np

from .domains.domain import Domain
from .domains.members import members
from .domains.undefined import raise_if_undefined, unproved_needs
from .explaining.request import Method, checked_method
from .limits import elapsed_time
from .proving.proof import CONVEX
from .proving.signs import SignProver
from .refuting.family import FamilySearch
from .subject import Subject, family_of
from .trial import Trial
from .variable import Declarations
from .verdict import Verdict, verdict_of

SECONDS = 1.5


def check(
    function: Any,
    variables: Declarations | None = None,
    *,
    where: Any = None,
    by: Method | None = None,
    seconds: float = SECONDS,
) -> Verdict:
    """Prove that a function is convex or concave, or find points which show that it is not.

    Parameters
    ----------
    function : str, callable, loss or Objective
        A formula has NumPy's meaning, and is never run as code. A Python function is traced into a
        formula. If that fails it is only sampled, which can refute and never prove.
    variables : dict of str to Variable or Parameter, optional
        Shapes and bounds. Any other name is a real scalar variable.
    where : str, Set, callable or list of them, optional
        Constraints such as "sum(x) == 1", which must make a convex set. The domain is always narrowed
        to where the function has a value, and the verdict then says so.
    by : {"definition", "first-order", "second-order"}, optional
        The kind of proof to write. If there is none of that kind, a note says so.
    seconds : float, default=1.5
        The processor time after which the answer is "unknown".

    Returns
    -------
    Verdict
        The curvature, with its proof or with points that refute convexity and concavity.

    Raises
    ------
    FormulaError
        If the formula cannot be read or is past a limit, or the constraints are not provably convex.
    UndefinedError
        If the function has no value at some point, and the points where it has are not provably convex.

    Examples
    --------
    >>> import fastconvex as fc
    >>> names = {"x": fc.Variable(low=0), "a": fc.Parameter(low=1)}
    >>> fc.convexity.check("x**a", names).curvature
    'convex'
    """
    seconds, by = checked_seconds(seconds), checked_method(by)
    return judge(family_of(function, variables, where), seconds, by)


def checked_seconds(seconds: Any) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < float(seconds) < math.inf:
        raise ValueError(f"seconds must be a positive, finite number; got {seconds!r}.")
    return float(seconds)


def is_defined(subject: Subject) -> bool:
    """Whether it is proved defined on its whole box. Raises UndefinedError at a point where it is not."""
    needs = unproved_needs(subject.formula, SignProver(), SECONDS / 3) if subject.formula else []
    if needs:
        raise_if_undefined(subject, needs, SECONDS / 3)
    return not needs


def judge(subject: Subject, seconds: float = SECONDS, by: Method | None = None) -> Verdict:
    if subject.formula is not None:
        return Trial(subject, subject.formula, seconds).verdict(by)
    if subject.objective is not None:
        return _of_objective(subject, seconds, by)
    if subject.where.conditions:
        Domain(subject, [], seconds)  # raises unless the domain is convex
    note = f"The function could only be sampled, which proves nothing. It was not traced: {subject.obstacle}."
    return _by_sampling(subject, seconds, [note])


def _of_objective(subject: Subject, seconds: float, by: Method | None) -> Verdict:
    loss = check(subject.objective.loss, by=by, seconds=seconds / 2)
    if not loss.is_convex:
        state = "not convex" if loss.not_convex else "not proved convex"
        note = f"Its loss is {state}, so it could only be sampled."
        return _by_sampling(subject, seconds / 2, [note])
    steps = [
        *loss.proof,
        "Each row's loss is convex in theta, since its margin y*(w @ x + b) is affine.",
        *["The penalty is convex: it adds multiples of a norm and of a squared norm."]
        * (subject.objective.C < math.inf),
        "The objective is convex: it is a sum of convex functions with non-negative weights.",
    ]
    return verdict_of(subject, [CONVEX], steps, {}, loss.notes)


def _by_sampling(subject: Subject, seconds: float, notes: list[str]) -> Verdict:
    family = FamilySearch(members(subject, []))
    deadline = elapsed_time() + seconds
    for turn in range(60 if family.searches else 0):
        search = (turn > 1 and turn % 2 == 0 and family.add_member()) or family.searches[-1]
        points = search.region.plain(2, 8)
        subject.without_nan(np.array(list(map(search.member.inputs, points))), search.chords.values(points))
        search.try_wide_chords(16, 3) if turn % 2 else search.try_simple_chords(8)
        if not family.wanted or elapsed_time() > deadline:
            break
    return verdict_of(subject, [], notes if family.wanted else [], family.witnesses(), [])
