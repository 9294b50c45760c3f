"""What every storage must do, against NumPy. A new kind needs a line in `LAYOUTS`."""

import itertools

import numpy as np
import pytest
import samples
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastconvex.data.design import Design
from fastconvex.data.sources.block_cache import BlockCache
from fastconvex.data.storage import KINDS, concatenate, storage_for
from fastconvex.encoding.coded import TYPES, CodedRows
from fastconvex.runtime.workers import Workers

CLOSE = {"rtol": 1e-11, "atol": 1e-11}


def matrix(rows=40, columns=7, dtype=np.float64):
    """Of every seven columns, the second to the fourth are one-hot, though some rows have none of them."""
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.6)
    for first in range(1, columns - 2, 7):
        X[:, first : first + 3] = random.integers(-1, 3, (rows, 1)) == np.arange(3)
    return X.astype(dtype)


def coded(X):
    """The groups of `matrix` take each type of code in turn."""
    fields, widths, types = [], [], itertools.cycle(TYPES[2:])
    while (first := sum(widths)) < X.shape[1]:
        is_group = first % 7 == 1 and first + 3 <= X.shape[1]
        codes = (X[:, first : first + 3] @ [1, 2, 3] - 1).astype(int) if is_group else None
        numbers = X[:, first].astype(np.result_type(X, np.float32) if first % 2 else np.float64)
        fields.append(codes.astype(next(types)) if is_group else numbers)
        widths.append(3 if is_group else 1)
    return CodedRows.of(fields, widths)


LAYOUTS = samples.LAYOUTS | {"coded": coded}


def values_of(storage):
    """As the kernels read them, which must be what other libraries are given."""
    values, given = Design(storage, False, Workers()).dense_rows()[:, :-1], storage.to_matrix()
    assert_array_equal(given.toarray() if sp.issparse(given) else given, values)
    return values


@pytest.fixture(params=LAYOUTS)
def stored(request):
    return lambda X: storage_for(LAYOUTS[request.param](X))


TYPED = [*itertools.product(LAYOUTS, ["float32", "float64"])]
TYPED += [(layout, "float16") for layout in ("C", "F", "strided", "reversed")]


