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

DEFAULT_POINTS = 100


class Path:
    """The models along a regularisation path, as `fastconvex.path` returns them.

    It is a sequence of fitted estimators: `path[k]` is the model at the k-th point of the grid, and `len`,
    slices and iteration work as on a list. The attributes give the main results as arrays, which is quicker
    than reading them from each model.

    Attributes
    ----------
    Cs : array of shape (n_points,)
        The value of C at each point.
    alphas : array of shape (n_points,)
        The value of alpha at each point, which is `1 / C`.
    coefs : array of shape (n_points, n_features) or (n_points, len(coef_), n_features)
        The coefficients of each model. The first shape is that of a regression with one output.
    intercepts : array of shape (n_points,) or (n_points, len(coef_))
        The intercepts of each model.
    objectives, gaps : array of shape (n_points,)
        The objective of each model, and its proved gap.
    converged : bool
        Whether every fit met the estimator's `tol`.
    """

    Cs: Floats
    alphas: Floats
    coefs: Floats
    intercepts: Floats
    objectives: Floats
    gaps: Floats
    converged: bool
    _models: list[Any]  # each is a function until it is first read, since building it is slower than its fit

    def __len__(self) -> int:
        return len(self.Cs)

    def __getitem__(self, position: int | slice) -> Any:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        if isinstance(self._models[position], partial):
            self._models[position] = self._models[position]()
        return self._models[position]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        """Build every model first, because the functions that build them refer to X."""
        return vars(self) | {"_models": list(self)}

    def __repr__(self) -> str:
        name, grid = ("alpha", self.alphas) if isinstance(self[0], LinearRegressor) else ("C", self.Cs)
        ends = f"{name} from {grid.min():.3g} to {grid.max():.3g}"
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
    """Fit an estimator to all the rows at each point of a grid of penalties, and prove each fit.

    Parameters
    ----------
    estimator : estimator
        Any of fastconvex's estimators that proves its fits and has the argument `C` or `alpha`. The grid
        replaces that argument, and the other arguments apply to every fit. The estimator is not changed.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The training data, which must be in memory. It may also be a table from `read_table`.
    y : array of shape (n_samples,)
        The labels or targets. Leave it out if X is a table that includes them.
    Cs : "auto", int or list of floats, default="auto"
        The values of C, in any order, or how many. A number of values is spaced logarithmically, from where
        the coefficients are zero or nearly so to where columns of every scale have entered the model. "auto"
        is 100 such values. A regressor has no C, so it takes a list only as `alphas`.
    alphas : "auto", int or list of floats, optional
        The values of alpha, or how many, instead of `Cs`. For a classifier, alpha is `1 / C`.
    sample_weight : array of shape (n_samples,), optional
        The weight of each row, which must not be negative. A whole number acts as that many copies of the
        row.
    offset : float or array, optional
        The offset of each row, as in the estimator's `fit`.

    Returns
    -------
    Path
        The sequence of fitted models, with their coefficients as the array `coefs`.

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
    if isinstance(model, LinearRegressor) and np.ndim(Cs):  # the user would take them for alphas
        raise ValueError(f"{type(model).__name__} has no C, so give the values of the grid as alphas=[...].")
    spec, stopping = model._specification(), model._stopping()
    y, sample_weight, offset = training_response(X, y, sample_weight, offset, spec.traits.is_regression)
    with fitting(model), model._workers() as workers, single_threaded_blas():
        X = checked_matrix(model, X, workers, reset=True, sample_weight=sample_weight)
        problems, result = problems_of(for_columns(spec, model), X, y, sample_weight, workers, offset), Path()
        result.Cs, result.alphas = _grid(problems, Cs, alphas)
        size.need_room_for_coefficients(X.shape[1], len(result) * problems.response.n_outputs, arrays=2)
        points = sorted(_followed(model, problems, result.Cs, stopping), key=lambda point: point.position)
        _fill(result, model, problems, points)
        pairs = zip(points, result.alphas.tolist(), strict=True)
        result._models = [partial(_fitted, model, problems, stopping, *pair) for pair in pairs]
        if getattr(model, "probability", False):  # Platt scaling needs X and the thread pool, so do it now
            list(result)
        result.converged = warn_unless_converged(model, [point.solutions for point in points], stopping)
    return result


def automatic_Cs(estimator: Any, table: Any) -> Floats:
    """The initial grid of `Cs="auto"`, for the command line, which runs its own search."""
    spec = (model := _template(estimator))._specification()
    y, weights, offset = training_response(table, None, None, None, spec.traits.is_regression)
    with fitting(model), model._workers() as workers:
        X = checked_matrix(model, table, workers, reset=True, sample_weight=weights)
        problems = problems_of(for_columns(spec, model), X, y, weights, workers, offset)
        return first_grid(problems, [problems.spec.l1_ratio])


def _template(estimator: Any) -> Any:
    """An unfitted copy of the estimator, with C = 1 or alpha = 1."""
    given = estimator.get_params(deep=False) if isinstance(estimator, CertifiedModel) else {}
    if "C" not in given and "alpha" not in given:
        library = type(estimator).__module__.partition(".")[0]
        raise ValueError(
            "path needs one of fastconvex's estimators that has a C or an alpha and proves its fits, such as "
            f"fastconvex.LogisticRegression() or fastconvex.Lasso(), not {estimator!r} from {library}."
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
    """The values of C and of alpha."""
    given = Cs if alphas is None else alphas
    if is_auto(given) or is_count(given):
        Cs = span_of(problems, problems.spec.l1_ratio).path(DEFAULT_POINTS if is_auto(given) else int(given))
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
    """Set the path's arrays of coefficients, intercepts, objectives and gaps."""
    result.coefs = np.empty((len(points), problems.response.n_outputs, problems.design.n_columns))
    result.intercepts = np.empty(result.coefs.shape[:2])
    for position, _, solutions in points:
        result.coefs[position], result.intercepts[position] = problems.join(
            [each.theta for each in solutions]
        )
    result.objectives, result.gaps = np.transpose([summed_gap(point.solutions) for point in points])
    if isinstance(model, LinearRegressor):
        total = float(problems.response.class_totals.sum())
        loss_factors = np.where(result.Cs < np.inf, result.Cs * problems.loss_factor, 1)
        result.objectives = result.objectives * model._loss_weight(total) / loss_factors
        if problems.response.n_outputs == 1:
            result.coefs, result.intercepts = result.coefs[:, 0], result.intercepts[:, 0]


def _fitted(template: Any, problems: ProblemSet, stopping: Stopping, point: PathPoint, alpha: float) -> Any:
    """The fitted estimator at one point of the path."""
    model, problems = copy.copy(template), problems.at(point.C, problems.spec.l1_ratio)
    vars(model).update({"alpha": alpha} if isinstance(model, LinearRegressor) else {"C": point.C})
    model._record(FitResult(problems, point.solutions, stopping, has_rows=False))
    model.converged_ = has_converged(point.solutions, stopping)
    if getattr(model, "probability", False):
        model._sigmoids = fit_sigmoids(problems, stopping, model.random_state)
    return model
