"""Gets the findings for a fitted model's summary, from what it kept or from its data, or refuses to."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._kernels.arrays import Floats, Labels
from ...certificate.primal import Point
from ...data.sources import comes_in_blocks
from ...problem.penalty import AT_BOUND
from ...problem.problem_set import ProblemSet
from ...problem.specification import Specification
from ...runtime import arguments
from ...runtime.blas import single_threaded_blas
from ...runtime.messages import listed
from ...solvers.driver import Stopping
from ...solvers.solve import SolverResult
from ..fitting.fit import for_columns, problems_of, solve
from ..fitting.outcome import FitResult, describe_separation
from ..inputs.columns import naming_columns
from ..inputs.matching import unreported
from ..inputs.matrix import checked_matrix, offset_for, scored_response
from ..linear_model import column_names, dense_coefficients
from .findings import Findings, NoStandardErrors, findings_at, findings_from_sums, kept_sums
from .information import Undetermined, optimum_near
from .sandwich import cluster_codes

# Findings, or the sums that they follow from, or the reason why there can be none, or None if they must be
# computed from the data. Model files hold this.
Inference: TypeAlias = Findings | str | None

MOST_KEPT = 500  # coefficients. With more, their standard errors could take longer than the fit.
MOST_COEFFICIENTS = 3000  # their dense Hessian takes 72 MB
NEAR = 1e-4  # a gap from which a few exact Newton steps reach the optimum
UNDETERMINED = (
    "Rounding errors swamp the standard errors: some columns are almost combinations of others, or predict "
    "y almost perfectly. Remove them, or use a stronger penalty."
)


class TrainingData(NamedTuple):
    """The data as the user gave it to `summary`."""

    X: Any
    y: Any
    sample_weight: Any
    offset: Any
    clusters: Any


def kept_inference(model: Any, result: FitResult) -> Inference:
    """What a fit keeps so that `summary` needs no data.

    Only an unpenalised fit keeps anything, because it computes exact Hessians anyway.
    """
    problems, solution = result.problems, result.solutions[0]
    if problems.spec.C < math.inf or not result.has_rows or problems.n_problems > 1:
        return None
    if solution.theta.size > MOST_KEPT or solution.reason == "max_iter":
        return None
    if problems.spec.traits.is_quadratic:
        return kept_sums(problems, solution)
    try:
        with _computing():
            return _findings(model, problems, _minimiser(model, problems, solution), False, None)
    except NoStandardErrors as reason:
        return str(reason)


def findings_for(model: Any, data: TrainingData, covariance: Any) -> Findings:
    data = data._replace(offset=offset_for(model, data.X, data.offset))
    is_clustered = data.clusters is not None
    arguments.option("covariance", covariance, None, "classical", "robust")
    if covariance == "classical" and is_clustered:
        raise ValueError("Clustered errors are robust ones, so leave covariance='classical' out.")
    is_robust, kept = is_clustered or covariance == "robust", getattr(model, "_inference", None)
    if isinstance(kept, str):
        raise ValueError(kept)
    try:
        with _computing():
            if kept is not None and data.X is None and not is_robust:
                if any(part is not None for part in (data.y, data.sample_weight, data.offset)):
                    raise ValueError("summary can use y, sample_weight and offset only together with X.")
                return findings_from_sums(kept) if "gram" in kept else kept
            spec = model._specification()
            _refuse_unsuitable(model, spec, is_robust)
            _need_data(model, spec, data, is_robust)
            return _from_data(model, spec, data, is_robust)
    except NoStandardErrors as reason:
        raise ValueError(str(reason)) from None


@contextmanager
def _computing() -> Iterator[None]:
    try:
        with single_threaded_blas(), np.errstate(all="ignore"):
            yield
    except Undetermined:
        raise NoStandardErrors(UNDETERMINED) from None


def _without_penalty(spec: Specification) -> str:
    if not spec.traits.is_regression:
        return "LogisticRegression(C=float('inf'))"
    return "LinearRegression()" if spec.traits.is_quadratic else "PoissonRegressor(alpha=0)"


def _refuse_unsuitable(model: Any, spec: Specification, is_robust: bool) -> None:
    width = len(dense_coefficients(model))
    if spec.l1_ratio > 0 and spec.C < math.inf:
        raise ValueError(
            "An L1 penalty chooses columns by looking at the data, so standard errors would mislead. Fit "
            f"the chosen columns with {_without_penalty(spec)}, on rows that played no part in the choice."
        )
    if width > 1 and spec.traits.is_regression:
        raise ValueError(f"A summary covers one output, but this model has {width}. Fit each by itself.")
    if width > 1 and spec.multi_class == "ovr":
        raise ValueError(
            "multi_class='ovr' fits several models, which share no likelihood. Leave multi_class out, or "
            "fit y == label for one class at a time."
        )
    if (count := width * (model.n_features_in_ + 1)) > MOST_COEFFICIENTS:
        raise ValueError(f"A summary covers at most {MOST_COEFFICIENTS:,} coefficients, not {count:,}.")
    if is_robust and spec.C < math.inf:
        raise ValueError(
            "Robust errors ignore the bias that this model's L2 penalty brings, so their intervals would "
            f"mislead. Fit {_without_penalty(spec)}."
        )


def _need_data(model: Any, spec: Specification, data: TrainingData, is_robust: bool) -> None:
    call = "summary(X, y, offset=...)" if model.has_offset_ else "summary(X, y)"
    if data.X is None and spec.C < math.inf:
        raise ValueError(
            "This model has an L2 penalty, under which the classical standard errors and p-values do not "
            f"hold. For those, fit {_without_penalty(spec)}. For this model's Bayesian ones, pass its "
            f"training data: {call}."
        )
    if data.X is None or comes_in_blocks(data.X):
        reason = "Robust errors are" if is_robust else "This model did not keep its errors, so they are"
        raise ValueError(f"Pass the training data, in memory: {call}. {reason} computed from the rows.")
    if model.has_offset_ and data.offset is None:
        raise ValueError(f"This model was fitted with an offset, so pass that too: {call}.")


def _from_data(model: Any, spec: Specification, data: TrainingData, is_robust: bool) -> Findings:
    y, sample_weight = scored_response(model, data.X, data.y, data.sample_weight)
    with model._workers() as workers, unreported(), naming_columns(model):
        X = checked_matrix(model, data.X, workers, reset=False)
        problems = problems_of(for_columns(spec, model), X, y, sample_weight, workers, data.offset)
        rows = problems.response.rows
        codes = None if data.clusters is None else cluster_codes(data.clusters, X.shape[0], rows)
        starts = problems.split(dense_coefficients(model), model.intercept_)
        if starts is None or not _gives_objective(model, problems, starts[0]):
            raise ValueError(
                "summary needs the X, y, sample_weight and offset that the model was fitted on, with its "
                "arguments unchanged since. These do not give its objective_."
            )
        theta = starts[0]
        if not (model.converged_ and model.gap_ <= NEAR):
            theta = _minimiser(model, problems, solve(problems, Stopping(NEAR, 1000), starts).solutions[0])
        return _findings(model, problems, theta, is_robust, codes)


def _gives_objective(model: Any, problems: ProblemSet, theta: Floats) -> bool:
    """Whether the data reproduces the model's `objective_`, which shows that it is the training data."""
    problem, units = problems.problem(0), 1.0
    if problems.spec.traits.is_regression:
        units = model._loss_weight(problems.response.class_totals.sum()) / problems.loss_factor
    value = Point(problem, problem.design.centred(theta)).value
    rounding = 1e-14 * problem.null_objective_limit()  # an exact fit's objective is only rounding error
    return math.isclose(value, model.objective_ / units, rel_tol=1e-6, abs_tol=rounding)


