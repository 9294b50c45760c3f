"""Evaluates a classifier or a regressor on labelled data."""

from collections.abc import Iterable
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any

from ...io.files.errors import naming
from ...io.readers.reader import Piece
from ..classifier import Classifier
from ..regressor import Regressor
from .auc import MOST_SCORES, RECORD_BYTES
from .classification import ClassificationMetrics
from .regression import RegressionMetrics


def evaluation(
    fitted: Classifier | Regressor, pieces: Iterable[Piece], source: str, folder: str | None = None
) -> dict[str, Any]:
    """The metrics by name. `source` names the data in errors, and `folder` holds the AUC's scratch file."""
    with naming(folder or gettempdir()), SpooledTemporaryFile(MOST_SCORES * RECORD_BYTES, dir=folder) as file:
        metrics = (
            RegressionMetrics(fitted, source)
            if isinstance(fitted, Regressor)
            else ClassificationMetrics(fitted, source, file)
        )
        for piece in pieces:
            if piece.offsets is None and getattr(fitted.model, "has_offset_", False):
                raise ValueError(
                    f"The model was fitted with an offset, so {source} needs one too. Name its column with "
                    "--offset or --exposure."
                )
            if piece.y is None:
                raise ValueError(f"{source} has no labels. If they are in a column, name it with --target.")
            metrics.add(piece.X, piece.y, piece.weights, piece.offsets)
        return metrics.results()
