"""Which estimators and attributes a model file holds, under the names that the format gives them.

The keys of INTERNALS are fixed for good. If an attribute is renamed, only its value there changes.
"""

import inspect
import json
import math
import re
from dataclasses import fields
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import RegressorMixin

import fastconvex

from ...encoding.encoding import Column, Encoding
from ...estimators.pickling import PlainlyPickled

INTERNALS = {
    "inference": "_inference",
    "sigmoids": "_sigmoids",
    "support": "_support",
    "stacked_coef": "_coef",
    "stacked_intercept": "_intercept",
    "fallbacks": "_fallbacks",
    "kernel_columns": "_columns",
    "norms": "_norms",
    "precedence": "_precedence",
    "descents": "_memories",
    "paths": "_paths",
}
MOST_COEFFICIENTS = 2**29  # no release has fitted more, but a small sparse matrix can declare any shape
PUBLIC = re.compile(r"[A-Za-z]\w*_")


class Unknown(Exception):
    """Its message names something in a file that a later release may have added."""


def estimator_class(name: str) -> Any:
    """The public estimator of that name, or None."""
    kind = getattr(fastconvex, name) if name in dir(fastconvex) and name[0].isupper() else object
    return kind if issubclass(kind, PlainlyPickled) else None


def is_ours(model: object) -> bool:
    return estimator_class(type(model).__name__) is type(model)


def state_of(model: Any, support_vectors: bool) -> dict[str, Any]:
    attributes = vars(model)
    if attributes.get("_support") is not None:
        attributes = attributes | {"_support": model._support_to_save(support_vectors)}
    state = {name: value for name, value in attributes.items() if PUBLIC.fullmatch(name)}
    state.pop("encoding_", None)  # it has its own place in the file
    return state | {field: attributes[name] for field, name in INTERNALS.items() if name in attributes}


def restored(name: str, arguments: dict[str, Any], state: dict[str, Any]) -> Any:
    """The estimator. An argument that was added after the file was written takes its default."""
    if (kind := estimator_class(name)) is None:
        raise Unknown(f"the estimator {name!r}")
    if extra := arguments.keys() - inspect.signature(kind).parameters.keys():
        raise Unknown(f"the argument {min(extra)!r} of {name}")
    model = kind(**arguments)
    for field, value in state.items():
        if not PUBLIC.fullmatch(field) and field not in INTERNALS:
            raise Unknown(f"the attribute {field!r} of {name}")
        vars(model)[INTERNALS.get(field, field)] = value
    if state:
        _check_shapes(model)
    return model


def _check_shapes(model: Any) -> None:
    """Native code reads the coefficients without checking their shapes."""
    if not isinstance(getattr(model, "has_offset_", False), bool):
        raise ValueError("its has_offset_ is neither true nor false")
    if isinstance(model, RegressorMixin):
        coef = model.coef_[None] if model.coef_.ndim == 1 else model.coef_
        intercept, rows = model.intercept_, max(coef.shape[0], 1) if model._takes_several_outputs else 1
    elif hasattr(model, "estimators_"):
        count = len(model.classes_)
        rows = count * (count - 1) // 2 if hasattr(model, "_precedence") else count
        rows = 1 if count == 2 and not getattr(model, "multilabel_", False) else rows
        if len(model.estimators_) != rows:
            raise ValueError("its members and classes do not fit together")
        if model._coef is None:  # the members predict, and each has been checked
            return
        coef, intercept = model._coef, model._intercept
    else:
        coef, intercept, count = model.coef_, model.intercept_, len(model.classes_)
        rows = 1 if count == 2 else count
    width = getattr(model, "n_features_in_", coef.shape[1])
    if coef.shape != (rows, width) or np.shape(intercept) not in ((rows,), ()):
        raise ValueError("its coefficients, intercepts and classes or outputs do not fit together")
    if rows * width > MOST_COEFFICIENTS and sp.issparse(coef):
        raise ValueError(f"it declares {rows * width:,} coefficients")
    if not np.isfinite(coef.data if sp.issparse(coef) else coef).all() or not np.isfinite(intercept).all():
        raise ValueError("its coefficients are not all finite")


def restored_encoding(given: dict[str, Any]) -> Encoding:
    for kind, part in [(Encoding, given), *((Column, column) for column in given["columns"])]:
        if extra := part.keys() - {field.name for field in fields(kind)}:
            raise Unknown(f"the field {min(extra)!r} of an encoding")
    encoding = Encoding.from_json(json.dumps(given))
    for column in encoding.columns:
        _check_column(column)
    names = encoding.offset_columns
    if not isinstance(encoding.has_numeric_target, bool) or not all(isinstance(name, str) for name in names):
        raise ValueError("its encoding of the target or the offset makes no sense")
    if encoding.columns and sum(column.width for column in encoding.columns) != encoding.n_features:
        raise ValueError("its encoding's columns do not add up to its features")
    return encoding


def _check_column(column: Column) -> None:
    words, idf = column.vocabulary or (), column.idf or ()
    spellings = {column.name, *words, *(word for word in column.categories or () if word is not None)}
    if (
        not all(isinstance(word, str) for word in spellings)
        or not math.isfinite(column.fill or 0)
        or not math.isfinite(column.deviation or 0)
        or len(words) != len(idf)
        or not all(0 < weight < 1e100 for weight in idf)
    ):
        raise ValueError(f"its encoding of the column {column.name!r} makes no sense")
