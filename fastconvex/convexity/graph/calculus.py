"""Substitution and exact derivatives."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from ..limits import FormulaError
from . import algebra
from .expression import Expr, ExprGraph
from .rationals import HALF, ONE

Replace = Callable[[Expr, Callable[[Expr], Expr]], Expr | None]


def transform(expr: Expr, replace: Replace) -> Expr:
    """Rebuild an expression from the root down.

    `replace(node, visit)` returns the node's replacement, or None to rebuild the node from its visited
    arguments.
    """
    return _visitor(replace, {})(expr)


def copier(
    graph: ExprGraph, images: Mapping[Expr, Expr], keeps_labels: bool = True
) -> Callable[[Expr], Expr]:
    """Return a function that copies expressions into `graph`, with `images` for symbols and parameters."""

    def replace(node: Expr, _: object) -> Expr | None:
        if node.args:
            return None
        return node if node.graph is graph else graph.node(node.op, (), (), node.constant)

    return _visitor(replace, dict(images), keeps_labels)


def _visitor(replace: Replace, done: dict[Expr, Expr], keeps_labels: bool = False) -> Callable[[Expr], Expr]:
    def visit(node: Expr) -> Expr:
        if node not in done:
            node.graph.budget.tick()
            image = done[node] = replace(node, visit) or descend(node)
            if keeps_labels and image.op == node.op and not image.label:
                image.label = node.label
                if label := node.graph.labels.get(node.args):
                    image.graph.labels[image.args] = label
        return done[node]

    def descend(node: Expr) -> Expr:
        if node.op == "where":  # the branch that is not taken may be undefined
            signs = visit(node.args[0]).range.signs
            if signs == {1} or 1 not in signs:
                return visit(node.args[1 if 1 in signs else 2])
        return algebra.rebuild(node, [visit(arg) for arg in node.args])

    return visit


def substitute(expr: Expr, images: Mapping[Expr, Expr]) -> Expr:
    masks = {node.mask for node in images}
    return transform(
        expr, lambda node, _: images.get(node, None if any(node.mask & mask for mask in masks) else node)
    )


def gradient(expr: Expr) -> dict[Expr, Expr]:
    """The partial derivative for each symbol of the expression. It is valid away from kinks."""
    known = expr.graph.gradients
    if expr not in known:
        known[expr] = _gradient(expr)
    return known[expr]


def derivative(expr: Expr, symbol: Expr) -> Expr:
    return gradient(expr).get(symbol, expr.graph.zero)


def hessian(expr: Expr) -> list[list[Expr]]:
    symbols = expr.symbols
    rows = [gradient(derivative(expr, symbol)) for symbol in symbols]
    return [
        [rows[min(i, j)].get(symbols[max(i, j)], expr.graph.zero) for j in range(len(symbols))]
        for i in range(len(symbols))
    ]


def _gradient(expr: Expr) -> dict[Expr, Expr]:
    if not expr.mask:
        return {}
    if expr.op == "symbol":
        return {expr: expr.graph.one}
    if expr.op in ("where", "max", "min"):
        test, above, otherwise = branches(expr)
        return {x: algebra.where(test, derivative(above, x), derivative(otherwise, x)) for x in expr.symbols}
    parts: dict[Expr, list[tuple[Expr, Any]]] = defaultdict(list)
    for position, arg in enumerate(expr.args):
        if not arg.mask:
            continue
        expr.graph.budget.check()
        outer = None if expr.op == "sum" else _partial(expr, position)
        for symbol, inner in gradient(arg).items():
            term = (algebra.multiply(outer, inner), ONE) if outer else (inner, expr.numbers[position])
            parts[symbol].append(term)
    return {symbol: algebra.combine(pairs) for symbol, pairs in parts.items()}


def branches(expr: Expr) -> tuple[Expr, ...]:
    """View a `where`, `max` or `min` as (test, value where the test is positive, value elsewhere)."""
    if expr.op == "where":
        return expr.args
    half = len(expr.args) // 2
    left, right = algebra.extremum(expr.op, expr.args[:half]), algebra.extremum(expr.op, expr.args[half:])
    return algebra.subtract(left, right) if expr.op == "max" else algebra.subtract(right, left), left, right


def _partial(expr: Expr, position: int) -> Expr:
    """The derivative of the node's operation with respect to the argument at this position."""
    arg, graph = expr.args[position], expr.graph
    match expr.op:
        case "product":
            lowered = [(base, p - 1 if base is arg else p) for base, p in expr.pairs]
            return algebra.scale(algebra.product(lowered), expr.numbers[position])
        case "power":
            exponent = expr.args[1]
            return algebra.multiply(exponent, algebra.real_power(arg, algebra.subtract(exponent, graph.one)))
        case "exp":
            return expr
        case "log":
            return algebra.power(arg, -1)
        case "sin":
            return algebra.apply("cos", arg)
        case "cos":
            return algebra.scale(algebra.apply("sin", arg), -1)
        case "sinh":
            return algebra.apply("cosh", arg)
        case "cosh":
            return algebra.apply("sinh", arg)
        case "tanh":
            return algebra.power(algebra.apply("cosh", arg), -2)
        case "abs":
            return algebra.where(arg, graph.one, graph.number(-1))
        case "huber":
            floor = algebra.extremum("max", [arg, algebra.scale(expr.args[1], -1)])
            return algebra.scale(algebra.extremum("min", [floor, expr.args[1]]), 2)
        case "gammaln" | "polygamma":
            return algebra.atom("polygamma", [arg], expr.order + (expr.op == "polygamma"))
        case "log_ndtr":
            ratio = algebra.exp(algebra.combine([(algebra.power(arg, 2), -HALF), (expr, -ONE)]))
            return algebra.product([(ratio, ONE), (algebra.scale(graph.node("pi", ()), 2), -HALF)])
    raise FormulaError(f"{expr.op} has no derivative in closed form.")
