"""The problems that a specification makes of data in blocks: a sample in memory, and passes over all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .._kernels.arrays import Floats
from ..data.checks.size import check_size
from ..data.sources.base import LocalSource, RowBlock
from ..data.sources.dataset import BlockDataset
from ..data.sources.sample import importance_sample
from ..runtime.workers import Workers
from .blocks import ROW_BYTES, BlockProblem, InTurn, MapReduce, Subproblem
from .penalty import Penalty
from .problem_set import ProblemSet
from .specification import Specification

# The sample in memory has this many rows per coefficient, within these limits.
ROWS_PER_COEFFICIENT, FEWEST_ROWS, MOST_BYTES = 100, 5000, 32 * 2**20
WORKING_SET_FACTOR = 3  # a working set may have this many times the sample's rows, within the same bytes

# A problem's number, and a function of its blocks.
Mapper: TypeAlias = tuple[int, Callable[[Subproblem], Any]]


class BlockProblemSet:
    def __init__(self, spec: Specification, dataset: BlockDataset) -> None:
        n_classes, self.dataset = len(dataset.summary.classes), dataset
        spec = spec.for_weight(float(dataset.summary.class_totals.sum()))
        check_size((1, dataset.n_columns), n_classes)
        outputs = n_classes if spec.multi_class != "ovr" and n_classes > 2 else 1
        self._random = np.random.default_rng(0)
        self._room = MOST_BYTES / (dataset.row_bytes + ROW_BYTES * outputs)
        wanted = max(FEWEST_ROWS, ROWS_PER_COEFFICIENT * (dataset.n_columns + 1) * outputs)
        self._size = min(wanted, self._room)
        # Whether the sample is all the data. A hard margin still uses blocks, whose errors give true row
        # numbers.
        self.is_whole = dataset.n_weighted_rows <= self._size and not spec.is_hard_margin
        rows, is_centred = importance_sample(dataset, self._size, spec.fit_intercept)
        storage, self._numbers = rows.storage, rows.rows
        centre = storage.centre() if spec.fit_intercept else np.zeros(storage.n_columns)
        if not storage.stores_zeros and not self.is_whole:
            centre *= is_centred
        scale = dataset.moments(storage.centre()).scale(spec.is_numeric) if spec.standardize else None
        self.sample = ProblemSet(spec, storage, rows.response, dataset.workers, centre, scale)

    def make_local(self) -> None:
        """Make the source local if possible, so that passes can be taken `InTurn`."""
        self.dataset = self.dataset.local(self._room)

    def sample_problem(self, number: int) -> Subproblem:
        return Subproblem(**vars(self.sample.problem(number)), numbers=self._numbers)

    def class_costs(self, number: int) -> Floats:
        """A problem's costs, summed over each class's rows in all blocks."""
        sample = self.sample
        totals = self.dataset.summary.with_present(sample.response.present).class_totals
        if sample.spec.traits.is_regression:
            return totals * sample.output_costs[number]
        costs = totals * sample.loss_factor
        if sample.n_problems == 1:
            return costs
        return np.array([np.delete(costs, number).sum(), costs[number]])

    def problem(self, number: int, map_reduce: MapReduce, n_solvers: int = 1) -> BlockProblem:
        """A problem for one of `n_solvers` solvers that run at once, and share the memory and the threads."""
        sample, source = self.sample_problem(number), self.dataset.source
        if self.sample.n_problems > 1:
            sample = replace(sample, design=sample.design.using(sample.design.workers.alone()))
        most_rows = int(min(WORKING_SET_FACTOR * self._size, self._room / n_solvers))
        side_file = source._side_file if isinstance(source, LocalSource) else None
        n_rows, costs = self.dataset.n_weighted_rows, self.class_costs(number)
        return BlockProblem(sample, n_rows, costs, map_reduce, most_rows, side_file=side_file)

    def map_reduce(self, mappers: Sequence[Mapper]) -> Any:
        """One pass, which gives each function's sum over the blocks."""
        sample, dataset = self.sample, self.dataset
        spec = replace(sample.spec, class_weight=None, penalty_factor=None, bounds=None)
        function = partial(
            _map_block, spec, (sample.design.centre, sample.design.scale, sample.origin), mappers
        )
        if any(isinstance(mapper, InTurn) for _, mapper in mappers):  # then the threads share out the mappers
            return dataset.in_turn(partial(function, workers=dataset.workers), self._random, self._room)
        return dataset.map_reduce(function)


def _map_block(
    spec: Specification,
    coordinates: tuple[Floats, Floats | None, Floats],  # the centre, the scale and the origin
    mappers: Sequence[Mapper],
    block: RowBlock,
    workers: Workers | None = None,
) -> tuple[Any, ...] | None:
    response = block.response
    if not len(response.labels):
        return None
    problems = ProblemSet(spec, block.storage, response, Workers(), *coordinates)
    numbers = block.rows if response.rows is None else block.rows[response.rows]

    def value_of(mapper: Mapper) -> Any:
        number, function = mapper
        loss = problems.problem(number).loss
        return function(Subproblem(problems.design, loss, Penalty(), numbers=numbers))

    return tuple((workers or Workers()).map(value_of, mappers))
