"""Epochs of gradient steps on two-class models. The steps themselves are in _kernels/updates.py.

Steps follow one another, so threads are shared out by class, or within a batch that is large enough.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import methodcaller
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._kernels import updates
from ..._kernels.arrays import Floats, Indices, aligned_copy, aligned_zeros
from ..._kernels.by_column import ColumnTerms
from ..._kernels.rows import LabelledRows
from ..._kernels.updates import FROM_DATA, SCALARS, Batch, State, StepRule
from ...data.design import Design
from ...data.storage import Storage
from ...losses import Loss
from ...runtime.workers import Workers, row_blocks
from ..sampling import shuffled

Schedule: TypeAlias = Callable[[Floats], Floats]  # from the numbers of some steps, the first being 1

NO_ROWS = Batch(0, 0.0, 0.0, 0.0, 0.0)
SHARED_ENTRIES = 1 << 18  # a batch of this many is worth sharing between threads
CHUNK_ENTRIES = 1 << 21  # in one call: enough to repay switching threads, and few enough for Ctrl-C
WAKING_CHUNKS = 1 / 32  # with less work than this share of a chunk, threads are not worth waking
ROW_ENTRIES, SUMMED_ROW_ENTRIES = 30, 10  # a row's overhead in entries, for a step and for a sum
EAGER_ENTRIES = 5  # the cost, in entries, of a column that must be updated at every step
ENTRY_WORK = 20  # the work of an entry, in the unit of data/cost.py
# Model files and pickles hold these scalars under other names, which are fixed for good.
STORED_AS = {
    "gradient_squares": "noise",
    "inverse_dog_rate": "calm",
    "next_refresh": "next_review",
    "rate_factor": "cooling",
}
# These rows set the scale of the intercept's steps. They are enough for a median, and few enough for a first
# `partial_fit` to have them.
FIRST_ROWS = 15
SAMPLE_ROWS, POWER_STEPS = 500, 15  # for the top eigenvalue, of which a rate needs only the first digit


class Descent:
    """The state of one model's descent. Without a schedule, rates come from the data.

    Theta is the coefficients followed by the intercept.
    """

    def __init__(
        self, rule: StepRule, schedule: Schedule | None, theta: Floats, terms: ColumnTerms | None = None
    ) -> None:
        self.rule, self.schedule = rule, schedule
        self._factors = 1.0 if terms is None else terms.factors
        terms = terms and terms._replace(before=terms.before.copy())  # descents may run side by side
        correction = np.zeros(len(theta) if rule.average_from < math.inf else 0)
        previous = theta.copy() if rule.momentum else np.zeros(0)
        self.state = State(
            np.zeros(1, SCALARS), aligned_copy(theta), correction, previous, np.zeros(0), terms
        )
        self._clip(self.state.raw)
        self.scalars = self.state.scalars[0]
        self.scalars["scale"] = self.scalars["rate_factor"] = 1
        self._batch, self._correlations = NO_ROWS, np.zeros(0)

    def latest(self) -> Floats:
        raw, scalars = self.state.raw, self.scalars
        weights = scalars["scale"] * self._thresholded(raw[:-1], scalars["threshold"])
        return self._clip(np.append(weights, raw[-1]))

    def model(self) -> Floats:
        """The average of the iterates if one has begun, and otherwise the latest."""
        scalars, raw, correction = self.scalars, self.state.raw, self.state.correction
        if not scalars["averaged"]:
            return self.latest()
        sums = self._thresholded(scalars["scale_sum"] * raw[:-1] - correction[:-1], scalars["threshold_sum"])
        return self._clip(np.append(sums, correction[-1]) / scalars["averaged"])

    def penalty(self) -> float:
        sizes = np.abs(self.latest()[:-1])
        weighted = sizes if self.state.terms is None else self._factors * sizes
        return float(self.rule.l2 / 2 * (weighted * sizes).sum() + self.rule.l1 * weighted.sum())

    def decay_rate(self, factor: float) -> None:
        """Lower the rate of all later steps.

        The L1 threshold falls with it, though no coefficient moves. Smaller steps would otherwise never
        free a coefficient that the early, large ones had left deep inside it.
        """
        scalars, raw, correction = self.scalars, self.state.raw[:-1], self.state.correction[:-1]
        thresholds = self._factors * scalars["threshold"]
        forgotten = (1 - factor) * np.clip(raw, -thresholds, thresholds)
        raw -= forgotten
        if len(correction):
            correction -= scalars["scale_sum"] * forgotten
        scalars["threshold"] *= factor
        scalars["rate_factor"] *= factor

    def checkpoint(self) -> dict[str, Any]:
        """All that `resume` needs, as plain numbers and arrays. Its keys are fixed for good."""
        numbers = {STORED_AS.get(name, name): float(self.scalars[name]) for name in SCALARS.names or ()}
        arrays = {"raw": self.state.raw, "lag": self.state.correction}
        return numbers | {"intercept_square": self.rule.intercept_square} | arrays

    def resume(self, saved: Mapping[str, Any]) -> None:
        """Carry on from a checkpoint. If theta is not the model that it ended at, only the rate is kept."""
        theta, scalars, raw, correction = self.latest(), self.scalars, self.state.raw, self.state.correction
        for name in SCALARS.names or ():
            scalars[name] = saved[STORED_AS.get(name, name)]
        if self.rule.rate_kind == FROM_DATA and self.rule.intercept_square and saved["intercept_square"]:
            self.rule = self.rule._replace(intercept_square=saved["intercept_square"])
        raw[:] = saved["raw"]
        if is_alike := len(saved["lag"]) == len(correction):
            correction[:] = saved["lag"]
        if not (is_alike and np.array_equal(self.model(), theta)):
            raw[:], correction[:], scalars["scale"] = theta, 0, 1
            scalars["threshold"] = scalars["averaged"] = scalars["scale_sum"] = scalars["threshold_sum"] = 0

    def step_through(self, rows: LabelledRows, order: Indices) -> None:
        """A step for each batch of the rows in this order."""
        size = self.rule.batch_size
        if len(self.state.duals) < size:
            self.state = self.state._replace(duals=np.empty(size))
        updates.descend(rows, order, self._rates(math.ceil(len(order) / size)), self.rule, self.state)

    def add_to_batch(self, batch: Batch, correlations: Floats) -> None:
        """Collect the parts of a batch that is too large for `step_through`."""
        self._correlations = self._correlations + correlations if self._batch.size else correlations
        self._batch = _summed([self._batch, batch])

    def step_on_batch(self) -> None:
        if self._batch.size:
            updates.step_on_sums(self._batch, self._correlations, self._rates(1).sum(), self.rule, self.state)
            self._batch = NO_ROWS

    def _thresholded(self, values: Floats, threshold: float) -> Floats:
        if not threshold:
            return values
        return values - np.clip(values, -self._factors * threshold, self._factors * threshold)

    def _clip(self, theta: Floats) -> Floats:
        """Clips theta in place, since rounding may leave a coefficient just outside its bounds."""
        if terms := self.state.terms:
            np.clip(theta[:-1], terms.low, terms.high, out=theta[:-1])
        return theta

    def _rates(self, count: int) -> Floats:
        if self.schedule is None:
            return np.zeros(0)
        return self.schedule(self.scalars["steps"] + np.arange(1.0, count + 1))


class OrderedRows(NamedTuple):
    rows: LabelledRows
    order: Indices | None = None  # the rows to step on; None means all, in their stored order

    @property
    def n_rows(self) -> int:
        return self.rows.n_rows if self.order is None else len(self.order)

    def listed(self) -> Indices:
        return np.arange(self.n_rows) if self.order is None else self.order

    def shuffled(self, random: np.random.Generator) -> "OrderedRows":
        return OrderedRows(self.rows, shuffled(self.listed(), random))


def run_epoch(
    pieces: Iterable[OrderedRows],
    descents: Sequence[Descent],
    random: np.random.Generator | None,
    workers: Workers,
) -> None:
    """The descents differ only in their class. Given a generator, each piece is shuffled."""
    rule, terms, collected = descents[0].rule, descents[0].state.terms, 0
    for given in pieces:
        piece = given.shuffled(random) if random is not None and rule.batch_size < given.n_rows else given
        step_entries = rule.batch_size * (piece.rows.entries_per_row + ROW_ENTRIES)
        if collected or rule.batch_size > (piece.n_rows if step_entries < SHARED_ENTRIES else 1):
            collected = _large_batches(piece, descents, collected, workers)
        else:
            step_entries += piece.rows.width if rule.momentum else 0
            step_entries += EAGER_ENTRIES * len(terms.eager) if terms else 0
            _small_batches(piece, descents, step_entries, workers)
    for descent in descents:
        descent.step_on_batch()


def _small_batches(
    piece: OrderedRows, descents: Sequence[Descent], step_entries: float, workers: Workers
) -> None:
    chunk = descents[0].rule.batch_size * max(int(CHUNK_ENTRIES / step_entries), 1)
    if piece.n_rows * len(descents) < chunk * WAKING_CHUNKS:
        workers = workers.alone()
    order = piece.listed()
    for start in range(0, piece.n_rows, chunk):
        workers.map(methodcaller("step_through", piece.rows, order[start : start + chunk]), descents)


def _large_batches(piece: OrderedRows, descents: Sequence[Descent], collected: int, workers: Workers) -> int:
    """A batch may span pieces. Returns how many rows of the unfinished one have been collected."""
    size, start = descents[0].rule.batch_size, 0
    most_gathered = int(4 * SHARED_ENTRIES / (piece.rows.entries_per_row + 1)) + 1
    while start < piece.n_rows:
        count = min(size - collected, piece.n_rows - start, size if piece.order is None else most_gathered)
        part = piece.rows, start, start + count
        if piece.order is not None:
            part = piece.rows.gathered(piece.order[start : start + count]), 0, count
        start, collected = start + count, (collected + count) % size
        for descent in descents:
            descent.add_to_batch(*batch_sums(*part, descent.rule, descent.latest(), workers))
            if collected == 0:
                descent.step_on_batch()
    return collected


def batch_sums(
    rows: LabelledRows, start: int, stop: int, rule: StepRule, theta: Floats, workers: Workers
) -> tuple[Batch, Floats]:
    """The rows' sums at theta, and X' duals, which is minus their gradient by the coefficients."""
    entries, theta = (stop - start) * (rows.entries_per_row + SUMMED_ROW_ENTRIES), aligned_copy(theta)

    def add(block: tuple[int, int]) -> tuple[Batch, Floats]:
        part = aligned_zeros((rows.width,), np.float64)
        return updates.sum_rows(rows, start + block[0], start + block[1], rule, theta, part), part

    blocks = row_blocks(stop - start, ENTRY_WORK * entries, most=entries / (ENTRY_WORK * rows.width))
    parts = workers.map(add, blocks)
    return _summed([batch for batch, _ in parts]), sum((part for _, part in parts[1:]), parts[0][1])


def _summed(batches: list[Batch]) -> Batch:
    return Batch(*map(sum, zip(*batches, strict=True)))


def rule_for(loss: Loss, fit_intercept: bool, **settings: Any) -> StepRule:
    return StepRule(loss._address, loss._curvature, float(fit_intercept), **settings)


def fitted_to(rule: StepRule, loss: Loss, storage: Storage, n_rows: int, is_all: bool) -> StepRule:
    """The rule for n_rows rows like the storage's. `is_all` says that no others will come.

    It holds what a rate from the data needs to know before the first step. The rest is learnt on the way.
    """
    rule = rule._replace(batch_size=min(rule.batch_size, n_rows))
    if is_all and rule.batch_size == n_rows and loss._is_smooth:
        rule = rule._replace(stochastic=0.0)
    if rule.rate_kind != FROM_DATA:
        return rule
    if rule.intercept_square:
        rule = rule._replace(intercept_square=_typical_square(storage))
    if rule.batch_size == 1:
        return rule
    sample = np.unique(np.linspace(0, storage.n_rows - 1, SAMPLE_ROWS).astype(np.int64))
    design = Design(storage, False, Workers(), sample)
    trace = float(design.row_squares(np.ones(storage.n_columns + 1)).mean() + rule.intercept_square)
    top = _top_eigenvalue(design, rule.intercept_square, trace)
    return rule._replace(top_share=top / trace, rest_of_trace=trace - top) if 0 < top < trace else rule


def _typical_square(storage: Storage) -> float:
    """The typical square of a nonzero entry. As a column of that size, the intercept learns as fast as w.

    It is taken from the first rows, so that `partial_fit` in parts finds what `fit` does.
    """
    first = np.arange(min(FIRST_ROWS, storage.n_rows))
    counts = np.asarray((storage.take_rows(first).to_matrix() != 0).sum(axis=1)).ravel()
    design = Design(storage, False, Workers(), first)
    squares = design.row_squares(np.ones(storage.n_columns + 1))[counts > 0] / counts[counts > 0]
    typical = float(np.median(squares)) if len(squares) else 0.0
    return typical if 0 < typical < math.inf else 1.0


def _top_eigenvalue(design: Design, intercept: float, trace: float) -> float:
    """The top eigenvalue of the mean of x x' over the rows, by power iteration.

    Except along its eigenvector, the rows of a batch mostly cancel, so a batch may take a longer step.
    """
    vector, length = np.random.default_rng(0).normal(size=(design.n_rows, 1)), 1.0
    for _ in range(POWER_STEPS):
        vector = (
            design.scores(design.rmatvec(vector / length)) + intercept * vector.sum() / length
        ) / design.n_rows
        length = np.linalg.norm(vector / trace) * trace
    return float(length)
