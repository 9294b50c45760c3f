"""The findings: a dict of the numbers and arrays in a summary. Model files hold it, so its keys are fixed.

    estimates, errors    shaped like theta, but without the first class, or an intercept that was not fitted
    classes              the indices in `classes_` of the classes that have weight
    redundant            the columns that are combinations of earlier ones
    freedom, inflation   as in `Curvature`
    log_likelihood, n_rows, weight (None without weights)
    C                    the penalty's inverse weight against the summed loss; infinite without one

Findings that were saved by release 0.1.0 lack the rest:

    root                 a square root of the covariance, with a row for the intercept, fitted or not
    aliases              null vectors of the training rows, which detect rows that cannot be predicted
    null_log_likelihood, has_constant
    squares              of a linear model: the sums of its squared residuals, and of the null model's
    clusters, unmeasured of robust errors: the count of clusters or None, and where the errors are zero
    wald                 of a linear model's robust errors: the statistic against the null model
"""

import math
from typing import Any, TypeAlias

import numpy as np
from scipy.special import gammaln, xlogy

from ..._kernels.arrays import EPSILON, Floats, Labels
from ...data.collinearity import near_collinearity, unweighted_gram
from ...data.design import Design
from ...data.storage import storage_for
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ...problem.problem_set import ProblemSet
from ...solvers.solve import SolverResult
from . import sandwich
from .information import Curvature, Optimum, Undetermined, optimum_near
from .redundancy import Redundancy, redundancy

Findings: TypeAlias = dict[str, Any]

EXACT = 1e-20  # residual squares under this fraction of the null model's are rounding errors
SOLVED = 1e-10  # a gap this small shows that a least-squares fit has taken its one exact step
UNMEASURED = 1e-6  # a robust error under this fraction of the classical one is zero but for rounding


class NoStandardErrors(Exception):
    """Standard errors would have no meaning, for the reason that the message gives."""


def findings_at(problems: ProblemSet, optimum: Optimum, is_robust: bool, codes: Labels | None) -> Findings:
    """The findings at an optimum. `codes` are the rows' clusters, if the errors are clustered."""
    point, curvature, response = optimum.point, optimum.curvature, problems.response
    problem, design, cost = point.problem, problems.design, float(problems.output_costs[0])
    total = float(response.class_totals.sum())
    losses = np.array([problem.summed_loss(point.scores), _null_loss(problem, optimum.has_constant)]) / cost
    findings = {
        "classes": response.present,
        "redundant": optimum.redundant,
        "freedom": curvature.freedom,
        "inflation": curvature.inflation,
        "n_rows": design.n_rows,
        "weight": None if response.weights is None else total,
        "C": cost if problem.penalty.l2 else math.inf,
        "has_constant": optimum.has_constant,
    }
    if problem.loss.traits.is_quadratic:
        variance = _add_squares(findings, 2 * losses, float(problems.origin[0]))
    else:
        variance, likelihoods = 1.0, _saturated(problem) / cost - losses
        findings["log_likelihood"], findings["null_log_likelihood"] = likelihoods.tolist()
    theta = design.uncentred(point.theta)
    theta[-1] += problems.origin[0]
    root = _uncentred(design, curvature.root) * math.sqrt(cost * variance)
    if is_robust:
        classical, root = root, _uncentred(design, _robust_root(findings, optimum, codes, total))
        sizes, usual = np.linalg.norm(root, axis=2), np.linalg.norm(classical, axis=2)
        findings["unmeasured"] = sizes < UNMEASURED * usual
    aliases = design.uncentred(_scaled_aliases(optimum.left_out, design.n_rows))
    return _with_estimates(findings, theta, root, aliases, design.intercept)


def kept_sums(problems: ProblemSet, solution: SolverResult) -> Findings | None:
    """The sums that an unpenalised least-squares fit already has, or None if a summary would need more."""
    design, targets = problems.design, problems.problem(0).loss.targets
    is_plain = design.intercept and problems.response.weights is None and not problems.penalty
    if not is_plain or not solution.proof.gap <= SOLVED or design.remembered(near_collinearity):
        return None
    assert targets is not None  # they are centred near their median, so the difference below is accurate
    null_squares = targets @ targets - targets.sum() ** 2 / len(targets)
    return {
        "gram": design.scaled(design.scaled(design.remembered(unweighted_gram), -1).T, -1),
        "centre": design.centre,
        "theta": design.scaled(design.centred(solution.theta)),
        "origin": float(problems.origin[0]),
        "squares": np.array([2 * solution.objective / problems.loss_factor, null_squares]),
        "n_rows": design.n_rows,
    }


