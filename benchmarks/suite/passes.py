"""Counts the rows of X that a fit reads. Unlike seconds, that is the same on every machine."""

from itertools import pairwise
from unittest import mock

from fastconvex._kernels import native


class _CountingMatrix:
    def __init__(self, matrix, counts):
        self._matrix, self._counts = matrix, counts

    def select(self, rows):
        return _CountingMatrix(self._matrix.select(rows), self._counts)

    def ascend(self, loss, order, *others):
        self._counts.append(len(order))
        return self._matrix.ascend(loss, order, *others)

    def __getattr__(self, name):
        def kernel(*arguments):
            start, stop = next(pair for pair in pairwise(arguments) if list(map(type, pair)) == [int, int])
            self._counts.append(stop - start)
            return getattr(self._matrix, name)(*arguments)

        return kernel


def passes_of_fit(model, X, y):
    counts = []

    def counting(make_matrix):
        return lambda *arguments: _CountingMatrix(make_matrix(*arguments), counts)

    def taking_a_matrix(kernel):
        return lambda matrix, *arguments: kernel(matrix._matrix, *arguments)

    patches = {name: counting(getattr(native, name)) for name in ("dense_matrix", "sparse_matrix")}
    patches |= {name: taking_a_matrix(getattr(native, name)) for name in ("limit_fields", "write_table")}
    with mock.patch.multiple(native, **patches):
        model.fit(X, y)
    return sum(counts) / len(y)
