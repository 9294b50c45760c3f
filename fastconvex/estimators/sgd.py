import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from .._kernels.arrays import Floats
from ..data.checks.arrays import checked_labels
from ..data.checks.response import checked_response
from ..data.checks.size import check_data, n_models, need_room_for_coefficients
from ..data.sources import comes_in_blocks, is_dask, source_of
from ..data.sources.base import Source
from ..data.sources.scan import scan
from ..data.storage import storage_for
from ..losses import Loss, link_of
from ..runtime import arguments
from ..runtime.messages import warn
from ..runtime.workers import Workers
from .compatibility.parameters import standardization_of
from .fitting.outcome import fitting
from .inputs.columns import given_names, note_block_columns
from .inputs.matching import is_table
from .inputs.matrix import checked_matrix, labels_and_weights
from .linear_model import ClassifyingModel, dense_coefficients
from .prediction.scores import log_probabilities, probabilities
from .stochastic.data import ArrayRows, StandardUnits, StreamRows, parts_of, response_of_part
from .stochastic.training import SGDSettings, Training, divergence_message


def _has_probabilities(model: "SGDClassifier") -> bool:
    if not link_of(model.loss):
        raise AttributeError(f"probability estimates are not available for loss={model.loss!r}")
    return True


class SGDClassifier(ClassifyingModel):
    """A linear classifier trained by stochastic, mini-batch or full gradient descent.

    Minimises `mean of weighted losses + alpha * penalty(w)`, one-vs-rest past two classes. Unlike the
    other estimators it ends near the optimum and proves nothing by itself:
    `fastconvex.certify(model, X, y).gap` is its true gap.

    Parameters
    ----------
    loss : {"hinge", "log_loss", "squared_hinge", "modified_huber"} or a `margin_loss`, default="hinge"
    penalty : {"l2", "l1", "elasticnet", None}, default="l2"
    alpha : float, default=1e-4
        The weight of the penalty, which is `1 / (C * n_samples)`. It may be zero.
    l1_ratio : float, default=0.15
        The elastic net's share of L1.
    max_iter : int, default=1000
        Epochs.
    tol : float or None, default=1e-3
        Stop once `n_iter_no_change` epochs in a row have lowered the objective above by less than this.
    shuffle : bool, default=True
    epsilon : float
        Accepted for scikit-learn's sake. None of these losses uses it.
    random_state : int or RandomState, optional
    learning_rate : {"optimal", "constant", "invscaling", "adaptive", "pa1", "pa2"}, default="optimal"
        "optimal" takes the rate from the rows' lengths and the gradients' noise. "constant" is `eta0`,
        "invscaling" is `eta0 / t**power_t`, and "adaptive" divides `eta0` by five in place of stopping.
        "pa1" and "pa2" are the passive-aggressive rules, with `eta0` as their C.
    eta0 : float, default=0.01
    power_t : float, default=0.5
    early_stopping : bool, default=False
        Set `validation_fraction` of the rows aside, and apply `tol` to the accuracy on them.
    validation_fraction : float, default=0.1
    n_iter_no_change : int, default=5
    average : bool or int, default=False
        Return the mean of the iterates; with a number, of those from that many rows on.
    batch_size : int or None, default=1
        The rows whose mean gradient makes one step. None is all of them: full gradient descent.
    standardize : bool, default=False
        Step on, and penalise, each numeric column divided by its standard deviation. `coef_` is in X's
        units. It is not for `partial_fit`.
    penalty_factor, bounds, fit_intercept, class_weight, verbose, warm_start, n_jobs
        As in `LogisticRegression`, but the progress bar shows the objective.

    Attributes
    ----------
    coef_, intercept_, classes_, encoding_
        As in `LogisticRegression`.
    n_iter_ : int
        Epochs, for the class that needed most.
    t_ : float
        One more than the number of steps so far.
    converged_ : bool
        Whether `tol` ended the fit.
    gap_ : float
        Infinite, since a proof takes passes over the data that `fit` does not make.
    history_ : list of records with `objective`, `gap` (NaN) and `seconds`, one to an epoch
        The objective adds up the losses as the epoch met them, in the units of `certify`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = fc.SGDClassifier(standardize=True, random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.95
    True
    """

    # Pickles from before these arguments lack them.
    standardize: bool = False
    penalty_factor: Any = None
    bounds: Any = None

    def __init__(
        self,
        loss: str | Loss = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 1e-4,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "optimal",
        eta0: float = 0.01,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        average: bool | int = False,
        batch_size: int | None = 1,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.average = average
        self.batch_size = batch_size
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds

    def fit(
        self,
        X: Any,
        y: Any = None,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Run epochs until `tol` or `max_iter` ends them.

        Parameters
        ----------
        X : array, sparse matrix, data frame, table or stream
            C-ordered float arrays and CSR matrices are not copied.
        y : array of shape (n_samples,)
        coef_init, intercept_init : arrays shaped like `coef_` and `intercept_`, optional
            Where to start.
        sample_weight : array of shape (n_samples,), optional
        offset : array of shape (n_samples,), or (n_samples, n_classes) past two classes, optional
            Is added to each row's score.
        """
        settings = SGDSettings(self)
        y, sample_weight = labels_and_weights(X, y, sample_weight)
        is_warm = arguments.flag("warm_start", self.warm_start) and hasattr(self, "coef_")
        earlier_names = given_names(self) if is_warm else None
        with self._fitting() as workers:
            data: ArrayRows | StreamRows
            if is_dask(X):
                raise TypeError(
                    "Stochastic gradient descent visits one row after another, so it cannot use a Dask "
                    "collection. Use LogisticRegression or LinearSVM, which need only a few rounds, or "
                    "fastconvex.stream."
                )
            if comes_in_blocks(X):
                data = StreamRows(scan(source_of(X, y, sample_weight, offset), self.class_weight, workers))
                note_block_columns(self, data.dataset)
            else:
                storage = storage_for(checked_matrix(self, X, workers, True, sample_weight))
                response = checked_response(y, sample_weight, self.class_weight, storage.n_rows, offset)
                check_data(storage.shape, storage.n_entries, len(response.classes))
                data = ArrayRows(storage, response)
            if is_warm:
                coef_init = self._carried_over(earlier_names) if coef_init is None else coef_init
                intercept_init = self.intercept_ if intercept_init is None else intercept_init
            thetas, units = self._thetas(data, coef_init, intercept_init), None
            if (asked := standardization_of(self))["standardize"]:
                moments = data.moments(workers)
                units = StandardUnits(data.storage, moments, asked["is_numeric"], self.fit_intercept)
            training = Training(
                self, settings, data, units, thetas, self._generator(0), workers, is_whole=True
            )
            training.run(settings.max_iter)
            self.__dict__.pop("has_offset_", None)
            self._adopt(training)
        if training.has_diverged:
            self.converged_ = False
            warn(divergence_message(settings, "is far worse than no model"), ConvergenceWarning)
        elif settings.tol is not None and not self.converged_:
            message = f"SGDClassifier was still improving at max_iter={settings.max_iter}. Raise max_iter."
            warn(message, ConvergenceWarning)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """One epoch over these rows, carrying on from earlier calls or from `fit`.

        The first call needs `classes`: every label that will ever come. It also settles how columns are
        encoded, so a frame's categories that come later must be declared in its dtype.
        """
        settings = SGDSettings(self)
        if settings.validation_fraction:
            raise ValueError("early_stopping should be False with partial_fit.")
        if arguments.flag("standardize", self.standardize):
            raise ValueError("standardize=True needs all the rows, which partial_fit never sees. Use fit.")
        if self.has_offset_ and offset is None:
            raise ValueError(
                "Earlier rows had an offset. Pass these rows' own, or offset=0 if they have none."
            )
        if classes is None and not hasattr(self, "classes_") and (is_table(X) or isinstance(X, Source)):
            classes = X.encoding.labels or None
        y, sample_weight = labels_and_weights(X, y, sample_weight, self)
        with self._fitting() as workers:
            for part in parts_of(self, X, y, sample_weight, offset):
                self._carry_on(*part, classes=classes, settings=settings, workers=workers)
        return self

    def _carry_on(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        offset: Any,
        *,
        classes: Any,
        settings: SGDSettings,
        workers: Workers,
    ) -> None:
        is_first = not hasattr(self, "classes_")
        X = checked_matrix(self, X, workers, is_first, sample_weight, is_sample=True)
        classes = self._all_classes(classes)
        response = response_of_part(y, sample_weight, offset, self.class_weight, X.shape[0], classes)
        data = ArrayRows(storage_for(X), response)
        if is_first:
            need_room_for_coefficients(X.shape[1], n_models(len(data.classes)))
        start = (dense_coefficients(self), self.intercept_) if hasattr(self, "coef_") else (None, None)
        random = self._generator(int(getattr(self, "t_", 1)) - 1)
        thetas = self._thetas(data, *start)
        training = Training(self, settings, data, None, thetas, random, workers, is_whole=False)
        for descent, checkpoint in zip(training.descents, getattr(self, "_memories", []), strict=False):
            descent.resume(checkpoint)
        training.run(1)
        self._adopt(training)

    @contextmanager
    def _fitting(self) -> Iterator[Workers]:
        with fitting(self), np.errstate(all="ignore"), self._workers() as workers:
            yield workers

    def _carried_over(self, earlier_names: list[str] | None) -> Floats:
        """The coefficients of the last fit, for features of the same name if both fits have names."""
        coef, names = dense_coefficients(self), given_names(self)
        if not (names and earlier_names) or names == earlier_names:
            return coef
        place_of = {name: place for place, name in enumerate(earlier_names)}
        return np.pad(coef, [(0, 0), (0, 1)])[:, [place_of.get(name, -1) for name in names]]

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Each row's probabilities, for the log loss and the modified Huber loss."""
        is_huber = link_of(self.loss) == "linear"
        finish = _huber_probabilities if is_huber else partial(probabilities, one_vs_rest=True)
        return self._by_rows(X, finish, offset)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """The logarithms of `predict_proba`. Those of the log loss stay finite."""
        if link_of(self.loss) == "logit":
            return self._by_rows(X, partial(log_probabilities, one_vs_rest=True), offset)
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, offset=offset))

    def _generator(self, steps: int) -> np.random.Generator:
        """The steps so far are part of the seed, so that repeated `partial_fit` shuffles afresh."""
        return np.random.default_rng([check_random_state(self.random_state).randint(2**31), steps])

    def _all_classes(self, given: ArrayLike | None) -> NDArray[Any]:
        known = getattr(self, "classes_", None)
        if given is None:
            if known is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return known
        classes = np.unique(checked_labels(given, len(np.asarray(given))))
        if known is not None and classes.tolist() != known.tolist():
            raise ValueError(f"classes={classes.tolist()} is not the same as before, {known.tolist()}.")
        if len(classes) < 2:
            raise ValueError(f"classes={classes.tolist()}, but a classifier needs at least 2 classes.")
        return classes

    def _thetas(
        self, data: ArrayRows | StreamRows, coef: ArrayLike | None, intercept: ArrayLike | None
    ) -> Floats:
        thetas = np.zeros((n_models(len(data.classes)), data.storage.n_columns + 1))
        for name, given, part in (
            ("coef_init", coef, thetas[:, :-1]),
            ("intercept_init", intercept, thetas[:, -1]),
        ):
            if given is not None:
                values = np.array(given, np.float64, ndmin=part.ndim)
                if values.shape != part.shape or not np.isfinite(values).all():
                    raise ValueError(
                        f"Provided {name} (or the warm start) does not match dataset: it must be finite and "
                        f"of shape {part.shape}, and its shape is {values.shape}."
                    )
                part[...] = values
        return thetas

    def _adopt(self, training: Training) -> None:
        thetas = training.models(training.descents)
        self.classes_ = training.data.classes
        self.coef_, self.intercept_ = thetas[:, :-1].copy(), thetas[:, -1].copy()
        self.history_, self.n_iter_ = training.history, len(training.history)
        self.t_ = 1 + max(float(descent.scalars["steps"]) for descent in training.descents)
        self.converged_, self.gap_ = training.has_converged, math.inf
        self._memories = [descent.checkpoint() for descent in training.descents]
        if training.data.offsets is not None:
            self.has_offset_ = True


def _huber_probabilities(scores: Floats) -> Floats:
    shares = (np.clip(scores, -1, 1) + 1) / 2
    if scores.ndim == 1:
        return np.stack([1 - shares, shares], axis=1)
    shares[~shares.any(axis=1)] = 1
    return shares / shares.sum(axis=1, keepdims=True)