def findings_from_sums(sums: Findings) -> Findings:
    left_out = redundancy(sums["gram"])
    curvature = Curvature(sums["gram"], np.zeros(len(sums["gram"])), left_out.columns, has_intercept=True)
    findings = {
        "classes": np.zeros(1, np.int64),
        "redundant": left_out.columns,
        "freedom": curvature.freedom,
        "inflation": curvature.inflation,
        "n_rows": sums["n_rows"],
        "weight": None,
        "C": math.inf,
        "has_constant": True,
    }
    root = curvature.root * math.sqrt(_add_squares(findings, sums["squares"], sums["origin"]))
    theta, aliases = left_out.without(sums["theta"]), _scaled_aliases(left_out, sums["n_rows"])
    for centred in theta, root, aliases:
        centred[-1] -= np.tensordot(sums["centre"], centred[:-1], 1)
    theta[-1] += sums["origin"]
    return _with_estimates(findings, theta, root, aliases, has_intercept=True)


def total_weight(findings: Findings) -> float:
    return findings["weight"] or findings["n_rows"]


def _with_estimates(
    findings: Findings, theta: Floats, root: Floats, aliases: Floats, has_intercept: bool
) -> Findings:
    terms = slice(None if has_intercept else -1)
    estimates = theta if theta.shape[1] == 1 else theta[:, 1:] - theta[:, :1]
    errors = np.linalg.norm(root, axis=2)
    return findings | {
        "estimates": estimates[terms],
        "errors": errors[terms],
        "root": root,
        "aliases": aliases,
    }


def _uncentred(design: Design, root: Floats) -> Floats:
    return design.uncentred(root.reshape(len(root), -1)).reshape(root.shape)


def _scaled_aliases(left_out: Redundancy, n_rows: int) -> Floats:
    """The null vectors, scaled so that a row which breaks their linear relation scores about 1."""
    return left_out.aliases * math.sqrt(n_rows) / left_out.sizes


def _add_squares(findings: Findings, squares: Floats, level: float) -> float:
    """Add a linear model's sums of squares and likelihoods, and return the variance of its noise."""
    total, residual_freedom = total_weight(findings), _residual_freedom(findings)
    if squares[0] <= EXACT * squares[1] + total * (4 * EPSILON * level) ** 2:
        raise NoStandardErrors(
            "The model fits y exactly, to rounding, so there is no noise to take standard errors from. "
            "Check that no column is derived from y."
        )
    likelihoods = -total / 2 * (np.log(2 * math.pi * squares / total) + 1)
    findings["log_likelihood"], findings["null_log_likelihood"] = likelihoods.tolist()
    findings["squares"] = squares
    return float(squares[0]) / residual_freedom


def _residual_freedom(findings: Findings) -> float:
    total, freedom = total_weight(findings), findings["freedom"]
    if total <= freedom * (1 + 1e-9):
        weighted = " Weights count as repeated rows, so scale them to add up to the number of rows."
        raise NoStandardErrors(
            f"Standard errors need more rows than coefficients, but there are {total:,.6g} rows and "
            f"{freedom:,.6g} independent coefficients.{weighted if findings['weight'] else ''}"
        )
    return total - freedom


def _robust_root(findings: Findings, optimum: Optimum, codes: Labels | None, total: float) -> Floats:
    """The root of the robust covariance. It also adds the findings that only robust errors have."""
    point, root = optimum.point, optimum.curvature.root
    if codes is not None:
        _residual_freedom(findings)
    spread = sandwich.whitened_spread(point, root, codes, total)
    findings["clusters"] = None if codes is None else int(codes.max()) + 1
    if point.problem.loss.traits.is_quadratic:
        findings["wald"] = sandwich.wald_statistic(point, root, spread, optimum.has_constant)
    return (root.reshape(root.shape[0] * root.shape[1], -1) @ sandwich.square_root(spread)).reshape(
        root.shape
    )


def _saturated(problem: Problem) -> float:
    """The log-likelihood of the saturated model, which the loss omits. It is zero except for counts."""
    if (counts := problem.loss.targets) is None:
        return 0.0
    return float(problem.loss.costs @ (xlogy(counts, counts) - counts - gammaln(counts + 1)))


def _null_loss(problem: Problem, has_constant: bool) -> float:
    """The loss of the null model, which has the offsets and, if the model has a constant, the best one."""
    loss, n_rows = problem.loss, problem.design.n_rows
    constant = loss.best_intercept() if has_constant else np.zeros(loss.width)
    if not has_constant or loss.offsets is None or loss.traits.is_regression:
        return problem.summed_loss(np.tile(constant, (n_rows, 1)))
    null = Problem(Design(storage_for(np.zeros((n_rows, 1))), True, problem.design.workers), loss, Penalty())
    try:
        return optimum_near(null, np.vstack([np.zeros(loss.width), constant])).point.value
    except Undetermined:  # the offsets alone almost separate the classes
        return math.nan
