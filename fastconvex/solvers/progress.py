"""The progress bar of `verbose`, which fills as the proved or expected gap falls towards `tol`."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Self

WIDTH = 30


class ProgressBar:
    def __init__(self, n_problems: int, tol: float, shown: bool) -> None:
        self.shown, self.digits = shown, -math.log(min(max(tol, 1e-16), 0.5))
        self.done = [0.0] * n_problems

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.shown:
            print(file=sys.stderr)

    def reporter(self, problem: int) -> Callable[[int, float, bool], None] | None:
        return partial(self._draw, problem) if self.shown else None

    def _draw(self, problem: int, iteration: int, gap: float, is_proved: bool) -> None:
        self.done[problem] = max(self.done[problem], min(-math.log(max(gap, 1e-16)) / self.digits, 1))
        filled = round(WIDTH * sum(self.done) / len(self.done))
        status = f"iteration {iteration}, gap {'<=' if is_proved else 'about'} {gap:.1e}"
        print(f"\r[{'#' * filled:{WIDTH}}] {status:40}", end="", file=sys.stderr, flush=True)
