"""Atoms: the functions that have no short formula in exp, log and powers, with their known properties.

Sorted values are held as sums of the k largest, which are convex. The k-th largest is a difference of two
such sums, so that `sum(sort(x)[-2:])` cancels down to one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import add, mul, neg, sub, truediv
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb, fmpq
from scipy import special

from ..._kernels.arrays import Floats
from . import spectra
from .interval import INF, MINUS_INF, REALS, Interval, point
from .precision import ball, precisely
from .rationals import ONE, ZERO

if TYPE_CHECKING:
    from .expression import Expr

_FALLS_UNTIL, _RISES_FROM, _LEAST_GAMMALN = fmpq(1461, 1000), fmpq(1462, 1000), fmpq(-1215, 10_000)


@dataclass(frozen=True)
class Atom:
    """The properties of one atom. Each callable takes the node first, for its `order` and `rows`."""

    value: Callable[["Expr", Floats], Any]  # with a row for each argument and a column for each point
    gradient: Callable[["Expr", Floats], Any]  # at one point
    ball: Callable[["Expr", list[arb]], arb]  # the value in ball arithmetic
    image: Callable[["Expr", list[Interval]], Interval]  # the value in interval arithmetic
    sense: Callable[["Expr"], int]  # 1 if it is convex, and -1 if it is concave
    why: str  # the reason for that, as a proof gives it
    # For each argument, 1 if the atom increases in it, -1 if it decreases, and 0 if that is unknown.
    # The second parameter is `SignProver.side`.
    slopes: Callable[["Expr", Callable[["Expr"], int]], list[int]]
    is_smooth: bool = False  # and has its derivatives in closed form
    is_homogeneous: bool = False
    needs_positive: bool = False

    def at(self, node: "Expr", args: list[arb]) -> arb:
        """The value in ball arithmetic, or NaN outside the atom's domain."""
        return arb.nan() if self.needs_positive and not args[0] > 0 else self.ball(node, args)


def _matrices(node: "Expr", args: Floats) -> Floats:
    return args.T.reshape(*args.shape[1:], node.rows, -1)


def _projection(left: Floats, right: Floats) -> Floats:
    return (left @ right.T).ravel()


def _eigenvalue_gradient(node: "Expr", args: Floats) -> Floats:
    vectors = np.linalg.eigh(_matrices(node, args))[1][:, -node.order :]
    return _projection(vectors, vectors)


def _singular_gradient(node: "Expr", args: Floats) -> Floats:
    left, _, right = np.linalg.svd(_matrices(node, args), full_matrices=False)
    return _projection(left[:, : node.order], right[: node.order].T)


def _singular_slopes(node: "Expr", side: Callable[["Expr"], int]) -> list[int]:
    return [int(node.order == 1 and all(side(arg) == 1 for arg in node.args))] * len(node.args)


def _on_diagonal(node: "Expr", slope: int) -> list[int]:
    return [slope * (i == j) for i in range(node.rows) for j in range(node.rows)]


def _inverse(node: "Expr", args: Floats) -> Floats:
    """The inverse of the matrix, or NaN unless the matrix is positive definite."""
    values, vectors = np.linalg.eigh(_matrices(node, args))
    return vectors / np.where(values > 0, values, np.nan)[..., None, :] @ np.swapaxes(vectors, -1, -2)


def _fraction(node: "Expr", args: Floats) -> Floats:
    vectors = args[: node.rows].T
    return np.einsum("pi,pij,pj->p", vectors, _inverse(node, args[node.rows :]), vectors)


def _fraction_gradient(node: "Expr", args: Floats) -> Floats:
    solved = _inverse(node, args[node.rows :]) @ args[: node.rows]
    return np.append(2 * solved, -np.outer(solved, solved))


def _fraction_ball(node: "Expr", args: list[arb]) -> arb:
    parts = args[: node.rows], args[node.rows :]
    return spectra.matrix_fraction(*(spectra.as_matrix(part, node.rows) for part in parts))


def _huber_ball(_: "Expr", args: list[arb]) -> arb:
    if args[1] < 0:
        return arb.nan()
    size = precisely(abs, args[0])
    inner = precisely(arb.min, size, args[1])
    return precisely(mul, inner, precisely(sub, precisely(add, size, size), inner))


def _polygamma(order: int, x: arb) -> arb:
    if order == 0:
        return precisely(x.digamma)
    return precisely(mul, precisely(arb(order + 1).zeta, x), (-1) ** (order + 1) * math.factorial(order))


def _polygamma_image(node: "Expr", args: list[Interval]) -> Interval:
    flip = -ONE if node.order % 2 else ONE
    rising = args[0].increasing_above_zero(
        lambda end: precisely(mul, _polygamma(node.order, ball(end)), flip), ZERO if node.order else INF
    )
    return rising.scaled(flip)


def _gammaln_image(_: "Expr", args: list[Interval]) -> Interval:
    (x,) = args
    if x.low >= _RISES_FROM:
        return x.increasing_above_zero(lambda end: precisely(ball(end).lgamma), INF)
    ends = x.increasing_above_zero(lambda end: precisely(neg, precisely(ball(end).lgamma)), INF).scaled(-ONE)
    return ends if x.high <= _FALLS_UNTIL else Interval(_LEAST_GAMMALN, INF)


def _log_ndtr(x: arb) -> arb:
    """Computed from the smaller tail of the normal distribution, to avoid cancellation."""
    tail = precisely(
        truediv, precisely(precisely(truediv, precisely(abs, x), precisely(arb(2).sqrt)).erfc), 2
    )
    left, right = precisely(tail.log), precisely(precisely(neg, tail).log1p)
    return left if x <= 0 else right if x >= 0 else precisely(arb.union, left, right)


