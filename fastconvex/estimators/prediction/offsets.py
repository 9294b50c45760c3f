"""Adds an offset to scores and turns them into predictions, in memory or lazily on Dask."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...data.checks.response import checked_offset
from ...data.sources import is_dask
from .blockwise import as_pandas
from .scores import Finish


def with_offset(scores: Any, offset: Any, finish: Finish, classes: NDArray[Any] | None) -> Any:
    """`finish(scores + offset)`, which is a Dask collection if the scores are. Rows match by position."""
    if not is_dask(scores):
        return _finished(finish, scores, offset.compute() if is_dask(offset) else offset)
    import dask
    import dask.array as da

    from ...data.sources.dask_rows import cut_like

    empty = finish(np.zeros((1, *scores.shape[1:])))[:0]
    pairs = list(zip(*cut_like(scores, offset), strict=True))
    if isinstance(scores, da.Array):
        tasks = [dask.delayed(partial(_finished, finish))(*pair) for pair in pairs]
        shapes = [(length, *empty.shape[1:]) for length in scores.chunks[0]]
        return da.concatenate(
            [da.from_delayed(*each, meta=empty) for each in zip(tasks, shapes, strict=True)]
        )
    import dask.dataframe as dd

    tasks = [dask.delayed(partial(_on_index, finish, classes))(*pair) for pair in pairs]
    return dd.from_delayed(tasks, as_pandas(empty, scores._meta.index, classes), verify_meta=False)


def _finished(finish: Finish, scores: Floats, offset: Any) -> NDArray[Any]:
    if not len(scores):
        return finish(np.zeros((1, *scores.shape[1:])))[:0]
    width = 1 if scores.ndim == 1 else scores.shape[1]
    return finish(scores + checked_offset(offset, len(scores), width).reshape(scores.shape))


def _on_index(finish: Finish, classes: NDArray[Any] | None, scores: Any, offset: Any) -> Any:
    return as_pandas(_finished(finish, scores.to_numpy(), offset), scores.index, classes)
