"""Bindings for the svmlight parser in csrc/."""

from libc.stdint cimport int64_t

import numpy as np

cdef extern from "svmlight.hpp" namespace "fc::svmlight" nogil:
    cdef cppclass Parsed:
        int64_t rows, entries
        int fault
        int64_t fault_at

    Parsed measure(const char*, int64_t)
    Parsed parse(const char*, int64_t, double*, int64_t*, int64_t*, double*) except +


class Malformed(Exception):
    """Its arguments are what was expected, and the offset of the word that stood there."""


def parse_lines(const unsigned char[::1] text):
    """Return the rows' labels and lengths, and the entries' indices and values."""
    cdef const char* start = <const char*> &text[0]
    cdef Parsed parsed
    with nogil:
        parsed = measure(start, text.shape[0])
    labels, lengths = np.empty(parsed.rows), np.empty(parsed.rows, np.int64)
    indices, values = np.empty(parsed.entries, np.int64), np.empty(parsed.entries)
    cdef double[::1] label_view = labels, value_view = values
    cdef int64_t[::1] length_view = lengths, index_view = indices
    with nogil:
        parsed = parse(start, text.shape[0], &label_view[0], &length_view[0], &index_view[0], &value_view[0])
    if parsed.fault:
        raise Malformed(("label", "pair", "index", "value")[parsed.fault - 1], parsed.fault_at)
    return labels[: parsed.rows], lengths[: parsed.rows], indices[: parsed.entries], values[: parsed.entries]
