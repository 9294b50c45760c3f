"""What every source of blocks must do, and what a response does to rows, against arrays in memory."""

import numpy as np
import pytest
import scipy.sparse as sp
from in_blocks import as_dask, sorted_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.class_weight import compute_sample_weight

from fastconvex.data.checks.response import checked_response
from fastconvex.data.design import Design
from fastconvex.data.moments import moments_of
from fastconvex.data.sources import source_of
from fastconvex.data.sources.sample import importance_sample
from fastconvex.data.sources.scan import scan
from fastconvex.data.storage import storage_for
from fastconvex.runtime.workers import Workers

NAMES, N_ROWS = np.array(["pear", "fig", "apple", "date"]), 900
X, CODES = sorted_table(N_ROWS, classes=4, sparse=True)
X, Y = X.toarray(), NAMES[CODES]
WEIGHTS = np.where(Y == "date", 0, np.arange(N_ROWS) % 4 / 2)  # one class and many rows have none
COUNTED = np.flatnonzero(WEIGHTS)


@pytest.fixture(params=[np.asarray, sp.csr_array])
def matrix(request):
    return request.param(X)


@pytest.fixture(params=["stream", "dask"])
def source(request, matrix, streamed):
    given = (streamed(matrix, Y), None) if request.param == "stream" else as_dask(matrix, Y)
    return source_of(*given, WEIGHTS)


def dense(storage):
    return Design(storage, False, Workers()).dense_rows()[:, :-1]


def names_of(response):
    return response.classes[response.present][response.labels]


def assert_has_every_row_once(blocks):
    assert len(blocks) > 2
    assert_array_equal(np.sort(np.concatenate([block.rows for block in blocks])), np.arange(N_ROWS))
    for block in blocks:
        assert_array_equal(dense(block.storage), X[block.rows])
        assert_array_equal(names_of(block.response), Y[block.rows])
        assert_array_equal(block.response.weights, WEIGHTS[block.rows])


def test_a_pass_gives_every_row_once_and_in_order(source):
    with Workers(2) as workers:
        blocks = source._map_reduce(lambda block: [block], workers)
    assert_has_every_row_once(blocks)
    assert_array_equal(np.concatenate([block.rows for block in blocks]), np.arange(N_ROWS))


def test_a_shuffled_pass_gives_every_row_once_and_mixes_the_classes(matrix, streamed):
    dataset = scan(source_of(streamed(matrix, Y), None, WEIGHTS), None, Workers())
    blocks = list(dataset.shuffled(np.random.default_rng(0)))
    assert_has_every_row_once(blocks)
    assert all(len(set(block.response.labels)) == 4 for block in blocks)


def class_sums(storage, response):
    by_class = np.eye(len(response.present))[response.labels] * response.weights[:, None]
    return Design(storage, False, Workers(), response.rows).rmatvec(by_class)[:-1]


@pytest.mark.parametrize("class_weight", [None, "balanced", {"fig": 3.0, "pear": 0.5}])
def test_blocks_give_the_sums_of_an_array(source, matrix, class_weight):
    present, weights = ["apple", "fig", "pear"], WEIGHTS.copy()
    if class_weight == "balanced":
        for name in present:
            weights[Y == name] *= WEIGHTS.sum() / 3 / WEIGHTS[Y == name].sum()
    else:
        weights *= compute_sample_weight(class_weight, Y)
    by_class = (Y[:, None] == present) * weights[:, None]
    dataset = scan(source, class_weight, Workers())
    response = checked_response(Y, WEIGHTS, class_weight, N_ROWS)
    assert (dataset.n_rows, dataset.n_weighted_rows, dataset.n_columns) == (N_ROWS, len(COUNTED), 5)
    for each in response, dataset.summary:
        assert each.classes[each.present].tolist() == present
        assert_allclose(each.class_totals, by_class.sum(axis=0))
    assert_allclose(class_sums(storage_for(matrix), response), X.T @ by_class)
    assert_allclose(
        dataset.map_reduce(lambda block: class_sums(block.storage, block.response)), X.T @ by_class
    )
    means = np.average(X, axis=0, weights=WEIGHTS)  # class weights do not count
    deviations = np.average((X - means) ** 2, axis=0, weights=WEIGHTS) ** 0.5
    deviations[0] = 1  # the column is constant in the rows with weight
    for moments in dataset.moments(X[0]), moments_of(storage_for(matrix), response, Workers()):
        assert_allclose([moments.means, 1 / moments.scale(None)], [means, deviations])


def test_a_sample_has_true_rows_and_about_the_weight_of_all(source):
    dataset = scan(source, None, Workers())
    whole, _ = importance_sample(dataset, N_ROWS, intercept=True)
    assert_array_equal(whole.rows, COUNTED)
    assert_array_equal(whole.response.weights, WEIGHTS[COUNTED])
    sample, _ = importance_sample(dataset, 300, intercept=True)
    assert 200 < len(sample.rows) < 400
    assert_array_equal(dense(sample.storage), X[sample.rows])
    assert_array_equal(names_of(sample.response), Y[sample.rows])
    assert_allclose(sample.response.class_totals, whole.response.class_totals, rtol=0.2)


def test_an_error_names_the_row_in_the_whole_data(source):
    def refuse_last_row(block):
        if block.rows[-1] == N_ROWS - 1:
            raise ValueError(f"at row {len(block.rows) - 1}")

    with pytest.raises(ValueError, match=f"^at row {N_ROWS - 1}$"):
        source._map_reduce(refuse_last_row, Workers())


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("rows", [[], [0, 4], [899, 1, 1, 302], list(range(N_ROWS))])
def test_a_response_takes_the_rows_that_have_weight(weights, rows):
    taken = checked_response(Y, weights, None, N_ROWS).take(np.array(rows, np.int64), N_ROWS)
    kept = [row for row in rows if weights is None or weights[row]]
    assert taken.rows.tolist() == kept
    assert_array_equal(names_of(taken), Y[kept])
    assert_array_equal(taken.classes[taken.present], np.unique(Y[kept]))
    assert taken.weights is None if weights is None else taken.weights.tolist() == weights[kept].tolist()
    assert_array_equal(taken.classes[taken.with_every_class().labels], Y[kept])
    filled = taken.with_every_row(N_ROWS)
    assert_array_equal(np.flatnonzero(filled.weights), np.unique(kept))
    assert_array_equal(names_of(filled)[kept], Y[kept])
