"""The second-order condition, for functions that are smooth wherever they are defined."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING

from flint import fmpq_mat

from ..graph import algebra
from ..graph.calculus import hessian
from ..graph.expression import Expr, walk
from ..graph.interval import is_finite
from ..graph.printing import show, show_range
from ..graph.rationals import HALF
from ..graph.sign_sets import ONLY_ZERO, POSITIVE, Signs
from .matrices import is_semidefinite, quadratic_matrix
from .proof import Lemma, claim
from .rational import simplified
from .signs import SignProver

if TYPE_CHECKING:
    from .prover import Prover

Hessian = list[list[Expr]]
_MOST_SYMBOLS = 60
_MOST_FOR_MINORS = 5


def in_one_variable(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    if expr.mask.bit_count() != 1:
        return None
    with expr.graph.budget.allow(prover.time_limit):
        if prover.signs.is_smooth(expr) and -sense not in (
            signs := prover.signs.of(second := hessian(expr)[0][0])
        ):
            if signs == ONLY_ZERO:
                return Lemma(f"{show(expr)} is affine: its second derivative is 0.")
            bound = sign_statement(prover.signs, expr, sense, signs)
            return claim(expr, sense, f"its second derivative is {show(simplified(second))} {bound}")
    return None


def sign_statement(prover: SignProver, expr: Expr, sense: int, signs: Signs) -> str:
    """Words such as "> 0 for x > 0", for the signs of the second derivative of a function of one symbol."""
    (x,) = expr.symbols
    where = "on the domain" if prover.is_constrained(expr) else f"for {show_range(x.label, x.range)}"
    return f"{'>' if sense > 0 else '<'}{'=' * (0 in signs)} 0 {where}"


def in_several_variables(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    if not (reason := why_semidefinite(prover, expr, sense)):
        return None
    subject = "its Hessian" if sense > 0 else "minus its Hessian"
    return claim(expr, sense, f"{subject} is positive semidefinite, since {reason}")


def by_least_eigenvalue(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """Prove `x @ P @ x`, or half of it, from a constraint on `lambda_min(P)` or `lambda_max(P)`."""
    if expr.degree != 2 or not expr.has_parameter or not prover.signs.is_constrained(expr):
        return None
    matrix = hessian(expr)
    for scale in -sense, -sense * HALF:
        entries = [algebra.scale(entry, scale) for row in matrix for entry in row]
        if prover.signs.bounds(algebra.atom("lambda_sum_largest", entries, 1, len(matrix))).high <= 0:
            return claim(
                expr,
                sense,
                f"its Hessian is constant, with no {'negative' if sense > 0 else 'positive'} eigenvalue",
            )
    return None


def why_semidefinite(prover: "Prover", expr: Expr, sense: int) -> str | None:
    """The reason that sense * Hessian is positive semidefinite, or None if that is not proved."""
    if not 1 < expr.mask.bit_count() <= _MOST_SYMBOLS or not _is_smooth_enough(expr, prover.signs):
        return None
    matrix = [[algebra.scale(entry, sense) for entry in row] for row in hessian(expr)]
    costly = [_by_minors, _by_dominance] if len(matrix) < 3 else [_by_dominance, _by_minors]
    for test in _by_intervals, *costly:
        with expr.graph.budget.allow(prover.time_limit):
            if reason := test(matrix, prover.signs):
                return reason
    return None


def _is_smooth_enough(expr: Expr, signs: SignProver) -> bool:
    """Whether the expression is smooth, except perhaps at the tip of a cone, as a 2-norm is.

    The tip does no harm, since almost every segment misses it and the function is continuous.
    """
    if expr.has_kink:
        return False
    for node in walk([expr]):
        for base, p in node.pairs if node.op == "product" else ():
            if base.mask and p.q != 1 and p > 0 and signs.of(base) != POSITIVE:
                matrix = quadratic_matrix(base)
                if not (
                    matrix and is_semidefinite(matrix, expr.graph.budget) and fmpq_mat(matrix).rank() > 1
                ):
                    return False
    return True


def _by_intervals(matrix: Hessian, _: SignProver) -> str | None:
    """Write the matrix as a constant semidefinite one plus a diagonally dominant one.

    The constant one has the centres of the entries' ranges, and the lowest diagonal that their radii allow.
    """
    lowest = []
    for i, row in enumerate(matrix):
        ranges = [entry.range for entry in row]
        others = ranges[:i] + ranges[i + 1 :]
        if not is_finite(ranges[i].low) or not all(each.is_bounded for each in others):
            return None
        centres = [(each.low + each.high) * HALF for each in others]
        room = ranges[i].low - sum((each.high - each.low) * HALF for each in others)
        lowest.append([*centres[:i], room, *centres[i:]])
    holds = is_semidefinite(lowest, matrix[0][0].graph.budget)
    if holds and all(entry is entry.graph.zero for i, row in enumerate(matrix) for entry in row[:i]):
        return "it is diagonal, and no entry is negative"
    return "that holds for every matrix within the bounds of its entries" if holds else None


def _by_dominance(matrix: Hessian, signs: SignProver) -> str | None:
    for i, row in enumerate(matrix):
        sizes = [
            algebra.scale(entry, side) if (side := signs.side(entry)) else algebra.absolute(entry)
            for entry in row[:i] + row[i + 1 :]
        ]
        if -1 in signs.of(algebra.subtract(row[i], algebra.add(*sizes))):
            return None
    return "each diagonal entry outweighs the rest of its row"


def _by_minors(matrix: Hessian, signs: SignProver) -> str | None:
    if len(matrix) > _MOST_FOR_MINORS:
        return None

    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Expr:
        if len(rows) == 1:
            return matrix[rows[0]][columns[0]]
        return algebra.combine(
            (algebra.multiply(matrix[rows[0]][j], minor(rows[1:], columns[:k] + columns[k + 1 :])), (-1) ** k)
            for k, j in enumerate(columns)
        )

    def principal() -> Iterator[tuple[int, ...]]:
        """The minors to test. The leading ones are enough if all but the last are positive."""
        leading = [tuple(range(size)) for size in range(1, len(matrix) + 1)]
        yield from leading
        if any(signs.of(minor(rows, rows)) != POSITIVE for rows in leading[:-1]):
            yield from (rows for size in range(1, len(matrix)) for rows in combinations(leading[-1], size))

    if any(-1 in signs.of(minor(rows, rows)) for rows in principal()):
        return None
    if len(matrix) > 2:
        return "no principal minor is ever negative"
    first, second, whole = (show(simplified(minor(rows, rows))) for rows in [(0,), (1,), (0, 1)])
    return f"its diagonal entries, {first} and {second}, and its determinant, {whole}, are never negative"
