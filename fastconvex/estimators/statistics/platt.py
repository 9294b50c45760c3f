"""Platt scaling: a sigmoid from an SVM's scores to probabilities, fitted on held-out scores.

    minimise  -sum of weight * (t * log(p) + (1 - t) * log(1 - p)),   p = 1 / (1 + exp(-a * score - b))

The target t is 1 - 1 / (n + 2) on the n positive rows, and 1 / (m + 2) on the m others. The source is Platt
(1999), "Probabilistic outputs for support vector machines and comparisons to regularized likelihood methods".
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from ..._kernels.arrays import Floats, Indices
from ...data.design import Design
from ...data.storage import storage_for
from ...problem.classification import margin_loss
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ...problem.problem_set import ProblemSet
from ...solvers.driver import Stopping
from ..fitting.fit import minimisers

FOLDS = 5  # as in LIBSVM
LEAST_RISE = 1e-3  # the least rise of the log-odds over one standard deviation of the scores


def fit_sigmoids(problems: ProblemSet, stopping: Stopping, random_state: object) -> Floats:
    """For each row of coef_, the slope and offset that turn a score into log-odds."""
    labels = problems.response.labels
    # Dealing each class's rows out in turn leaves some of every class in each training part.
    shuffled = check_random_state(0 if random_state is None else random_state).permutation(len(labels))
    folds = np.empty(len(labels), np.int64)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % FOLDS
    is_alone = np.bincount(labels)[labels] == 1
    weights = np.ones(len(labels)) if problems.response.weights is None else problems.response.weights
    n_classes = len(problems.response.classes)
    sigmoids = np.tile([1.0, 0.0], (1 if n_classes == 2 else n_classes, 1))
    for number, output in enumerate(problems.outputs):
        problem = problems.problem(number)
        if problem.loss.class_costs.all():
            scores = _held_out_scores(problem, folds, is_alone, stopping)
            sigmoids[output] = _sigmoid(problem, scores, weights)
    return sigmoids


def _held_out_scores(
    problem: Problem, folds: Indices, is_alone: NDArray[np.bool_], stopping: Stopping
) -> Floats:
    """Each row's score from a model that was fitted without its fold.

    If a class has only one row, that row is in every fit. Each class also keeps its total weight in every
    fit. Otherwise the intercept would favour the class with fewer rows held out, and under a strong penalty
    that bias would outweigh the scores and reverse their order.
    """
    design, loss = problem.design, problem.loss

    def without(fold: int) -> Problem:
        rows = np.flatnonzero((folds != fold) | is_alone)
        factors = (loss.class_costs / loss.take(rows, 1.0).class_costs)[loss.labels[rows]]
        return replace(problem, design=design.take(rows), loss=loss.take(rows, factors))

    scores = np.empty((design.n_rows, 1))
    for fold, theta in enumerate(minimisers(without, folds.max() + 1, stopping, design.workers)):
        rows = np.flatnonzero(folds == fold)
        scores[rows] = design.take(rows).scores(design.centred(theta))
    return loss.shifted(scores)


def _sigmoid(problem: Problem, scores: Floats, weights: Floats) -> Floats:
    """Platt's slope and offset, by a logistic fit in which each row appears with both labels.

    The two copies are weighted by the smoothed target t and by 1 - t, so an optimum always exists.
    """
    positive = problem.loss.signed_costs > 0
    smoothing = 1 / (2 + np.where(positive, weights[positive].sum(), weights[~positive].sum()))
    signed = np.where(positive, weights, -weights)
    loss = margin_loss("logistic", np.concatenate([signed * (1 - smoothing), -signed * smoothing]))
    design = Design(storage_for(np.vstack([scores, scores])), True, problem.design.workers)
    (theta,) = minimisers(lambda _: Problem(design, loss, Penalty()), 1, Stopping(1e-10, 100), design.workers)
    # If the held-out scores are uninformative, stay near the base rate, but keep the order of the scores.
    least_slope = LEAST_RISE / (float(scores.std()) or 1.0)
    if theta[0, 0] >= least_slope:
        return theta[:, 0]
    middle = np.average(scores[:, 0], weights=weights)
    return np.array([least_slope, loss.best_intercept()[0] - least_slope * middle])
