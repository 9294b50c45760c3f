"""`fastconvex convexity`: the verdict on a formula, with its proof or its witnesses."""

import argparse
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ...convexity.checker import SECONDS, check
from ...convexity.limits import FormulaError, UndefinedError
from ...convexity.reading.builder import DECLARE_SHAPES
from ...convexity.reading.parser import constant, names_in
from ...convexity.variable import Parameter, Variable, show_bounds
from ..console import json_text, tell

_NAME = r"[^\W\d]\w*"
_SHAPE_FLAGS = " A name is a scalar variable, unless it has --shape X=2x3 or --parameter A=2x3."


class _Bound(NamedTuple):
    name: str
    low: float
    high: float


def run(options: argparse.Namespace) -> int:
    variables, where = _declarations(options)
    seconds = SECONDS if options.seconds is None else options.seconds
    try:
        verdict = check(options.formula, variables, where=where, by=options.by, seconds=seconds)
    except FormulaError as error:
        if isinstance(error, UndefinedError) and error.bounds:
            bounds = ", ".join(show_bounds(name, each) for name, each in error.bounds.items())
            raise ValueError(f'{error.cause} Try --where "{bounds}".') from None
        raise ValueError(_with_flags(str(error))) from None
    verdict = replace(verdict, notes=list(map(_with_flags, verdict.notes)))
    if not options.json:
        print(verdict)
        return 0
    results = {name: getattr(verdict, name) for name in ("curvature", "domain", "proof", "notes")}
    witnesses = {"not_convex": _as_lists(verdict.not_convex), "not_concave": _as_lists(verdict.not_concave)}
    print(json_text(results | witnesses))
    return 0


def _with_flags(text: str) -> str:
    """Rewrites the checker's advice on Python arguments in terms of this command's flags."""

    def flag(example: re.Match[str]) -> str:
        names = re.findall(r'"(\w+)"', example[0])
        return f"--parameter {','.join(names)}" if "Parameter" in example[0] else f"--shape {names[0]}=3"

    text = re.sub(r'\{"\w+": fc\..*\}', flag, text)
    return text.replace(DECLARE_SHAPES, _SHAPE_FLAGS).replace("where=", "--where")


def _declarations(options: argparse.Namespace) -> tuple[dict[str, Variable | Parameter], list[str]]:
    """The declarations that the flags make, and the constraints that are not simple bounds on a name."""
    shapes = dict(map(_shape, _parts(options.shape)))
    parameters, bounds, where = _parameters(options.parameter, shapes)
    for part in _parts(options.where):
        if (found := _bounds(part)) is None or any(each.name in parameters for each in found):
            where.append(part)
            continue
        bounds += found
        if "=" in part:
            tell("note", f"bounds are open, so {part} is read without its =")
    named = [*shapes, *parameters, *(each.name for each in bounds)]
    names = [name for text in (options.formula, *where) for name in names_in(text, named)]
    # A name in the formula that no flag mentions stays undeclared, so that the checker can add notes on it.
    in_formula = names_in(options.formula, named)
    if unknown := [name for name in named if name not in names]:
        raise ValueError(f"The formula has no variable {unknown[0]}.")
    declarations = {
        name: (Parameter if name in parameters else Variable)(
            shapes.get(name, ()),
            max((each.low for each in bounds if each.name == name), default=None),
            min((each.high for each in bounds if each.name == name), default=None),
        )
        for name in names
        if name in named or name not in in_formula
    }
    return declarations, where


def _parameters(texts: list[str], shapes: dict[str, Any]) -> tuple[list[str], list[_Bound], list[str]]:
    """The parameters' names, their closed bounds, and a constraint for each strict bound. Fills `shapes`."""
    names, bounds, strict = [], [], []
    for part in _parts(texts):
        if re.fullmatch(_NAME, part):
            names.append(part)
        elif re.match(rf"{_NAME}\s*=", part):
            name, shapes[name] = _shape(part)
            names.append(name)
        elif found := _bounds(part):
            names += [each.name for each in found]
            bounds += found
            strict += [part] * bool(re.search("[<>](?!=)", part))
        else:
            raise ValueError(f"Cannot read the parameter {part!r}. Write a, a>=1, 0<=a<=1 or A=2x3.")
    return names, bounds, strict


def _parts(texts: list[str]) -> Iterator[str]:
    """Split at each comma and `and` that is outside brackets."""
    for text in texts:
        start = 0
        for found in re.finditer(r",|\band\b|$", text):
            part = text[start : found.start()]
            if not found[0] or sum(map(part.count, "([")) == sum(map(part.count, ")]")):
                yield part.strip()
                start = found.end()


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    if not (found := re.fullmatch(rf"({_NAME})=(\d+(?:x\d+)?)", "".join(text.split()))):
        raise ValueError(f"Cannot read the shape {text!r}. Write x=3, or X=2x3.")
    return found[1], tuple(map(int, found[2].split("x")))


def _bounds(text: str) -> list[_Bound] | None:
    """A bound for each comparison in a chain, or None unless each compares one name with a number."""
    parts = [part.strip() for part in re.split(r"([<>])=?", text)]
    found = []
    for left, relation, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        lower, upper = (left, right) if relation == "<" else (right, left)
        try:
            low, high = constant(lower, inwards=1), constant(upper, inwards=-1)
        except FormulaError:  # reading it as a constraint will say why
            return None
        if low is not None and high is None and re.fullmatch(_NAME, upper):
            found.append(_Bound(upper, low, math.inf))
        elif low is None and high is not None and re.fullmatch(_NAME, lower):
            found.append(_Bound(lower, -math.inf, high))
    return found if found and len(found) == len(parts) // 2 else None


def _as_lists(witness: Any) -> Any:
    return witness and [
        {name: value if isinstance(value, float) else value.tolist() for name, value in end.items()}
        for end in witness
    ]
