"""A sparse matrix as a table of one-hot fields and numbers, and the fields that are nested in others.

A field is a run of columns in which no row has two entries. Numeric columns, which have an entry other than 0
and 1, belong to no field. A row's code in a field is the place of its entry there, counted from 1, or 0 if it
has no entry.
"""

import math
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...data.cost import SUM_WORK
from ...data.design import Design
from ...runtime.workers import Block, row_blocks
from ..sampling import spread_rows
from .settings import BACKFITTING as SETTINGS


class Nesting(NamedTuple):
    """A field whose codes nearly decide those of a coarser one, as a route decides its origin."""

    fine: slice
    coarse: slice
    parents: Indices  # the coarse code of each fine one
    strays: Indices  # for each row that breaks the nesting: its number, coarse code and fine code's parent


class Fields(NamedTuple):
    """Fields go from the most codes to the fewest. The constant column is the last field, and also numeric.

    An "array by code" has an item for each code of each field, and then one for each other numeric column.
    """

    codes: NDArray[Any]  # shaped (fields, rows)
    numbers: Floats  # shaped (numeric columns but the constant, rows). They are centred, but not scaled
    spans: list[slice]  # each field's part of an array by code
    places: Indices  # where each row of theta is in such an array
    nestings: list[Nesting]


def fields_of(design: Design) -> Fields | None:
    """The design's fields, or None unless numeric columns are few and rows have an entry in most fields."""
    if (layout := _layout(design)) is None:
        return None
    edges, numeric, is_one_hot = layout
    widths, n_rows = np.diff(edges), design.n_rows
    order = np.argsort(-widths, kind="stable")
    starts = np.cumsum([0, *(widths[order] + 1), 2])
    line = np.repeat(np.argsort(order), widths)
    code = np.arange(1, design.n_columns + 1) - np.repeat(edges[:-1], widths)
    places = np.append(starts[line] + code, starts[-1] - 1)
    line[numeric], code[numeric] = np.arange(len(numeric)), 0
    places[numeric] = starts[-1] + line[numeric]
    codes = np.zeros((len(widths) + 1, n_rows), np.uint16 if widths.max() < 2**16 else np.uint32)
    numbers = np.zeros((len(numeric), n_rows))
    tables = line * n_rows, code.astype(codes.dtype), codes, numbers
    design.over_rows(partial(native.write_table, design.matrix, *tables), design.pass_work(1))
    codes[-1] = 1
    spans = [slice(*ends) for ends in pairwise(starts.tolist())]
    is_used = np.bincount(places[:-1][is_one_hot], minlength=starts[-1])
    return Fields(codes, numbers, spans, places, _nestings(design, codes, spans, is_used))


def _layout(design: Design) -> tuple[Indices, Indices, NDArray[np.bool_]] | None:
    """The edges of the widest possible fields, the columns of numbers, and which others have an entry."""
    width, storage = design.n_columns, design.storage
    sample = design.take(spread_rows(design.n_rows, SETTINGS.screening_rows))
    numeric = np.empty(0, np.int64)
    for rows in sample, sample, design:  # a numeric 1 looks one-hot, so the sample is read twice
        if (limits := _limits(rows, numeric)) is None:
            return None
        if len(numeric := np.flatnonzero(limits < 0)) > SETTINGS.most_numbers:
            return None
        limits[numeric] = width + 1
        is_one_hot = limits <= width
        reach, edges = np.minimum.accumulate(limits[::-1])[::-1], [0]
        while edges[-1] < width:
            edges.append(min(int(reach[edges[-1]]), width))
            if len(edges) - 1 + len(numeric) > SETTINGS.lines_per_entry * storage.n_entries / storage.n_rows:
                return None
    return np.array(edges), numeric, is_one_hot


def _limits(design: Design, numeric: Indices) -> Indices | None:
    """Where each column's field must stop: -1 if it holds numbers, and past the end if it is empty."""
    width, work = design.n_columns, design.pass_work(1)

    def limits_in(block: Block) -> Indices | None:
        limits = np.full(width, width + 1)
        limits[numeric] = -1
        return limits if native.limit_fields(design.matrix, *block, limits) else None

    blocks = row_blocks(design.n_rows, work, most=max(2, work / (SUM_WORK * width)))
    found = [limits for limits in design.workers.map(limits_in, blocks) if limits is not None]
    return reduce(np.minimum, found) if len(found) == len(blocks) else None


def _nestings(design: Design, codes: NDArray[Any], spans: list[slice], is_used: Indices) -> list[Nesting]:
    """The pairs of nested fields, with the finest first."""
    constant, most_strays = len(spans) - 1, SETTINGS.most_strays * design.n_rows

    def nesting(pair: tuple[int, int]) -> Nesting | None:
        fine, coarse = pair
        if coarse == constant:
            parents, rows = is_used[spans[fine]], np.flatnonzero(codes[fine] == 0)
        else:
            parents, rows = np.zeros_like(is_used[spans[fine]]), np.empty(design.n_rows, np.int64)
            rows = rows[: native.find_parents(codes[fine], codes[coarse], parents, rows)]
        if len(rows) > most_strays:
            return None
        strays = np.column_stack([rows, codes[coarse, rows], parents[codes[fine, rows]]])
        return Nesting(spans[fine], spans[coarse], parents, strays)

    pairs = sorted([*_likely_pairs(codes[:-1]), *((fine, constant) for fine in range(constant))])
    return [found for found in design.workers.map(nesting, pairs) if found]


def _likely_pairs(codes: NDArray[Any]) -> list[tuple[int, int]]:
    """The fields that are nested on a sample of the rows, but for pairs that follow from other pairs."""
    n_rows = codes.shape[1]
    sample = codes.take(spread_rows(n_rows, int(SETTINGS.nesting_rows * math.sqrt(n_rows))), axis=1)
    by_chance = (sample != np.roll(sample, sample.shape[1] // 3, axis=1)).mean(axis=1)
    pairs, ancestors = [], [set[int]() for _ in codes]
    for fine in reversed(range(len(codes) - 1)):
        in_order = sample[fine:].take(np.argsort(sample[fine], kind="stable"), axis=1)
        differs = in_order[:, 1:] != in_order[:, :-1]
        repeats = ~differs[0] & (in_order[0, 1:] > 0)
        differing = np.array([np.count_nonzero(line & repeats) for line in differs[1:]])
        is_nested = differing < SETTINGS.nested_share * np.count_nonzero(repeats) * by_chance[fine + 1 :]
        for coarse in (fine + 1 + np.flatnonzero(is_nested)).tolist():
            if coarse not in ancestors[fine]:
                pairs.append((fine, coarse))
                ancestors[fine] |= {coarse} | ancestors[coarse]
    return pairs
