"""Records the iterates of one run, and reports each to the progress bar and the callback."""

import math
import time

from .._kernels.arrays import Floats
from ..certificate.proof import proved_gap
from ..runtime.progress import CountingBar
from .options import Options
from .oracles.oracle import Oracle
from .solution import HistoryEntry


class History:
    """`bound` is a proved lower bound on the minimum, or 0 if there is none."""

    def __init__(self, oracle: Oracle, options: Options, bar: CountingBar, bound: float = 0.0) -> None:
        self.oracle, self.options, self.bar, self.bound = oracle, options, bar, bound
        self.iterates: list[HistoryEntry] = []
        self._began = time.perf_counter()

    @property
    def n_iter(self) -> int:
        return len(self.iterates) - 1

    def gap(self, value: float) -> float:
        return proved_gap(value, self.bound) if self.bound > 0 else math.inf

    def add(self, x: Floats, value: float) -> bool:
        """Returns whether the callback asks to stop."""
        options, gap = self.options, self.gap(value) if self.bound > 0 else math.nan
        record = HistoryEntry(len(self.iterates), value, gap, time.perf_counter() - self._began, None)
        self.iterates.append(record._replace(x=self.oracle.shown(x)) if options.keep_iterates else record)
        self.bar.show(record.iteration, value)
        if options.callback is None or not record.iteration:
            return False
        called = time.perf_counter()
        should_stop = bool(options.callback(record._replace(x=self.oracle.shown(x))))
        self._began += time.perf_counter() - called
        return should_stop
