"""The sums that block Newton asks of each block. On a cluster, these functions run on the workers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...certificate.primal import Point
from ...problem.blocks import Subproblem
from ...problem.problem import Problem
from ..linalg.hessian import Hessian
from ..linalg.preconditioner import hessian_matrix
from ..piecewise.programme import scalar_loss
from ..sampling import sample_rows
from .softplus import Smoothing, loss_and_duals, smooth


@dataclass(frozen=True)
class Request:
    """A model, and which part of the Hessian there is to be written out."""

    theta: Floats
    smoothing: Smoothing | None
    columns: Indices | None  # each class gets a matrix over these; None asks for one over all coefficients
    share: float  # of the rows that the matrices are summed from


class Derivatives(NamedTuple):
    loss: float  # without smoothing
    smooth_loss: float
    correlations: Floats  # X' duals
    dual_value: float  # the rows' part of the dual objective, if the loss was smoothed
    matrices: Floats  # stacked
    diagonal: Floats | None  # of the whole Hessian, if the matrices leave some of it out
    curvature: Floats  # four sums over the rows: h, h times the sample's mean weight, h / cost, (h / cost)^2


def derivatives_at(request: Request, block: Subproblem) -> Derivatives:
    """The objective with its gradient and Hessian."""
    problem = smooth(block, request.smoothing)
    smooth_loss, scores, duals, correlations = loss_and_duals(problem, request.theta)
    hessian = hessian_at(problem, scores)
    sample, diagonal = sampled(request, block, hessian), None
    if request.columns is None:
        matrices = hessian_matrix(sample)[None]
    else:
        by_class = np.ascontiguousarray(sample.row_diagonals.T)
        matrices = np.stack([sample.design.gram(weights, request.columns) for weights in by_class])
        diagonal = hessian.design.column_squares(hessian.row_diagonals)
    by_row = hessian.row_diagonals.sum(axis=1)
    unit = by_row / (block.loss.costs if hessian.rows is None else block.loss.costs[hessian.rows])
    curvature = np.array([by_row.sum(), by_row.sum() * sample.mean_weight, unit.sum(), unit @ unit])
    loss = smooth_loss if problem is block else block.summed_loss(scores)
    dual_value = 0.0 if problem is block else float(duals[:, 0] @ scalar_loss(block).kinks)
    return Derivatives(loss, smooth_loss, correlations, dual_value, matrices, diagonal, curvature)


def hessian_times(request: Request, direction: Floats, block: Problem) -> Floats:
    problem = smooth(block, request.smoothing)
    return hessian_at(problem, block.design.scores(request.theta)).times(direction)


def losses_along(request: Request, direction: Floats, lengths: Floats, block: Problem) -> Floats:
    problem = smooth(block, request.smoothing)
    scores, change = block.design.scores(request.theta), block.design.scores(direction)
    return np.array([problem.summed_loss(scores + length * change) for length in lengths])


def moved_duals(request: Request, direction: Floats, point: Point) -> Floats:
    """The guess for a proof: the duals at the model, moved by the Newton step as in smooth/dual_step.py."""
    block, duals = point.problem, point.duals.copy()
    assert isinstance(block, Subproblem)
    if (problem := smooth(block, request.smoothing)) is not block:
        duals = loss_and_duals(problem, request.theta)[2]
    hessian = hessian_at(problem, point.scores)
    if request.columns is None:  # the step was solved with the sample's matrix
        hessian = sampled(request, block, hessian)
    rows = slice(None) if hessian.rows is None else hessian.rows
    if np.isfinite(moved := duals[rows] + hessian.dual_change(direction)).all():
        duals[rows] = moved
    return duals


def hessian_at(problem: Problem, scores: Floats) -> Hessian:
    """Unlike `Hessian.at`, it lends no curvature to a block that has none: other blocks may have some."""
    curvature = problem.curvature(scores)
    if problem.loss.width > 1 or curvature.all():
        return Hessian(problem.design, curvature, problem.penalty)
    rows = np.flatnonzero(curvature)
    return Hessian(problem.design.take(rows), curvature[rows], problem.penalty, rows)


def sampled(request: Request, block: Subproblem, hessian: Hessian) -> Hessian:
    """A sample of the block's Hessian. The same request gives the same rows, which a proof relies on.

    Unlike in `Hessian.sampled`, no probability is tiny, since a proof cannot move one row's dual far enough
    to stand for very many rows.
    """
    wanted = request.share * block.design.n_rows
    if wanted > hessian.design.n_rows / 2:
        return hessian
    by_row = hessian.row_diagonals.sum(axis=1)
    roots = np.sqrt(by_row)
    rows, factors = sample_rows(roots + roots.mean() / 4 + 1e-300, wanted, seed=int(block.numbers[0]))
    return hessian.take(rows, factors, float(by_row[rows] @ factors**2 / (by_row.sum() + 1e-300)))
