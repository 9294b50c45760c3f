"""A sweep of coordinate steps: a visit to each variable, and more to those that gain most for their work.

A long sweep runs in two parallel shards, each of which is a part of the columns. Each has a private copy of
the rows' changes, and the copies are added after each round, as in block Jacobi iteration. One shard takes
the columns with most entries and the other takes the rest, so columns that are nearly the same share a shard.
If the two still make much the same change, they "clash": the second is undone and run after the first. The
number of threads changes no bit.

Source: Bradley, Kyrola, Bickson and Guestrin, "Parallel coordinate descent for L1-regularized loss
minimization" (2011).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Indices
from ...data.cost import ENTRY_WORK, LONGEST_CALL, VISIT_WORK
from ...runtime.workers import Workers, row_blocks
from .settings import SETTINGS

Kernel: TypeAlias = Callable[[NDArray[Any], Floats, Indices, Floats], None]  # changes, order, violations


class Changes(NamedTuple):
    """What every coordinate step moves, besides its own variable."""

    rows: NDArray[Any]
    intercept_step: Floats

    def add(self, other: "Changes") -> None:
        self.rows[:] += other.rows
        self.intercept_step[:] += other.intercept_step

    def subtract(self, other: "Changes") -> None:
        self.rows[:] -= other.rows
        self.intercept_step[:] -= other.intercept_step


@dataclass
class Shards:
    """The threads for shards, and a count of clashes that lasts from one step to the next."""

    workers: Workers
    clashes: int = 0


@dataclass
class Sweeps:
    """`overlap` gives the Hessian's inner product of two changes. Without it, sweeps are serial."""

    variables: Floats
    diagonal: Floats
    costs: Floats  # the work of a visit to each variable
    shards: Shards
    overlap: Callable[[Changes, Changes], float] | None
    work: float = 0.0  # done so far

    def run(self, kernel: Kernel, changes: Changes, order: Indices) -> Floats:
        """One sweep. Returns each variable's violation at its first visit, or zero if it had no visit."""
        met = np.zeros(len(self.variables))
        if len(order) == 0:
            return met
        met[order] = violations = self._visit(kernel, changes, order)
        enough = 2 * self.gain(violations, order) / self.costs[order].sum() * self.costs * self.diagonal
        for _ in range(SETTINGS.most_revisits):
            if len(order := order.compress(np.maximum(violations, 0) ** 2 > enough[order])) == 0:
                break
            violations = self._visit(kernel, changes, order)
        return met

    def gain(self, violations: Floats, order: Indices | slice = slice(None)) -> float:
        """By how much exact coordinate steps lower a quadratic. Negative violations count as zero."""
        return float(np.maximum(violations, 0) @ (violations / self.diagonal[order])) / 2

    def _visit(self, kernel: Kernel, changes: Changes, order: Indices) -> Floats:
        violations, costs = np.empty(len(order)), self.costs[order]
        self.work += (work := costs.sum())
        least = (
            2 * SETTINGS.shard_rounds * (SETTINGS.shard_overhead + SETTINGS.merge_work * len(changes.rows))
        )
        if self.overlap and work >= least and self.shards.clashes < SETTINGS.most_clashes:
            for pair in _rounds(costs):
                self._in_shards(kernel, changes, order, pair, violations)
            return violations
        for start, stop in row_blocks(len(order), work, most=work / LONGEST_CALL):
            self.shards.workers.stop_if_cancelled()
            kernel(*changes, order[start:stop], violations[start:stop])
        return violations

    def _in_shards(
        self,
        kernel: Kernel,
        changes: Changes,
        order: Indices,
        pair: tuple[Indices, Indices],
        violations: Floats,
    ) -> None:
        """One round, in which each shard visits the variables at its places in `order`."""

        def visit(own: Changes, places: Indices) -> float:
            kernel(*own, order[places], met := np.empty(len(places)))
            violations[places] = met
            return self.gain(met, order[places])

        def visit_apart(places: Indices) -> tuple[Changes, float]:
            own = Changes(changes.rows.copy(), changes.intercept_step.copy())
            gain = visit(own, places)
            own.subtract(changes)
            return own, gain

        before = self.variables[second := order[pair[1]]]
        (first_move, first_gain), (second_move, second_gain) = self.shards.workers.map(visit_apart, pair)
        assert self.overlap
        changes.add(first_move)
        overlap = self.overlap(first_move, second_move)
        if overlap <= SETTINGS.shard_overlap * (first_gain + second_gain):
            changes.add(second_move)
        else:
            self.variables[second] = before
            self.shards.clashes += 1
            visit(changes, pair[1])


def visit_costs(entries: Indices) -> Floats:
    """The work of a coordinate step on columns with so many entries."""
    return ENTRY_WORK * entries.astype(np.float64) + VISIT_WORK


def _rounds(costs: Floats) -> list[tuple[Indices, Indices]]:
    """For each round, the places of its light and of its heavy columns, which hold about equal work."""
    by_cost, work = np.argsort(costs), costs.sum()
    is_heavy = np.empty(len(costs), bool)
    is_heavy[by_cost] = np.cumsum(costs[by_cost]) > work / 2
    count = max(SETTINGS.shard_rounds, math.ceil(work / LONGEST_CALL))

    def split(places: Indices) -> list[Indices]:
        return np.split(
            places, np.searchsorted(np.cumsum(costs[places]), work / 2 * np.arange(1, count) / count)
        )

    return list(zip(split(np.flatnonzero(~is_heavy)), split(np.flatnonzero(is_heavy)), strict=True))
