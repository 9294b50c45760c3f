"""A model's encoding as ONNX operators, from a table's raw columns to the margins.

A category looks up its coefficients, so no one-hot matrix is made.
"""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import partial, reduce
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...encoding.cells import Cells, MemoryOrigin, cells_of_words
from ...encoding.encoder import Encoder
from ...encoding.encoding import Column, Encoding
from ...encoding.spelling import MISSING, PLAIN_NUMBER, decimal_key, float32_key, number_text
from ...runtime.messages import listed, warn
from .onnx_graph import ML_DOMAIN, OnnxGraph
from .onnx_spellings import padded, spelling_rules

# ONNX has no null. The last three are the strings that ONNX Runtime makes of Python's missing values.
NULL_STRINGS = ("", "<NA>", "nan", "None")
REGEX_OPSET = 20  # the first with RegexFullMatch
MOST_REGEX_LETTERS = 200_000  # in a column's categories. With more, a runtime takes seconds to load the graph
MOST_SINGLE_PATTERNS = 16  # that get an operator each
LONGEST_UNION = 15_000  # characters of patterns. RE2 runs out of memory for an automaton at about 50,000


def refuse_free_text(encoding: Encoding) -> None:
    if names := [column.name for column in encoding.columns if column.kind == "text"]:
        raise ValueError(
            f"ONNX's standard operators cannot split the free text of {listed(names)} into words as the "
            "model does. Use fc.to_onnx(model, raw_columns=False), whose graph takes the encoded features."
        )


def needs_regex(encoding: Encoding) -> bool:
    """Whether any column accepts other spellings of its categories."""
    return any(column.kind == "category" and not column.exact for column in encoding.columns)


def missing_string(column: Column) -> str:
    """A string that can stand for a missing cell, because it is none of the categories."""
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
    """`values` names each column's value in the graph. Categories are strings, and numbers have `dtype`."""
    terms: list[Any] = [intercept]
    if numeric := [column for column in encoding.columns if column.kind == "number"]:
        numbers = graph.apply("Concat", *(graph.as_column(values[each.name]) for each in numeric), axis=1)
        fills = [np.nan if column.fill is None else column.fill for column in numeric]
        filled = graph.apply("Where", _is_missing(graph, encoding, numbers, dtype), fills, numbers)
        terms.append(graph.apply("Gemm", filled, coef[:, encoding.is_numeric], transB=1))
    for column, start in zip(encoding.columns, encoding.starts, strict=True):
        if column.kind == "category":
            places = _places(graph, encoding, column, values[column.name])
            rows = np.vstack([coef[:, start : start + column.width].T, np.zeros(len(coef))])
            terms.append(graph.apply("Gather", rows, places))
    return reduce(partial(graph.apply, "Add"), terms)


def _is_missing(graph: OnnxGraph, encoding: Encoding, numbers: str, dtype: DTypeLike) -> str:
    is_missing = graph.apply("IsNaN", numbers)
    with np.errstate(over="ignore"):
        codes = np.array(encoding.missing_numbers).astype(dtype).tolist()  # rounded as the inputs are
    for code in codes:
        is_missing = graph.apply("Or", is_missing, graph.apply("Equal", numbers, code))
    return is_missing


def _places(graph: OnnxGraph, encoding: Encoding, column: Column, strings: str) -> str:
    """The index of each row's category. That of an unseen category is the column's width."""
    strings, uses_regex = graph.apply("Reshape", strings, [-1]), _uses_regex(graph, column)
    words = [word for word in column.places if word is not None]
    words += [*encoding.missing, *_float32_spellings(words), *_decimal_spellings(encoding, words)]
    known = _places_of_words(encoding, column, words)
    table = dict.fromkeys([*NULL_STRINGS, missing_string(column)], column.places.get(None, column.width))
    table |= _printed_values(encoding, column)
    if not (column.exact or uses_regex):
        table |= _places_of_words(encoding, column, _usual_variants([*words, *sorted(MISSING)]))
    table |= _places_of_words(encoding, column, list(NULL_STRINGS)) | known
    places = graph.apply(
        "LabelEncoder",
        strings,
        domain=ML_DOMAIN,
        keys_strings=list(table),
        values_int64s=list(table.values()),
        default_int64=-1 if uses_regex else column.width,
    )
    if not uses_regex:
        return places
    # Regular expressions are slow, so they see only the rows that the table does not have.
    rows = graph.apply("Squeeze", graph.apply("NonZero", graph.apply("Less", places, 0)), [0])
    others, found = graph.apply("Gather", strings, rows), column.width
    known = dict.fromkeys(encoding.missing, column.places.get(None, column.width)) | known
    for rules in reversed(spelling_rules(encoding, column, known)):
        found = _matched(graph, others, rules, found)
    return graph.apply("ScatterElements", places, rows, found)


