"""The epochs of an SGDClassifier, its settings, and the rule by which each class's model stops."""

import math
import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._kernels import updates
from ..._kernels.arrays import Floats
from ..._kernels.by_column import ColumnTerms
from ...losses import hinge, trainable
from ...runtime import arguments
from ...runtime.progress import CountingBar
from ...runtime.workers import Workers
from ...solvers.driver import Record
from ...solvers.sgd.descent import Descent, Schedule, fitted_to, rule_for, run_epoch
from ..compatibility.parameters import sgd_penalty_weights
from ..inputs.by_column import coefficient_bounds, penalty_factors
from .data import ArrayRows, StreamRows
from .standardization import StandardUnits

RATE_KINDS = {
    "optimal": updates.FROM_DATA,
    "constant": updates.GIVEN,
    "invscaling": updates.GIVEN,
    "adaptive": updates.GIVEN,
    "pa1": updates.PA_1,
    "pa2": updates.PA_2,
}
ADAPTIVE_DECAY, SMALLEST_ADAPTIVE_RATE = 0.2, 1e-6  # of learning_rate="adaptive", as in scikit-learn
# The rate from the data decays after an epoch that raised the objective. Noise alone raises every other
# epoch, so the product of the decays stays above 1 / sqrt(epochs).
DECAY_ON_RISE = 0.7
DIVERGED = 10  # times the objective at w = 0. Noise at a usable rate stays far below that


class SGDSettings:
    """SGDClassifier's arguments, checked and translated."""

    def __init__(self, model: Any) -> None:
        self.loss, (l2, l1) = trainable(model.loss), sgd_penalty_weights(model)
        self.learning_rate = rate = arguments.option("learning_rate", model.learning_rate, *RATE_KINDS)
        size = sys.maxsize if model.batch_size is None else arguments.count("batch_size", model.batch_size, 1)
        if rate in ("pa1", "pa2") and (self.loss is not hinge or size != 1):
            raise ValueError(f"learning_rate={rate!r} works only with loss='hinge' and batch_size=1.")
        self.rule = rule_for(
            self.loss,
            arguments.flag("fit_intercept", model.fit_intercept),
            l2=l2,
            l1=l1,
            batch_size=size,
            rate_kind=RATE_KINDS[rate],
            average_from=float(arguments.count("average", model.average) or math.inf),
        )
        fraction = arguments.fraction("validation_fraction", model.validation_fraction)
        self.validation_fraction = fraction if arguments.flag("early_stopping", model.early_stopping) else 0.0
        arguments.number("epsilon", model.epsilon, 0)
        self.schedule = _schedule(model, rate)
        self.max_iter = arguments.count("max_iter", model.max_iter, 1)
        self.tol = None if model.tol is None else arguments.number("tol", model.tol, 0)
        self.patience = arguments.count("n_iter_no_change", model.n_iter_no_change, 1)
        self.shuffle = arguments.flag("shuffle", model.shuffle)
        self.verbose = arguments.count("verbose", model.verbose) > 0


def _schedule(model: Any, learning_rate: str) -> Schedule | None:
    is_used = learning_rate != "optimal"
    first = arguments.number("eta0", model.eta0, 0, sys.float_info.max, open_below=is_used)
    power = arguments.number("power_t", model.power_t, 0, sys.float_info.max)
    power = power if learning_rate == "invscaling" else 0
    return (lambda steps: first / steps**power) if is_used else None


@dataclass
class _Run:
    descent: Descent
    objective: float = math.inf  # the mean of the losses during the last epoch, plus the penalty at its end
    best: float = math.inf
    stalled: int = 0  # epochs in a row that have not improved on `best`
    is_done: bool = False


