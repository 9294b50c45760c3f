"""Many classes, by a vote of the models of each pair."""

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
    """One two-class model to each pair of classes. The class with the most votes wins.

    Tied votes go to the larger sum of margins, then to the class with more weight, then to the class
    met first in the training rows. So no prediction depends on the order of the labels.

    Parameters
    ----------
    estimator : a two-class classifier, ours or any other with scikit-learn's protocol
        Our `LogisticRegression`, `LinearSVM` and `LinearSVC` are fitted in threads, on views of X.
    n_jobs : int, optional
        For those, threads: by default every core. For any other estimator, joblib's `n_jobs`.
    verbose : int, default=0
        Above zero, shows progress.

    Attributes
    ----------
    estimators_ : list of K (K - 1) / 2 fitted models
        For the pairs (0, 1), (0, 2), ..., (1, 2), ...; None where a class has no weight.
    classes_ : array of shape (K,)
    objective_, gap_, converged_, solvers_
        Over the summed objective, if `estimator` proves its own.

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
    """For each class, the sum over its pairs, counted in its own favour."""
    totals, start = np.zeros((count, len(by_pair))), 0
    by_pair = np.ascontiguousarray(by_pair.T)
    for first in range(count - 1):
        against_later = by_pair[start : (start := start + count - 1 - first)]
        totals[first] -= against_later.sum(axis=0)
        totals[first + 1 :] += against_later
    return np.ascontiguousarray(totals.T)


def _votes(precedence: Any, margins: Floats) -> Floats:
    """Votes, plus the summed margins squeezed into less than a third of a vote. A draw is half a vote."""
    if margins.ndim == 1:
        return np.where(margins == 0, 1e-300 * (precedence[1] - precedence[0]), margins)
    count = len(precedence)
    sums = _totals(count, margins)
    votes = (_totals(count, np.sign(margins)) + count - 1) / 2 + sums / (3 * (np.abs(sums) + 1))
    leads = votes >= votes.max(axis=1, keepdims=True) - 1e-12  # the order of a sum rounds it
    tied = np.flatnonzero(leads.sum(axis=1) > 1)
    votes[tied, np.where(leads[tied], precedence, -1).argmax(axis=1)] += 1e-9
    return votes


def _coupled(count: int, log_odds: Floats) -> Floats:
    """1 / p_k = 1 + the sum of the odds against k, which is exact if the pairs agree with one another."""
    if log_odds.ndim == 1:
        return log_probabilities(log_odds)
    firsts, seconds = np.triu_indices(count, 1)
    logs = np.empty((len(log_odds), count))
    for k in range(count):
        against = np.hstack([log_odds[:, firsts == k], -log_odds[:, seconds == k]])
        logs[:, k] = -np.logaddexp(0, logsumexp(against, axis=1))
    return log_softmax(logs, axis=1)
