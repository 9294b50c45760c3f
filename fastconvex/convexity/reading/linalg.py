"""Norms, matrix products, eigenvalues and singular values, under NumPy's and CVXPY's names.

CVXPY's functions need a symmetric or a positive definite matrix, which becomes part of the natural domain.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from flint import fmpq

from ..graph import algebra
from ..graph.expression import Expr
from ..graph.identities import Identity
from ..graph.rationals import HALF
from ..graph.sign_sets import ONLY_ZERO, POSITIVE
from ..limits import FormulaError
from .builder import DECLARE_SHAPES, Builder, axis_of
from .formula import wrap
from .statistics import count_of


def key_of(array: Any) -> Any:
    return array.shape, tuple(array.flat)


def checked_matrix(x: Any, is_square: bool = True) -> Any:
    if x.ndim != 2 or not x.size or (is_square and x.shape[0] != x.shape[1]):
        hint = "" if x.ndim else DECLARE_SHAPES
        raise FormulaError(f"It needs a {'square ' * is_square}matrix, not the shape {x.shape}.{hint}")
    return x


def matmul(b: Builder, x: Any, y: Any, /) -> Any:
    product = b.matmul(x, y)
    if product.ndim:
        b.factors[key_of(product)] = x.copy(), y.copy()
    elif same := _quadratic_form(b, x, y) or _quadratic_form(b, y, x):
        return wrap(b.rewritten(Identity(product.item(), same)))
    return product


def _quadratic_form(b: Builder, image: Any, vector: Any) -> Expr | None:
    """Rewrite `image @ vector` if it is v @ inv(M) @ v, or v @ A.T @ A @ v with parameters in A."""
    if (factors := b.factors.get(key_of(image))) is None:
        return None
    start, matrix = factors if factors[0].ndim == 1 else (factors[1], factors[0].T)
    is_same = key_of(start) == key_of(vector)
    if is_same and (inverted := b.inverted.get(key_of(matrix))) is not None:
        return fraction(vector, inverted)
    if not any(entry.has_parameter for entry in matrix.flat):
        return None
    if is_same and (root := _gram_root(b, matrix)) is not None:
        start, matrix = b.matmul(root, vector), root
    return b.matmul(start, start).item() if key_of(b.matmul(matrix, vector)) == key_of(start) else None


def _gram_root(b: Builder, matrix: Any) -> Any:
    """A, if the matrix was computed as A.T @ A, and otherwise None."""
    factors = b.factors.get(key_of(matrix))
    return factors[1] if factors and key_of(factors[0].T) == key_of(factors[1]) else None


def symmetric(b: Builder, x: Any, is_definite: bool = False) -> Any:
    """Require the matrix to be symmetric, and perhaps positive definite. Return (x + x.T)/2."""
    name = b.graph.labels.get(tuple(checked_matrix(x).flat), "the matrix")
    for i, j in combinations(range(len(x)), 2):
        b.require(algebra.subtract(x[i, j], x[j, i]), ONLY_ZERO, "a matrix function", f"{name} symmetric")
    same = b.multiply(b.add(x, x.T), b.number(HALF))
    b.graph.labels.setdefault(tuple(same.flat), name)
    if is_definite:
        b.require(least_eigenvalue(same), POSITIVE, "a matrix function", f"{name} positive definite")
    return same


def least_eigenvalue(x: Any) -> Expr:
    negated = tuple(algebra.scale(entry, -1) for entry in x.flat)
    if name := (labels := negated[0].graph.labels).get(tuple(x.flat)):
        labels.setdefault(negated, f"-{name}" if name.isidentifier() else f"-({name})")
    return algebra.scale(algebra.atom("lambda_sum_largest", negated, 1, len(x)), -1)


def _largest(op: str, b: Builder, x: Any, count: int) -> Expr:
    """The sum of the largest eigenvalues or singular values."""
    b.spend(x.size)
    total = algebra.atom(op, list(x.flat), count, len(x))
    if count == 1 and total.mask and (root := _gram_root(b, x)) is not None:
        return b.rewritten(Identity(total, algebra.power(_norm(b, root, b.number(2)).item(), 2)))
    return total


def _lambda_sum_largest(b: Builder, x: Any, k: Any, /) -> Any:
    same = symmetric(b, x)
    return wrap(_largest("lambda_sum_largest", b, same, count_of(k, len(same))))


def _eigvalsh(b: Builder, x: Any, /) -> Any:
    """Only the lower triangle is read, as in NumPy."""
    same = np.where(np.tri(len(checked_matrix(x)), dtype=bool), x, x.T)
    return wrap(algebra.ascending(partial(_largest, "lambda_sum_largest", b, same), len(x)))


def _svdvals(b: Builder, x: Any, /) -> Any:
    size = min(checked_matrix(x, is_square=False).shape)
    return wrap(algebra.ascending(partial(_largest, "sigma_sum_largest", b, x), size)[::-1])


def fraction(vector: Any, matrix: Any) -> Expr:
    return algebra.atom("matrix_frac", [*vector, *matrix.flat], 0, len(matrix))


def identity(b: Builder, size: int) -> Any:
    b.spend(size**2)
    return np.where(np.eye(size, dtype=bool), b.number(1), b.number(0))


def _diag(b: Builder, x: Any, /) -> Any:
    if x.ndim == 1:
        return b.multiply(identity(b, len(x)), x)
    return checked_matrix(x, is_square=False).diagonal().copy()


def _norm(b: Builder, x: Any, /, ord: Any = None, axis: Any = None) -> Any:
    is_matrix = axis is None and x.ndim == 2
    if ord is None or (isinstance(ord, str) and ord == "fro" and is_matrix):
        return _p_norm(b, x, b.number(2), axis)
    if isinstance(ord, str):
        ord = math.inf if ord == "inf" else ord
    elif isinstance(ord, np.ndarray) and ord.ndim == 0 and ord.item().op in ("number", "ball"):
        ord = ord.item().constant
    if not is_matrix and isinstance(ord, fmpq | float) and ord != 0:
        return _p_norm(b, x, ord if isinstance(ord, float) else b.number(ord), axis)
    if not is_matrix and isinstance(ord, np.ndarray) and ord.ndim == 0 and not ord.item().mask:
        return _p_norm(b, x, ord, axis)
    if is_matrix and isinstance(ord, fmpq | float | str) and x.size:
        if str(ord) in ("1", "inf"):
            return _p_norm(b, b.sum(b.apply("abs", x), 0 if str(ord) == "1" else 1), math.inf, None)
        if str(ord) in ("2", "nuc"):
            if min(x.shape) == 1:
                return _p_norm(b, x, b.number(2), None)
            return wrap(_largest("sigma_sum_largest", b, x, 1 if str(ord) == "2" else min(x.shape)))
    raise FormulaError(
        "A norm's order is a constant other than 0, or inf; for a matrix, 1, 2, inf, 'fro' or 'nuc'."
    )


def _p_norm(b: Builder, x: Any, order: Any, axis: Any) -> Any:
    if isinstance(order, float):
        return b.reduce(partial(b.operation, "max" if order > 0 else "min"), b.apply("abs", x), axis_of(axis))
    sizes = x if order.item() is b.graph.number(2) else b.apply("abs", x)
    return b.power(b.sum(b.power(sizes, order), axis_of(axis)), b.divide(b.number(1), order))


def _sum_squares(b: Builder, x: Any, /) -> Any:
    return b.sum(b.power(x, b.number(2)))


LINALG: dict[str, Callable[..., Any]] = {
    "matmul": matmul,
    "dot": lambda b, x, y, /: matmul(b, x, y) if x.ndim and y.ndim else b.multiply(x, y),
    "outer": lambda b, x, y, /: matmul(b, x.reshape(-1, 1), y.reshape(1, -1)),
    "trace": lambda b, x, /: b.sum(checked_matrix(x, is_square=False).diagonal()),
    "diag": _diag,
    "norm": _norm,
    "pnorm": lambda b, x, /, ord=None: _norm(b, x.ravel(), ord),
    "norm1": lambda b, x, /: _p_norm(b, x, b.number(1), None),
    "norm2": lambda b, x, /: _norm(b, x, b.number(2)),
    "norm_inf": lambda b, x, /: _p_norm(b, x, math.inf, None),
    "normNuc": lambda b, x, /: _norm(b, checked_matrix(x, is_square=False), "nuc"),
    "sigma_max": lambda b, x, /: _norm(b, checked_matrix(x, is_square=False), b.number(2)),
    "svdvals": _svdvals,
    "sum_squares": _sum_squares,
    "quad_form": lambda b, x, p, /: matmul(b, matmul(b, x.ravel(), checked_matrix(p)), x.ravel()),
    "quad_over_lin": lambda b, x, y, /: b.divide(
        _sum_squares(b, x), b.required(y, POSITIVE, "quad_over_lin")
    ),
    "eigvalsh": _eigvalsh,
    "lambda_max": lambda b, x, /: _lambda_sum_largest(b, x, b.number(1)),
    "lambda_min": lambda b, x, /: wrap(least_eigenvalue(symmetric(b, x))),
    "lambda_sum_largest": _lambda_sum_largest,
    "lambda_sum_smallest": lambda b, x, k, /: b.negative(
        _lambda_sum_largest(b, b.negative(symmetric(b, x)), k)
    ),
}
