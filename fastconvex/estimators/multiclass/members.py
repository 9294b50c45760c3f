"""The members of a multiclass wrapper, which are two-class models: how they are fitted and scored."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

from ..._kernels.arrays import Floats
from ...data.response import Response
from ...data.storage import storage_for
from ...problem.problem_set import ProblemSet
from ...runtime.blas import single_threaded_blas
from ...runtime.progress import Bar
from ...runtime.workers import Workers
from ...solvers.solve import SolverResult, shared_groups
from ..base import LinearClassifier
from ..compatibility.routing import Metadata, of_rows
from ..fitting.fit import for_columns, solve_together
from ..fitting.outcome import FitResult, has_converged, warn_of_null_hinges, warn_unless_converged
from ..inputs.columns import copy_columns
from ..inputs.matching import Encoded

MAX_LOG_ODDS = 745.0  # past this, the other class has probability zero in floating point

# Each member's two-class response is made on demand, since together they can be far larger than y.
ResponseOf = Callable[[int], Response]
_Fitted = tuple[LinearClassifier, list[SolverResult]]


def binarized(response: Response, is_positive: NDArray[np.bool_]) -> Response:
    """The same rows, with the classes 0 and 1."""
    return replace(response, classes=np.arange(2), present=np.arange(2), labels=is_positive.astype(np.int32))


def shares_data(estimator: Any) -> bool:
    """Whether the estimator can be fitted on a view of X. A class that overrides `fit` cannot."""
    return getattr(type(estimator), "fit", None) is LinearClassifier.fit


def fit_on_views(
    wrapper: Any, X: Any, response_of: ResponseOf, numbers: Sequence[int], workers: Workers
) -> list[LinearClassifier]:
    """Fit the members with the given numbers, in threads and on views of one X."""
    estimator, parameters = wrapper.estimator, wrapper.estimator.get_params(deep=False)
    spec, stopping = for_columns(estimator._specification(), wrapper), estimator._stopping()
    if isinstance(spec.class_weight, dict) and not set(spec.class_weight) <= {0, 1}:
        raise ValueError(
            f"class_weight names {list(spec.class_weight)}, but a wrapped estimator sees only the labels "
            "0 and 1. To weight the original classes, pass sample_weight to fit."
        )
    if not numbers:
        return []
    shared = ProblemSet(spec, storage_for(X), response_of(numbers[0]).for_fit(spec.class_weight), workers)
    shared.is_member = True

    def problems_of(index: int, workers: Workers) -> ProblemSet:
        return shared.on(response_of(numbers[index]).for_fit(spec.class_weight), workers)

    def fit_group(group: int, workers: Workers) -> list[_Fitted]:
        results = solve_together([problems_of(index, workers) for index in groups[group]], stopping, workers)
        return list(map(member_of, groups[group], results))

    def member_of(index: int, result: FitResult) -> _Fitted:
        member = type(estimator)(**copy.deepcopy(parameters))
        copy_columns(wrapper, member)
        member._record(result)
        member.converged_ = has_converged(result.solutions, stopping)
        bar.advance(1, f"model {index + 1}/{len(numbers)}, gap <= {member.gap_:.1e}")
        return member, [replace(result.solutions[0], duals=None)]

    groups = shared_groups(shared.problem, len(numbers), stopping) if wrapper._shares_rows else []
    groups = groups or [range(index, index + 1) for index in range(len(numbers))]
    with single_threaded_blas(), Bar(len(numbers), bool(wrapper.verbose or estimator.verbose)) as bar:
        members, fits = zip(*chain.from_iterable(workers.spread(fit_group, len(groups))), strict=True)
    warn_unless_converged(wrapper, fits, stopping)
    if null := [n for n, member in zip(numbers, members, strict=True) if member._null_hinges(stopping)]:
        warn_of_null_hinges(wrapper, "in estimators_ number", null)
    return list(members)


def fit_on_copies(
    estimator: Any,
    X: Any,
    response_of: ResponseOf,
    numbers: Sequence[int],
    params: Metadata,
    n_jobs: int | None,
    verbose: int,
) -> list[Any]:
    """Fit clones through joblib, as scikit-learn does, since the estimator may be unsafe in threads."""
    return Parallel(n_jobs, verbose=verbose)(
        delayed(_fitted)(estimator, X, response_of(n), params) for n in numbers
    )


def _fitted(estimator: Any, X: Any, response: Response, params: Metadata) -> Any:
    if response.rows is not None and isinstance(X, Encoded):
        params, X = of_rows(params, response.rows, X.X.shape[0]), X._replace(X=X.X[response.rows])
    elif response.rows is not None:
        params = of_rows(params, response.rows, X.shape[0] if hasattr(X, "shape") else len(X))
        X = _safe_indexing(X, response.rows)
        if get_tags(estimator).input_tags.pairwise:
            X = _safe_indexing(X, response.rows, axis=1)
    weights = {} if response.weights is None else {"sample_weight": response.weights}
    member = clone(estimator)
    member.fit(X, response.labels.astype(np.int64), **weights, **params)
    return member


def margins_of(member: Any, X: Any) -> Floats:
    """A member's score for each row, which is positive for the second class."""
    if hasattr(member, "decision_function"):
        return np.ravel(member.decision_function(X))
    if hasattr(member, "predict_proba"):
        return np.diff(member.predict_proba(X), axis=1).ravel()
    return 2.0 * np.asarray(member.predict(X)) - 1


def log_odds_of(member: Any, X: Any) -> Floats:
    """A member's log-odds of the second class for each row, with infinities made finite."""
    with np.errstate(divide="ignore"):
        logs = (
            member.predict_log_proba(X)
            if hasattr(member, "predict_log_proba")
            else np.log(member.predict_proba(X))
        )
    log_odds = np.diff(logs, axis=1).ravel()
    return np.nan_to_num(log_odds, nan=np.nan, posinf=MAX_LOG_ODDS, neginf=-MAX_LOG_ODDS)
