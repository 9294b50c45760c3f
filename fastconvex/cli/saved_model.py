"""A model file, and the encoding under which data is read for it."""

from dataclasses import replace
from typing import Any

from ..io.encoding import Column, Encoding
from ..io.model_file import load
from .metrics import plain_labels


def model_and_encoding(path: str) -> tuple[Any, Encoding]:
    """A model that was saved without an encoding takes numeric columns, by name if it knows their names."""
    model = load(path)
    if not hasattr(model, "classes_") or getattr(model, "multilabel_", False):
        raise ValueError(f"The model in {path} is not fitted, or it gives several labels to a row.")
    columns = tuple(map(Column, getattr(model, "feature_names_in_", ())))
    encoding = getattr(model, "encoding_", None) or Encoding(model.n_features_in_, columns)
    return model, replace(encoding, labels=encoding.labels or tuple(plain_labels(model.classes_)))
