"""SciPy lets a matrix be given index arrays of any integer type, but the kernels read only two."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import table

import fastconvex as fc


@pytest.mark.parametrize("index_type", [np.int16, np.uint32, np.uint64])
def test_indices_of_any_integer_type_give_the_dense_model(index_type):
    X, y = table()
    given = sp.csr_array(X)
    given.indices, given.indptr = given.indices.astype(index_type), given.indptr.astype(index_type)
    model, dense = (fc.LogisticRegression().fit(each, y) for each in (given, X))
    assert_allclose(model.decision_function(given), dense.decision_function(X), atol=1e-6)
    assert given.indices.dtype == index_type
