"""Finds bounds under which a formula would be defined, to suggest them in an UndefinedError."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise, product

import numpy as np

from ..._kernels.arrays import Floats
from ..graph.calculus import substitute
from ..graph.expression import Expr
from ..limits import FormulaError
from ..proving.signs import SignProver
from ..reading.builder import bounds_of
from ..reading.formula import Formula, Need
from ..refuting.guided import inner_quantities, zeros
from ..refuting.region import Region
from ..variable import Variable, show_bounds, show_number

_USUAL = [(0, math.inf), (1, math.inf), (-math.inf, 0), (-1, 1), (0, 1)]


def special_points(expr: Expr, symbols: Sequence[Expr], region: Region) -> list[Floats]:
    """Points at which the expression, or one of its subexpressions, is about zero."""
    starts = region.plain(12)
    with suppress(FormulaError):
        found = (zeros(each, symbols, region, starts) for each in [expr, *inner_quantities(expr)[:4]])
        return [np.where(np.abs(place) < 1e-15, 0, place) for each in found for place, _ in each]
    return []


def suggested_bounds(formula: Formula, need: Need, signs: SignProver) -> dict[str, Variable]:
    """Narrower bounds under which the need is proved, and if possible the same for each variable."""
    space, subject = formula.space, need.subject
    owners = np.repeat(list(space.variables), space.sizes).tolist()
    involved = {x: name for x, name in zip(formula.symbols, owners, strict=True) if x.mask & subject.mask}
    names = list(dict.fromkeys(involved.values()))
    groups = [names, *([name] for name in names)][: 1 if len(names) == 1 else 4]
    alike = (
        dict.fromkeys(group, ends) for ends in _intervals(formula, subject, involved) for group in groups
    )
    mixed = (dict(zip(names, each, strict=True)) for each in product(_USUAL, repeat=len(names)))
    for choice in chain(alike, mixed):
        subject.graph.budget.check()
        with suppress(ValueError):  # nothing may lie between the bounds
            narrowed = {name: _narrowed(space.variables[name], *ends) for name, ends in choice.items()}
            images = {
                x: x.graph.symbol(x.label, bounds_of(narrowed[name]))
                for x, name in involved.items()
                if name in narrowed
            }
            if signs.of(substitute(subject, images)) <= need.signs:
                return narrowed
    return {}


def _intervals(formula: Formula, subject: Expr, involved: dict[Expr, str]) -> Iterator[tuple[float, float]]:
    """Candidate bounds: the gaps between the subject's zeros, nearest to 0 first, and then the usual ones."""
    used = [symbol in involved for symbol in formula.symbols]
    found = special_points(subject, formula.symbols, Region.of(formula.symbols)) if len(involved) == 1 else []
    cuts = {float(f"{zero[used].mean():.6g}") for zero in found}
    ends = [-math.inf, *sorted(cuts), math.inf]
    gaps = [*zip(ends, ends[2:], strict=False), *pairwise(ends)]  # a cut may be only a turning point
    for low, high in sorted(gaps, key=lambda gap: (max(gap[0], -gap[1], 0), -gap[1], gap[0])):
        yield low, high
        yield float(f"{low + abs(low) * 1e-5:.6g}"), float(f"{high - abs(high) * 1e-5:.6g}")
    yield from _USUAL
    yield -1 / max(len(involved), 1), 1 / max(len(involved), 1)


def _narrowed(variable: Variable, low: float, high: float) -> Variable:
    lows, highs = [variable.low, low], [variable.high, high]
    return Variable(
        variable.shape,
        max((each for each in lows if each is not None and math.isfinite(each)), default=None),
        min((each for each in highs if each is not None and math.isfinite(each)), default=None),
    )


def advice(name: str, variable: Variable) -> str:
    parts = [f"shape={variable.shape}"] * bool(variable.shape)
    ends = {"low": variable.low, "high": variable.high}
    parts += [f"{side}={show_number(end)}" for side, end in ends.items() if end is not None]
    return f"Require {show_bounds(name, variable)}, as in Variable({', '.join(parts)})."
