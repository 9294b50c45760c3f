"""A model's encoding as ONNX operators, from a table's raw columns to the margins.

A category looks up its coefficients, so no one-hot matrix is made.
"""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...encoding.cells import Cells, MemoryOrigin, cells_of_words
from ...encoding.encoder import Encoder
from ...encoding.encoding import Column, Encoding
from ...encoding.spelling import MISSING, PLAIN_NUMBER, number_text
from ...runtime.messages import listed
from .onnx_graph import ML_DOMAIN, OnnxGraph

# ONNX has no null. After the empty string come the words that ONNX Runtime makes of Python's gaps.
GAPS = ("", "<NA>", "nan", "None")


def refuse_free_text(encoding: Encoding) -> None:
    if names := [column.name for column in encoding.columns if column.kind == "text"]:
        raise ValueError(
            f"ONNX's standard operators cannot split the free text of {listed(names)} into words as the "
            "model does. Use fc.to_onnx(model, raw_columns=False), whose graph takes the encoded features."
        )


def gap_of(column: Column) -> str:
    """A string that stands for a missing cell, since it is none of the categories."""
    return unused_name("", column.places)


def unused_name(name: str, taken: Container[object]) -> str:
    while name in taken:
        name += "_"
    return name


def margins_of_columns(
    graph: OnnxGraph,
    encoding: Encoding,
    values: Mapping[str, str],
    coef: NDArray[Any],
    intercept: NDArray[Any],
    dtype: DTypeLike,
) -> str:
    """`values` has the graph's name for each column: strings for categories, and otherwise `dtype`."""
    terms: list[Any] = [intercept]
    if numeric := [column for column in encoding.columns if column.kind == "number"]:
        numbers = graph.apply("Concat", *(graph.as_column(values[each.name]) for each in numeric), axis=1)
        fills = [np.nan if column.fill is None else column.fill for column in numeric]
        filled = graph.apply("Where", _is_gap(graph, encoding, numbers, dtype), fills, numbers)
        terms.append(graph.apply("Gemm", filled, coef[:, encoding.is_numeric], transB=1))
    for column, start in zip(encoding.columns, encoding.starts, strict=True):
        if column.kind == "category":
            places = _places(graph, encoding, column, values[column.name])
            rows = np.vstack([coef[:, start : start + column.width].T, np.zeros(len(coef))])
            terms.append(graph.apply("Gather", rows, places))
    return reduce(partial(graph.apply, "Add"), terms)


def _is_gap(graph: OnnxGraph, encoding: Encoding, numbers: str, dtype: DTypeLike) -> str:
    is_gap = graph.apply("IsNaN", numbers)
    with np.errstate(over="ignore"):
        codes = np.array(encoding.missing_numbers).astype(dtype).tolist()  # rounded as the inputs are
    for code in codes:
        is_gap = graph.apply("Or", is_gap, graph.apply("Equal", numbers, code))
    return is_gap


def _places(graph: OnnxGraph, encoding: Encoding, column: Column, strings: str) -> str:
    """Each row's place among the categories. An unseen one comes after them all."""
    gaps = dict.fromkeys([*GAPS, gap_of(column)], column.places.get(None, column.width))
    places = gaps | _printed_values(encoding, column) | _known_spellings(encoding, column)
    return graph.apply(
        "LabelEncoder",
        graph.apply("Reshape", strings, [-1]),
        domain=ML_DOMAIN,
        keys_strings=list(places),
        values_int64s=list(places.values()),
        default_int64=column.width,
    )


def _printed_values(encoding: Encoding, column: Column) -> dict[str, int]:
    """A frame may hold categories as booleans or numbers, which reach the graph as `str` spells them."""
    places = {word: place for word, place in column.places.items() if word is not None}
    if places.keys() <= {"false", "true"}:
        return {word.title(): place for word, place in places.items()}
    numbers = [float(word) for word in places if PLAIN_NUMBER.fullmatch(word)]
    found = _encoded(encoding, column, Cells(np.array(numbers))) if numbers else []
    return {spell(numbers[row]): place for row, place in found for spell in (number_text, repr)}


def _known_spellings(encoding: Encoding, column: Column) -> dict[str, int]:
    """Of each category and, if the encoder forgives them, of its usual variants."""
    words = [word for word in column.places if word is not None] + list(encoding.missing)
    if not column.exact:
        words += sorted(MISSING)
        words += [case(word) for word in words for case in (str.lower, str.upper, str.title, str.capitalize)]
        words += [padded for word in dict.fromkeys(words) for padded in (f" {word}", f"{word} ")]
    return {words[row]: place for row, place in _encoded(encoding, column, cells_of_words(words))}


def _encoded(encoding: Encoding, column: Column, cells: Cells) -> list[tuple[int, int]]:
    """The row and the category of each cell that has one. The model's own encoder decides."""
    encoder = Encoder(replace(encoding, n_features=column.width, columns=(column,)), set(), in_memory=True)
    features = encoder.features({column.name: cells}, MemoryOrigin(Path(), np.arange(len(cells.numbers))))
    rows, places = features.nonzero()
    return list(zip(rows.tolist(), places.tolist(), strict=True))
