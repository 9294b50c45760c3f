"""The proofs of many models of one L1 or elastic-net problem, each at a different C, in one pass.

The bound is that of dual.py, at minus the loss's derivatives. Every model is zero outside a few columns, so
only X' duals reads all of X. The squared error on tall data needs no pass at all, since both sides of its gap
follow from the Gram matrix of X and the targets. Each side then includes an allowance for rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from .._kernels import native
from .._kernels.arrays import Floats, Indices
from ..problem.blocks import BlockProblem
from ..problem.problem import Problem
from ..problem.regression import RegressionLoss
from .dual import ROUNDING
from .immutable import Immutable
from .proof import Certifier, Proof

MOST_GRAM_COLUMNS = 2000


class _Sides(NamedTuple):
    losses: Floats  # for each model, at the problem's C
    rows_parts: Floats  # the rows' part of each dual objective, for the duals times `_factors`
    norms: Floats  # by column and model: the `dual_norms` of X' duals, at the model's C


def covers(problem: Problem) -> bool:
    """Whether this module can prove the problem. It handles no free columns, and only bounds at zero."""
    loss, penalty = problem.loss, problem.penalty
    ends = np.array(penalty.by_column[1:] if penalty.by_column else 0)
    has_only_signs = bool(((ends == 0) | np.isinf(ends)).all())
    suits_penalty = penalty.l1 > 0 and penalty.holds_every_column and has_only_signs
    return loss.is_smooth and loss.width == 1 and suits_penalty


def has_gram(problem: Problem) -> bool:
    design = problem.design
    return problem.loss.traits.is_quadratic and design.n_columns <= min(design.n_rows, MOST_GRAM_COLUMNS)


class PathCertifier(Immutable):
    """`gram` is that of the columns, the constant one and the targets, if the problem `has_gram`."""

    def __init__(self, problem: Problem) -> None:
        if not covers(problem):
            raise ValueError("The models of this problem must be proved one at a time.")
        self.problem, self.floor = problem, Certifier(BlockProblem.in_memory(problem)).floor
        self.gram = _gram_with_targets(problem) if has_gram(problem) else None

    def prove(self, columns: Indices, thetas: Floats, growths: Floats) -> tuple[list[Proof], Floats]:
        """Prove row k of `thetas` at C * growths[k]. It has the weights of `columns`, and then the intercept.

        Also returns, by column and model, the least `l1` that would keep the weight from growing.
        """
        penalty, is_used = self.problem.penalty, np.append(thetas[:, :-1].any(axis=0), True)
        if len(np.unique(columns)) != len(columns) or not (growths > 0).all():
            raise ValueError("A solver gave a column twice, or a C that is not positive.")
        columns, shape = columns[is_used[:-1]], (0, 1)
        thresholds, low, high = (each[:, 0] for each in penalty.terms(shape, columns))
        thetas = np.clip(thetas[:, is_used], low, high)
        models, thetas[:, -1] = self._for_users(columns, thetas)
        penalties = np.abs(thetas) @ thresholds + thetas**2 @ penalty.diagonal(shape, columns)[:, 0] / 2
        sides = (self._from_rows if self.gram is None else self._from_gram)(columns, thetas, growths)
        objectives = penalties + growths * sides.losses
        bounds = growths * sides.rows_parts - self._conjugates(sides.norms)
        numbers = (
            np.where(objectives >= 0, objectives, np.inf),
            np.fmax(bounds, 0),
            penalties,
            growths * self.floor,
        )
        return list(map(Proof, models, *(each.tolist() for each in numbers))), sides.norms

    def _for_users(self, columns: Indices, thetas: Floats) -> tuple[Floats, Floats]:
        """The models for the user's columns, and their intercepts as converted back after that rounding."""
        design = self.problem.design
        weights = thetas[:, :-1] * (1 if design.scale is None else design.scale[columns])
        models, centre = np.zeros((len(thetas), design.n_columns + 1, 1)), design.centre[columns]
        moved = np.vstack([weights.T, thetas[:, -1]]).copy()  # in C order, with a column for each model
        native.shift_intercepts(-centre, moved)
        models[:, columns, 0], models[:, -1, 0] = weights, moved[-1] * design.intercept
        native.shift_intercepts(centre, moved)
        return models, moved[-1] * design.intercept

    def _from_rows(self, columns: Indices, thetas: Floats, growths: Floats) -> _Sides:
        design, kernel = self.problem.design, self.problem.loss.kernel
        scores = (thetas @ design.dense_rows(columns).T)[:, :, None]
        duals = np.empty_like(scores)
        losses = [kernel.evaluate(*pair, None, 0, design.n_rows) for pair in zip(scores, duals, strict=True)]
        duals[~np.isfinite(duals).all(axis=(1, 2))] = 0
        if design.intercept:
            duals = _balanced(duals)
        norms = self._norms(design.finite(design.rmatvec(np.ascontiguousarray(duals[:, :, 0].T * growths))))
        factors = self._factors(norms)
        parts = [kernel.dual_value(each, 0, design.n_rows) for each in duals * factors[:, None, None]]
        return _Sides(np.array(losses), np.array(parts), norms)

    def _from_gram(self, columns: Indices, thetas: Floats, growths: Floats) -> _Sides:
        """A dual is cost * residual, and a residual is a linear combination of columns and targets."""
        gram, design, penalty = self.gram, self.problem.design, self.problem.penalty
        assert gram is not None
        residuals, lengths = np.zeros((len(gram), len(thetas))), np.sqrt(gram.diagonal())
        residuals[np.append(columns, -2)], residuals[-1] = -thetas.T, 1
        products = gram @ residuals
        losses = (residuals * products).sum(axis=0) / 2
        if design.intercept:  # the duals must sum to zero
            residuals[-2] -= (shifts := products[-2] / gram[-2, -2])
            products -= np.outer(gram[-2], shifts)
        sizes = lengths @ np.abs(residuals) + np.abs(thetas[:, -1]) * lengths[-2]
        errors = ROUNDING * math.sqrt(design.n_rows + len(gram)) * sizes  # of a product with a unit column
        per_error = lengths[:-2, None] / (penalty.by_column.factors if penalty.by_column else 1)
        norms = self._norms(products[:-1] * growths) + per_error * (errors * growths)
        factors = self._factors(norms)
        parts = factors * products[-1] - factors**2 * (residuals * products).sum(axis=0) / 2
        return _Sides(losses + errors * sizes, parts - errors * sizes, norms)

    def _norms(self, correlations: Floats) -> Floats:
        by_model = np.asfortranarray(correlations)  # which makes each model's maximum quick
        return self.problem.penalty.dual_norms(by_model, np.zeros((len(correlations), 1)))

    def _factors(self, norms: Floats) -> Floats:
        """The factor on each model's duals. Without an L2 part, no norm may exceed `l1`."""
        penalty = self.problem.penalty
        if penalty.l2:
            return np.ones(norms.shape[1])
        return penalty.l1 / np.maximum(norms.max(axis=0), penalty.l1)

    def _conjugates(self, norms: Floats) -> Floats | float:
        if not (penalty := self.problem.penalty).l2:
            return 0.0
        beyond = np.maximum(norms - penalty.l1, 0) ** 2
        weighted = beyond * penalty.by_column.factors if penalty.by_column else beyond
        return weighted.sum(axis=0) / (2 * penalty.l2)


def _gram_with_targets(problem: Problem) -> Floats:
    design, loss = problem.design, problem.loss
    assert isinstance(loss, RegressionLoss)
    return design.gram_with(loss.costs, loss.kinks)  # the targets, less any offsets


def _balanced(duals: Floats) -> Floats:
    """Shrink each model's duals of one sign until its duals sum to zero. They stay in their domain."""
    excess = duals.sum(axis=1, keepdims=True)
    heavy = duals * (duals * np.sign(excess) > 0)
    available = heavy.sum(axis=1, keepdims=True)
    duals = duals - heavy * np.minimum(excess / np.where(available == 0, 1, available), 1)
    is_balanced = np.abs(duals.sum(axis=1)) <= ROUNDING * np.abs(duals).sum(axis=1)
    return duals * is_balanced[:, None]
