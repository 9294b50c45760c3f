import io

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from fastconvex.io.readers import numpy_reader

X = np.random.default_rng(0).integers(-3, 4, (23, 4)).astype(float)
Y = np.arange(23) % 3
CSR = sp.csr_array(X)
PARTS = {"data": CSR.data, "indices": CSR.indices, "indptr": CSR.indptr, "shape": CSR.shape, "y": Y}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(numpy_reader, "PIECE_CELLS", 30)


def saved(save, *arrays, **named):
    save(content := io.BytesIO(), *arrays, **named)
    return content.getvalue()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4", "f2", "i1"])
def test_a_matrix_has_its_labels_in_the_last_column(read, dtype, order):
    table = read(saved(np.save, np.c_[X, Y].astype(dtype, order)), name="rows.npy")
    assert_array_equal(table.X, X.astype("f4" if dtype == "f4" else "f8"), strict=True)
    assert_array_equal(table.y, Y)


def test_a_later_matrix_may_lack_the_labels(read):
    encoding = read(saved(np.save, np.c_[Y, X]), "column1").encoding
    labelled, bare = (read(saved(np.save, array), encoding=encoding) for array in (np.c_[Y, X], X))
    assert_array_equal([labelled.X, bare.X], [X, X])
    assert (labelled.y.tolist(), bare.y) == (Y.tolist(), None)
    with pytest.raises(ValueError, match="has 2 features, where 4 are expected"):
        read(saved(np.save, X[:, :2]), encoding=encoding)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(read, save):
    names = np.array(["ash", "élm", "oak"])[Y]
    dense, sparse = read(saved(save, X=X, kind=names[:, None]), "kind"), read(saved(save, **PARTS))
    assert_array_equal([dense.X, sparse.X.toarray()], [X, X])
    assert (dense.y.tolist(), sparse.y.tolist()) == (names.tolist(), Y.tolist())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(np.save, Y), "2-dimensional"),
        (saved(np.save, X[:0]), "no rows"),
        (saved(np.save, X[:, :0]), "a column of features and one of labels"),
        (saved(np.save, X)[:-1], "cut short"),
        (saved(np.save, X)[:30], "not a valid NumPy array"),
        (saved(np.save, X.astype(object)), "type object"),
        (saved(np.save, X * 1j), "type complex"),
        (saved(np.save, np.r_[X, [[1, np.nan, 1, 1]]]), "NaN or infinity in the features of row 23"),
        (saved(np.save, np.r_[X, [[1, 1, 1, np.inf]]]), "in the label of row 23"),
        (saved(np.savez, **PARTS | {"data": np.r_[CSR.data[1:], np.nan]}), "features of row 22"),
        (saved(np.savez, X, Y), "no array 'y' of labels. It holds arr_0, arr_1"),
        (saved(np.savez, X=X, y=Y[1:]), "23 rows, but its labels"),
        (saved(np.savez, X=X, y=Y)[:-30], "cannot be read"),
        (saved(np.savez, **PARTS, format="csc"), "not CSR"),
        (saved(np.savez, **PARTS | {"indices": CSR.indices + 1}), "damaged"),
        (saved(np.savez, **PARTS | {"indices": CSR.indices + 0.5}), "damaged"),
        (saved(np.savez, **PARTS | {"indptr": CSR.indptr[::-1]}), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(read, content, cause):
    with pytest.raises(ValueError, match=rf"arrays.*{cause}"):
        read(content, name="arrays")
