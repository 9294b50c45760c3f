"""Random formulas, and a judge that evaluates their text in 600-bit balls, without the checker's graph."""

import ast
import re
from fractions import Fraction
from itertools import product

import numpy as np
from flint import arb, ctx, fmpq

import fastconvex as fc

BOXES = [(None, None)] * 3 + [(0, None)] * 3
BOXES += [(1, None), (None, 0), (-1, 1), (0, 1), (-2, None), (1, 3), (None, 1), (-3, -0.5), (0, 3)]
NUMBERS = ["1", "1", "1", "2", "2", "3", "0.5", "0.25", "10", "1e-3"]
EXPONENTS = ["2", "2", "2", "3", "4", "-1", "-2", "0.5", "1.5", "-0.5", "(1/3)", "(2/3)"]
SMOOTH = [
    *["({a} + {b})", "({a} - {b})", "({a}*{b})", "({a}/{b})", "({a})**{p}", "({a})**{p}"] * 2,
    *["({n}*{a})", "({a} + {n})", "({a} - {n})", "({n} - {a})", "(-{a})", "exp({a})", "log({a})"] * 2,
    *["sqrt({a})", "sin({a})", "cos({a})", "tanh({a})", "cosh({a})", "sinh({a})", "({a}*log({a}))"],
    *["log({n} + exp({a}))", "sqrt({n} + ({a})**2)", "sqrt(({a})**2 + ({b})**2)", "({n}*({v})**2 + {a})"],
    *["(({a})**{p} + ({b})**{p})**(1/{p})", "log(exp({a}) + exp({b}))", "({b}*exp({a}/{b}))"],
    *["(({a})**2/{b})", "({a}*log({a}/{b}))", "(({a})**{p}*({b})**{q})", "sqrt({a}*{b} - ({v})**2)"],
    "({n}*({a})**4 + ({a})**3*{b} + ({a}*{b})**2 + ({b})**4)",
]
KINKED = [
    *["abs({a})", "maximum({a}, {b})", "minimum({a}, {b})", "maximum({a}, 0)", "minimum({a}, {n})"] * 3,
    *["where({v} > {n}, {a}, {b})", "where({a} >= 0, {a}, {b})", "where({v} <= 0, {a}, {n}*{a})"],
    *["({a}*abs({a}))", "sqrt(({a})**2)", "({a}*sign({b}))", "where({a} > {b}, {a}, {n})"],
]
BOWLS = ["{0}**2", "{0}**2", "cosh({0})", "{0}**2 + {0}**4", "abs({0})", "exp({0})"]


def random_case(random):
    """A formula and its variables. It may be undefined somewhere."""
    names = "xyz"[: random.choice([1, 1, 1, 2, 2, 3])]
    forms, built = SMOOTH + KINKED * random.choice([0, 1]), []

    def build(depth, may_stop=True):
        if depth == 0 or (may_stop and random.random() < 0.15):
            return random.choice(names)
        if built and random.random() < 0.2:  # repeats are what the algebra cancels
            return random.choice(built)
        form = random.choice(forms)
        parts = {"a": build(depth - 1), "b": build(random.randrange(depth)) if "{b}" in form else ""}
        p, q = random.choices(EXPONENTS, k=2)
        built.append(form.format(**parts, p=p, q=q, n=random.choice(NUMBERS), v=random.choice(names)))
        return built[-1]

    text = build(random.choice([1, 2, 2, 3, 3, 4]), may_stop=False)
    if random.random() < 0.3:  # a bowl that may or may not outweigh it, which no composition rule can tell
        bowl = " + ".join(map(random.choice(BOWLS).format, names))
        text = f"{text} + {random.choice(NUMBERS)}*({bowl})"
    return text, {name: fc.Variable((), *random.choice(BOXES)) for name in names}


