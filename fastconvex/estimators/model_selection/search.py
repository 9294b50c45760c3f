"""The fits of a cross-validation: a path on every fold, for each l1_ratio. The grid can grow."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._kernels.arrays import Floats
from ...data.checks import size
from ...data.design import Design
from ...problem.problem_set import NEVER, ProblemSet
from ...runtime.blas import single_threaded_blas
from ...runtime.progress import Bar
from ...runtime.workers import Workers
from ...solvers.driver import Stopping
from ...solvers.solve import SolverResult
from ..fitting.outcome import FitResult, has_converged, summed_gap
from .coefficients import Coefficients
from .folds import Fold
from .narrowing import narrowed
from .path import PathPoint, follow_path

ScorePath = Callable[[Design, Iterator[Floats]], list[float]]  # from held-out rows and `Coefficients.at`
MakeModel = Callable[[FitResult], Any]


class Search:
    """Fits the given grid when it is created, and more values of C with `extend`.

    Its arrays have the axes (fold, l1_ratio, C), and `Cs` has the last two. With `score_path`, each path is
    scored in the thread that fitted it. With `make_model`, the fitted `models` are kept for the caller to
    score.
    """

    def __init__(
        self,
        problems: ProblemSet,
        Cs: Floats,
        l1_ratios: list[float],
        folds: list[Fold],
        stopping: Stopping,
        *,
        score_path: ScorePath | None = None,
        make_model: MakeModel | None = None,
        verbose: bool = False,
    ) -> None:
        self.l1_ratios, self.folds, self.stopping, self.verbose = l1_ratios, folds, stopping, verbose
        self._score_path, self._make_model = score_path, make_model
        self._n_columns = problems.design.n_columns
        self.problems, basis = narrowed(problems, Cs, l1_ratios)
        self.Cs, shape = Cs[:, :0], (len(folds), len(l1_ratios), 0)
        self.scores, self.gaps, self.iterations = np.empty(shape), np.empty(shape), np.empty(shape, np.int32)
        self.models = np.empty(shape, object)  # None where a fold has one class
        model_shape = problems.response.n_outputs, self.problems.design.n_columns + 1
        self.coefficients = Coefficients.empty(shape, model_shape, basis)
        self._shortfalls = np.empty(shape, object)
        self._last: dict[tuple[int, int], PathPoint] = {}
        self.extend(Cs)

    @property
    def fits(self) -> list[list[SolverResult]]:
        """For each fit, its solutions if it did not converge, and an empty list if it did."""
        return [solutions for solutions in self._shortfalls.flat if solutions is not None]

    def extend(self, Cs: Floats) -> None:
        """Fit further values of C, continuing each path from its last fit."""
        first, self.Cs = self.Cs.shape[1], np.hstack([self.Cs, Cs])
        shape, (n_outputs, width) = (len(self.folds), *Cs.shape), self.coefficients.model_shape
        size.need_room_for_search(self._n_columns, width - 1, len(self.folds) * self.Cs.size * n_outputs)
        for name in "scores", "gaps", "iterations", "models", "_shortfalls":
            array = getattr(self, name)
            setattr(self, name, np.concatenate([array, np.empty(shape, array.dtype)], axis=2))
        added = Coefficients.empty(shape, (n_outputs, width), self.coefficients.basis)
        self.coefficients, paths = self.coefficients.followed_by(added), [*np.ndindex(shape[:2])]
        with single_threaded_blas(), Bar(math.prod(shape), self.verbose) as bar:
            self.problems.design.workers.spread(
                lambda k, own: self._run(paths[k], first, own, bar), len(paths)
            )

    def median_model(self, ratio: int, index: int) -> tuple[Floats, Floats] | None:
        """The median of the folds' models, as a start for the final fit. None if a fold lacked a class."""
        models = self._on_every_fold(ratio, index)
        if np.abs(models[..., -1]).max() == -NEVER:
            return None
        return self.coefficients.widened(np.median(models, axis=0, overwrite_input=True))

    def median_path(self, ratio: int) -> Any:
        """The median of the folds' coefficients, as a CSR matrix with a row for each C. For one output."""
        columns, values = [], []
        for index in range(self.Cs.shape[1]):
            models = self._on_every_fold(ratio, index)[:, 0, :-1]
            columns.append(used := np.flatnonzero(models.any(axis=0)))
            values.append(np.median(models[:, used], axis=0))
        starts, shape = np.cumsum([0, *map(len, columns)]), (len(columns), self.problems.design.n_columns)
        medians = sp.csr_matrix((np.concatenate(values), np.concatenate(columns), starts), shape)
        medians.eliminate_zeros()
        return medians if self.coefficients.basis is None else medians @ self.coefficients.basis.T

    def _on_every_fold(self, ratio: int, index: int) -> Floats:
        return np.array([self.coefficients.at((fold, ratio, index)) for fold in range(len(self.folds))])

    def _run(self, path: tuple[int, ...], first: int, workers: Workers, bar: Bar) -> None:
        """Fit and score the path of one fold and l1_ratio, from the C at the index `first` onwards."""
        fold, ratio = path
        problems, points = self.problems, [(fold, ratio, index) for index in range(first, self.Cs.shape[1])]
        response = problems.response.take(self.folds[fold].train, problems.design.storage.n_rows)
        if not len(response.present):
            raise ValueError("One of cv's folds has no training row with any weight.")
        if len(response.present) == 1 < len(response.classes):
            self._put_constant(points, int(response.present[0]))
        else:
            training = problems.on(response, workers)
            Cs, l1_ratio = self.Cs[ratio, first:], self.l1_ratios[ratio]
            for fitted in follow_path(training, Cs, l1_ratio, self.stopping, self._last.get((fold, ratio))):
                self._put(point := points[fitted.position], training, fitted.without_duals())
                bar.advance(
                    1, f"fold {fold + 1}/{len(self.folds)}, C={fitted.C:.3g}, gap <= {self.gaps[point]:.1e}"
                )
        if self._score_path:
            test = problems.design.view(workers, self.folds[fold].test)
            self.scores[fold, ratio, first:] = self._score_path(test, map(self.coefficients.at, points))

    def _put(self, point: tuple[int, int, int], training: ProblemSet, fitted: PathPoint) -> None:
        solutions = fitted.solutions
        self.coefficients.put(point, *training.join([solution.theta for solution in solutions]))
        self.gaps[point] = summed_gap(solutions)[1]
        self.iterations[point] = max(len(solution.history) for solution in solutions)
        self._shortfalls[point] = [] if has_converged(solutions, self.stopping) else solutions
        if self._make_model:
            problems = training.at(fitted.C, self.l1_ratios[point[1]])
            self.models[point] = self._make_model(
                FitResult(problems, solutions, self.stopping, has_rows=False)
            )
        if point[2] == self.Cs.shape[1] - 1:
            self._last[point[:2]] = fitted

    def _put_constant(self, points: list[tuple[int, int, int]], only_class: int) -> None:
        """Store, at every C, the constant model of a fold whose training rows have only one class."""
        n_outputs, width = self.coefficients.model_shape
        scores = np.where(np.arange(len(self.problems.response.classes)) == only_class, -NEVER, NEVER)
        for point in points:
            self.coefficients.put(point, np.zeros((n_outputs, width - 1)), scores[-n_outputs:])
            self.gaps[point] = self.iterations[point] = 0
