"""Synthetic data for the large-data benchmarks, made a piece at a time and sorted by class."""

import shutil
import tempfile

import duckdb
import numpy as np
import scipy.sparse as sp

import fastconvex as fc

COLUMNS, WORDS, WORDS_PER_ROW = 100, 50_000, 80
PIECE_ROWS = 50_000


def labels(start, stop, rows, classes=2):
    """The first class has 60% of the rows, and the others share the rest."""
    return np.searchsorted(np.linspace(0.6 * rows, rows, classes), np.arange(start, stop), "right")


def dense_rows(start, stop, rows, classes=2):
    """Correlated columns with offsets, and scales over three decades. The classes overlap."""
    shared, own = np.random.default_rng(0), np.random.default_rng([1, start])
    X = own.standard_normal((stop - start, COLUMNS))
    X += own.standard_normal((stop - start, 5)) @ shared.standard_normal((5, COLUMNS))
    X += (0.16 * shared.standard_normal((classes, COLUMNS)))[labels(start, stop, rows, classes)]
    X += shared.uniform(-3, 3, COLUMNS)
    X *= np.logspace(-1, 2, COLUMNS)
    return X


def sparse_rows(start, stop, rows, classes=2):
    """Texts of unit length with Zipf's word frequencies. Each class avoids some words."""
    own, n_rows = np.random.default_rng([2, start]), stop - start
    words = (10 * (WORDS / 10 + 1) ** own.random((n_rows, WORDS_PER_ROW)) - 10).astype(np.int32)
    is_avoided = np.random.default_rng(0).random((classes, WORDS)) < 0.5
    kept = ~is_avoided[labels(start, stop, rows, classes)[:, None], words] | (own.random(words.shape) < 0.7)
    starts = np.append(0, kept.sum(axis=1).cumsum())
    X = sp.csr_array((np.ones(starts[-1]), words[kept], starts), shape=(n_rows, WORDS))
    X.sum_duplicates()
    X.data = (X.data / np.repeat(np.sqrt(X.power(2).sum(axis=1)), np.diff(X.indptr))).round(7)
    return X


def spans(rows, length=PIECE_ROWS):
    return [(start, min(start + length, rows)) for start in range(0, rows, length)]


def write(path, rows, classes=2):
    """A dense table as .npy or .csv, with the label last, or sparse texts as .svm."""
    with open(path, "wb") as file, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        if path.suffix == ".npy":
            header = {"descr": "<f8", "fortran_order": False, "shape": (rows, COLUMNS + 1)}
            np.lib.format.write_array_header_1_0(file, header)
        for start, stop in spans(rows):
            y, piece = labels(start, stop, rows, classes), f"{folder}/piece"
            if path.suffix == ".npy":
                file.write(np.column_stack([dense_rows(start, stop, rows, classes), y]).data)
                continue
            if path.suffix == ".csv":
                columns = dense_rows(start, stop, rows, classes).round(5).T.copy()
                table = {f"x{place}": column for place, column in enumerate(columns)} | {"label": y}
                database = duckdb.connect().execute("SET enable_progress_bar = false")
                database.register("rows", table).table("rows").write_csv(piece, header=start == 0)
            else:
                fc.write_svmlight(sparse_rows(start, stop, rows, classes), y, piece)
            with open(piece, "rb") as written:
                shutil.copyfileobj(written, file)
