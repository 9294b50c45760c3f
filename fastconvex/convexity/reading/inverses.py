"""Determinants and inverses.

NumPy's `det` and `inv` take any matrix, and are expanded by minors. If the box or the constraints keep the
matrix positive definite, they become CVXPY's `log_det` and `matrix_frac`, whose curvature is known.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from flint import fmpq_mat

from ..graph import algebra
from ..graph.rationals import HALF
from ..graph.sign_sets import NOT_ZERO, POSITIVE
from ..limits import FormulaError
from .builder import Builder
from .formula import wrap
from .linalg import checked_matrix, fraction, identity, key_of, least_eigenvalue, matmul, symmetric

_MOST_EXPANDED = 7  # rows of a determinant that is written out


def _is_definite(b: Builder, x: Any) -> bool:
    if any(key_of(x) == key_of(b.variables[name]) for name in b.space.definite):
        return True
    return key_of(x) == key_of(x.T) and least_eigenvalue(x).range.signs == POSITIVE


def _matrix_frac(b: Builder, x: Any, p: Any, /) -> Any:
    matrix = symmetric(b, p, is_definite=True)
    if x.shape[:1] != matrix.shape[:1]:
        raise FormulaError(f"The shapes {x.shape} and {p.shape} do not fit in matrix_frac.")
    if all(entry.op == "number" for entry in matrix.flat):
        return b.sum(b.multiply(x, b.matmul(_inv(b, matrix), x)))
    b.spend(x.size * len(matrix))
    return b.sum(wrap([fraction(column, matrix) for column in x.reshape(len(matrix), -1).T]))


def _log_det(b: Builder, x: Any, /) -> Any:
    return wrap(algebra.atom("log_det", list(symmetric(b, x, is_definite=True).flat), 0, len(x)))


def _minors(b: Builder, x: Any) -> Callable[[tuple[int, ...], tuple[int, ...]], Any]:
    if len(x) > _MOST_EXPANDED:
        raise FormulaError(
            f"det and inv take up to {_MOST_EXPANDED} rows, unless the bounds keep the matrix positive "
            "definite. Use log_det, tr_inv or matrix_frac."
        )

    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Any:
        if not rows:
            return b.number(1)
        parts = [b.multiply(wrap(x[rows[0], j]), minor(rows[1:], _without(columns, j))) for j in columns]
        return b.add(*(b.negative(part) if k % 2 else part for k, part in enumerate(parts)))

    return minor


def _without(indices: tuple[int, ...], dropped: int) -> tuple[int, ...]:
    return tuple(index for index in indices if index != dropped)


def _exact(x: Any) -> fmpq_mat | None:
    is_exact = all(entry.op == "number" for entry in checked_matrix(x).flat)
    return fmpq_mat([[entry.constant for entry in row] for row in x]) if is_exact else None


def _det(b: Builder, x: Any, /) -> Any:
    if (exact := _exact(x)) is not None:
        return b.number(exact.det())
    every = tuple(range(len(x)))
    return b.apply("exp", _log_det(b, x)) if _is_definite(b, x) else _minors(b, x)(every, every)


def _inv(b: Builder, x: Any, /) -> Any:
    if (exact := _exact(x)) is not None and exact.det() != 0:
        return wrap([[b.graph.number(entry) for entry in row] for row in exact.inv().tolist()])
    every = tuple(range(len(x)))
    if _is_definite(b, x):  # each entry follows from v @ inv(x) @ v, by polarisation
        x = symmetric(b, x, is_definite=True)
        b.spend(x.size**2 // 2)
        axes = identity(b, len(x))
        forms = wrap(
            [
                [fraction(b.add(u, v) if i != j else u, x) for j, v in enumerate(axes)]
                for i, u in enumerate(axes)
            ]
        )
        halves = b.multiply(
            b.subtract(forms, b.add(forms.diagonal(), forms.diagonal()[:, None])), b.number(HALF)
        )
        inverse = np.where(np.eye(len(x), dtype=bool), forms, halves)
        b.inverted[key_of(inverse)] = x.copy()
        return inverse
    minor = _minors(b, x)
    b.require(minor(every, every).item(), NOT_ZERO, "an inverse")
    adjugate = [
        [algebra.scale(minor(_without(every, j), _without(every, i)).item(), (-1) ** (i + j)) for j in every]
        for i in every
    ]
    return b.divide(wrap(adjugate), minor(every, every))


def _slogdet(b: Builder, x: Any, /) -> Any:
    value = _det(b, x)
    return np.stack([b.divide(value, size := b.apply("abs", value)), b.apply("log", size)])


INVERSES: dict[str, Callable[..., Any]] = {
    "det": _det,
    "slogdet": _slogdet,
    "log_det": _log_det,
    "inv": _inv,
    "solve": lambda b, x, y, /: matmul(b, _inv(b, x), y),
    "matrix_frac": _matrix_frac,
    "tr_inv": lambda b, x, /: _matrix_frac(b, identity(b, len(checked_matrix(x))), x),
}
