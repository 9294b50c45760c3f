"""Reads the training data, sets the held-out rows aside, and checks that the target suits the model."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import Any

from ...data.sources.block_cache import BlockCache
from ...encoding.encoding import Encoding
from ...encoding.targets import FEW_CLASSES, could_be_classes
from ...io.readers.pieces import read_pieces
from ...io.readers.reader import Piece
from ...io.stream import Stream
from ...io.table import Table, table_of
from ...runtime.messages import listed
from ..classifier import place_of_positive, plain_label
from ..console import progress
from ..files import choices_of, name_of
from ..parser import REGRESSORS
from .holdout import Holdout, TrainingPieces

SLICE_ROWS = 2**16
HELD_OUT_BYTES = 2**24  # held-out rows beyond this size are kept on disk


def training_data(
    options: argparse.Namespace, stack: ExitStack
) -> tuple[Table | Stream, Iterable[Piece] | None]:
    """The rows to fit, and the held-out rows, which can be read until `stack` is closed."""
    progress(f"reading {name_of(options.data)}")
    folder, is_regression = options.cache_dir, options.model in REGRESSORS
    holdout = options.holdout and Holdout(options.holdout, options.seed, by_class=not is_regression)
    roles = {name: getattr(options, name) for name in ("target", "categorical", "text", "weight")}
    if holdout:
        roles |= {"held_out": holdout.mark, "restart_held_out": holdout.restart}
    choices = choices_of(options, for_fit=True, has_numeric_target=is_regression, **roles)
    cache = BlockCache(folder) if options.stream else None  # first, so that a bad folder fails early
    with read_pieces(options.data, choices, spill=options.stream, folder=folder) as pieces:
        if is_regression:
            pieces.encoding = pieces.encoding.for_regression()
        else:
            _check_classes(pieces.encoding, pieces.n_rows, options.positive)
        split = None
        if holdout:
            file = stack.enter_context(SpooledTemporaryFile(HELD_OUT_BYTES, dir=folder))  # noqa: SIM115
            split = TrainingPieces(pieces, holdout, file)
        data = table_of(split or pieces) if cache is None else Stream(split or pieces, cache)
    if not is_regression:
        _check_numbers(data)
    if split and not split.n_held_out:
        raise ValueError(f"--holdout {options.holdout:g} sets none of the {pieces.n_rows:,} rows aside.")
    return data, split.held_out() if split else None


def pieces_of(data: Table | Stream) -> Iterator[Piece]:
    """The training rows again, a piece at a time."""
    start = 0
    for X, y in data.pieces() if isinstance(data, Stream) else _in_slices(*data):
        rows = slice(start, start := start + X.shape[0])
        weights, offsets = (
            None if each is None else each[rows] for each in (data.sample_weight, data.offset)
        )
        yield Piece(X, y, weights, offsets=offsets)


def _in_slices(X: Any, y: Any) -> Iterator[tuple[Any, Any]]:
    """Slices bound the memory of the metrics, which take several numbers for each row and class."""
    return ((X[k : k + SLICE_ROWS], y[k : k + SLICE_ROWS]) for k in range(0, len(y), SLICE_ROWS))


def _check_classes(encoding: Encoding, n_rows: int, positive: str | None) -> None:
    """Refuses a target that has too many labels, or lacks the positive one. The target may be a guess."""
    labels = encoding.labels
    if len(labels) > max(n_rows / 2, FEW_CLASSES):
        example = listed([str(labels[0])])
        raise ValueError(
            f"The target {encoding.target!r} does not look like classes: it has {len(labels):,} values in "
            f"{n_rows:,} rows, such as {example}. Name another column with --target."
        )
    if labels and positive is not None:
        place_of_positive(positive, list(map(plain_label, labels)))


def _check_numbers(data: Table | Stream) -> None:
    """Refuses a numeric target that looks like a measurement, since a regression was probably meant."""
    if isinstance(data, Stream):
        are_classes = data._has_classes or not data._has_targets
    elif data.encoding.has_numeric_target:
        are_classes = could_be_classes(data.y)
    else:
        are_classes = data.y is None or data.y.dtype.kind != "f" or not (data.y % 1).any()
    if not are_classes:
        target = "" if data.encoding.target is None else f" {data.encoding.target!r}"
        raise ValueError(
            f"The target{target} does not look like classes: it has fractions, or too many values. For a "
            f"regression, give --model, which may be {', '.join(REGRESSORS)}. Or name another column with "
            "--target."
        )