def _minimiser(model: Any, problems: ProblemSet, solution: SolverResult) -> Floats:
    """The solution's theta, unless the problem has no finite optimum."""
    if solution.reason == "separable":
        cause = describe_separation([solution], model)
        raise NoStandardErrors(
            f"{cause[0].upper()}{cause[1:]}. So some coefficients are infinite and have no standard errors. "
            "Remove the columns that predict y perfectly, or penalise them."
        )
    return solution.theta


def _findings(
    model: Any, problems: ProblemSet, theta: Floats, is_robust: bool, codes: Labels | None
) -> Findings:
    start = problems.design.centred(theta)
    _refuse_active_bounds(model, problems, start)
    optimum = optimum_near(problems.problem(0), start)
    _refuse_active_bounds(model, problems, start + optimum.change)
    return findings_at(problems, optimum, is_robust, codes)


def _refuse_active_bounds(model: Any, problems: ProblemSet, theta: Floats) -> None:
    if not problems.penalty.has_bounds:
        return
    _, low, high = problems.penalty.terms(theta.shape)
    room = AT_BOUND * np.abs(theta)
    if len(columns := np.flatnonzero(((theta - room <= low) | (theta + room >= high)).any(axis=1))):
        names = column_names(model)
        raise NoStandardErrors(
            f"The coefficients of {listed([names[j] for j in columns])} are held at their bounds, where "
            "estimates are not normally distributed, so standard errors would mislead. Fit without those "
            "bounds, or without those columns."
        )
