"""The linear classifier that is trained by stochastic gradient descent."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from .._kernels.arrays import Floats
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
from .fitting.outcome import fitting
from .inputs.columns import given_names, note_block_columns, numeric_mask
from .inputs.matching import is_table
from .inputs.matrix import checked_matrix, scored_response, training_offset
from .linear_model import ClassifyingModel, dense_coefficients
from .prediction.scores import huber_probabilities, log_probabilities, probabilities
from .stochastic.data import ArrayRows, StreamRows
from .stochastic.incremental import all_classes, parts_of, response_of_part
from .stochastic.standardization import StandardUnits
from .stochastic.start import starting_thetas, warm_coefficients
from .stochastic.training import SGDSettings, Training, divergence_message


def _has_probabilities(model: "SGDClassifier") -> bool:
    if not link_of(model.loss):
        raise AttributeError(f"probability estimates are not available for loss={model.loss!r}")
    return True


class SGDClassifier(ClassifyingModel):
    """A linear classifier trained by stochastic, mini-batch or full gradient descent.

    It minimises `mean of weighted losses + alpha * penalty(w)`. With more than two classes, it fits each
    class against the rest. Unlike the other estimators, it only comes near the optimum and proves nothing.
    `fastconvex.certify(model, X, y).gap` measures how near it came.

    Parameters
    ----------
    loss : {"hinge", "log_loss", "squared_hinge", "modified_huber"} or a loss, default="hinge"
        The loss, by name or as a function that `margin_loss` has compiled. Only "log_loss" and
        "modified_huber" give probabilities.
    penalty : {"l2", "l1", "elasticnet", None}, default="l2"
        The penalty is `|w|^2 / 2` for "l2", `|w|_1` for "l1", and a mixture of the two for "elasticnet".
    alpha : float, default=1e-4
        The strength of the penalty, which corresponds to `1 / (C * n_samples)`. It may be zero.
    l1_ratio : float, default=0.15
        The share of L1 in the penalty, if that is "elasticnet".
    batch_size : int or None, default=1
        The number of rows whose mean gradient makes one step. None means all the rows, which is full gradient
        descent.
    max_iter : int, default=1000
        The limit on epochs, which are passes over the data.
    tol : float or None, default=1e-3
        The fit stops once `n_iter_no_change` epochs in a row have each failed to lower the best objective so
        far by this amount. With None, it runs all `max_iter` epochs.
    n_iter_no_change : int, default=5
        The number of epochs without improvement after which the fit stops.
    early_stopping : bool, default=False
        Whether to set some rows aside, and apply `tol` to the accuracy on them instead of the objective.
    validation_fraction : float, default=0.1
        The fraction of the rows that `early_stopping` sets aside.
    learning_rate : {"optimal", "constant", "invscaling", "adaptive", "pa1", "pa2"}, default="optimal"
        "optimal" sets the rate from the lengths of the rows and the noise in the gradients. "constant" uses
        `eta0`, and "invscaling" uses `eta0 / t**power_t` at step t. "adaptive" starts at `eta0`, and divides
        the rate by five whenever the fit would stop, until the rate is 1e-6 or less. "pa1" and "pa2" are the
        passive-aggressive rules, which need the hinge loss and `batch_size=1`.
    eta0 : float, default=0.01
        The initial learning rate, or the C of the passive-aggressive rules. "optimal" does not use it.
    power_t : float, default=0.5
        The exponent of `learning_rate="invscaling"`.
    average : bool or int, default=False
        Whether to return the mean of the iterates instead of the last one. With a number, averaging starts
        once that many rows have been seen.
    shuffle : bool, default=True
        Whether to visit the rows in a new random order in each epoch.
    random_state : int or RandomState, optional
        The seed for shuffling the rows and for `early_stopping`.
    standardize : bool, default=False
        Whether to take the steps, and apply the penalty, as if each numeric column had been divided by its
        standard deviation. `coef_` stays in the units of X. `partial_fit` does not allow it.
    penalty_factor : float, array of shape (n_features,) or dict, optional
        A factor on each column's part of the penalty. Zero leaves a column unpenalised. A dict maps column
        names to factors, and leaves the other columns at 1.
    bounds : pair (low, high), optional
        Limits on the coefficients, in the units of X. Each of the two is None, a number, an array of shape
        (n_features,), or a dict that maps column names to numbers.
    fit_intercept : bool, default=True
        Whether the model has an intercept `b`. The intercept is never penalised.
    class_weight : dict or "balanced", optional
        A factor on the sample weights of each class. "balanced" gives every class the same total weight.
    warm_start : bool, default=False
        Whether to start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use. It never changes the
        result.
    verbose : int, default=0
        If it is above zero, a progress bar shows the objective in a terminal or a notebook.
    epsilon : float, default=0.1
        This is accepted for compatibility with scikit-learn. None of the losses uses it.

    Attributes
    ----------
    coef_ : array of shape (1, n_features) or (n_classes, n_features)
        The coefficients `w`. With two classes there is one row, and a positive score means `classes_[1]`.
    intercept_ : array of shape (1,) or (n_classes,)
        The intercept `b` for each row of `coef_`.
    classes_ : array of shape (n_classes,)
        The class labels, in sorted order.
    n_iter_ : int
        The number of epochs, for the class that took the most.
    t_ : float
        The number of steps so far, plus one.
    converged_ : bool
        Whether the fit was stopped by `tol`, and not by `max_iter`.
    gap_ : float
        Always infinite, because a proof needs passes over the data that `fit` does not make.
    history_ : list
        One record for each epoch, with the fields `objective`, `gap` (always NaN) and `seconds`. The
        objective adds up each row's loss at the moment when the row was visited, and is in the units of
        `certify`.
    has_offset_ : bool
        Whether the fit had an offset. If so, predictions need one too.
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
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = fc.SGDClassifier(standardize=True, random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.95
    True
    """

    # Defaults for pickles of release 0.1.0, which lack these arguments.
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
        """Fit the model, by running epochs until `tol` or `max_iter` stops them.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The training data. It may also be a table from `read_table` or a `stream`, but not a Dask
            collection. CSR matrices and C-ordered arrays of float32 or float64 are not copied.
        y : array of shape (n_samples,)
            The class labels. Leave it out if X is a table or a stream that includes them.
        coef_init, intercept_init : array, optional
            The values from which to start, in the shapes of `coef_` and `intercept_`. The default is zero.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row's loss, which must not be negative.
        offset : float or array, optional
            A known number that is added to each row's score, with no coefficient to learn. Its shape is
            (n_samples,), or (n_samples, n_classes) with more than two classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        settings = SGDSettings(self)
        (y, sample_weight), offset = scored_response(None, X, y, sample_weight), training_offset(X, offset)
        is_warm = arguments.flag("warm_start", self.warm_start) and hasattr(self, "coef_")
        earlier_names = given_names(self) if is_warm else None
        with self._fitting() as workers:
            data: ArrayRows | StreamRows
            if is_dask(X):
                raise TypeError(
                    "Stochastic gradient descent visits one row after another, so it cannot use a Dask "
                    "collection. Use LogisticRegression or LinearSVM, which need only a few passes, or "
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
                coef_init = warm_coefficients(self, earlier_names) if coef_init is None else coef_init
                intercept_init = self.intercept_ if intercept_init is None else intercept_init
            thetas, units = starting_thetas(data, coef_init, intercept_init), None
            if arguments.flag("standardize", self.standardize):
                units = StandardUnits(
                    data.storage, data.moments(workers), numeric_mask(self), self.fit_intercept
                )
            training = Training(
                self, settings, data, units, thetas, self._generator(0), workers, has_all_rows=True
            )
            training.run(settings.max_iter)
            self.__dict__.pop("has_offset_", None)
            self._record(training)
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
        """Run one epoch over these rows, continuing from earlier calls or from `fit`.

        The first call fixes how the columns are encoded. So if a frame's column has categories that appear
        only later, declare them in its dtype.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            A part of the training data, in any form that `fit` accepts.
        y : array of shape (n_samples,)
            The class labels. Leave it out if X is a table or a stream that includes them.
        classes : array of shape (n_classes,), optional
            Every label that any part will have. The first call needs it, unless X is a table or a stream that
            includes all the labels.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row's loss, which must not be negative.
        offset : float or array, optional
            The offset of each row, as in `fit`. Once a part has had one, every later part needs one.

        Returns
        -------
        self
            The fitted estimator.
        """
        settings = SGDSettings(self)
        if settings.validation_fraction:
            raise ValueError("early_stopping should be False with partial_fit.")
        if arguments.flag("standardize", self.standardize):
            raise ValueError("standardize=True needs all the rows, which partial_fit never sees. Use fit.")
        if self.has_offset_ or not hasattr(self, "coef_"):
            offset = training_offset(X, offset)
        if self.has_offset_ and offset is None:
            raise ValueError(
                "Earlier rows had an offset. Pass the offset of these rows, or offset=0 if they have none."
            )
        if classes is None and not hasattr(self, "classes_") and (is_table(X) or isinstance(X, Source)):
            classes = X.encoding.labels or None
        y, sample_weight = scored_response(self, X, y, sample_weight)
        with self._fitting() as workers:
            for part in parts_of(self, X, y, sample_weight, offset):
                self._fit_part(*part, classes=classes, settings=settings, workers=workers)
        return self

    def _fit_part(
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
        """Run one epoch of `partial_fit` over rows that are in memory."""
        is_first = not hasattr(self, "classes_")
        X = checked_matrix(self, X, workers, is_first, sample_weight, is_sample=True)
        classes = all_classes(self, classes)
        response = response_of_part(y, sample_weight, offset, self.class_weight, X.shape[0], classes)
        data = ArrayRows(storage_for(X), response)
        if is_first:
            need_room_for_coefficients(X.shape[1], n_models(len(data.classes)))
        start = (dense_coefficients(self), self.intercept_) if hasattr(self, "coef_") else (None, None)
        random = self._generator(int(getattr(self, "t_", 1)) - 1)
        thetas = starting_thetas(data, *start)
        training = Training(self, settings, data, None, thetas, random, workers, has_all_rows=False)
        for descent, checkpoint in zip(training.descents, getattr(self, "_memories", []), strict=False):
            descent.resume(checkpoint)
        training.run(1)
        self._record(training)

    @contextmanager
    def _fitting(self) -> Iterator[Workers]:
        with fitting(self), np.errstate(all="ignore"), self._workers() as workers:
            yield workers

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return the probability of each class for each row. It needs "log_loss" or "modified_huber".

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        array of shape (n_samples, n_classes)
            The probabilities, with the columns in the order of `classes_`.
        """
        is_huber = link_of(self.loss) == "linear"
        finish = huber_probabilities if is_huber else partial(probabilities, one_vs_rest=True)
        return self._by_rows(X, finish, offset)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return the logarithms of the probabilities. With the log loss, they are always finite.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        array of shape (n_samples, n_classes)
            The log-probabilities, with the columns in the order of `classes_`.
        """
        if link_of(self.loss) == "logit":
            return self._by_rows(X, partial(log_probabilities, one_vs_rest=True), offset)
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, offset=offset))

    def _generator(self, steps: int) -> np.random.Generator:
        """The random generator. Its seed includes the step count, so each `partial_fit` shuffles anew."""
        return np.random.default_rng([check_random_state(self.random_state).randint(2**31), steps])

    def _record(self, training: Training) -> None:
        """Set the fitted attributes, and keep the state from which `partial_fit` can continue."""
        thetas = training.models(training.descents)
        self.classes_ = training.data.classes
        self.coef_, self.intercept_ = thetas[:, :-1].copy(), thetas[:, -1].copy()
        self.history_, self.n_iter_ = training.history, len(training.history)
        self.t_ = 1 + max(float(descent.scalars["steps"]) for descent in training.descents)
        self.converged_, self.gap_ = training.has_converged, math.inf
        self._memories = [descent.checkpoint() for descent in training.descents]
        if training.data.offsets is not None:
            self.has_offset_ = True
