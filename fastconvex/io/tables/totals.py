"""Finds rows of totals and subtotals by arithmetic, whatever their label.

A small table may have such a row by chance, as in 1, 2, 3. So each cell that is the sum of those above it
counts for some bits of evidence, roughly -log2 of its chance: one for each term, and log2(10) for each
of its second to fourth digits.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Indices

HEAD_ROWS, HEAD_CELLS = 2000, 100_000  # the start of a file, in which subtotals are sought
MOST_SUBTOTALS = 10
ENOUGH_BITS = 20  # for the last row
SUBTOTAL_BITS = 28  # more, since any row may be a subtotal
EXACT, ROUNDED = 1e-9, 1e-3  # relative errors. A spreadsheet saves each number as rounded for display

# Columns that are multiples of one another, and values that repeat in a cycle, are one piece of evidence.
# So the bits are kept by the ratio of the sum to its largest term.
Evidence = dict[float, int]


class Totals:
    """Keeps one file's first rows, its last row, and the sum of each column."""

    def __init__(self, n_columns: int) -> None:
        self._room = min(HEAD_ROWS, max(HEAD_CELLS // max(n_columns, 1), ENOUGH_BITS + 1))
        self._head = np.empty((0, n_columns))
        self._is_used = np.empty(0, bool)
        self._sums = np.zeros(n_columns)
        self._n_rows = 0
        self._last: tuple[int, Floats, Floats] | None = None  # its index, its numbers and the sums above it

    @np.errstate(all="ignore")
    def add(self, columns: list[Floats], n_rows: int, used: Indices) -> None:
        """Rows that are not `used` lack a label. They are terms of the sums, but do no harm as totals."""
        if not (columns and n_rows):
            return
        if room := min(self._room - len(self._head), n_rows):
            self._head = np.vstack([self._head, np.array([column[:room] for column in columns]).T])
            self._is_used = np.append(self._is_used, np.isin(np.arange(room), used[:room]))
        self._sums += list(map(_sum, columns))
        if len(used):
            tail = np.array([column[used[-1] :] for column in columns])
            self._last = self._n_rows + int(used[-1]), tail[:, 0], self._sums - np.nansum(tail, axis=1)
        self._n_rows += n_rows

    @np.errstate(all="ignore")
    def row(self) -> int | None:
        """The index of a row that holds the sums of the rows above it, if there is enough evidence."""
        if self._last is None:
            return None
        first, start, evidence = None, 0, Evidence()
        for _ in range(MOST_SUBTOTALS):
            if not (subtotals := list(self._subtotals(start))):
                break
            row, found = max(subtotals, key=lambda each: sum(each[1].values()))
            start, evidence = row + 1, found | evidence
            first = row if first is None and self._is_used[row] else first
        if first is not None and sum(evidence.values()) >= SUBTOTAL_BITS:
            return first
        row, numbers, sums = self._last
        terms = abs(np.nan_to_num(self._head[:row]))
        largest, n_terms = terms.max(axis=0, initial=0), np.count_nonzero(terms, axis=0)
        matches = _matches(numbers[None], sums[None], largest[None], n_terms[None], ENOUGH_BITS)
        return row if any(sum(found.values()) >= ENOUGH_BITS for _, found in matches) else None

    def _subtotals(self, start: int) -> Iterator[tuple[int, Evidence]]:
        """The rows that are the sums of all from `start` on. One cell alone is never enough evidence."""
        terms = np.nan_to_num(self._head[start:-1])
        facts = terms.cumsum(axis=0), np.maximum.accumulate(abs(terms)), (terms != 0).cumsum(axis=0)
        for row, found in _matches(self._head[start + 1 :], *facts, most_terms=ENOUGH_BITS // 2):
            yield start + 1 + row, found


def _sum(numbers: Floats) -> float:
    if math.isnan(numbers[0]) or math.isnan(total := numbers.sum()):
        total = numbers[~np.isnan(numbers)].sum()
    return float(total)


def _matches(
    rows: Floats, sums: Floats, largest: Floats, n_terms: NDArray[np.intp], most_terms: int
) -> Iterator[tuple[int, Evidence]]:
    """The rows in which at least a third of the numbers are sums. The others may be means or ratios."""
    errors, ratios = abs(sums / rows - 1), abs(rows) / largest
    is_sum = (errors < np.where(ratios < 4, EXACT, ROUNDED)) & (ratios > 1) & (n_terms > 1)
    is_sum &= abs(ratios - 2) > EXACT  # in 1, 1, 2, 4, 8, each number is the sum of those before it
    counts = is_sum.sum(axis=1)
    n_numbers = (~np.isnan(rows) & ((rows != 0) | (sums != 0))).sum(axis=1)
    for row in np.flatnonzero((counts > 0) & (3 * counts >= n_numbers)).tolist():
        found = Evidence()
        for cell in ((row, column) for column in np.flatnonzero(is_sum[row])):
            digits = f"{abs(rows[cell]):.3e}"[:5].replace(".", "").rstrip("0")
            terms, ratio = min(int(n_terms[cell]), most_terms), round(float(ratios[cell]), 2)
            found[ratio] = max(found.get(ratio, 0), terms + min(10 * (len(digits) - 1) // 3, 2 * terms))
        yield row, found
