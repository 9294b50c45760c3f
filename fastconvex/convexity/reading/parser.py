"""Reads a formula by walking its syntax tree against an allow-list. Nothing is run as code."""

import ast
import difflib
import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ..graph import algebra
from ..graph.interval import to_float
from ..graph.printing import shorten
from ..limits import MAX_DEPTH, FormulaError, UndefinedError
from ..variable import Declarations, Space, Variable, check_dimension
from .builder import Builder, decimal, integer
from .formula import Condition, Formula, wrap
from .functions import FUNCTIONS, SYNONYMS, as_array, call
from .linalg import matmul
from .syntax import CONSTANTS, TOO_DEEP, function_name, module_member, names, one_line, syntax_tree
from .undeclared import assumptions

_OPERATORS = {
    ast.Mult: Builder.multiply,
    ast.Div: Builder.divide,
    ast.MatMult: matmul,
    ast.Pow: Builder.power,
}
_RELATIONS = {
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
}
_OTHER_NAMES = {"ln": "log", "relu": "pos", "sigmoid": "expit", "tr": "trace"}


def parse(
    text: str, variables: Declarations, is_constraint: bool = False, definite: Collection[str] = ()
) -> Formula:
    """Read a formula. An undeclared name is a real scalar, and puts all the names in alphabetical order.

    A constraint on an array is true if it holds for every entry.
    """
    text = one_line(text)
    tree = syntax_tree(text)
    others = {name: Variable() for name in names(tree) if name not in (*variables, *CONSTANTS)}
    everything = dict(sorted({**variables, **others}.items())) if others else variables
    check_dimension(everything)
    builder = Builder(Space(everything, definite))
    value = _Reader(builder, text, _conjuncts(tree) if is_constraint else set()).value(tree, 0)
    result, is_comparison = as_array(builder, value), isinstance(value, Condition)
    if is_constraint and is_comparison and result.size > 1:
        result = call(builder, "all", [result], {})
    notes = assumptions(tree, list(others), builder.space)
    if is_comparison and not is_constraint:
        notes.append("A comparison is read as a function that is 0 or 1. For its set, use check_set.")
    return replace(builder.formula(result), is_comparison=is_comparison, notes=notes)


def names_in(text: str, declared: Collection[str]) -> list[str]:
    """The formula's variables and parameters, from left to right."""
    found = dict.fromkeys(names(syntax_tree(one_line(text))))
    return [name for name in found if name in declared or name not in CONSTANTS]


def constant(text: str, inwards: int) -> float | None:
    """Evaluate a formula without variables as a bound, or return None if it has variables.

    A value that is not a short decimal is rounded up if `inwards` is 1, and down if it is -1.
    """
    if text.lstrip("+-") == "inf":
        return float(text)
    if not text or names_in(text, ()):
        return None
    bounds = parse(text, {}).expr.range
    end = bounds.high if inwards > 0 else bounds.low
    value = to_float(end)
    is_outside = math.isfinite(value) and (decimal(value) - end) * inwards < 0
    return math.nextafter(value, inwards * math.inf) if is_outside else value


def _conjuncts(tree: ast.expr) -> set[ast.expr]:
    """The root, and everything that it joins by `and` or `&` alone."""
    found = [tree]
    for node in found:  # which grows as it is read
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
            found += node.values
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
            found += [node.left, node.right]
    return set(found)


