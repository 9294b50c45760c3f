"""A formula's text as a syntax tree, and the names in it."""

import ast
import warnings

from ..graph.printing import shorten
from ..limits import MAX_DEPTH, MAX_LENGTH, FormulaError

CONSTANTS = ("pi", "e", "inf")
TOO_DEEP = f"Operations are nested past the limit of {MAX_DEPTH}."
_MODULES = ("np", "numpy", "math", "np.linalg", "numpy.linalg", "special", "scipy.special", "cp", "cvxpy")


def one_line(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"The formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}.")
    return " ".join(text.split())


def syntax_tree(text: str) -> ast.expr:
    if not text:
        raise FormulaError("The formula is empty.")
    if "^" in text:
        corrected = shorten(text.replace("^", "**"))
        raise FormulaError(f"Powers are written with **, not ^. Did you mean {corrected}?")
    if "#" in text:
        raise FormulaError("A formula cannot hold a comment.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode="eval").body
    except (RecursionError, MemoryError):
        raise FormulaError(f"{TOO_DEEP} Write a long sum with sum().") from None
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", str(error))
        if "nested" in reason:
            raise FormulaError(TOO_DEEP) from None
        hint = "Write |x| as abs(x)." if "|" in text else "Use Python's notation, as in 2*x**2 + log(y)."
        hint = "Write an equation with ==." if " = " in text else hint
        raise FormulaError(f"Cannot read {shorten(text)!r}: {reason.split('. ')[0]}. {hint}") from None


def names(tree: ast.expr) -> list[str]:
    """The names that stand for values, from left to right."""
    nodes = list(ast.walk(tree))
    others = {node.func for node in nodes if isinstance(node, ast.Call)}
    others |= {node.value for node in nodes if isinstance(node, ast.Attribute) and module_member(node)}
    found = [node for node in nodes if isinstance(node, ast.Name) and node not in others]
    return [node.id for node in sorted(found, key=lambda node: node.col_offset)]


def module_member(node: ast.expr) -> str | None:
    """The name after a known module, such as the `log` of `np.log`, or None."""
    path: list[str] = []
    while isinstance(node, ast.Attribute):
        path, node = [node.attr, *path], node.value
    is_member = isinstance(node, ast.Name) and path and ".".join([node.id, *path[:-1]]) in _MODULES
    return path[-1] if is_member else None


def function_name(call: ast.Call) -> str | None:
    """The called name without its module. SciPy's `huber` differs from CVXPY's, so it keeps the module."""
    if isinstance(call.func, ast.Name):
        return call.func.id
    name = module_member(call.func)
    return "special.huber" if name == "huber" and "special" in ast.unparse(call.func) else name
