"""Notes on names that were taken for scalar variables, but look like parameters or vectors."""

import ast
import re

from ..variable import Space
from .syntax import function_name, names

_LIKE_A_PARAMETER = re.compile(
    r"([a-dkpA-DMPQ]|alpha|beta|gamma|delta|eps|epsilon|lam|lambd?a_|lmbda|mu|rho|tau)_?\d*"
)
_LIKE_A_VARIABLE = re.compile(r"([tu-zU-Z]|theta)_?\d*")
OF_VECTORS = (
    "sum", "mean", "prod", "max", "min", "norm", "norm1", "norm_inf", "pnorm", "logsumexp", "log_sum_exp",
    "softmax", "log_softmax", "entropy", "sum_squares", "dot", "var", "std", "median", "geo_mean",
    "harmonic_mean", "cumsum",
)  # fmt: skip


def assumptions(tree: ast.expr, undeclared: list[str], space: Space) -> list[str]:
    notes = []
    parameters = [name for name in undeclared if _LIKE_A_PARAMETER.fullmatch(name)]
    if not any(map(_LIKE_A_VARIABLE.fullmatch, space.variables)):
        parameters = []
    if parameters:
        example = ", ".join(f'"{name}": fc.Parameter()' for name in parameters[:3])
        notes.append(f"{_taken(parameters, 'variable')} Declare a constant as in {{{example}}}.")
    if vectors := [name for name in _reduced(tree, space) if name in undeclared and name not in parameters]:
        notes.append(taken_for_scalars(vectors))
    unused = {name.lower(): name for name in sorted(space.declarations.keys() - names(tree))}
    notes += [
        f"{unused[name.lower()]} is declared, but the formula has {name}, which is another name."
        for name in undeclared
        if name.lower() in unused
    ]
    return notes


def taken_for_scalars(undeclared: list[str]) -> str:
    return f'{_taken(undeclared, "scalar")} Declare a vector as in {{"{undeclared[0]}": fc.Variable(3)}}.'


def _reduced(tree: ast.expr, space: Space) -> list[str]:
    """The names inside reductions, such as `sum` and `norm`, whose argument is only a scalar."""
    found: dict[str, None] = {}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call) or (name := function_name(node)) not in OF_VECTORS:
            continue
        if not node.args or (name in ("max", "min") and len(node.args) > 1):
            continue
        has_list = any(
            isinstance(part, ast.List | ast.Tuple | ast.Call) and _makes_array(part)
            for part in ast.walk(node.args[0])
        )
        inside = [each for each in names(node.args[0]) if each in space.declarations]
        if not has_list and not any(space.declarations[each].shape for each in inside):
            found |= dict.fromkeys(inside)
    return list(found)


def _makes_array(node: ast.expr) -> bool:
    return not isinstance(node, ast.Call) or function_name(node) in ("ones", "zeros", "eye")


def _taken(found: list[str], kind: str) -> str:
    if len(found) == 1:
        return f"{found[0]} is not declared, so it was taken for a {kind}."
    return f"{', '.join(found[:-1])} and {found[-1]} are not declared, so they were taken for {kind}s."
