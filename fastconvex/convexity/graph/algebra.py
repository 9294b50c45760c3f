"""Constructors that keep expressions in a normal form.

Sums and products are flattened, like terms are merged, and a kink that the box never reaches is dropped. Each
result equals the requested operation wherever that operation is defined, so `x / x` is 1. Where a formula is
defined is a separate question, which `domains/` answers.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

from flint import fmpq

from ..limits import MAX_BITS, MAX_EXPONENT, FormulaError, UndefinedError
from .atoms import ATOMS
from .expression import Expr
from .rationals import ONE, ZERO, exact_root

Pairs = Iterable[tuple[Expr, Any]]
_AT_ZERO = {"sin": 0, "cos": 1, "sinh": 0, "cosh": 1, "tanh": 0}


def terms(expr: Expr) -> tuple[list[tuple[Expr, Any]], Any]:
    """View any expression as a sum, and return its (term, weight) pairs and its constant."""
    return (expr.pairs, expr.constant) if expr.op in ("sum", "number") else ([(expr, ONE)], ZERO)


def factors(expr: Expr) -> list[tuple[Expr, Any]]:
    """View any expression as a product, and return its (base, exponent) pairs."""
    return expr.pairs if expr.op == "product" else [(expr, ONE)]


def is_scaled(expr: Expr) -> bool:
    """Whether the expression is a rational multiple of one other node."""
    return expr.op == "sum" and len(expr.args) == 1 and expr.constant == 0


def combine(pairs: Pairs, constant: Any = ZERO) -> Expr:
    """The constant plus the weighted sum of at least one expression."""
    weights: dict[Expr, Any] = {}
    for expr, weight in pairs:
        graph = expr.graph
        inner, offset = terms(expr)
        constant = constant + weight * offset
        for term, inner_weight in inner:
            weights[term] = weights.get(term, ZERO) + weight * inner_weight
    weights = {term: weight for term, weight in weights.items() if weight != 0}
    if not weights:
        return graph.number(constant)
    if constant == 0 and list(weights.values()) == [1]:
        return next(iter(weights))
    return graph.node("sum", tuple(weights), tuple(weights.values()), fmpq(constant))


def add(*exprs: Expr) -> Expr:
    return combine((expr, ONE) for expr in exprs)


def subtract(a: Expr, b: Expr) -> Expr:
    return combine([(a, ONE), (b, -ONE)])


def scale(expr: Expr, weight: Any) -> Expr:
    return expr if weight == 1 else combine([(expr, weight)])


def multiply(*exprs: Expr) -> Expr:
    return product((expr, ONE) for expr in exprs)


def power(base: Expr, exponent: Any) -> Expr:
    return product([(base, fmpq(exponent))])


def product(pairs: Pairs) -> Expr:
    """The product of at least one power with a rational exponent."""
    gathered = _Factors()
    for base, exponent in pairs:
        graph = base.graph
        gathered.include(base, exponent)
    if gathered.coefficient == 0:
        return graph.zero
    powers = {base: exponent for base, exponent in gathered.powers.items() if exponent != 0}
    if gathered.logarithms:
        merged = exp(combine(gathered.logarithms))
        if merged.op != "exp":
            return scale(product([*powers.items(), (merged, ONE)]), gathered.coefficient)
        powers[merged] = ONE
    if any(_reduces(base, exponent) for base, exponent in powers.items()):
        return scale(product(powers.items()), gathered.coefficient)
    if not powers:
        return graph.number(gathered.coefficient)
    if list(powers.values()) == [1]:
        return scale(next(iter(powers)), gathered.coefficient)
    return scale(graph.node("product", tuple(powers), tuple(powers.values())), gathered.coefficient)


class _Factors:
    """Collects the factors of a product, merging equal bases and all exponentials."""

    def __init__(self) -> None:
        self.coefficient = ONE
        self.powers: dict[Expr, Any] = {}
        self.logarithms: list[tuple[Expr, Any]] = []  # of the factors that are exponentials

    def include(self, base: Expr, exponent: Any) -> None:
        is_whole = exponent.q == 1
        if exponent == 0:
            return
        if base.op == "number":
            self._include_number(base, exponent)
        elif base.op == "exp":
            self.logarithms.append((base.args[0], exponent))
        elif base.op == "abs" and is_even(exponent):
            self.include(base.args[0], exponent)
        elif base.op == "product":
            for inner, inner_exponent in base.pairs:
                keeps_sign = is_whole or inner_exponent.q != 1
                self.include(inner if keeps_sign else absolute(inner), inner_exponent * exponent)
        elif is_scaled(base) and (is_whole or base.numbers[0] > 0 or base.args[0].op == "product"):
            weight = base.numbers[0] if is_whole else abs(base.numbers[0])
            self._include_number(base.graph.number(weight), exponent)
            self.include(base.args[0], exponent)
        else:
            if exponent < 0 and base.is_fixed and 0 in base.range.signs:
                raise UndefinedError("It divides by a constant that is not provably different from zero.")
            self.powers[base] = self.powers.get(base, ZERO) + exponent

    def _include_number(self, base: Expr, exponent: Any) -> None:
        if base.constant == 0 and exponent < 0:
            raise UndefinedError("It divides by zero.")
        if base.constant < 0 and exponent.q != 1:
            raise UndefinedError("It takes a fractional power of a negative number.")
        root = base.constant if exponent.q == 1 else exact_root(base.constant, int(exponent.q))
        if root is None:
            self.powers[base] = self.powers.get(base, ZERO) + exponent
        elif root in (0, 1, -1):
            self.coefficient *= root if exponent.p % 2 else abs(root)
        elif (root.height_bits() - 1) * abs(exponent.p) > MAX_BITS:
            raise FormulaError(f"A constant grows past the limit of {MAX_BITS:,} bits.")
        else:
            self.coefficient *= root ** int(exponent.p)


def is_even(exponent: Any) -> bool:
    return exponent.q == 1 and exponent.p % 2 == 0


def _reduces(base: Expr, exponent: Any) -> bool:
    """Whether merged exponents have made a power that `include` would rewrite."""
    if base.op == "abs":
        return is_even(exponent)
    return exponent.q == 1 and (base.op == "number" or is_scaled(base))


def exp(arg: Expr) -> Expr:
    if arg is arg.graph.zero:
        return arg.graph.one
    pairs, _ = terms(arg)
    logs = [(term, weight) for term, weight in pairs if term.op == "log" and abs(weight) <= MAX_EXPONENT]
    if not logs:
        return arg.graph.node("exp", (arg,))
    rest = subtract(arg, combine(logs))
    return product([*((term.args[0], weight) for term, weight in logs), (exp(rest), ONE)])


def real_power(base: Expr, exponent: Expr) -> Expr:
    """A power with any exponent.

    Unless the exponent is rational, the base must be positive, or non-negative if `allows_zero(exponent)`.
    """
    graph = base.graph
    if exponent.op == "number":
        return power(base, exponent.constant)
    if 0 not in base.range.signs or not allows_zero(exponent):
        return exp(multiply(exponent, log(base)))
    if base is graph.zero and exponent.range.signs == {1}:
        return base
    if exponent.mask:
        return where(base, exp(multiply(exponent, log(base))), graph.zero)
    return graph.node("power", (base, exponent))


def allows_zero(exponent: Expr) -> bool:
    """Whether a power with this exponent is defined and continuous where its base is zero."""
    return exponent.range.signs <= ({1} if exponent.mask else {0, 1})


def as_power(expr: Expr) -> tuple[Expr, Expr] | None:
    """The base and exponent of a power whose exponent has no symbol, in any of its three stored forms."""
    if expr.op == "power":
        return expr.args[0], expr.args[1]
    if expr.op == "product" and len(expr.args) == 1:
        return expr.args[0], expr.graph.number(expr.numbers[0])
    if expr.op != "exp" or expr.args[0].op not in ("sum", "product"):
        return None
    logs = [pair for pair in factors(terms(expr.args[0])[0][0][0]) if pair[0].mask]
    if len(logs) != 1 or logs[0][0].op != "log":
        return None
    exponent = product([(expr.args[0], ONE), (logs[0][0], -ONE)])
    return None if exponent.mask else (logs[0][0].args[0], exponent)


def log(arg: Expr) -> Expr:
    graph = arg.graph
    if arg.is_fixed and arg.range.signs != {1}:
        raise UndefinedError("It takes the logarithm of a constant that is not provably positive.")
    if arg is graph.one:
        return graph.zero
    if arg.op == "exp":
        return arg.args[0]
    if arg.op == "product":
        return _log_of_size(arg)
    if is_scaled(arg) and (arg.numbers[0] > 0 or arg.args[0].op == "product"):
        ((inner, weight),) = arg.pairs
        return add(log(graph.number(abs(weight))), log(inner) if weight > 0 else _log_of_size(inner))
    if arg.op == "sum" and arg.numbers == (-arg.constant,) and arg.constant > 0:
        tail = arg.args[0].args[0] if arg.args[0].op == "exp" else arg
        if tail.op == "log_ndtr":  # 1 - ndtr(t) is ndtr(-t)
            return add(log(graph.number(arg.constant)), atom("log_ndtr", [scale(tail.args[0], -1)]))
    return graph.node("log", (arg,))


def _log_of_size(powers: Expr) -> Expr:
    """log(abs(product)), as a sum of logarithms."""
    return combine((log(base if p.q != 1 else absolute(base)), p) for base, p in powers.pairs)


def absolute(arg: Expr) -> Expr:
    if arg.op == "product":
        return product((base if p.q != 1 else absolute(base), p) for base, p in arg.pairs)
    if arg.range.low >= 0:
        return arg
    if arg.range.high <= 0:
        return scale(arg, -1)
    if is_scaled(arg):
        return scale(absolute(arg.args[0]), abs(arg.numbers[0]))
    return arg.graph.node("abs", (arg,))


def apply(op: str, arg: Expr) -> Expr:
    """Apply the function of one argument that has this name."""
    if op not in _AT_ZERO:
        return {"exp": exp, "log": log, "abs": absolute}[op](arg)
    if arg is arg.graph.zero:
        return arg.graph.number(_AT_ZERO[op])
    if arg.op == "abs" and _AT_ZERO[op]:  # an even function
        arg = arg.args[0]
    return arg.graph.node(op, (arg,))


def extremum(op: str, args: Iterable[Expr]) -> Expr:
    """The "max" or "min" of at least one expression."""
    flat = list(dict.fromkeys(inner for arg in args for inner in (arg.args if arg.op == op else [arg])))
    ranges = {arg: arg.range if op == "max" else arg.range.scaled(-ONE) for arg in flat}
    leader = max(flat, key=lambda arg: (ranges[arg].low, ranges[arg].high))
    kept = [arg for arg in flat if arg is leader or ranges[arg].high > ranges[leader].low]
    if len(kept) == 1:
        return leader
    return leader.graph.node(op, tuple(sorted(kept, key=lambda arg: arg.serial)))


def where(test: Expr, above: Expr, otherwise: Expr) -> Expr:
    """`above` where `test` is positive, and `otherwise` elsewhere."""
    above, otherwise = (
        branch.args[k] if branch.op == "where" and branch.args[0] is test else branch
        for k, branch in ((1, above), (2, otherwise))
    )
    if above is otherwise or test.range.signs == {1}:
        return above
    if test.range.high <= 0:
        return otherwise
    gap = subtract(above, otherwise)
    if gap.mask == test.mask and gap.op != "number" and (shared := terms(test)[0]):
        ratio = dict(terms(gap)[0]).get(shared[0][0], ZERO) / shared[0][1]
        if scale(test, ratio) is gap:  # the branches cross where the test changes sign
            return extremum("max" if ratio > 0 else "min", [above, otherwise])
    return test.graph.node("where", (test, above, otherwise))


def atom(op: str, args: Sequence[Expr], order: int = 0, rows: int = 0) -> Expr:
    """Apply one of ATOMS. A matrix whose eigenvalues are taken must be symmetric."""
    graph = args[0].graph
    if ATOMS[op].needs_positive and args[0].is_fixed and args[0].range.signs != {1}:
        raise UndefinedError("It takes the gamma function of a constant that is not provably positive.")
    if op in ("sum_largest", "lambda_sum_largest"):
        entries = args[:: rows + 1]
        if order in (0, len(entries)):
            return add(*entries) if order else graph.zero
        if all(arg is graph.zero for k, arg in enumerate(args) if k % (rows + 1)):  # a vector, or a diagonal
            return extremum("max", entries) if order == 1 else _sum_largest(entries, order)
    return graph.node(op, tuple(args), (), fmpq(order), rows)


def _sum_largest(entries: Sequence[Expr], order: int) -> Expr:
    if all(entry.op == "number" for entry in entries):
        return add(*sorted(entries, key=lambda entry: entry.constant)[-order:])
    ordered = sorted(entries, key=lambda entry: entry.serial)
    return entries[0].graph.node("sum_largest", tuple(ordered), (), fmpq(order))


def ascending(sum_of_largest: Callable[[int], Expr], size: int) -> list[Expr]:
    """Values in ascending order, as differences of `sum_of_largest(k)` for successive k."""
    sums = [sum_of_largest(count) for count in range(size, 0, -1)]
    return [*(subtract(a, b) for a, b in pairwise(sums)), sums[-1]]


def huber_by_branches(arg: Expr, width: Expr) -> Expr:
    """Huber's function, written as t**2 - max(abs(t) - width, 0)**2."""
    excess = extremum("max", [subtract(absolute(arg), width), arg.graph.zero])
    return subtract(power(arg, 2), power(excess, 2))


def rebuild(node: Expr, args: Sequence[Expr]) -> Expr:
    """Apply the node's operation to other arguments, or return the node if they are the same."""
    return node if tuple(args) == node.args else normal_form(node, args)


def normal_form(node: Expr, args: Sequence[Expr]) -> Expr:
    """Apply the node's operation to these arguments, in normal form."""
    match node.op:
        case "sum":
            return combine(zip(args, node.numbers, strict=True), node.constant)
        case "product":
            return product(zip(args, node.numbers, strict=True))
        case "max" | "min":
            return extremum(node.op, args)
        case "power":
            return real_power(*args)
        case "where":
            return where(*args)
        case "ball":
            return args[0].graph.node("ball", tuple(args), (), node.constant)
    return atom(node.op, args, node.order, node.rows) if node.op in ATOMS else apply(node.op, args[0])
