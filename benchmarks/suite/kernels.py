"""One pass over X, beside a plain read of the same memory."""

from functools import partial

import numpy as np

from fastconvex._kernels import native
from fastconvex.data.design import Design
from fastconvex.data.storage import storage_for
from fastconvex.problem.classification import margin_loss
from fastconvex.runtime.workers import Workers

from . import synthetic


def one_pass(X, y):
    design, theta = Design(storage_for(X), True, Workers()), np.full((X.shape[1] + 1, 1), 0.01)
    return partial(design.loss_and_gradient, margin_loss("logistic", 2.0 * y - 1).kernel, theta)


def plain_read(X):
    return partial(np.bitwise_or.reduce, X.view(np.int64).ravel())


class Pass:
    params = ["rows", "columns", "float32", "sparse"], ["baseline", "avx2", "avx512", "neon"]
    param_names = "storage", "simd"

    def setup(self, storage, simd):
        if simd not in native.simd_levels():
            raise NotImplementedError  # asv's sign to skip
        native.force_simd_level(simd)
        X, y = synthetic.text(50_000) if storage == "sparse" else synthetic.scaled_table(200_000)
        X = np.asfortranarray(X) if storage == "columns" else X
        X = X.astype(np.float32) if storage == "float32" else X
        self.run = one_pass(X, y)

    def time_loss_and_gradient(self, *_):
        self.run()


class PlainRead:
    def setup(self):
        self.run = plain_read(synthetic.scaled_table(200_000)[0])

    def time_plain_read(self):
        self.run()
