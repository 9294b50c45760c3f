"""Reads whatever is given to a check as a named function on a box, with its formula if it has one."""

import inspect
import math
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._kernels.arrays import Floats
from .domains.constraints import Constraints, listed, read_constraints
from .graph.interval import to_float
from .graph.printing import shorten
from .limits import FormulaError, UndefinedError
from .reading.formula import Formula
from .reading.parser import parse
from .reading.tracing import trace
from .reading.undeclared import taken_for_scalars
from .refuting.chords import Chords, ExactChords, SampledChords
from .refuting.region import Region
from .variable import Declarations, Parameter, Space, Variable, check_dimension, declared, show_point


@dataclass(frozen=True)
class Subject:
    name: str
    space: Space
    formula: Formula | None = None
    function: Callable[[Floats], float] | None = None  # given only if there is no formula
    obstacle: str = ""  # why the function could not be traced
    objective: Any = None
    constraints: Constraints | None = None

    @cached_property
    def where(self) -> Constraints:
        if self.constraints:
            return self.constraints
        if self.formula:
            return Constraints(self.formula.inputs)
        return read_constraints([], self.space) if self.space.parameters else Constraints([])

    def chords(self) -> Chords:
        if self.formula:
            return ExactChords.of(self.formula, self.formula.needs)
        assert self.function is not None
        return SampledChords(self.function, Region(self.space.low, self.space.high))

    @property
    def is_predicate(self) -> bool:
        """Whether the function's value is true or false."""
        if self.function is None or self.objective:
            return bool(self.formula and self.formula.is_comparison)
        values = []
        for place in Region(self.space.low, self.space.high).ordinary(8):
            with suppress(UndefinedError):
                values.append(self.function(place))
        return set(map(type, values)) == {bool}

    def without_nan(self, points: Floats, values: Floats) -> Floats:
        """Return the values, or raise UndefinedError at the first point whose value is NaN."""
        if np.isnan(values).any():
            place = self.space.named(points[np.isnan(values).argmax()])
            cause = f"{self.name} is NaN at {show_point(place)}."
            raise UndefinedError(cause, place, advice="Give its variables bounds.")
        return values


def subject_of(given: Any, variables: Declarations | None, is_constraint: bool = False) -> Subject:
    """Read a single function on a box, which has no parameters and no constraints."""
    declarations = declared(variables)
    if parameters := [name for name, each in declarations.items() if isinstance(each, Parameter)]:
        raise ValueError(
            f"{parameters[0]} is a Parameter, which stands for many values. Only convexity.check takes one. "
            "Write its value into the function."
        )
    return _read(given, declarations, is_constraint)


def family_of(given: Any, variables: Declarations | None, where: Any) -> Subject:
    """Read a function that may have parameters and constraints."""
    declarations, constraints = declared(variables), listed(where)
    for each in constraints if isinstance(given, str) else ():
        if space := getattr(each, "_space", None):  # a set that was written as a formula names its variables
            declarations |= {
                k: Variable(v.shape) for k, v in space.variables.items() if k not in declarations
            }
    subject = _read(given, declarations)
    if constraints and subject.objective:
        raise ValueError("An Objective is checked on all of its space, so it takes no constraints.")
    if not constraints:
        return subject
    found = read_constraints(constraints, subject.space)
    if found.definite:  # det and inv of these matrices are read differently
        subject = _read(given, declarations, definite=found.definite)
    return replace(subject, constraints=found)


def _read(
    given: Any, declarations: Declarations, is_constraint: bool = False, definite: Collection[str] = ()
) -> Subject:
    if isinstance(given, str):
        formula = parse(given, declarations, is_constraint, definite)
        return Subject(shorten(" ".join(given.split())), formula.space, formula)
    if callable(given):
        from ..losses import Loss

        return (
            _of_loss(given, declarations)
            if isinstance(given, Loss)
            else _of_function(given, declarations, definite=definite)
        )
    from ..objective import Objective

    if not isinstance(given, Objective):
        raise TypeError(
            f"Expected a formula, a function, a loss or an Objective, not {type(given).__name__}."
        )
    if declarations:
        raise ValueError("An Objective is checked on all of its space, so it takes no variables.")
    return Subject(
        "the objective", Space({"theta": Variable(given.size)}), None, given.value, objective=given
    )


