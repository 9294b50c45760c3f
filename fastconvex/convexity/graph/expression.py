"""The nodes of an expression. Equal nodes are one object, so `is` compares them and dicts memoise them.

Build nodes with `algebra`, which keeps them in a normal form.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any

from flint import arb, fmpq

from ..limits import MAX_BITS, MAX_DEPTH, Budget, FormulaError
from .atoms import ATOMS
from .interval import Interval, around, point, with_signs
from .precision import BallCache, ball, precisely
from .rationals import ONE, ZERO
from .sign_sets import POSITIVE

KINKS = ("abs", "max", "min", "where", "power", *(op for op, atom in ATOMS.items() if not atom.is_smooth))


class Expr:
    """One operation on `args`.

    =========  ===========================================================================
    number     `constant`
    pi         the constant
    ball       some number within `args[0]` of `constant`
    parameter  some number in `range`, called `label`. Floats and balls use the example `constant`
    symbol     a real called `label`, somewhere in `range`
    sum        `constant` + sum of `numbers[i] * args[i]`
    product    product of `args[i] ** numbers[i]`
    power      `args[0] ** args[1]`, for a constant >= 0 and a base that may reach 0. 0**0 is 1
    where      `args[1]` if `args[0]` > 0, else `args[2]`
    in ATOMS   that function of the order `constant`. A matrix in `args` has `rows` rows
    others     the function of that name: exp, log, sin, cos, sinh, cosh, tanh, abs, max, min
    =========  ===========================================================================

    A parameter is a constant of which only the range is known, so every proof holds for all its values.
    """

    __slots__ = (
        "_range", "args", "constant", "degree", "depth", "graph", "has_jump", "has_kink", "has_parameter",
        "label", "mask", "numbers", "op", "rows", "serial",
    )  # fmt: skip

    def __init__(
        self,
        graph: "ExprGraph",
        op: str,
        args: tuple["Expr", ...],
        numbers: tuple[Any, ...],
        constant: Any,
        rows: int = 0,
    ) -> None:
        self.graph, self.op, self.numbers, self.constant = graph, op, numbers, constant
        self.args: tuple[Expr, ...] = args
        self.rows: int = rows
        self.serial = len(graph.nodes)  # the order of creation, so greater than its arguments'
        self.label = ""  # how the user wrote it
        self.mask = 0  # a bit for each symbol that it depends on
        self.depth = 0
        self.has_kink, self.has_jump, self.has_parameter = (
            op in KINKS,
            op == "where" and bool(args[0].mask),
            op == "parameter",
        )
        self._range: Interval | None = None
        for arg in args:
            self.mask |= arg.mask
            self.depth = max(self.depth, arg.depth + 1)
            self.has_kink |= arg.has_kink
            self.has_jump |= arg.has_jump
            self.has_parameter |= arg.has_parameter
        if not self.mask:
            self.has_kink = self.has_jump = False
        self.degree = self._degree()

    def _degree(self) -> float:
        """The degree as a polynomial in the symbols, or infinity if the node is not a polynomial."""
        if not self.mask:
            return 0
        if self.op == "sum":
            return max(arg.degree for arg in self.args)
        if self.op == "product" and all(p > 0 and p.q == 1 for arg, p in self.pairs if arg.mask):
            return sum(arg.degree * int(p.p) for arg, p in self.pairs if arg.mask)
        return math.inf

    @property
    def is_fixed(self) -> bool:
        """Whether the node depends on no symbol and no parameter."""
        return not (self.mask or self.has_parameter)

    @property
    def order(self) -> int:
        """The integer argument of an atom, such as the k of `sum_largest`."""
        return int(self.constant.p)

    @property
    def pairs(self) -> list[tuple["Expr", Any]]:
        """The (term, weight) pairs of a sum, or the (base, exponent) pairs of a product."""
        return list(zip(self.args, self.numbers, strict=True))

    @property
    def range(self) -> Interval:
        """An interval that contains every value of the node on the box."""
        if self._range is None:
            self._range = image(self, [arg.range for arg in self.args])
        return self._range

    @property
    def symbols(self) -> list["Expr"]:
        return symbols_of([self])


class ExprGraph:
    """Owns the nodes of one check, and makes sure that each distinct node is created once."""

    def __init__(self) -> None:
        self.nodes: dict[Any, Expr] = {}
        self.symbols: list[Expr] = []
        self.gradients: dict[Expr, dict[Expr, Expr]] = {}
        self.samples: dict[Expr, list[arb]] = BallCache()  # values at the points where rewrites are checked
        self.usable_samples: Sequence[int] | None = None  # which of those points are in the domain
        self.labels: dict[tuple[Expr, ...], str] = {}  # how the user wrote the arrays with these entries
        self.names: set[str] = set()  # of the variables, and of the quantities that a proof names
        self.budget = Budget()
        self.zero, self.one = self.number(ZERO), self.number(ONE)

    def number(self, value: Any) -> Expr:
        return self.node("number", (), (), fmpq(value))

    def symbol(self, name: str, bounds: Interval) -> Expr:
        if (found := self.nodes.get((name, bounds))) is None:
            found = self.nodes[name, bounds] = Expr(self, "symbol", (), (), ZERO)
            found.label, found._range, found.mask, found.degree = name, bounds, 1 << len(self.symbols), 1
            self.symbols.append(found)
        return found

    def parameter(self, name: str, bounds: Interval) -> Expr:
        if (found := self.nodes.get((name, bounds))) is None:
            example = bounds.at_share(fmpq(611 + 97 * len(self.nodes) % 300, 997))
            found = self.nodes[name, bounds] = Expr(self, "parameter", (), (), example)
            found.label, found._range = name, bounds
        return found

    def node(
        self,
        op: str,
        args: tuple[Expr, ...],
        numbers: tuple[Any, ...] = (),
        constant: Any = ZERO,
        rows: int = 0,
    ) -> Expr:
        self.budget.tick()
        if any(number.height_bits() > MAX_BITS for number in (constant, *numbers)):
            raise FormulaError(f"A constant grows past the limit of {MAX_BITS:,} bits.")
        texts = map(str, numbers)  # quicker to hash than the rationals themselves
        key = (op, frozenset(zip(args, texts, strict=True)) if numbers else args, str(constant), rows)
        if (found := self.nodes.get(key)) is None:
            found = Expr(self, op, args, numbers, constant, rows)
            if found.depth > 2 * MAX_DEPTH:
                raise FormulaError(f"Operations are nested past the limit of {MAX_DEPTH}.")
            self.nodes[key] = found
        return found


def symbols_of(exprs: Sequence[Expr]) -> list[Expr]:
    found, mask = [], reduce(or_, (expr.mask for expr in exprs))
    while mask:
        found.append(exprs[0].graph.symbols[(mask & -mask).bit_length() - 1])
        mask &= mask - 1
    return found


def walk(roots: Iterable[Expr]) -> list[Expr]:
    """List every node under the roots once, with arguments before the nodes that use them."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        fresh = [arg for arg in pending.pop().args if arg not in seen]
        seen.update(fresh)
        pending += fresh
    return sorted(seen, key=lambda node: node.serial)