@pytest.fixture(params=TYPED, ids="-".join)
def designs(request):
    """Designs of awkward shapes, whole, in part and scaled, each beside the matrix that it stands for."""
    (layout, dtype), random, made = request.param, np.random.default_rng(0), []
    for rows, columns, intercept in (
        (1, 1, True),
        (7, 3, False),
        (531, 21, True),
        (70, 130, True),
        (9, 8, False),
    ):
        X = matrix(rows, columns, dtype)
        X[:, 0] = 4096 + random.integers(0, 3, rows) if intercept else 1
        design = Design(storage_for(LAYOUTS[layout](X)), intercept, Workers())
        plain = np.c_[X - design.centre, np.full(rows, float(intercept))]
        some, scale = random.integers(0, rows, rows // 2 + 1), random.uniform(0.5, 1.5, columns)
        scaled = design.view(Workers(), some, scale).take(np.arange(len(some))[::-1].copy())
        made += [(design, plain), (design.take(some), plain[some]), (scaled, plain[some[::-1]] * [*scale, 1])]
    return made


def test_the_layouts_cover_every_kind():
    assert {type(storage_for(layout(matrix()))) for layout in LAYOUTS.values()} == set(KINDS)


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("width", [1, 3, 4, 7, 13, 26])
def test_products(designs, width):
    random = np.random.default_rng(width)
    for design, plain in designs:
        theta, duals = random.normal(size=(plain.shape[1], width)), random.normal(size=(len(plain), width))
        assert_allclose(design.scores(theta), plain @ theta, **CLOSE)
        assert_allclose(design.rmatvec(duals), plain.T @ duals, **CLOSE)
        assert_allclose(design.column_squares(duals), plain.T**2 @ duals, **CLOSE)


@pytest.mark.usefixtures("simd_level")
def test_gram_matrices_and_columns(designs):
    random = np.random.default_rng(0)
    for design, plain in designs:
        weights, by_column = random.random(len(plain)), random.random(plain.shape[1])
        chosen = np.arange(0, design.n_columns, 2)
        part, others = plain[:, np.append(chosen, -1)], np.delete(plain[:, :-1], chosen, axis=1)
        assert_allclose(design.gram(weights), plain.T * weights @ plain, **CLOSE)
        assert_allclose(design.gram(weights, chosen), part.T * weights @ part, **CLOSE)
        wider = np.column_stack([plain, targets := random.normal(size=len(plain))])
        assert_allclose(design.gram_with(weights, targets), wider.T * weights @ wider, **CLOSE)
        factors = random.normal(size=(len(plain), 3))
        products = (part[:, :, None] * factors[:, None]).reshape(len(plain), -1)
        assert_allclose(design.product_gram(factors, chosen), products.T @ products, **CLOSE)
        assert_allclose(design.row_gram(chosen), others @ others.T, **CLOSE)
        assert_allclose(design.row_squares(by_column), plain**2 @ by_column, **CLOSE)
        assert_allclose(design.dense_rows(chosen), part, **CLOSE)
        for columns, expected in (chosen, part[:, :-1]), (None, plain[:, :-1]):
            starts, entries, norms = design.sparse_columns(columns)
            rebuilt = np.zeros_like(expected)
            rebuilt[entries["row"], np.repeat(np.arange(len(norms)), np.diff(starts))] = entries["value"]
            assert_allclose(rebuilt * norms, expected, rtol=1e-7, atol=1e-12)


def test_a_storage_knows_its_size_and_does_not_copy(stored):
    storage = stored(X := matrix())
    assert storage.shape == (storage.n_rows, storage.n_columns) == X.shape
    assert storage.n_entries == (X.size if storage.stores_zeros else np.count_nonzero(X))
    assert 8 * storage.n_entries <= storage.nbytes <= 16 * storage.n_entries + 8 * (len(X) + 1)
    assert storage.matrix_bytes == storage_for(storage.to_matrix()).nbytes
    assert (storage.to_matrix() is storage.to_matrix()) == storage.has_own_matrix
    assert storage_for(given := storage.to_matrix()).to_matrix() is given


@pytest.mark.parametrize("rows", [[5], [39, 0, 0, 17], list(range(40))])
def test_take_rows(stored, rows):
    storage = stored(X := matrix())
    assert_array_equal(values_of(storage.take_rows(np.array(rows))), X[rows])
    design = Design(storage, True, Workers(), np.arange(40)[::-1].copy(), scale=np.full(7, 2.0))
    assert_array_equal(values_of(design.copy_rows(np.array(rows))), X[::-1][rows])


@pytest.mark.parametrize(("first", "second"), list(itertools.product(LAYOUTS, repeat=2)))
def test_any_two_kinds_concatenate(first, second):
    top, bottom = matrix(9, dtype=np.float16 if first == "C" else np.float32), matrix(4)
    parts = [storage_for(LAYOUTS[first](top)), storage_for(LAYOUTS[second](bottom))]
    whole = concatenate([parts[0], parts[1].take_rows(np.arange(0)), parts[1]])
    assert_array_equal(values_of(whole), np.vstack([top, bottom]))
    assert whole.stores_zeros == all(part.stores_zeros for part in parts)


@pytest.mark.parametrize("spans", [[(0, 40)], [(9, 31)], [(30, 33), (0, 1), (8, 12)]])
def test_rows_come_back_from_the_block_cache(stored, spans, tmp_path):
    X, cache = matrix(), BlockCache(tmp_path)
    for part in np.split(X, [10, 11]):
        cache.append(stored(part), np.zeros(len(part), np.int32))
    assert_array_equal(values_of(cache.read(spans)), np.vstack([X[start:stop] for start, stop in spans]))


def test_the_centre_lies_among_the_given_rows(stored):
    X = matrix(200)
    X[:, 0] = np.where(np.arange(200) < 150, 1e9, 1e6) + np.arange(200)
    X[-1, 0], rows = -1e30, np.arange(150, 200)
    assert stored(X).centre(rows)[0] in X[150:-1, 0]


def test_any_column_that_every_row_stores_can_be_centred(stored):
    X, centre = matrix(), np.array([0, 0, 1.0, 0, 0, 0, 0])
    X[:, 1:4] = 0, 1, 0
    assert_array_equal(Design(stored(X), True, Workers(), centre=centre).dense_rows()[:, :-1], X - centre)


def test_extremes(stored):
    X, rows = matrix(), np.array([3, 30, 4])
    assert_array_equal(stored(X).extremes(rows), [X[rows].min(axis=0), X[rows].max(axis=0)])


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_the_worst_entry_is_found(stored, value):
    X = matrix()
    X[2, 5], X[23, 4] = 1e20, value
    assert_array_equal(stored(X).worst_entry(), (23, 4, value))