class Training:
    """Trains one model for two classes, and otherwise one for each class.

    `has_all_rows` is false for `partial_fit`, which sees only a part of the data.
    """

    def __init__(
        self,
        model: Any,
        settings: SGDSettings,
        data: ArrayRows | StreamRows,
        units: StandardUnits | None,
        thetas: Floats,
        random: np.random.Generator,
        workers: Workers,
        has_all_rows: bool,
    ) -> None:
        self.settings, self.data, self.random, self.workers = settings, data, random, workers
        self.units, fraction = units, settings.validation_fraction
        self.error_rate = data.hold_out(fraction, random, workers) if fraction else None
        storage = units.sample if units else data.storage
        rule = fitted_to(settings.rule, settings.loss, storage, data.n_rows, has_all_rows)
        self.bounds = coefficient_bounds(model, model.bounds)
        if (factors := penalty_factors(model, model.penalty_factor)) is not None:
            # The rule absorbs the median factor, since columns with any other need work at every step.
            median = float(np.quantile(factors, 0.5, method="higher")) or 1.0
            rule, factors = rule._replace(l2=median * rule.l2, l1=median * rule.l1), factors / median
        terms = self._terms(factors)
        self.descents = [
            Descent(rule._replace(positive=1 if len(thetas) == 1 else label), settings.schedule, theta, terms)
            for label, theta in enumerate(units.standardised(thetas) if units else thetas)
        ]
        self.history: list[Record] = []
        self._runs = [_Run(descent) for descent in self.descents]
        self._began = time.perf_counter()

    @property
    def has_converged(self) -> bool:
        return all(run.is_done for run in self._runs)

    @property
    def has_diverged(self) -> bool:
        """Whether the last epoch, at a learning rate that the user set, was far worse than w = 0."""
        is_given = self.settings.schedule is not None and len(self.history) > 1
        return is_given and max(run.objective for run in self._runs) > DIVERGED * self._null_objective() > 0

    def models(self, descents: list[Descent]) -> Floats:
        """The theta of each descent as a row, in the units of X."""
        thetas = np.array([descent.model() for descent in descents])
        if self.units:
            thetas = self.units.in_original_units(thetas)
            if self.bounds:  # the change of units has rounded them
                thetas[:, :-1] = np.clip(thetas[:, :-1], *self.bounds)
        return thetas

    def run(self, epochs: int) -> None:
        with CountingBar(epochs, "epoch", self.settings.verbose) as bar:
            while len(self.history) < epochs and not self.has_converged:
                self._epoch([run for run in self._runs if not run.is_done])
                bar.show(len(self.history), self.history[-1].objective)

    def _terms(self, factors: Floats | None) -> ColumnTerms | None:
        """The penalty factors and bounds, in the units in which the steps are taken."""
        if factors is None and self.bounds is None:
            return None
        ones = np.ones(self.data.storage.n_columns)
        ends = np.array(self.bounds or [-np.inf * ones, np.inf * ones]) / (
            self.units.scale if self.units else 1
        )
        return ColumnTerms.of(
            ones if factors is None else factors, ends[0], ends[1], self.settings.rule.l2 > 0
        )

    def _null_objective(self) -> float:
        """The objective of the shortest w within the bounds, if every row had a typical but wrong score."""
        descent, offsets, penalty = self.descents[0], self.data.offsets, 0.0
        score = 0.0 if offsets is None else float(np.sqrt(np.square(offsets).mean()))
        if terms := descent.state.terms:
            shortest = Descent(descent.rule, None, np.zeros(len(terms.factors) + 1), terms)
            row_length = math.sqrt(
                descent.scalars["squares"] / descent.scalars["rows"] / self.data.mean_weight
            )
            score, penalty = score + row_length * float(np.linalg.norm(shortest.latest())), shortest.penalty()
        return self.data.mean_weight * float(self.settings.loss(-score)) + penalty

    def _epoch(self, runs: list[_Run]) -> None:
        descents, shuffler = [run.descent for run in runs], self.random if self.settings.shuffle else None
        for descent in descents:
            descent.scalars["loss"] = 0
        pieces = self.data.pieces(self.random)
        pieces = self.units.pieces(pieces, shuffler) if self.units else pieces
        run_epoch(pieces, descents, shuffler, self.workers)
        for run in runs:
            self._after_epoch(run, run.descent.scalars["loss"] / self.data.n_rows + run.descent.penalty())
        # In the units of `objective_` and `certify`: the summed loss, times C if there is a penalty.
        alpha = self.settings.rule.l2 + self.settings.rule.l1
        objective = sum(run.objective for run in self._runs) * (1 / alpha if alpha else self.data.n_rows)
        self.history.append(Record(float(objective), math.nan, time.perf_counter() - self._began))

    def _after_epoch(self, run: _Run, objective: float) -> None:
        settings, descent, epoch = self.settings, run.descent, len(self.history) + 1
        if not math.isfinite(descent.scalars["squares"]):
            self.data.blame_data()
        if not math.isfinite(objective + descent.state.raw[-1]):
            raise ValueError(divergence_message(settings, f"overflowed in epoch {epoch}"))
        if settings.schedule is None and objective > run.objective:
            descent.decay_rate(max(DECAY_ON_RISE, epoch**-0.5 / descent.scalars["rate_factor"]))
        run.objective = objective
        if settings.tol is None:
            return
        watched = objective
        if self.error_rate:
            watched = self.error_rate(self.models([descent])[0], descent.rule.positive)
        run.stalled = run.stalled + 1 if watched > run.best - settings.tol else 0
        run.best = min(run.best, watched)
        if run.stalled < settings.patience:
            return
        if settings.learning_rate == "adaptive" and descent.scalars["rate"] > SMALLEST_ADAPTIVE_RATE:
            descent.decay_rate(ADAPTIVE_DECAY)
            run.stalled = 0
        else:
            run.is_done = True


def divergence_message(settings: SGDSettings, event: str) -> str:
    if settings.schedule is None:
        return f"SGDClassifier {event}: {settings.loss!r} or its derivative is not finite at some margin."
    return (
        f"SGDClassifier {event}: the learning rate is too large for this data. Lower eta0, scale the "
        "columns, or use learning_rate='optimal', which takes the rate from the data."
    )
