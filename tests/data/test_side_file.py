"""A side file holds what an array would."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from platforms import WINDOWS

from fastconvex.data.sources.side_file import SideFile
from fastconvex.data.sources.temporary import TemporaryFile


@pytest.mark.parametrize("width", [1, 3, 40])
@pytest.mark.parametrize("arranged", [np.sort, np.copy])
def test_any_rows_come_back_as_they_were_written(tmp_path, monkeypatch, width, arranged):
    monkeypatch.setattr("fastconvex.data.sources.side_file.PAGE_BYTES", 256)
    monkeypatch.setattr("fastconvex.data.sources.side_file.GAP_BYTES", 32)
    random, file, array = np.random.default_rng(0), SideFile(tmp_path, 500, width), np.zeros((500, width))
    for count in 0, 1, 30, 500, 200:
        rows = arranged(random.permutation(500)[:count])
        array[rows] = random.normal(size=(count, width))
        file.write(rows, array[rows])
        assert_array_equal(file.read(wanted := arranged(random.permutation(500)[:400])), array[wanted])
    if WINDOWS:  # there, a temporary file keeps its name for as long as it is open
        del file
    assert not list(tmp_path.iterdir())


def test_threads_share_a_file_without_the_calls_that_windows_lacks(tmp_path, monkeypatch):
    for name in "preadv", "pwrite":
        monkeypatch.delattr(os, name, raising=False)
    rows, file = np.arange(64_000.0).reshape(64, -1), TemporaryFile(tmp_path)
    found = np.empty_like(rows)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: file.write(rows[i], i * rows[i].nbytes), range(64)))
        list(pool.map(lambda i: file.read_into(found[i], i * rows[i].nbytes), range(64)))
    assert_array_equal(found, rows)


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "pwrite", refuse, raising=False)
    with pytest.raises(OSError, match="No space") as caught:
        SideFile(tmp_path, 5, 1).write(np.arange(5), np.ones((5, 1)))
    assert caught.value.filename == str(tmp_path)