class _Reader:
    """`required` are the parts of a constraint that must hold in every entry, whatever their shapes."""

    def __init__(self, builder: Builder, text: str, required: set[ast.expr]) -> None:
        self.builder, self._source, self._required = builder, text.encode(), required

    def array(self, node: ast.expr, depth: int) -> Any:
        return as_array(self.builder, self.value(node, depth))

    def value(self, node: ast.expr, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise FormulaError(TOO_DEEP)
        try:
            value = self._read(node, depth + 1)
        except UndefinedError as error:
            if str(error).startswith("It "):
                raise UndefinedError(f"{self._text(node)} is undefined everywhere. {error}") from None
            raise
        if isinstance(value, np.ndarray) and value.ndim == 0 and value.item().args:
            value.item().label = value.item().label or self._text(node)
        elif isinstance(value, np.ndarray) and value.size > 1:
            self.builder.graph.labels.setdefault(tuple(value.flat), self._text(node))
        return value

    def _read(self, node: ast.expr, depth: int) -> Any:
        builder = self.builder
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return self._number(number, node)
            case ast.Constant(value=None | str() as option):
                return option
            case ast.Name(id=name):
                return builder.variables[name] if name in builder.variables else self._constant(name)
            case ast.Attribute(attr=name) if name in CONSTANTS and module_member(node):
                return self._constant(name)
            case ast.Attribute(value=matrix, attr="T"):
                return self.array(matrix, depth).T
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.array(operand, depth)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                value = self.value(operand, depth)
                return -value if isinstance(value, float) else builder.negative(as_array(builder, value))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._sum(node, depth)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return self._operate(_OPERATORS[type(op)], self.value(left, depth), self.value(right, depth))
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _RELATIONS:
                sides = self.array(left, depth), self.array(right, depth)
                return builder.compare(_RELATIONS[type(op)], *sides)
            case ast.Compare(left=left, ops=ops, comparators=rights) if (
                set(map(type, ops)) <= _RELATIONS.keys()
            ):
                links = zip([left, *rights], ops, rights, strict=False)
                pairs = [ast.copy_location(ast.Compare(a, [op], [b]), node) for a, op, b in links]
                return self._joined(node, "min", pairs, depth)
            case ast.BoolOp(op=op, values=parts):
                return self._joined(node, "min" if isinstance(op, ast.And) else "max", parts, depth)
            case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr() as op, right=right):
                return self._joined(
                    node, "min" if isinstance(op, ast.BitAnd) else "max", [left, right], depth
                )
            case ast.List(elts=[_, *_] as items) | ast.Tuple(elts=[_, *_] as items) if depth > 1:
                return self._stack([self.array(item, depth) for item in items], node)
            case ast.Subscript(value=value, slice=index):
                return self._pick(self.array(value, depth), self._index(index, depth), node)
            case ast.Call():
                return self._call(node, depth)
        raise FormulaError(f"A formula cannot hold {self._text(node)!r}.")

    def _number(self, number: float, node: ast.expr) -> Any:
        if isinstance(number, int):
            return self.builder.number(number)
        digits = self._text(node).lower().partition("e")[0]
        if math.isinf(number) or (number == 0 and digits.strip("0._")):
            raise FormulaError(f"{self._text(node)} is outside the range of a float.")
        return self.builder.number(decimal(number))

    def _constant(self, name: str) -> Any:
        if name == "inf":
            return math.inf
        return self.builder.pi() if name == "pi" else self.builder.apply("exp", self.builder.number(1))

    def _sum(self, node: ast.expr, depth: int) -> Any:
        """A chain of + and - counts as one level, however long it is."""
        parts = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            parts.append((node.right, 1 if isinstance(node.op, ast.Add) else -1))
            node = node.left
        operands, signs = zip((node, 1), *reversed(parts), strict=True)
        values, weights = [self.value(operand, depth) for operand in operands], list(signs)
        while len(values) > 1 and weights[1] > 0 and _are_masks(*values[:2]):
            values[:2], weights[:2] = [self._operate(Builder.add, *values[:2])], [1]
        if len(values) == 1:
            return values[0]
        arrays = [as_array(self.builder, value) for value in values]
        return self.builder.each(lambda *terms: algebra.combine(zip(terms, weights, strict=True)), *arrays)

    def _operate(self, operation: Any, a: Any, b: Any) -> Any:
        """As in NumPy, sums and products of masks are masks: + is `or`, and * is `and`."""
        result = operation(self.builder, as_array(self.builder, a), as_array(self.builder, b))
        is_logical = _are_masks(a, b) and operation in (Builder.add, Builder.multiply, matmul)
        return Condition(result, False) if is_logical else result

    def _joined(self, node: ast.expr, op: str, parts: list[Any], depth: int) -> Condition:
        """Join comparisons entry by entry, with `and` if `op` is "min", and with `or` if it is "max"."""
        conditions = [self.value(part, depth) for part in parts]
        if not all(isinstance(each, Condition) for each in conditions):
            raise FormulaError("and, or, & and | join comparisons, as in (x > 0) & (y > 0).")
        truths = [self.builder.indicator(each) for each in conditions]
        if op == "min" and node in self._required:
            truths = [call(self.builder, "all", [truth], {}) for truth in truths]
        return Condition(
            self.builder.each(lambda *entries: self.builder.operation(op, entries), *truths), False
        )

    def _stack(self, items: list[Any], node: ast.expr) -> Any:
        self.builder.spend(sum(item.size for item in items))
        if len({item.shape for item in items}) > 1 or items[0].ndim > 1:
            raise FormulaError(f"{self._text(node)} is neither a vector nor a matrix with equal rows.")
        return np.stack(items)

    def _index(self, node: ast.expr | None, depth: int) -> Any:
        match node:
            case None | ast.Constant(value=None):
                return None
            case ast.Tuple(elts=items):
                return tuple(self._index(item, depth + 1) for item in items)
            case ast.Slice():
                return slice(*(self._index(part, depth) for part in (node.lower, node.upper, node.step)))
            case ast.List(elts=items):
                return [integer(self.array(item, depth)) for item in items]
        return integer(self.array(node, depth))

    def _pick(self, array: Any, index: Any, node: ast.expr) -> Any:
        try:
            return wrap(array[index])
        except (IndexError, ValueError, TypeError, OverflowError) as error:
            hint = " Declare the variable with a shape." if array.ndim == 0 else ""
            raise FormulaError(f"Cannot take {self._text(node)}: {error}.{hint}") from None

    def _call(self, node: ast.Call, depth: int) -> Any:
        name = function_name(node)
        name = SYNONYMS.get(name or "", name)
        if name not in FUNCTIONS:
            raise FormulaError(f"{self._text(node.func)} is not a known function. {_advice(name)}")
        args: list[Any] = []
        for position, arg in enumerate(node.args):
            is_branch = (
                name == "where" and position and isinstance(args[0], Condition) and not args[0].test.ndim
            )
            if is_branch:  # it need only be defined where it is taken
                self.builder.guards.append(Condition(args[0].test, args[0].is_negated == (position == 1)))
            args.append(self.value(arg, depth))
            if is_branch:
                self.builder.guards.pop()
        keywords = {str(each.arg): self.value(each.value, depth) for each in node.keywords}
        result = call(self.builder, name, args, keywords)
        return Condition(result, False) if name == "all" else result

    def _text(self, node: ast.expr) -> str:
        return shorten(self._source[node.col_offset : node.end_col_offset].decode())


def _are_masks(a: Any, b: Any) -> bool:
    """Whether both are comparisons, and one is an array. Scalar comparisons count as 0 or 1, as in Python."""
    return isinstance(a, Condition) and isinstance(b, Condition) and bool(a.test.ndim or b.test.ndim)


def _advice(name: str | None) -> str:
    if name is None:
        return "Write a product with *, and x.sum() as sum(x)."
    near = _OTHER_NAMES.get(name) or "".join(difflib.get_close_matches(name.lower(), FUNCTIONS, 1, 0.75))
    return f"Did you mean {near}?" if near else f"The functions are {', '.join(sorted(FUNCTIONS))}."
