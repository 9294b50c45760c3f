"""Finds columns that are nearly, but not exactly, combinations of others, as start and end times can be.

A Gram matrix squares the data's condition number, and so loses what such a column adds to the others.
Products with X keep it, so Newton steps must then come from conjugate gradients. Exact combinations, such
as a full set of dummy columns, need no such care, and conjugate gradients would only chase noise along them.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.linalg.lapack import dpstrf

from .._kernels.arrays import EPSILON, Floats, Indices
from .design import Design

LARGEST_GRAM = 3000  # with more columns, the factorisation takes too long, and collinearity is not sought
LOST = 1e-11  # a smaller pivot of the scaled Gram matrix is mostly rounding


class NearCollinearity(NamedTuple):
    least_residual: float  # of a column's regression on the others, relative to that regression's terms
    redundant: Indices  # further columns that are exact combinations, whose coefficients can be held fixed


def near_collinearity(design: Design, *among: int) -> NearCollinearity | None:
    """Searches the given columns and the constant one, or all if none are given. None if it finds nothing."""
    regression = _Regression(design, *among)
    if not len(regression.lost):
        return None
    # Usually all are exact combinations, which one random mixture of them shows.
    if regression.residual(regression.lost, np.random.default_rng(0).normal(size=len(regression.lost))) == 0:
        return None
    residuals = np.array([regression.residual(column, 1.0, keep=True) for column in regression.lost])
    return NearCollinearity(float(residuals[residuals > 0].min(initial=1)), regression.lost[residuals == 0])


def null_space(design: Design) -> tuple[Indices, Floats]:
    """The columns that are exact combinations of others, and for each a theta whose scores are zero."""
    regression, near = _Regression(design), design.remembered(near_collinearity)
    redundant = regression.lost if near is None else near.redundant
    redundant = redundant if design.intercept else redundant[redundant < design.n_columns]
    if near is None:
        return redundant, regression.combinations(redundant)
    for column in np.setdiff1d(regression.lost, near.redundant):
        regression.residual(column, 1.0, keep=True)
    mixtures = [regression.mixture(column, 1.0) for column in redundant]
    return redundant, np.array(mixtures).reshape(-1, design.n_columns + 1).T


def redundant_columns(design: Design, *among: int) -> Indices:
    """The columns that are exact combinations of others. `among` is as for `near_collinearity`."""
    near = design.remembered(near_collinearity, *among)
    return near.redundant if near else design.remembered(_factorise, *among).lost


def unweighted_gram(design: Design) -> Floats:
    """X' X with the constant column. Callers share it through `Design.remembered`, and must not change it."""
    return design.gram(np.broadcast_to(1.0, design.n_rows))


class _Factor(NamedTuple):
    """A pivoted Cholesky factorisation of the Gram matrix of columns that are scaled to unit length."""

    lengths: Floats  # of every column, or 1 for one that is empty or was left out
    kept: Indices  # the columns that have a pivot, in the order of the pivots
    lost: Indices  # the others, which the Gram matrix cannot tell from combinations of those
    triangle: Floats  # the upper triangular factor's part for the kept columns
    overlaps: Floats  # its part for the lost columns


def _factorise(design: Design, *among: int) -> _Factor:
    if among:
        columns = np.array(among, np.int64)
        gram, places = design.gram(np.ones(design.n_rows), columns), np.append(columns, design.n_columns)
    else:
        gram, places = design.remembered(unweighted_gram), np.arange(design.n_columns + 1)
    all_lengths = np.ones(design.n_columns + 1)
    all_lengths[places] = lengths = np.sqrt(gram.diagonal()) + (gram.diagonal() == 0)
    factor, pivots, rank, _ = dpstrf(gram / lengths / lengths[:, None], tol=LOST)
    kept, lost = np.split(places[pivots - 1], [rank])
    return _Factor(all_lengths, kept, lost, factor[:rank, :rank], factor[:rank, rank:])


class _Regression:
    """Regresses the columns that the factorisation lost on those that it kept."""

    def __init__(self, design: Design, *among: int) -> None:
        self.design = design
        self.lengths, self.kept, self.lost, self.triangle, self.overlaps = design.remembered(
            _factorise, *among
        )
        self.offsets = design.scaled(np.append(design.centre, 0)) * np.sqrt(design.n_rows)
        self.extra: list[tuple[Floats, Floats]] = []  # further unit regressors, with their coefficients

    def combinations(self, columns: Indices) -> Floats:
        """As `mixture` for each of some lost columns, but from the Gram matrix, without a pass."""
        mixtures = np.zeros((len(self.lengths), len(columns)))
        mixtures[columns, np.arange(len(columns))] = 1
        mixtures[self.kept] = -solve_triangular(self.triangle, self.overlaps[:, np.isin(self.lost, columns)])
        return mixtures / self.lengths[:, None]

    def mixture(self, columns: Indices | int, weights: Floats | float) -> Floats:
        """The coefficients of a mixture of columns, less those of its regression."""
        design, kept, mixture = self.design, self.kept, np.zeros(len(self.lengths))
        mixture[columns] = weights / self.lengths[columns]
        for _ in range(3 if len(kept) else 0):  # each round corrects the rounding errors of the one before
            for unit, coefficients in self.extra:
                mixture -= np.vdot(unit, design.scores(mixture[:, None])) * coefficients
            overlaps = design.rmatvec(design.scores(mixture[:, None]))[kept, 0] / self.lengths[kept]
            mixture[kept] -= cho_solve((self.triangle, False), overlaps) / self.lengths[kept]
        return mixture

    def residual(self, columns: Indices | int, weights: Floats | float, keep: bool = False) -> float:
        """The relative residual of a mixture of columns, or 0 if rounding explains it.

        With `keep`, the residual becomes a further regressor.
        """
        mixture = self.mixture(columns, weights)
        left = self.design.scores(mixture[:, None])
        size, terms = float(np.linalg.norm(left)), float(np.linalg.norm(mixture * self.lengths))
        # X was rounded before it was centred, and the sum over the columns is rounded again.
        rounding = 1.5 * np.linalg.norm(mixture * self.offsets) + (1.5 + len(mixture) ** 0.5) * terms
        if size <= EPSILON * rounding:
            return 0.0
        if keep:
            self.extra.append((left / size, mixture / size))
        return size / terms
