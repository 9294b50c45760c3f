"""The regularisation path of an estimator, on all the rows."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._kernels.arrays import Floats
from ..data.checks import size
from ..data.sources import comes_in_blocks
from ..problem.problem_set import ProblemSet
from ..runtime import arguments
from ..runtime.blas import single_threaded_blas
from ..runtime.progress import Bar
from ..solvers.driver import Stopping
from .base import CertifiedModel
from .fitting.fit import for_columns, problems_of
from .fitting.outcome import FitResult, fitting, has_converged, summed_gap, warn_unless_converged
from .inputs.matrix import checked_matrix, training_response
from .model_selection.automatic_grid import first_grid, span_of
from .model_selection.grid import grid_of_Cs, is_auto, is_count, listed_alphas, reciprocals
from .model_selection.path import PathPoint, follow_path
from .regressor import LinearRegressor
from .statistics.platt import fit_sigmoids

USUAL_POINTS = 100


class Path:
    """What `fastconvex.path` returns. `path[k]` is the fitted estimator at the k-th point.

    Attributes
    ----------
    Cs, alphas : arrays of shape (n_points,)
        Each is 1 over the other.
    coefs, intercepts, objectives, gaps : arrays whose first axis has the length n_points
        Each model's `coef_`, `intercept_`, `objective_` and `gap_`.
    converged : bool
        Whether every fit met `tol`.
    """

    Cs: Floats
    alphas: Floats
    coefs: Floats
    intercepts: Floats
    objectives: Floats
    gaps: Floats
    converged: bool
    _models: list[Any]  # each is a function until it is asked for, since it takes longer than its fit

    def __len__(self) -> int:
        return len(self.Cs)

    def __getitem__(self, place: int | slice) -> Any:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        if isinstance(self._models[place], partial):
            self._models[place] = self._models[place]()
        return self._models[place]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        """Without those functions, which refer to X."""
        return vars(self) | {"_models": list(self)}

    def __repr__(self) -> str:
        ends = f"C from {self.Cs.min():.3g} to {self.Cs.max():.3g}"
        return f"<Path of {len(self)} {type(self[0]).__name__} models, {ends}, gaps <= {self.gaps.max():.1e}>"


def path(
    estimator: Any,
    X: Any,
    y: Any = None,
    Cs: Any = "auto",
    *,
    alphas: Any = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> Path:
    """The estimator's proved models along a grid of penalties, each fitted to all the rows.

    Parameters
    ----------
    estimator : one of fastconvex's with a `C` or an `alpha`, and a `gap_`
        The grid takes the place of that argument, and all the others hold. It is not changed.
    X, y, sample_weight, offset
        As in its `fit`, but in memory.
    Cs : "auto", int or list of floats, default="auto"
        The values of C, in any order, or how many to spread logarithmically from where the model stops being
        empty to where columns of every size are in it. "auto" is 100. A regressor's C is `1 / alpha`.
    alphas : "auto", int or list of floats, optional
        `1 / Cs`, in their place.

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> path = fc.path(fc.Lasso(standardize=True), X, y, alphas=[50, 25])
    >>> (path.coefs != 0).sum(axis=1).tolist()  # how many columns each model uses
    [0, 2]
    """
    model = _template(estimator)
    if comes_in_blocks(X):
        raise TypeError(
            "path needs its data in memory. On a stream or Dask, fit each C with warm_start=True."
        )
    if alphas is not None and not is_auto(Cs):
        raise ValueError("alphas are 1 / Cs, so give only one of them.")
    spec, stopping = model._specification(), model._stopping()
    y, sample_weight, offset = training_response(X, y, sample_weight, offset, spec.traits.is_regression)
    with fitting(model), model._workers() as workers, single_threaded_blas():
        X = checked_matrix(model, X, workers, reset=True, sample_weight=sample_weight)
        problems, result = problems_of(for_columns(spec, model), X, y, sample_weight, workers, offset), Path()
        result.Cs, result.alphas = _grid(problems, Cs, alphas)
        size.need_room_for_coefficients(X.shape[1], len(result) * problems.response.n_outputs, arrays=2)
        points = sorted(_followed(model, problems, result.Cs, stopping), key=lambda point: point.place)
        _fill(result, model, problems, points)
        pairs = zip(points, result.alphas.tolist(), strict=True)
        result._models = [partial(_fitted, model, problems, stopping, *pair) for pair in pairs]
        if getattr(model, "probability", False):  # that reads X, and needs the threads
            list(result)
        result.converged = warn_unless_converged(model, [point.solutions for point in points], stopping)
    return result


def automatic_Cs(estimator: Any, table: Any) -> Floats:
    """The grid that `Cs="auto"` begins with, for a search that is made elsewhere."""
    spec = (model := _template(estimator))._specification()
    y, weights, offset = training_response(table, None, None, None, spec.traits.is_regression)
    with fitting(model), model._workers() as workers:
        X = checked_matrix(model, table, workers, reset=True, sample_weight=weights)
        problems = problems_of(for_columns(spec, model), X, y, weights, workers, offset)
        return first_grid(problems, [problems.spec.l1_ratio])


def _template(estimator: Any) -> Any:
    """An unfitted copy at C = 1."""
    given = estimator.get_params(deep=False) if isinstance(estimator, CertifiedModel) else {}
    if "C" not in given and "alpha" not in given:
        raise ValueError(
            "path needs one of fastconvex's estimators that has a C or an alpha and proves its fits, such as "
            f"LogisticRegression() or Lasso(), not {estimator!r}."
        )
    if given.get("penalty", "l2") in (None, "none"):
        raise ValueError("With no penalty there is no path. Leave penalty out.")
    model = clone(estimator)
    if "C" in given:
        model.C = 1.0
    if "alpha" in given:
        model.alpha = None if "C" in given else 1.0
    return model


def _grid(problems: ProblemSet, Cs: Any, alphas: Any) -> tuple[Floats, Floats]:
    given = Cs if alphas is None else alphas
    if is_auto(given) or is_count(given):
        Cs = span_of(problems, problems.spec.l1_ratio).path(USUAL_POINTS if is_auto(given) else int(given))
    elif alphas is None:
        Cs = grid_of_Cs(Cs)
    else:
        return reciprocals(alphas := listed_alphas(alphas)), alphas
    return Cs, reciprocals(Cs)


def _followed(model: Any, problems: ProblemSet, Cs: Floats, stopping: Stopping) -> list[PathPoint]:
    points = []
    with Bar(len(Cs), arguments.count("verbose", model.verbose) > 0) as bar:
        for point in follow_path(problems, Cs, problems.spec.l1_ratio, stopping):
            points.append(point.without_duals())
            bar.advance(1, f"C={point.C:.3g}")
    return points


def _fill(result: Path, model: Any, problems: ProblemSet, points: list[PathPoint]) -> None:
    result.coefs = np.empty((len(points), problems.response.n_outputs, problems.design.n_columns))
    result.intercepts = np.empty(result.coefs.shape[:2])
    for place, _, solutions in points:
        result.coefs[place], result.intercepts[place] = problems.join([each.theta for each in solutions])
    result.objectives, result.gaps = np.transpose([summed_gap(point.solutions) for point in points])
    if isinstance(model, LinearRegressor):
        total = float(problems.response.class_totals.sum())
        loss_factors = np.where(result.Cs < np.inf, result.Cs * problems.loss_factor, 1)
        result.objectives = result.objectives * model._loss_weight(total) / loss_factors
        if problems.response.n_outputs == 1:
            result.coefs, result.intercepts = result.coefs[:, 0], result.intercepts[:, 0]


def _fitted(template: Any, problems: ProblemSet, stopping: Stopping, point: PathPoint, alpha: float) -> Any:
    model, problems = copy.copy(template), problems.at(point.C, problems.spec.l1_ratio)
    vars(model).update({"alpha": alpha} if isinstance(model, LinearRegressor) else {"C": point.C})
    model._record(FitResult(problems, point.solutions, stopping, has_rows=False))
    model.converged_ = has_converged(point.solutions, stopping)
    if getattr(model, "probability", False):
        model._sigmoids = fit_sigmoids(problems, stopping, model.random_state)
    return model