def random_point(random, variables):
    def coordinate(low, high):
        while True:
            size = random.choice([random.uniform(0, 4), random.randrange(9) / 2, 10 ** random.uniform(-5, 3)])
            value = random.choice([0, low or 0, high or 0]) + random.choice([-1, 1]) * size
            if (low is None or value > low) and (high is None or value < high):
                return value

    return {name: coordinate(each.low, each.high) for name, each in variables.items()}


class Judge:
    """A ball that is NaN, or that straddles zero, decides nothing."""

    def __init__(self, text):
        self.tree = ast.parse(text, mode="eval").body

    def value(self, point):
        with ctx.workprec(600):
            return _value(self.tree, {name: arb(entry) for name, entry in point.items()})

    def is_delicate(self, point):
        """Whether a NaN may be only an overflow, or a ball around a root's zero, as floats tell."""
        values = {name: np.float64(entry) for name, entry in point.items()}
        try:
            with np.errstate(all="ignore", over="raise"):
                return bool(np.isfinite(eval(ast.unparse(self.tree), vars(np) | values)))
        except FloatingPointError:
            return True

    def excess(self, a, b):
        """f at the midpoint, less the mean of f at the ends."""
        with ctx.workprec(600):
            middle = {name: (arb(a[name]) + arb(b[name])) / 2 for name in a}
            return self.value(middle) - (self.value(a) + self.value(b)) / 2

    def broken_chord(self, sense, random, variables, count=16):
        """Ends whose midpoint refutes convexity (1) or concavity (-1), among long and short chords."""
        points = [random_point(random, variables) for _ in range(count)]
        for (a, far), share in product(zip(points, points[1:] + points[:1], strict=True), (1, 2**-4, 2**-20)):
            b = far if share == 1 else {name: a[name] + share * (far[name] - a[name]) for name in a}
            if sense * self.excess(a, b) > 0:
                return a, b
        return None


def _value(node, point):
    match node:
        case ast.Name(id=name):
            return arb.pi() if name == "pi" else point[name]
        case ast.Constant():
            return arb(_rational(node))
        case ast.UnaryOp(operand=operand):
            return -_value(operand, point)
        case ast.BinOp(left=left, op=ast.Pow(), right=right) if re.search("[a-z]", ast.unparse(right)):
            base, exponent = _value(left, point), _value(right, point)
            return base**exponent if base >= 0 else arb.nan()
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            base, exponent = _value(left, point), _rational(right)
            if base.contains(0) and exponent > 0 and (exponent.q == 1 or base.is_zero()):
                return arb(0, base.abs_upper() ** int(exponent.p))
            return base ** int(exponent.p) if exponent.q == 1 else base ** arb(exponent)
        case ast.BinOp(left=left, op=op, right=right):
            method = {ast.Add: "__add__", ast.Sub: "__sub__", ast.Mult: "__mul__", ast.Div: "__truediv__"}
            return getattr(_value(left, point), method[type(op)])(_value(right, point))
        case ast.Call(func=ast.Name(id="where"), args=[test, yes, no]):
            gap = _value(test.left, point) - _value(test.comparators[0], point)
            if not (gap > 0 or gap < 0 or gap.is_zero()):
                return arb.nan()
            holds = {ast.Gt: gap > 0, ast.GtE: gap >= 0, ast.LtE: gap <= 0}[type(test.ops[0])]
            return _value(yes if holds else no, point)
    name, (a, *others) = node.func.id, [_value(arg, point) for arg in node.args]
    if not a.is_finite():
        return arb.nan()
    if name in ("maximum", "minimum"):
        lead = (a - others[0]) * (1 if name == "maximum" else -1)
        return a if lead >= 0 else others[0] if lead <= 0 else a.union(others[0])
    if name == "sign":
        return arb(1) if a > 0 else arb(-1) if a < 0 else a if a.is_zero() else arb.nan()
    return abs(a) if name == "abs" else getattr(a, name)()


def _rational(node):
    match node:
        case ast.UnaryOp(operand=operand):
            return -_rational(operand)
        case ast.BinOp(left=left, right=right):
            return _rational(left) / _rational(right)
    return fmpq(*Fraction(repr(node.value)).as_integer_ratio())
