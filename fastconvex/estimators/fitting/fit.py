"""The one way from a specification and data to a certified model. It needs no estimator."""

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
from ..inputs.columns import note_block_columns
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
    """X is an array, sparse matrix, frame, table, stream or Dask collection, as the user gave it.

    `model` is told the columns of X. `start` is a `coef_` and an `intercept_`, with their `duals` if known.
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
    # One problem's duals show its support vectors. Those of many serve only a warm start, and outweigh X.
    keeps_duals = problems.n_problems == 1 or getattr(model, "warm_start", False)
    starts = starts_from(problems, start)
    return solve(problems, stopping, starts, duals=duals, verbose=verbose, keeps_duals=keeps_duals)


def for_columns(spec: Specification, model: Any) -> Specification:
    """Once the model has learnt its columns: names become places, and only numbers are standardised."""
    if spec.penalty_factor is not None or spec.bounds is not None:
        factors, bounds = penalty_factors(model, spec.penalty_factor), coefficient_bounds(model, spec.bounds)
        spec = replace(spec, penalty_factor=factors, bounds=bounds)
    if not spec.standardize:
        return spec
    return replace(spec, is_numeric=model.encoding_.is_numeric if hasattr(model, "encoding_") else None)


def problems_of(
    spec: Specification, X: Any, y: Any, sample_weight: Any, workers: Workers, offset: Any = None
) -> ProblemSet:
    """X is a `checked_matrix`, and the specification is `for_columns`."""
    if spec.traits.is_regression:
        response = regression_response(y, sample_weight, X.shape[0], offset)
        refuse_only_zeros(spec.traits.link != "log" or has_counts(response))
    else:
        response = checked_response(y, sample_weight, spec.class_weight, X.shape[0], offset)
    return ProblemSet(spec, storage_for(X), response, workers)


def starts_from(problems: ProblemSet, start: tuple[Floats, Floats] | None) -> Sequence[Floats | None]:
    """Coefficients that have another shape, or are not finite, are ignored."""
    thetas = start and problems.split(*start)
    return thetas if thetas and np.isfinite(thetas).all() else [None] * problems.n_problems


def solve(
    problems: ProblemSet,
    stopping: Stopping,
    starts: Sequence[Floats | None] = (),
    proved: Sequence[SolverResult | None] = (),
    **options: Any,
) -> FitResult:
    """Solve problems in memory, but for those that are `proved` already. The options are `solve_all`'s."""
    unknown = [None] * problems.n_problems
    starts, proved, workers = starts or unknown, proved or unknown, problems.design.workers
    numbers = [number for number, solution in enumerate(proved) if solution is None]
    starts = [starts[number] for number in numbers]
    if all(start is None for start in starts):
        options["groups"] = shared_groups(problems.problem, len(numbers), stopping)
    solved = iter(solve_all(lambda k: problems.problem(numbers[k]), starts, stopping, workers, **options))
    return FitResult(problems, [solution or next(solved) for solution in proved], stopping)


def solve_together(sets: Sequence[ProblemSet], stopping: Stopping, workers: Workers) -> list[FitResult]:
    """Sets of one problem each: one of `shared_groups`, or else a single set."""
    groups = [range(len(sets))] if len(sets) > 1 else []
    solutions = solve_all(lambda k: sets[k].problem(0), [None] * len(sets), stopping, workers, groups=groups)
    return [FitResult(each, [solution], stopping) for each, solution in zip(sets, solutions, strict=True)]


def minimisers(
    make_problem: Callable[[int], Problem], count: int, stopping: Stopping, workers: Workers
) -> list[Floats]:
    """For auxiliary problems that no specification describes."""
    return [solution.theta for solution in solve_all(make_problem, [None] * count, stopping, workers)]