ATOMS: dict[str, Atom] = {
    "sum_largest": Atom(
        value=lambda node, x: np.sort(x, axis=0)[-node.order :].sum(axis=0),
        gradient=lambda node, x: 1.0 * (x.argsort().argsort() >= len(x) - node.order),
        ball=lambda node, x: spectra.sum_of_largest(x, node.order),
        image=lambda node, x: spectra.largest_image(x, node.order),
        sense=lambda _: 1,
        why="a sum of the largest entries is the maximum of the sums over all choices of as many",
        slopes=lambda node, _: [1] * len(node.args),
        is_homogeneous=True,
    ),
    "lambda_sum_largest": Atom(
        value=lambda node, x: np.linalg.eigvalsh(_matrices(node, x))[:, -node.order :].sum(axis=1),
        gradient=_eigenvalue_gradient,
        ball=lambda node, x: precisely(
            sum, spectra.eigenvalues(spectra.as_matrix(x, node.rows))[: node.order]
        ),
        image=lambda node, x: spectra.eigenvalue_image(x, node.rows, node.order),
        sense=lambda _: 1,
        why="the largest eigenvalue, or a sum of the largest, is the maximum of the linear "
        "trace(V.T @ M @ V) over V with orthonormal columns",
        slopes=lambda node, _: _on_diagonal(node, 1),
        is_homogeneous=True,
    ),
    "sigma_sum_largest": Atom(
        value=lambda node, x: np.linalg.svdvals(_matrices(node, x))[:, : node.order].sum(axis=1),
        gradient=_singular_gradient,
        ball=lambda node, x: precisely(
            sum, spectra.singular_values(spectra.as_matrix(x, node.rows))[: node.order]
        ),
        image=lambda node, x: spectra.singular_image(x, node.order),
        sense=lambda _: 1,
        why="the largest singular value, or a sum of the largest, is a norm",
        slopes=_singular_slopes,
        is_homogeneous=True,
    ),
    "log_det": Atom(
        value=lambda node, x: np.log(np.linalg.eigvalsh(_matrices(node, x))).sum(axis=1),
        gradient=lambda node, x: _inverse(node, x).ravel(),
        ball=lambda node, x: spectra.log_det(spectra.as_matrix(x, node.rows)),
        image=lambda *_: REALS,
        sense=lambda _: -1,
        why="along a line of positive definite matrices, log det is a sum of logarithms of affine functions",
        slopes=lambda node, _: _on_diagonal(node, 1),
    ),
    "matrix_frac": Atom(
        value=_fraction,
        gradient=_fraction_gradient,
        ball=_fraction_ball,
        image=lambda node, x: Interval(ZERO, INF, any(0 not in each.signs for each in x[: node.rows])),
        sense=lambda _: 1,
        why="v @ inv(M) @ v is the maximum over z of 2*z @ v - z @ M @ z, which is linear in v and M",
        slopes=lambda node, _: [0] * node.rows + _on_diagonal(node, -1),
    ),
    "huber": Atom(  # whose second argument is a constant that is not negative
        value=lambda _, x: 2 * special.huber(x[1], x[0]),
        gradient=lambda _, x: np.array([2 * np.clip(x[0], -x[1], x[1]), 0]),
        ball=_huber_ball,
        image=lambda _, x: x[0].power(2 * ONE).hull(point(ZERO)),
        sense=lambda _: 1,
        why="the slope of huber(t, M) is 2*clip(t, -M, M), which never falls",
        slopes=lambda node, side: [side(node.args[0]), 0],
    ),
    "gammaln": Atom(
        value=lambda _, x: special.gammaln(np.where(x[0] > 0, x[0], np.nan)),
        gradient=lambda _, x: special.digamma(x),
        ball=lambda _, x: precisely(x[0].lgamma),
        image=_gammaln_image,
        sense=lambda _: 1,
        why="the second derivative of gammaln(t) is the sum of 1/(t + k)**2 over k >= 0",
        slopes=lambda node, _: [
            (x.range.low >= _RISES_FROM) - (x.range.high <= _FALLS_UNTIL) for x in node.args
        ],
        is_smooth=True,
        needs_positive=True,
    ),
    "polygamma": Atom(
        value=lambda node, x: special.polygamma(node.order, np.where(x[0] > 0, x[0], np.nan)),
        gradient=lambda node, x: special.polygamma(node.order + 1, x),
        ball=lambda node, x: _polygamma(node.order, x[0]),
        image=_polygamma_image,
        sense=lambda node: 1 if node.order % 2 else -1,
        why="the derivatives of digamma(t) alternate in sign",
        slopes=lambda node, _: [-1 if node.order % 2 else 1],
        is_smooth=True,
        needs_positive=True,
    ),
    "log_ndtr": Atom(
        value=lambda _, x: special.log_ndtr(x[0]),
        gradient=lambda _, x: math.sqrt(2 / math.pi) / special.erfcx(-x / math.sqrt(2)),
        ball=lambda _, x: _log_ndtr(x[0]),
        image=lambda _, x: x[0].increasing(lambda end: _log_ndtr(ball(end)), MINUS_INF, ZERO),
        sense=lambda _: -1,
        why="the normal density is log-concave, and so therefore is its integral",
        slopes=lambda *_: [1],
        is_smooth=True,
    ),
}
