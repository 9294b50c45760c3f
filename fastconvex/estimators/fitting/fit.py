"""The steps from a specification and data to a certified model. They work without an estimator."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ...data.checks.response import checked_response, has_counts, refuse_only_zeros, regression_response
from ...data.sources import comes_in_blocks, source_of
from ...data.sources.scan import scan
from ...data.storage import storage_for
from ...problem.block_set import BlockProblemSet
from ...problem.problem import Problem
from ...problem.problem_set import ProblemSet
from ...problem.specification import Specification
from ...runtime.workers import Workers
from ...solvers.driver import Stopping
from ...solvers.out_of_core.solve import solve_blocks
from ...solvers.solve import SolverResult, shared_groups, solve_all
from ..inputs.by_column import coefficient_bounds, penalty_factors
from ..inputs.columns import note_block_columns, numeric_mask
from ..inputs.matrix import checked_matrix, training_response
from ..linear_model import LinearModel
from .outcome import FitResult


def fit(
    spec: Specification,
    X: Any,
    y: Any,
    sample_weight: Any,
    stopping: Stopping,
    workers: Workers,
    *,
    offset: Any = None,
    model: Any = None,
    start: tuple[Floats, Floats] | None = None,
    duals: Sequence[Floats | None] = (),
    verbose: bool = False,
) -> FitResult:
    """Check the data, build the problems, and solve them.

    X is an array, sparse matrix, frame, table, stream or Dask collection, as the user gave it. The columns of
    X are recorded on `model`. `start` is a pair (`coef_`, `intercept_`) for a warm start, and `duals` are the
    dual variables of that model, if they are known.
    """
    model = LinearModel() if model is None else model
    y, sample_weight, offset = training_response(X, y, sample_weight, offset, spec.traits.is_regression)
    if comes_in_blocks(X):
        source = source_of(X, y, sample_weight, offset, spec.traits.is_regression)
        dataset = scan(source, spec.class_weight, workers, are_counts=spec.traits.link == "log")
        note_block_columns(model, dataset)
        blocks = BlockProblemSet(for_columns(spec, model), dataset)
        starts = starts_from(blocks.sample, start)
        if blocks.is_whole:
            solutions = solve(blocks.sample, stopping, starts, verbose=verbose).solutions
        else:
            solutions = solve_blocks(blocks, starts, stopping, verbose)
        weight = float(dataset.summary.class_totals.sum())
        return FitResult(blocks.sample, solutions, stopping, has_rows=False, weight=weight)
    X = checked_matrix(model, X, workers, reset=True, sample_weight=sample_weight)
    problems = problems_of(for_columns(spec, model), X, y, sample_weight, workers, offset)
    # A single problem's duals give its support vectors. The duals of many problems can be larger than X,
    # and only a warm start needs them.
    keeps_duals = problems.n_problems == 1 or getattr(model, "warm_start", False)
    starts = starts_from(problems, start)
    return solve(problems, stopping, starts, duals=duals, verbose=verbose, keeps_duals=keeps_duals)


def for_columns(spec: Specification, model: Any) -> Specification:
    """Complete a specification, once the model knows its columns.

    The penalty factors and bounds become arrays, and `standardize` is limited to the numeric columns.
    """
    if spec.penalty_factor is not None or spec.bounds is not None:
        factors, bounds = penalty_factors(model, spec.penalty_factor), coefficient_bounds(model, spec.bounds)
        spec = replace(spec, penalty_factor=factors, bounds=bounds)
    return replace(spec, is_numeric=numeric_mask(model)) if spec.standardize else spec


def problems_of(
    spec: Specification, X: Any, y: Any, sample_weight: Any, workers: Workers, offset: Any = None
) -> ProblemSet:
    """The problems for data in memory. X comes from `checked_matrix`, and `spec` from `for_columns`."""
    if spec.traits.is_regression:
        response = regression_response(y, sample_weight, X.shape[0], offset)
        refuse_only_zeros(spec.traits.link != "log" or has_counts(response))
    else:
        response = checked_response(y, sample_weight, spec.class_weight, X.shape[0], offset)
    return ProblemSet(spec, storage_for(X), response, workers)


def starts_from(problems: ProblemSet, start: tuple[Floats, Floats] | None) -> Sequence[Floats | None]:
    """A starting theta for each problem, or Nones if `start` has the wrong shape or is not finite."""
    thetas = start and problems.split(*start)
    return thetas if thetas and np.isfinite(thetas).all() else [None] * problems.n_problems


def solve(
    problems: ProblemSet,
    stopping: Stopping,
    starts: Sequence[Floats | None] = (),
    proved: Sequence[SolverResult | None] = (),
    **options: Any,
) -> FitResult:
    """Solve problems in memory, except those already `proved`. The `options` go to `solve_all`."""
    unknown = [None] * problems.n_problems
    starts, proved, workers = starts or unknown, proved or unknown, problems.design.workers
    numbers = [number for number, solution in enumerate(proved) if solution is None]
    starts = [starts[number] for number in numbers]
    if all(start is None for start in starts):
        options["groups"] = shared_groups(problems.problem, len(numbers), stopping)
    solved = iter(solve_all(lambda k: problems.problem(numbers[k]), starts, stopping, workers, **options))
    return FitResult(problems, [solution or next(solved) for solution in proved], stopping)


def solve_together(sets: Sequence[ProblemSet], stopping: Stopping, workers: Workers) -> list[FitResult]:
    """Solve sets that have one problem each. Several sets must be one of the `shared_groups`."""
    groups = [range(len(sets))] if len(sets) > 1 else []
    solutions = solve_all(lambda k: sets[k].problem(0), [None] * len(sets), stopping, workers, groups=groups)
    return [FitResult(each, [solution], stopping) for each, solution in zip(sets, solutions, strict=True)]


def minimisers(
    make_problem: Callable[[int], Problem], count: int, stopping: Stopping, workers: Workers
) -> list[Floats]:
    """The optimal thetas of auxiliary problems, which are not made from a specification."""
    return [solution.theta for solution in solve_all(make_problem, [None] * count, stopping, workers)]