def _uses_regex(graph: OnnxGraph, column: Column) -> bool:
    if column.exact:
        return False
    if graph.opset < REGEX_OPSET:
        cause = f"the graph's opset is below {REGEX_OPSET}"
    elif sum(len(word) for word in column.places if word) > MOST_REGEX_LETTERS:
        cause = f"its categories have over {MOST_REGEX_LETTERS:,} characters in all"
    else:
        return True
    warn(
        f"The ONNX graph knows only the usual spellings of the categories of {column.name!r}, because "
        f"{cause}. It takes any other spelling for an unseen category, where predict may recognise it."
    )
    return False


def _matched(graph: OnnxGraph, strings: str, rules: dict[str, Any], otherwise: Any) -> Any:
    """For each string, the value of the pattern that matches it. At most one may match.

    Many patterns are laid out in a square, whose rows and columns are matched, with 2 sqrt(n) operators.
    """
    if len(rules) > MOST_SINGLE_PATTERNS:
        patterns, values, side = list(rules), list(rules.values()), isqrt(len(rules))
        columns = {union: index for index in range(side) for union in _unions(patterns[index::side])}
        column, rules = _selected(graph, strings, columns, 0), {}
        for first in range(0, len(patterns), side):
            value = graph.apply("Gather", np.resize(values[first : first + side], side), column)
            rules |= dict.fromkeys(_unions(patterns[first : first + side]), value)
    return _selected(graph, strings, rules, otherwise)


def _unions(patterns: list[str]) -> list[str]:
    count = min(sum(map(len, patterns)) // LONGEST_UNION + 1, len(patterns))
    return ["|".join(patterns[index::count]) for index in range(count)]


def _selected(graph: OnnxGraph, strings: str, rules: Mapping[str, Any], result: Any) -> Any:
    for pattern, value in rules.items():
        matches = graph.apply("RegexFullMatch", strings, pattern=padded(pattern))
        result = graph.apply("Where", matches, value, result)
    return result


def _printed_values(encoding: Encoding, column: Column) -> dict[str, int]:
    """A frame may hold categories as booleans or numbers, which reach the graph as `str` prints them."""
    places = {word: place for word, place in column.places.items() if word is not None}
    if places.keys() <= {"false", "true"}:
        return {word.title(): place for word, place in places.items()}
    numbers = [float(word) for word in places if PLAIN_NUMBER.fullmatch(word)]
    found = _encoded(encoding, column, Cells(np.array(numbers))) if numbers else []
    return {spell(numbers[row]): place for row, place in found for spell in (number_text, repr)}


def _float32_spellings(words: list[str]) -> list[str]:
    """Each fraction as a float32 prints it, and as that float32 prints when it is a double."""
    fractions = [word for word in words if PLAIN_NUMBER.fullmatch(word) and 0 < abs(float(word)) < 1e8]
    return [*map(float32_key, fractions), *(repr(float(np.float32(word))) for word in fractions)]


def _decimal_spellings(encoding: Encoding, words: list[str]) -> list[str]:
    """Each numeral with either decimal mark, if the training file had decimal commas."""
    keys = [key for key in map(decimal_key, words) if encoding.decimal == "," and PLAIN_NUMBER.fullmatch(key)]
    return [word for key in keys for word in (key, key.replace(".", ","), f"{key}.0", f"{key},0")]


def _usual_variants(words: list[str]) -> list[str]:
    cased = [case(word) for word in words for case in (str, str.lower, str.upper, str.title, str.capitalize)]
    return [variant for word in dict.fromkeys(cased) for variant in (word, f" {word}", f"{word} ")]


def _places_of_words(encoding: Encoding, column: Column, words: list[str]) -> dict[str, int]:
    """The index of each word's category, for the words that have one."""
    return {words[row]: place for row, place in _encoded(encoding, column, cells_of_words(words))}


def _encoded(encoding: Encoding, column: Column, cells: Cells) -> list[tuple[int, int]]:
    """The row and the category of each cell that has one. The model's own encoder decides."""
    encoder = Encoder(replace(encoding, n_features=column.width, columns=(column,)), set(), in_memory=True)
    features = encoder.features({column.name: cells}, MemoryOrigin(Path(), np.arange(len(cells.numbers))))
    rows, places = features.nonzero()
    return list(zip(rows.tolist(), places.tolist(), strict=True))
