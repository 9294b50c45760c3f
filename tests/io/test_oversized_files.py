"""Small files that declare much. Each is refused, or read, with little memory."""

import io
import json
import struct
import sys
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest
from samples import table

import fastconvex as fc
from fastconvex.io.files import compression

X, Y = table(20, 3)


@contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def declaring(shape, dtype="<f8"):
    text = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text


def zipped(members, compression=zipfile.ZIP_STORED, sizes=None):
    """`sizes` are what its directory claims."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
        for name, size in (sizes or {}).items():
            archive.getinfo(name).file_size = size
            if compression == zipfile.ZIP_STORED:
                archive.getinfo(name).compress_size = size
    return content.getvalue()


ARRAYS = {
    "huge": declaring((10**8, 3)) + bytes(99),
    "overflowing": declaring((2**62, 2**62)),
    "negative": declaring((-(10**8), -3)),
    "empty rows": declaring((10**15, 0)),
    "empty cells": declaring((10**15, 3), "<U0"),
    "huge cells": declaring((1, 3), "<U500000000"),
    "huge header": b"\x93NUMPY\x02\x00\xff\xff\xff\xff{",
    "deep header": declaring("-" * 9000 + "1"),
}


@pytest.fixture
def members(tmp_path):
    fc.save(fc.LinearSVC().fit(X, Y), tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def refuses(tmp_path):
    def check(read, content, cause=""):
        (tmp_path / "bad").write_bytes(content)
        with little_memory(), pytest.raises(ValueError, match=f"bad is damaged.*{cause}"):
            read(tmp_path / "bad")

    return check


def with_state(members, encoding=None, **state):
    manifest = json.loads(members["model.json"])
    manifest["model"]["state"] |= state
    return members | {"model.json": json.dumps(manifest | {"encoding": encoding})}


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_larger_than_its_file(refuses, members, name):
    refuses(fc.load, zipped(members | {"arrays/0.npy": ARRAYS[name]}))
    refuses(fc.read_table, ARRAYS[name])
    refuses(fc.read_table, zipped({"X.npy": ARRAYS[name], "y.npy": npy(Y)}))
    refuses(fc.stream, zipped({"X.npy": npy(X), "y.npy": ARRAYS[name]}, zipfile.ZIP_DEFLATED))


def test_a_member_larger_than_its_archive(refuses, members):
    huge, size = ARRAYS["huge"], 24 * 10**8 + len(ARRAYS["huge"]) - 99
    refuses(fc.load, zipped(members | {"arrays/0.npy": huge}, sizes={"arrays/0.npy": size}), "room")
    refuses(fc.load, zipped(members, sizes={"model.json": size}), "room")
    refuses(fc.read_table, zipped({"X.npy": huge, "y.npy": npy(Y)}, sizes={"X.npy": size}), "zip bomb")
    short = {"X.npy": npy(X)[:-8], "y.npy": npy(Y)}
    refuses(fc.read_table, zipped(short, zipfile.ZIP_DEFLATED, {"X.npy": len(npy(X))}), "smaller")


def test_a_compressed_model(refuses, members):
    padded = members | {"model.json": members["model.json"] + b" " * 30_000_000}
    refuses(fc.load, zipped(padded, zipfile.ZIP_DEFLATED), "compressed")


def test_one_array_named_many_times(refuses, members):
    members = with_state(members, extra_=[{"type": "array", "file": "large"}] * 1000)
    refuses(fc.load, zipped(members | {"large": npy(np.zeros(10**5))}), "room")


def test_a_huge_width_that_takes_no_room(refuses, members):
    empty = {"type": "csr_matrix", "data": [], "indices": [], "indptr": [0, 0], "shape": [1, 10**12]}
    refuses(fc.load, zipped(with_state(members, coef_=empty, n_features_in_=10**12)), "coefficients")
    encoding = {"n_features": 10**12, "columns": [], "labels": []}
    refuses(fc.load, zipped(with_state(members, encoding)), "features")


@pytest.mark.parametrize("opening", ["[", '{"a":', '["]\\"]",'])
def test_deep_nesting_under_any_recursion_limit(refuses, members, opening):
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(10**6)
    try:
        refuses(fc.load, zipped(members | {"model.json": opening * 100_000}), "levels deep")
    finally:
        sys.setrecursionlimit(usual)


def test_brackets_in_a_label_are_not_nesting(tmp_path):
    labels = np.array(["\\", '"' + "[" * 500], object)
    fc.save(fc.LinearSVC().fit(X, labels[Y]), tmp_path / "model")
    assert fc.load(tmp_path / "model").classes_.tolist() == sorted(labels)


def test_an_archive_of_zeros_is_read_only_up_to_a_size(refuses, tmp_path, monkeypatch):
    zeros = {"X.npy": npy(np.zeros((20, 50_000))), "y.npy": npy(Y)}
    (tmp_path / "zeros").write_bytes(content := zipped(zeros, zipfile.ZIP_DEFLATED))
    assert fc.read_table(tmp_path / "zeros").X.shape == (20, 50_000)
    monkeypatch.setattr(compression, "INFLATED_FREELY", 1000)
    refuses(fc.read_table, content, "zip bomb")
    np.savez_compressed(tmp_path / "ones.npz", X=np.eye(300), y=np.arange(300), unused=np.zeros(10**6))
    assert fc.read_table(tmp_path / "ones.npz").X.trace() == 300


def test_what_numpy_never_writes_is_not_unpacked(refuses):
    refuses(fc.read_table, zipped({"X.npy": npy(X), "y.npy": npy(Y)}, zipfile.ZIP_BZIP2), "compressed")
    refuses(fc.read_table, zipped({"X.npy": npy(X) + bytes(9), "y.npy": npy(Y)}), "too large")


@pytest.mark.parametrize("shape", [[1, -1], [1, np.inf], [1, np.nan], np.ones(3_000_000, "i1")], ids=len)
def test_a_sparse_matrix_with_an_unsound_shape(read, shape):
    parts = {"data": [1.0], "indices": [0], "indptr": [0, 1], "shape": shape, "y": [1]}
    content = zipped({f"{name}.npy": npy(part) for name, part in parts.items()})
    with little_memory(), pytest.raises(ValueError, match="damaged"):
        read(content)


def test_a_matrix_of_countless_columns_and_no_rows(read):
    with little_memory(), pytest.raises(ValueError, match="no rows"):
        read(declaring((0, 10**12)))
