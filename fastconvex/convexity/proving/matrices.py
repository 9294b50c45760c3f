"""Exact questions about symmetric matrices of rationals, and about quadratics."""

import math
from collections import defaultdict
from itertools import pairwise
from operator import mul
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq_mat

from ..graph.balls import weighted_sum
from ..graph.expression import Expr
from ..graph.identities import confirm_function
from ..graph.interval import to_float
from ..graph.precision import precisely
from ..graph.printing import show_rational
from ..graph.rationals import ONE, ZERO
from ..graph.sign_sets import ANY_SIGN, Signs
from ..limits import Budget

Matrix = list[list[Any]]
_MOST_ORDER = 150
_LARGEST_FOR_EIGENVALUE_COUNTS = 40


def is_semidefinite(matrix: Matrix, budget: Budget) -> bool:
    return _last_pivot_sign(matrix, budget) >= 0


def quadratic_has_sense(matrix: Matrix, sense: int, budget: Budget) -> bool:
    """Whether the quadratic with this `quadratic_matrix` is convex (1) or concave (-1)."""
    return is_semidefinite([[sense * entry for entry in row[:-1]] for row in matrix[:-1]], budget)


def _last_pivot_sign(matrix: Matrix, budget: Budget) -> int:
    """The sign of the last pivot in symmetric elimination, or -1 if the matrix is not semidefinite."""
    if len(matrix) > 12 and _is_clearly_definite(matrix):
        return 1
    rows = [row[k:] for k, row in enumerate(matrix)]
    for k, pivot_row in enumerate(rows):
        pivot = pivot_row[0]
        if pivot < 0 or (pivot == 0 and any(entry != 0 for entry in pivot_row)):
            return -1
        for j in range(1, len(pivot_row)):
            if pivot_row[j] != 0:
                budget.tick()
                ratio = pivot_row[j] / pivot
                rows[k + j] = [a - ratio * b for a, b in zip(rows[k + j], pivot_row[j:], strict=True)]
    return int(rows[-1][0] > 0)


def _is_clearly_definite(matrix: Matrix) -> bool:
    """A is positive definite if V'AV has a dominant positive diagonal. V holds its rounded eigenvectors."""
    rounded = np.array([[to_float(entry) for entry in row] for row in matrix])
    if len(matrix) > _MOST_ORDER or not np.isfinite(rounded).all():
        return False
    basis = arb_mat(np.linalg.eigh(rounded)[1].tolist())
    turned = precisely(math.prod, [basis.transpose(), precisely(arb_mat, matrix), basis]).tolist()
    return all(row[k] > precisely(sum, map(abs, row[:k] + row[k + 1 :])) for k, row in enumerate(turned))


def has_one_positive_eigenvalue(matrix: Matrix) -> bool:
    """Count by Descartes' rule of signs, which is exact when all the roots are real."""
    if len(matrix) > _LARGEST_FOR_EIGENVALUE_COUNTS:
        return False
    signs = [weight > 0 for weight in fmpq_mat(matrix).charpoly().coeffs() if weight != 0]
    return sum(a != b for a, b in pairwise(signs)) == 1


def show_matrix(matrix: Matrix) -> str:
    """A space and the matrix's text, or nothing if the matrix is large."""
    rows = (f"[{', '.join(map(show_rational, row))}]" for row in matrix)
    return f" [{', '.join(rows)}]" if len(matrix) <= 3 else ""


def quadratic_signs(expr: Expr) -> Signs:
    """A quadratic's signs. If its matrix is semidefinite, the last pivot is its least value."""
    if (matrix := quadratic_matrix(expr)) is not None:
        for side in (1, -1):
            least = _last_pivot_sign([[side * entry for entry in row] for row in matrix], expr.graph.budget)
            if least >= 0:
                return frozenset({side, side * least})
    return ANY_SIGN


def quadratic_matrix(expr: Expr) -> Matrix | None:
    """The rational symmetric M with expr = z'Mz, where z is the symbols followed by 1, or None."""
    if expr.degree > 2:
        return None
    positions = {symbol: k for k, symbol in enumerate(expr.symbols)}
    last = len(positions)
    weights: dict[tuple[int, int], Any] = defaultdict(lambda: ZERO)

    def line(node: Expr) -> list[tuple[int, Any]]:
        pairs, constant = (node.pairs, node.constant) if node.op == "sum" else ([(node, ONE)], ZERO)
        return [(positions[symbol], weight) for symbol, weight in pairs] + [(last, constant)]

    pairs, weights[last, last] = (expr.pairs, expr.constant) if expr.op == "sum" else ([(expr, ONE)], ZERO)
    for term, weight in pairs:
        bases = term.args if term.op == "product" else (term,)
        try:
            left, right = line(bases[0]), line(bases[-1]) if term.degree == 2 else [(last, ONE)]
        except KeyError:  # an irrational constant
            return None
        if len(bases) > term.degree:
            return None
        for i, a in left:
            expr.graph.budget.tick()
            for j, b in right:
                weights[i, j] += weight * a * b
    matrix = [[ZERO] * (last + 1) for _ in range(last + 1)]
    for (i, j), weight in weights.items():
        matrix[i][j] += weight / 2
        matrix[j][i] += weight / 2

    def form(z: list[arb]) -> arb:
        return weighted_sum([precisely(mul, z[i], z[j]) for i, j in weights], list(weights.values()))

    confirm_function(expr, [*positions, expr.graph.one], form)
    return matrix