def _of_loss(loss: Any, variables: Declarations) -> Subject:
    if len(variables) > 1 or any(each.shape or isinstance(each, Parameter) for each in variables.values()):
        raise ValueError("A loss has one scalar variable, the margin.")
    if loss.function is not None:
        subject = _of_function(loss.function, variables, compiled=loss)
        return replace(subject, name=f"the loss {loss.name}")
    name, variable = next(iter(variables.items()), ("m", Variable()))
    formula, space = parse(loss._formula, {"m": variable}), Space({name: variable})
    return Subject(f"the {loss.name} loss", space, replace(formula, space=space))


def _of_function(
    function: Any, given: Declarations, compiled: Any = None, definite: Collection[str] = ()
) -> Subject:
    variables, keywords = _arguments(function, given)
    undeclared = [] if compiled else [name for name in variables if name not in given]
    check_dimension(variables)
    space, own = Space(variables, definite), getattr(function, "__name__", "f")
    name = f"{own if own.isidentifier() else 'f'}({', '.join(variables)})"

    def call(target: Any, point: dict[str, Any]) -> Any:
        return target(*(point[k] for k in variables if k not in keywords), **{k: point[k] for k in keywords})

    def failure(flat: Floats, error: Exception) -> str:
        return f"{name} fails at {show_point(space.named(flat))}: {error}."

    def value(flat: Floats) -> float:
        point = space.named(flat)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            try:
                result = np.asarray(compiled(*point.values()) if compiled else call(function, point))
            except OverflowError:
                return math.inf
            except (ValueError, ZeroDivisionError) as error:
                advice = taken_for_scalars(undeclared) if undeclared and "dimension" in str(error) else ""
                raise UndefinedError(failure(flat, error), space.named(flat), advice=advice) from error
            except (TypeError, AttributeError) as error:  # as for x[0] or x.sum() of a float
                if not undeclared or "'float'" not in str(error):
                    raise
                raise TypeError(f"{failure(flat, error)} {taken_for_scalars(undeclared)}") from error
        if result.size != 1 or result.dtype.kind not in "biufc":
            raise ValueError(f"{name} must return one number, not {shorten(repr(result))}.")
        return {"c": math.nan, "b": bool(result.item())}.get(result.dtype.kind, float(result.real.item()))

    try:
        formula = trace(function, call, space, compiled is not None, undeclared)
    except Exception as error:  # if it is the function's own error, sampling raises it again
        obstacle = (
            str(error).rstrip(".") if isinstance(error, FormulaError) else f"{type(error).__name__}: {error}"
        )
        return Subject(name, space, None, value, obstacle)
    if _agree(formula, value):
        return Subject(name, space, formula)
    return Subject(name, space, None, value, "it behaves differently on numbers")


def _arguments(function: Any, variables: Declarations) -> tuple[Declarations, list[str]]:
    """The function's variables, and the names to pass by keyword.

    If none of the declared names is in the signature, all the variables are passed by position.
    """
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return variables or {"x": Variable()}, []
    named = {k: p for k, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    used = {
        k: variables.get(k, Variable()) for k, p in named.items() if k in variables or p.default is p.empty
    }
    if variables.keys() <= used.keys():
        return used or {"x": Variable()}, [k for k in used if named[k].kind != named[k].POSITIONAL_ONLY]
    if variables.keys() & named.keys() or len(variables) < len(used):
        raise ValueError(
            f"The variables are {list(variables)}, but the function's parameters are {list(named)}."
        )
    return variables, []


def _agree(formula: Formula, value: Callable[[Floats], float]) -> bool:
    """Whether the traced formula has the function's values at 16 points.

    A function that keeps state, or asks for its argument's type, may trace to something else.
    """
    region = Region(formula.space.low, formula.space.high)
    points = np.vstack([region.ordinary(8), region.wide(8, 1.5)])
    examples = [to_float(each.constant) for each in formula.parameters]
    points = np.hstack([points, np.tile(examples, (len(points), 1))])
    for name in formula.space.definite:  # the two need only agree where it is symmetric
        entries = formula.space.named(np.arange(points.shape[1], dtype=float))[name].astype(int)
        points[:, entries] = points[:, entries] / 2 + points[:, entries.T] / 2
    for place, traced in zip(points, ExactChords(formula.expr, formula.inputs).values(points), strict=True):
        try:
            actual = value(place)
        except UndefinedError:
            continue  # the formula's needs will report this
        is_close = math.isclose(actual, traced, rel_tol=1e-6, abs_tol=1e-9)
        if np.isfinite([actual, traced]).all() and not is_close:
            return False
    return True
