"""Multiclass classification by the votes of one model for each pair of classes."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp

from .._kernels.arrays import Floats
from ..data.checks.response import checked_response
from ..data.checks.size import MOST_REFITTED_IDENTIFIERS, refuse_identifiers
from ..data.response import Response
from .multiclass.members import ResponseOf, binarized
from .multiclass.wrapper import MulticlassWrapper
from .prediction.scores import Finish, log_probabilities

MOST_CLASSES = 2000


class OneVsOneClassifier(MulticlassWrapper):
    """A multiclass classifier that fits one model for each pair of classes, and predicts by their votes.

    If the votes are tied, the class with the larger sum of margins wins. Further ties go to the class with
    more weight, and then to the class that appears first in the training rows. So renaming the labels never
    changes a prediction.

    Parameters
    ----------
    estimator : classifier
        The two-class classifier to copy, from fastconvex or any library that follows scikit-learn's
        interface. fastconvex's `LogisticRegression`, `LinearSVM` and `LinearSVC` are fitted in threads,
        without a copy of X.
    n_jobs : int, optional
        For those three estimators, it is the number of threads, and the default is the estimator's own
        `n_jobs`. For any other estimator, it is passed to joblib.
    verbose : int, default=0
        If it is above zero, the progress of the fit is shown.

    Attributes
    ----------
    estimators_ : list of n_classes * (n_classes - 1) / 2 models
        The fitted models, for the pairs of classes (0, 1), (0, 2), ..., (1, 2) and so on. An entry is None if
        one of its classes has no weight.
    classes_ : array of shape (n_classes,)
        The class labels, in sorted order.
    objective_, gap_ : float
        The sum of the models' objectives, and a proved upper bound on `objective_ / optimum - 1`. These and
        the next two exist only if `estimator` proves its fits.
    converged_ : bool
        Whether every model met its `tol`.
    solvers_ : tuple of str
        The names of the solvers that ran. The names may change between releases.
    n_features_in_ : int
        The number of features, after any text and categories have been encoded.
    feature_names_in_ : array of str
        The column names, after a fit on a frame of numbers. Names that are not strings are kept in
        `column_labels_` instead.
    encoding_ : object
        How the columns became features, after a fit on a table, a stream or a frame with named columns. Its
        `feature_names` lists the features in order.

    Examples
    --------
    >>> import fastconvex as fc
    >>> model = fc.OneVsOneClassifier(fc.LinearSVM()).fit([[0], [4], [8]], ["low", "mid", "high"])
    >>> model.predict([[1], [5]]).tolist()
    ['low', 'mid']
    """

    def __init__(self, estimator: Any, *, n_jobs: int | None = None, verbose: int = 0) -> None:
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _binarize(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[ResponseOf, Floats]:
        response = checked_response(y, sample_weight, None, n_rows).with_every_class()
        labels, weights, count = response.labels, response.weights, len(response.classes)
        refuse_identifiers(n_rows, count, MOST_REFITTED_IDENTIFIERS)
        if count > MOST_CLASSES:
            raise ValueError(
                f"y has {count:,} classes, but one-vs-one takes at most {MOST_CLASSES:,}. "
                "Use OneVsRestClassifier."
            )
        sizes = np.bincount(labels, minlength=count)
        by_class = np.split(np.argsort(labels, kind="stable"), sizes.cumsum()[:-1])
        first_met = np.array([indices[0] if len(indices) else n_rows for indices in by_class])
        self.classes_, pairs = response.classes, np.column_stack(np.triu_indices(count, 1))
        self._precedence = np.lexsort((-first_met, np.bincount(labels, weights, count))).argsort()

        def response_of(number: int) -> Response:
            first, second = pairs[number]
            pair = response.subset(np.sort(np.append(by_class[first], by_class[second]), kind="stable"))
            return binarized(pair, pair.labels == second)

        return response_of, sizes[pairs].astype(np.float64)

    def _decision_rule(self) -> Finish:
        return partial(_votes, self._precedence)

    def _coupling_rule(self) -> Finish:
        return partial(_coupled, len(self.classes_))


def _totals(count: int, by_pair: Floats) -> Floats:
    """For each row and class, the sum over the class's pairs, each signed to be positive in its favour."""
    totals, start = np.zeros((count, len(by_pair))), 0
    by_pair = np.ascontiguousarray(by_pair.T)
    for first in range(count - 1):
        against_later = by_pair[start : (start := start + count - 1 - first)]
        totals[first] -= against_later.sum(axis=0)
        totals[first + 1 :] += against_later
    return np.ascontiguousarray(totals.T)


def _votes(precedence: Any, margins: Floats) -> Floats:
    """Each class's votes, plus its summed margins mapped into (-1/3, 1/3). A margin of 0 is half a vote.

    Among classes that are still tied, the one with the highest `precedence` wins.
    """
    if margins.ndim == 1:
        return np.where(margins == 0, 1e-300 * (precedence[1] - precedence[0]), margins)
    count = len(precedence)
    sums = _totals(count, margins)
    votes = (_totals(count, np.sign(margins)) + count - 1) / 2 + sums / (3 * (np.abs(sums) + 1))
    leads = votes >= votes.max(axis=1, keepdims=True) - 1e-12  # allow for rounding in the sums
    tied = np.flatnonzero(leads.sum(axis=1) > 1)
    votes[tied, np.where(leads[tied], precedence, -1).argmax(axis=1)] += 1e-9
    return votes


def _coupled(count: int, log_odds: Floats) -> Floats:
    """Log-probabilities from the pairs' log-odds, by 1 / p_k = 1 + the sum of the odds against class k.

    That is exact if the pairs' probabilities are consistent with one another.
    """
    if log_odds.ndim == 1:
        return log_probabilities(log_odds)
    firsts, seconds = np.triu_indices(count, 1)
    logs = np.empty((len(log_odds), count))
    for k in range(count):
        against = np.hstack([log_odds[:, firsts == k], -log_odds[:, seconds == k]])
        logs[:, k] = -np.logaddexp(0, logsumexp(against, axis=1))
    return log_softmax(logs, axis=1)