def image(node: Expr, args: list[Interval]) -> Interval:
    """An interval that contains the node's values when its arguments lie in these intervals."""
    node.graph.budget.tick()
    match node.op:
        case "number":
            return point(node.constant)
        case "pi":
            return around(precisely(arb.pi))
        case "ball":
            return args[0].hull(args[0].scaled(-ONE)).plus(point(node.constant))
        case "sum":
            return reduce(Interval.plus, map(Interval.scaled, args, node.numbers), point(node.constant))
        case "product":
            return reduce(Interval.times, map(Interval.power, args, node.numbers))
        case "power":
            positive = args[0].log().times(args[1]).exp()
            return positive.hull(point(ZERO)) if 0 in args[0].signs else positive
        case "max":
            return reduce(Interval.maximum, args)
        case "min":
            return reduce(Interval.maximum, (arg.scaled(-ONE) for arg in args)).scaled(-ONE)
        case "where":
            signs = args[0].signs
            above = args[1].meet(with_signs(POSITIVE)) if node.args[0] is node.args[1] else args[1]
            return above if signs == {1} else args[2] if 1 not in signs else above.hull(args[2])
    if node.op not in ATOMS:
        return getattr(args[0], node.op)()
    atom = ATOMS[node.op]
    bounds = atom.image(node, args)
    if all(arg.is_bounded for arg in args):
        balls = [precisely(arb.union, ball(arg.low), ball(arg.high)) for arg in args]
        bounds = bounds.meet(around(atom.at(node, balls)))
    return bounds


def enclosure(expr: Expr) -> Callable[[Mapping[Expr, Interval]], Interval]:
    """Return a function that bounds the expression, given narrower intervals for some of its symbols."""
    order = walk([expr])

    def enclose(box: Mapping[Expr, Interval]) -> Interval:
        found = dict(box)
        for node in order:
            if node.args and not node.is_fixed:
                found[node] = image(node, [found[arg] for arg in node.args])
            elif node not in found:
                found[node] = node.range
        return found[expr]

    return enclose
