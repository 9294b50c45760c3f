"""Input of unusual types is converted, or refused with a short message."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import table

import fastconvex as fc


@pytest.mark.parametrize("index_type", [np.int16, np.uint32, np.uint64])
def test_indices_of_any_integer_type_give_the_dense_model(index_type):
    """The kernels read only int32 and int64."""
    X, y = table()
    given = sp.csr_array(X)
    given.indices, given.indptr = given.indices.astype(index_type), given.indptr.astype(index_type)
    model, dense = (fc.LogisticRegression().fit(each, y) for each in (given, X))
    assert_allclose(model.decision_function(given), dense.decision_function(X), atol=1e-6)
    assert given.indices.dtype == index_type


def test_an_error_quotes_only_the_start_of_a_long_text():
    texts = ["word " * 1000, "other"]
    for X, y in (texts, [0, 1]), ([[0], [1]], texts):
        with pytest.raises(ValueError, match=r"must hold numbers: .* float: 'word word") as caught:
            fc.Ridge().fit(X, y)
        assert len(str(caught.value)) < 300
