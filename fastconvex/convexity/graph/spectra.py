"""Functions of a matrix's eigenvalues or singular values, in balls and in intervals."""

import math
from functools import reduce
from operator import add, mul, sub, truediv

import numpy as np
from flint import arb, arb_mat, fmpq

from .interval import Interval, point
from .precision import precisely
from .rationals import HALF, ONE, ZERO


def as_matrix(entries: list[arb], rows: int) -> arb_mat:
    return arb_mat(rows, len(entries) // rows, entries)


def eigenvalues(matrix: arb_mat) -> list[arb]:
    """The eigenvalues of a symmetric matrix in descending order, to about the precision of a float.

    Let V hold the rounded eigenvectors. By Weyl's inequality, the eigenvalues of V'AV differ from its
    diagonal by at most the norm of its other entries. By Ostrowski's theorem, they are those of A times
    factors that are as near to 1 as V'V is to the identity.
    """
    size, scale = matrix.nrows(), precisely(max, map(arb.abs_upper, matrix.entries()))
    if scale.is_zero():
        return [scale] * size
    rounded = np.array(list(map(float, precisely(truediv, matrix, scale).entries()))).reshape(size, size)
    basis = arb_mat(np.linalg.eigh(rounded)[1].tolist())
    turned = precisely(math.prod, [basis.transpose(), middle := matrix.mid(), basis])
    centres = sorted((turned[k, k].mid() for k in range(size)), reverse=True)
    for k in range(size):
        turned[k, k] = precisely(sub, turned[k, k], turned[k, k].mid())
    skew = precisely(sub, precisely(mul, basis.transpose(), basis), arb_mat(np.eye(size).tolist()))
    error, stretch = _norm_bound(turned), precisely(arb, 1, _norm_bound(skew))
    radius = precisely(arb, 0, _norm_bound(precisely(sub, matrix, middle)))
    return [precisely(add, precisely(truediv, precisely(arb, c, error), stretch), radius) for c in centres]


def _norm_bound(symmetric: arb_mat) -> arb:
    """The largest absolute row sum, which bounds the spectral norm."""
    sums = [precisely(sum, map(abs, row)) for row in symmetric.tolist()]
    return precisely(max, map(arb.upper, sums))


def singular_values(matrix: arb_mat) -> list[arb]:
    wide = matrix if matrix.nrows() <= matrix.ncols() else matrix.transpose()
    squares = eigenvalues(precisely(mul, wide, wide.transpose()))
    return [_root(square) for square in squares]


def _root(square: arb) -> arb:
    ends = (max(precisely(end), arb(0)) for end in (square.lower, square.upper))
    return precisely(arb.union, *(precisely(end.sqrt) for end in ends))


def log_det(matrix: arb_mat) -> arb:
    return precisely(precisely(matrix.det).log) if eigenvalues(matrix)[-1] > 0 else arb.nan()


def matrix_fraction(vector: arb_mat, matrix: arb_mat) -> arb:
    if not eigenvalues(matrix)[-1] > 0:
        return arb.nan()
    try:
        return precisely(mul, vector.transpose(), precisely(matrix.solve, vector))[0, 0]
    except ZeroDivisionError:  # it is too near to singular for this precision
        return arb.nan()


def sum_of_largest(values: list[arb], count: int) -> arb:
    """The sum increases with each value, so the ends of the balls bound it."""
    ends = (sorted(precisely(list, map(end, values)))[-count:] for end in (arb.lower, arb.upper))
    return precisely(arb.union, *(precisely(reduce, add, each) for each in ends))


def largest_image(args: list[Interval], count: int) -> Interval:
    return _with_others(reduce(Interval.maximum, args), reduce(Interval.hull, args), count)


def eigenvalue_image(args: list[Interval], rows: int, count: int) -> Interval:
    """Bound by Gershgorin's discs. The largest eigenvalue is also at least each entry of the diagonal."""
    diagonal, discs = args[:: rows + 1], []
    for k, centre in enumerate(diagonal):
        others = (args[k * rows + j].abs() for j in range(rows) if j != k)
        radius = reduce(Interval.plus, others, point(ZERO))
        discs.append(centre.plus(radius.hull(radius.scaled(-ONE))))
    first = reduce(Interval.maximum, [*diagonal, *discs])
    return _with_others(first, reduce(Interval.hull, discs), count)


def singular_image(args: list[Interval], count: int) -> Interval:
    frobenius = reduce(Interval.plus, (arg.power(fmpq(2)) for arg in args)).power(HALF)
    first = frobenius.hull(reduce(Interval.maximum, map(Interval.abs, args)))
    return _with_others(first, frobenius.hull(point(ZERO)), count)


def _with_others(first: Interval, any_other: Interval, count: int) -> Interval:
    return first if count == 1 else first.plus(any_other.scaled(fmpq(count - 1)))
