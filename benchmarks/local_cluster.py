"""A Dask cluster of worker processes on loopback, and the synthetic table as arrays on it."""

from contextlib import contextmanager

import dask
import dask.array as da
import numpy as np
import sorted_tables
from distributed import Client, LocalCluster, wait


@contextmanager
def running(workers):
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health page, which stays on
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def table(rows, block_rows):
    """X and y, in the workers' memory."""
    spans, make = sorted_tables.spans(rows, block_rows), dask.delayed
    X = [
        da.from_delayed(make(sorted_tables.dense_rows)(a, b, rows), (b - a, sorted_tables.COLUMNS), float)
        for a, b in spans
    ]
    y = [da.from_delayed(make(sorted_tables.labels)(a, b, rows), (b - a,), np.int64) for a, b in spans]
    arrays = dask.persist(da.concatenate(X), da.concatenate(y))
    wait(arrays)
    return arrays
