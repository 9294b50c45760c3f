"""A `Task` for data in blocks: a weighted sample in memory, and each block a task of its own when asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._kernels.arrays import Floats, Indices
from .._kernels.storage import storage_for
from .._kernels.workers import Workers
from ..problem.design import Design
from ..problem.penalty import Penalty
from ..solvers.blockwise.shared_passes import Question
from ..solvers.blockwise.solve import solve_blocks
from ..solvers.driver import Solution, Stopping
from ..solvers.solve import solve_all
from .blocks import Block
from .inputs import Targets
from .survey import Labelling, Survey, joined
from .task import Goal, Task

# Rows in memory, whether a sample or a band: so many to a coefficient, within these limits.
ROWS_PER_COEFFICIENT, FEWEST_ROWS, MOST_BYTES = 100, 5000, 32 * 2**20
BAND_FACTOR = 3  # a band may have this many times the rows, in the same bytes
FEWEST_OF_A_CLASS = 30  # expected in the sample, so that it misses none
ROW_BYTES = 64  # that solvers hold for each row and output


class BlockTask:
    def __init__(self, goal: Goal, survey: Survey) -> None:
        self.survey = survey
        outputs = len(survey.classes) if goal.multi_class != "ovr" and len(survey.classes) > 2 else 1
        room = MOST_BYTES / (survey.row_bytes + ROW_BYTES * outputs)
        wanted = min(max(FEWEST_ROWS, ROWS_PER_COEFFICIENT * (survey.n_columns + 1) * outputs), room)
        self.wanted, self.room, self.is_whole = wanted, room, survey.n_rows <= wanted
        rates = None if self.is_whole else _sampling_rates(survey.class_totals, wanted)
        draw = partial(_draw, survey.labelling, rates, goal.fit_intercept)
        parts, centred = survey.blocks._total(draw, survey.workers)
        X, targets = joined(parts)
        centre = storage_for(X, goal.fit_intercept).centre
        if not self.is_whole:  # a sparse column can be centred only if every row of every block stores it
            centre *= np.bincount(np.concatenate(centred), minlength=len(centre)) == len(centred)
        self.sample = Task(goal, X, targets, survey.workers, centre)
        self.recipe = _Recipe(replace(goal, class_weight=None), survey.labelling, centre)

    def solve(self, starts: Sequence[Floats | None], stopping: Stopping, verbose: bool) -> list[Solution]:
        survey = self.survey
        if self.is_whole:
            return solve_all(self.sample.problem, starts, stopping, survey.workers, verbose)

        def one_pass(questions: Sequence[Question]) -> Any:
            return survey.blocks._total(partial(self.recipe.answer, questions), survey.workers)

        def band_rows(sharers: int) -> int:
            return int(min(BAND_FACTOR * self.wanted, self.room / sharers))

        return solve_blocks(
            self.sample.problem, survey.n_rows, band_rows, one_pass, starts, stopping, verbose
        )


@dataclass(frozen=True)
class _Recipe:
    """All that a block needs to know of the others."""

    goal: Goal
    labelling: Labelling
    centre: Floats

    def answer(self, questions: Sequence[Question], block: Block) -> tuple[Any, ...] | None:
        targets = self.labelling.targets(block)
        if not len(targets.labels):
            return None
        task = Task(self.goal, block.X, targets, Workers(), self.centre)
        return tuple(ask(replace(task.problem(number), penalty=Penalty())) for number, ask in questions)


def _sampling_rates(class_totals: Floats, wanted: float) -> Floats:
    """For each class, a row's chance per unit of its weight. Rare classes keep more of their rows."""
    shares = np.sqrt(class_totals)
    return np.maximum(wanted * shares / shares.sum(), FEWEST_OF_A_CLASS) / class_totals


def _draw(
    labelling: Labelling, rates: Floats | None, intercept: bool, block: Block
) -> tuple[list[tuple[Any, Targets]], list[Indices]]:
    """A block's part of the sample, and the columns that it would centre. Without rates, all its rows."""
    targets, storage = labelling.targets(block), storage_for(block.X, intercept)
    leverage = _leverage(Design(storage, intercept, Workers()))
    rows, weights = np.arange(len(targets.labels)), targets.weights
    if rates is not None:
        boosts = (1 + (leverage if targets.rows is None else leverage[targets.rows])) / 2
        chances = np.minimum(boosts * rates[targets.labels] * (1.0 if weights is None else weights), 1)
        rows = np.flatnonzero(np.random.default_rng(block.number).random(len(chances)) < chances)
        weights = (1.0 if weights is None else weights[rows]) / chances[rows]
    drawn = Targets(targets.classes, targets.present, targets.labels[rows], weights, None)
    X = block.X[rows if targets.rows is None else targets.rows[rows]]
    return [(X, drawn)], [np.flatnonzero(storage.centre)]


def _leverage(design: Design) -> Floats:
    """About 1 for a typical row, and large for outliers and rare categories. It also finds any NaN."""
    squares = design.finite(design.column_squares(np.ones((design.n_rows, 1))))[:, 0]
    leverage = design.row_squares(np.divide(1, squares, out=np.zeros_like(squares), where=squares > 1e-300))
    return leverage / (leverage.mean() + 1e-300)
