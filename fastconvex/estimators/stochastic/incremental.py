"""The input of `partial_fit`, which sees only a part of the rows and perhaps of the classes."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...data.checks.arrays import checked_labels, checked_weights
from ...data.checks.response import offsets_by_row, with_offset
from ...data.response import Response, class_factors, encoded
from ...data.sources import source_of
from ...data.sources.base import Source
from ...encoding.matching import as_classes
from ..inputs.columns import named_encoding
from ..inputs.matching import Encoded, recoding


def parts_of(
    model: Any, X: Any, y: Any, sample_weight: Any, offset: Any
) -> Iterator[tuple[Any, Any, Any, Any]]:
    """Yield X, y, weights and offsets: once for data in memory, and block by block for a stream."""
    if not isinstance(X, Source):
        yield X, y, sample_weight, offset
        return
    stream: Any = source_of(X, y, sample_weight)
    is_first, start = not hasattr(model, "classes_"), 0
    is_by_row = offset is not None and not np.isscalar(offset)
    offset = offsets_by_row(offset, stream.shape[0]) if is_by_row else offset
    with nullcontext(None) if is_first else recoding(model, stream) as recode:
        for block, labels in stream.pieces():
            rows = slice(start, start := start + len(labels))
            weights = None if stream.sample_weight is None else stream.sample_weight[rows]
            if weights is None or weights.any():
                encoding = stream.encoding if is_first else named_encoding(model) or stream.encoding
                y = labels if is_first else as_classes(labels, model.classes_)
                own = offset[rows] if is_by_row else offset
                yield Encoded(recode(block) if recode else block, encoding), y, weights, own


def all_classes(model: Any, given: ArrayLike | None) -> NDArray[Any]:
    """The classes that the user has declared, which must agree with those of earlier calls."""
    known = getattr(model, "classes_", None)
    if given is None:
        if known is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return known
    classes = np.unique(checked_labels(given, len(np.asarray(given))))
    if known is not None and classes.tolist() != known.tolist():
        raise ValueError(f"classes={classes.tolist()} is not the same as before, {known.tolist()}.")
    if len(classes) < 2:
        raise ValueError(f"classes={classes.tolist()}, but a classifier needs at least 2 classes.")
    return classes


def response_of_part(
    y: Any, sample_weight: Any, offset: Any, class_weight: Any, n_rows: int, classes: NDArray[Any]
) -> Response:
    """The response for one part of the data, which may lack some of the classes."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        raise ValueError(
            "class_weight 'balanced' is not supported for partial_fit, which never sees all the labels. "
            "Pass a dict of weights, as from sklearn.utils.class_weight.compute_class_weight."
        )
    names, codes = encoded(checked_labels(y, n_rows))
    position_of = {name: position for position, name in enumerate(classes.tolist())}
    if unknown := [name for name in names.tolist() if name not in position_of]:
        raise ValueError(f"y has the labels {unknown}, which are not in classes={classes.tolist()}.")
    labels = np.array([position_of[name] for name in names.tolist()], np.int32)[codes]
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    factors = None if class_weight is None else class_factors(class_weight, classes, np.ones(len(classes)))
    return with_offset(Response.of(classes, labels, weights), offset).with_class_factors(factors)
