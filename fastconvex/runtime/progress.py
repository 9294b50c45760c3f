"""The progress bars of `verbose`, which tqdm draws. Any thread may advance a bar."""

import io
import math
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from threading import Lock
from typing import Any, Self


class Bar:
    """A bar that is full once `total` units of work are done."""

    def __init__(self, total: int, shown: bool) -> None:
        self.total, self.shown, self._lock = max(total, 1), shown and not _is_redirected(), Lock()

    def __enter__(self) -> Self:
        if self.shown:
            self._tqdm = _tqdm_class()(
                total=self.total,
                bar_format="{percentage:3.0f}%|{bar}| {elapsed}{postfix}",
                miniters=0,  # redraw the status even if the bar has not grown
                lock_args=(False,),  # no thread waits for a lock that Ctrl-C may have left held
            )
            if self._tqdm.nrows == -1:  # tqdm would draw nothing on a terminal that reports no size
                self._tqdm.nrows = self._tqdm.ncols = None
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self.shown:
            if failure is None:  # a notebook paints an unfinished bar red
                self._tqdm.n = self.total
            self._tqdm.close()

    def advance(self, work: float, status: str) -> None:
        if self.shown:
            with self._lock:
                self._tqdm.set_postfix_str(status, refresh=False)
                self._tqdm.update(min(work, self.total - self._tqdm.n))


class ProgressBar(Bar):
    """A bar that fills as each problem's proved or expected gap falls towards `tol`, on a log scale."""

    def __init__(self, n_problems: int, tol: float, shown: bool) -> None:
        super().__init__(n_problems, shown)
        self._log_tol, self._shares = math.log(min(max(tol, 1e-16), 0.5)), [0.0] * n_problems

    def reporter(self, problem: int) -> Callable[[int, float, bool], None] | None:
        return partial(self._report, problem) if self.shown else None

    def _report(self, problem: int, iteration: int, gap: float, is_proved: bool) -> None:
        before = self._shares[problem]
        share = self._shares[problem] = max(before, min(math.log(max(gap, 1e-16)) / self._log_tol, 1))
        self.advance(share - before, f"iteration {iteration}, gap {'<=' if is_proved else 'about'} {gap:.1e}")


class CountingBar(Bar):
    """A bar that counts iterations or epochs."""

    def __init__(self, most: int, unit: str, shown: bool) -> None:
        super().__init__(most, shown)
        self.unit = unit

    def show(self, count: int, objective: float) -> None:
        if self.shown:
            self.advance(count - self._tqdm.n, f"{self.unit} {count}, objective {objective:.6g}")


def _is_redirected() -> bool:
    """Whether stderr is a pipe, a file or a string. A notebook's is none of these, nor a terminal."""
    stream = sys.stderr
    return stream is None or (isinstance(stream, io.TextIOWrapper | io.StringIO) and not stream.isatty())


@cache
def _tqdm_class() -> Any:
    """By default tqdm leaves a thread running, and its lock fixes multiprocessing's start method."""
    with warnings.catch_warnings(action="ignore"):  # without ipywidgets it draws text, and says so
        from tqdm.auto import tqdm
        from tqdm.std import TqdmDefaultWriteLock  # type: ignore[attr-defined]

    return type("tqdm", (tqdm,), {"monitor_interval": 0, "_lock": TqdmDefaultWriteLock.th_lock})
