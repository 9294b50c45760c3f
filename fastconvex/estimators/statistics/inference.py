"""What `summary()` needs of the training data, reduced to a few numbers for each coefficient."""

import math
from typing import Any, TypeAlias

import numpy as np

from ...certificate.primal import Point
from ...data.sources import comes_in_blocks
from ...problem.specification import ProblemSet, Specification
from ...runtime.blas import single_threaded_blas
from ...solvers.driver import Stopping
from ...solvers.solve import SolverResult
from ..fitting.fit import for_columns, problems_of, solve
from ..fitting.outcome import cause_of_separation
from ..inputs.columns import naming_columns
from ..inputs.matching import unreported
from ..inputs.matrix import checked_matrix, labels_and_weights
from ..linear_model import dense_coefficients
from .information import Undetermined, estimates_near

# Findings, or the reason why there can be none, or None if they must be computed from the data.
# Model files hold this, so its keys are fixed for good.
Inference: TypeAlias = dict[str, Any] | str | None

MOST_KEPT = 500  # coefficients. With more, they could take longer than the fit.
MOST_COEFFICIENTS = 3000  # their dense Hessian takes 72 MB
SEPARABLE = (
    "The classes are separable, wholly or in part, {cause}. So some coefficients are infinite and have no "
    "standard errors. Remove the columns that give the class away, or use a finite C."
)
UNDETERMINED = (
    "Rounding errors swamp the standard errors: some columns are almost combinations of others, or almost "
    "separate the classes. Remove them, or use a smaller C."
)


def kept_inference(model: Any, problems: ProblemSet, solutions: list[SolverResult]) -> Inference:
    """Only an unpenalised fit pays for this, since it is made of exact Hessians anyway."""
    if problems.spec.C < math.inf or solutions[0].theta.size > MOST_KEPT or solutions[0].reason == "max_iter":
        return None
    return _findings(model, problems, solutions[0]) if problems.n_problems == 1 else None


def findings_for(model: Any, X: Any, y: Any, sample_weight: Any) -> dict[str, Any]:
    inference = getattr(model, "_inference", None)
    if not isinstance(inference, str) and (inference is None or X is not None):
        spec = model._specification()
        _refuse_unsuitable(model, spec, X)
        inference = _from_data(model, spec, X, y, sample_weight)
    if isinstance(inference, str):
        raise ValueError(inference)
    return inference


def _refuse_unsuitable(model: Any, spec: Specification, X: Any) -> None:
    if spec.l1_ratio > 0 and spec.C < math.inf:
        raise ValueError(
            "An L1 penalty chooses columns by looking at the data, so standard errors would mislead. "
            "Fit the chosen columns with C=inf, on rows that played no part in the choice."
        )
    if spec.multi_class == "ovr" and len(model.classes_) > 2:
        raise ValueError(
            "multi_class='ovr' fits several models, which share no likelihood. Leave multi_class out, or "
            "fit y == label for one class at a time."
        )
    if (count := len(model.intercept_) * (model.n_features_in_ + 1)) > MOST_COEFFICIENTS:
        raise ValueError(f"A summary covers at most {MOST_COEFFICIENTS:,} coefficients, not {count:,}.")
    if X is None and spec.C < math.inf:
        raise ValueError(
            f"This model has an L2 penalty (C={spec.C:g}), under which the classical standard errors and "
            "p-values do not hold. For those, fit LogisticRegression(C=float('inf')). For this model's "
            "Bayesian ones, pass its training data: summary(X, y)."
        )
    if X is None or comes_in_blocks(X):
        raise ValueError(
            "Pass the training data, in memory: summary(X, y). A model keeps its standard errors only "
            f"after a finished fit in memory, of at most {MOST_KEPT} coefficients."
        )


def _from_data(model: Any, spec: Specification, X: Any, y: Any, sample_weight: Any) -> dict[str, Any] | str:
    y, sample_weight = labels_and_weights(X, y, sample_weight, model)
    with model._workers() as workers, unreported(), naming_columns(model):
        X = checked_matrix(model, X, workers, reset=False)
        problems = problems_of(for_columns(spec, model), X, y, sample_weight, workers)
        problem, starts = problems.problem(0), problems.split(dense_coefficients(model), model.intercept_)
        if starts is None or not math.isclose(
            Point(problem, problem.design.centred(starts[0])).value, model.objective_, rel_tol=1e-6
        ):
            raise ValueError(
                "summary needs the X, y and sample_weight that the model was fitted on, with its arguments "
                "unchanged since. These do not give its objective_."
            )
        return _findings(model, problems, solve(problems, Stopping(1e-6, 1000), starts).solutions[0])


def _findings(model: Any, problems: ProblemSet, solution: SolverResult) -> dict[str, Any] | str:
    if solution.reason == "separable":
        return SEPARABLE.format(cause=cause_of_separation([solution], model))
    try:
        with single_threaded_blas(), np.errstate(all="ignore"):
            estimates = estimates_near(problems.problem(0), solution.theta)
    except Undetermined:
        return UNDETERMINED
    spec, response = problems.spec, problems.response
    cost = spec.C if spec.C < math.inf else 1.0  # the objective's multiple of the log-likelihood
    terms = slice(None if spec.fit_intercept else -1)
    return {
        "estimates": estimates.values[terms],
        "errors": estimates.errors[terms] * math.sqrt(cost),
        "classes": response.present,
        "redundant": estimates.redundant,
        "log_likelihood": -estimates.loss / cost,
        "freedom": estimates.freedom,
        "inflation": estimates.inflation,
        "n_rows": len(response.labels),
        "weight": None if response.weights is None else float(response.weights.sum()),
        "C": spec.C,
    }
