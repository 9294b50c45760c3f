"""From problems in blocks to proved models in the user's own coordinates."""

from collections.abc import Sequence

import numpy as np

from ..._kernels.arrays import Floats
from ...problem.block_set import BlockProblemSet
from ...problem.blocks import MapReduce
from ...runtime.blas import single_threaded_blas
from ...runtime.progress import ProgressBar
from ..driver import Stopping
from ..solve import SolverResult, solve
from . import block_minimisation
from .curvature import MOST_ENTRIES, result_bytes
from .shared_passes import share_passes
from .working_set import rough_optimum

MOST_SHARERS = 64  # solvers in one pass, since each is a thread


def solve_blocks(
    blocks: BlockProblemSet, starts: Sequence[Floats | None], stopping: Stopping, verbose: bool = False
) -> list[SolverResult]:
    """Solves one problem for each start. A start of None stands for the optimum of the sample."""
    is_plain = (first := blocks.sample_problem(0)).is_plain
    if is_plain and block_minimisation.suits(first):
        blocks.make_local()
    bar = ProgressBar(len(starts), stopping.tol, shown=verbose)
    threads = blocks.dataset.workers.threads

    def solve_one(number: int, map_reduce: MapReduce) -> SolverResult:
        problem = blocks.problem(number, map_reduce, sharers)
        sample, start = problem.sample, starts[number]
        needs_no_start = sample.is_hard_margin or (is_plain and block_minimisation.applies(problem))
        if start is None and not needs_no_start:
            start = rough_optimum(sample)
        start = None if start is None else sample.design.centred(start)
        return solve(problem, start, stopping, bar.reporter(number))

    numbers, sharers = range(len(starts)), min(len(starts), _most_sharers(first.shape))
    with single_threaded_blas(), np.errstate(all="ignore"), bar:
        groups = [numbers[number : number + sharers] for number in numbers[::sharers]]
        return [
            solution
            for group in groups
            for solution in share_passes(blocks.map_reduce, solve_one, group, threads)
        ]


def _most_sharers(shape: tuple[int, int]) -> int:
    """The most solvers that may share a pass, so that its sums take a bounded amount of memory."""
    return int(np.clip(8 * MOST_ENTRIES // result_bytes(shape), 1, MOST_SHARERS))
