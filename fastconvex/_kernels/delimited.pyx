"""Bindings for the CSV parser in csrc/. Text is UTF-8, is never empty, and ends where a line does."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t
from libcpp.memory cimport unique_ptr
from libcpp.string cimport string
from libcpp.vector cimport vector

import numpy as np

cdef extern from "io/csv.hpp" namespace "fc::csv" nogil:
    cdef cppclass Cell:
        const char* data()
        size_t size()

    cdef enum Outcome:
        row

    cdef cppclass Rows:
        vector[Cell] cells
        bint is_doubtful
        Rows(const char*, int64_t, char, int64_t, bint) except +
        bint is_done()
        bint is_empty()
        int64_t offset()
        Outcome next() except +
        void pass_line() except +

    cdef cppclass Dictionary:
        vector[Cell] words

    cdef cppclass Column:
        int64_t place
        double* numbers
        int32_t* codes
        Dictionary dictionary
        bint may_hold_codes()

    cdef cppclass Counts:
        int64_t rows, empty_rows, headers
        int outcome

    int64_t count_lines(const char*, int64_t)
    int64_t whole_rows_end(const char*, int64_t, char, int64_t) except +
    Counts fill(Rows&, int64_t, char, bint, vector[string]&, vector[Column]&) except +

FAULTS = "row", "blank", "unfinished", "quotation", "few", "many", "swallowed"


class MalformedRow(Exception):
    """Its arguments are the fault, the offset of its row, and how many cells that has."""


cdef list decoded(vector[Cell]& cells):
    cdef size_t at
    return [PyUnicode_DecodeUTF8(cells[at].data(), cells[at].size(), NULL) for at in range(cells.size())]


def line_count(const unsigned char[::1] text):
    """How many line ends there are."""
    return count_lines(<const char*> &text[0], text.shape[0]) if text.shape[0] else 0


def last_row_end(const unsigned char[::1] text, str separator, int64_t width):
    """The offset of the row whose quotation is still open at the end, or else the size."""
    cdef char mark = ord(separator)
    with nogil:
        end = whole_rows_end(<const char*> &text[0], text.shape[0], mark, width)
    return end


def first_rows(const unsigned char[::1] text, str separator, int64_t most):
    """The cells, start and end of the first rows that are not empty, of any width. A malformed line is one cell."""
    owner = unique_ptr[Rows](new Rows(<const char*> &text[0], text.shape[0], ord(separator), 0, True))
    cdef Rows* rows = owner.get()
    found = []
    while len(found) < most and not rows.is_done():
        start = rows.offset()
        if rows.next() != row:
            rows.pass_line()
        if not rows.is_empty():
            found.append((decoded(rows.cells), start, rows.offset()))
    return found


def doubtful_rows(const unsigned char[::1] text, str separator, int64_t width):
    """The start and end of each row of several lines that all have `width` cells, up to any fault."""
    owner = unique_ptr[Rows](new Rows(<const char*> &text[0], text.shape[0], ord(separator), width, True))
    cdef Rows* rows = owner.get()
    cdef int64_t start = -1
    found = []
    while start < rows.offset() and not rows.is_done():
        start = rows.offset()
        if rows.next() == row and rows.is_doubtful:
            found.append((start, rows.offset()))
    return found


def split_columns(
    const unsigned char[::1] text, str separator, int64_t width, str decimal, bint keep_empty_rows,
    list requests, vector[string] header,
):
    """Return a column for each request, the number of lines, and the numbers of empty rows and headers skipped.

    A request is a column's position, and whether to parse numbers. A column is a tuple of its numbers (or None), its
    distinct words, each row's index into those words, and whether its numerals may be identifiers.
    """
    cdef const char* start = <const char*> &text[0]
    cdef int64_t size = text.shape[0], lines
    with nogil:
        lines = count_lines(start, size)
    most_rows = min(lines, size // width) + 1

    cdef vector[Column] columns = vector[Column](len(requests))
    cdef double[::1] number_view
    cdef int32_t[::1] code_view
    cdef size_t at
    arrays = []
    for at, (place, has_numbers) in enumerate(requests):
        if not 0 <= place < width:
            raise IndexError(place)
        columns[at].place = place
        numbers, codes = np.empty(most_rows) if has_numbers else None, np.empty(most_rows, np.int32)
        code_view = codes
        columns[at].codes = &code_view[0]
        if has_numbers:
            number_view = numbers
            columns[at].numbers = &number_view[0]
        arrays.append((numbers, codes))

    rows = unique_ptr[Rows](new Rows(start, size, ord(separator), width, True))
    cdef char mark = ord(decimal)
    with nogil:
        counts = fill(rows.get()[0], width, mark, keep_empty_rows, header, columns)
    if counts.outcome != row:
        raise MalformedRow(FAULTS[counts.outcome], rows.get().offset(), rows.get().cells.size())

    found = []
    for at, (numbers, codes) in enumerate(arrays):
        numbers = None if numbers is None else numbers[: counts.rows]
        words = decoded(columns[at].dictionary.words)
        found.append((numbers, words, codes[: counts.rows], columns[at].may_hold_codes()))
    return found, lines, (counts.empty_rows, counts.headers)
