"""Python values to JSON and back. Each JSON object names its type, and arrays are separate files."""

import inspect
import io
import json
import math
import re
from collections.abc import Mapping
from itertools import accumulate
from typing import Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import model_selection

from ... import losses
from ...estimators.inputs.by_column import is_named_series
from ...estimators.pickling import Unsaved, from_plain_form, plain_form
from ...runtime.messages import warn
from ..readers.stored_array import read_header
from .schema import Unknown, is_ours, restored, state_of

SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
PLAIN_FORMS = ("history", "loss", "unsaved")  # not a user's loss, which is code, nor the encoding
DEEPEST = 100  # levels of JSON. A model has under 10, and 3 more for each wrapper around it


class Unsavable(ValueError):
    pass


class Packer:
    def __init__(self, archive: ZipFile, support_vectors: bool) -> None:
        self._archive, self._support_vectors, self._n_arrays = archive, support_vectors, 0

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if _is_series(value):  # as `penalty_factor` and `bounds` read it: by name, or else by place
            value = value.to_dict() if is_named_series(value) else value.to_numpy()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "text": str(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if (form := plain_form(value)) and form["type"] in PLAIN_FORMS:
            return {name: self.pack(item) for name, item in form.items()}
        if isinstance(value, list):
            return [self.pack(item) for item in value]
        if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
            return {"type": "objects", "items": self.pack(value.tolist())}
        if isinstance(value, np.ndarray):
            return {"type": "array", "file": self._stored(value)}
        if sp.issparse(value):
            X, kind = value.tocsr(), "csr_matrix" if sp.isspmatrix(value) else "csr_array"
            parts = {name: self.pack(getattr(X, name)) for name in ("data", "indices", "indptr")}
            return {"type": kind, **parts, "shape": self.pack([*X.shape])}
        if isinstance(value, tuple | range):
            return {"type": "tuple", "items": self.pack(list(value))}
        if isinstance(value, Mapping):
            return {"type": "dict", "items": [self.pack(list(pair)) for pair in value.items()]}
        if isinstance(value, np.random.RandomState):
            return {"type": "random_state", "state": self.pack(value.get_state(legacy=False))}
        if isinstance(value, np.random.Generator):
            return {"type": "generator", "state": self.pack(value.bit_generator.state)}
        return self._object(value)

    def _object(self, value: Any) -> dict[str, Any]:
        name = type(value).__name__
        if name in SPLITTERS and type(value) is getattr(model_selection, name):
            held = vars(value) | getattr(value, "cvargs", {})
            arguments = {key: self.pack(held[key]) for key in inspect.signature(type(value)).parameters}
            return {"type": "splitter", "class": name, "arguments": arguments}
        if not is_ours(value):
            raise Unsavable(
                f"A model file cannot hold a {type(value).__module__}.{name}: only fastconvex's own "
                "estimators, without subclasses, and plain values."
            )
        state = {field: self.pack(item) for field, item in state_of(value, self._support_vectors).items()}
        arguments = {key: self._argument(key, item) for key, item in value.get_params(deep=False).items()}
        return {"type": "estimator", "class": name, "arguments": arguments, "state": state}

    def _argument(self, name: str, value: Any) -> Any:
        try:
            return self.pack(value)
        except Unsavable:
            if name == "estimator":
                raise
        is_loss = isinstance(value, losses.Loss)
        description = repr(value) if is_loss else getattr(value, "__name__", type(value).__name__)
        warn(
            f"{name}={description} is code, which a model file never holds. The loaded model predicts as "
            f"before, but set {name} again to refit it."
        )
        return self.pack(Unsaved(description))

    def _stored(self, array: Any) -> str:
        name = f"arrays/{self._n_arrays}.npy"
        self._n_arrays += 1
        with self._archive.open(ZipInfo(name), "w", force_zip64=array.nbytes > 1 << 30) as member:
            np.save(member, array, allow_pickle=False)
        return name


def _is_series(value: Any) -> bool:
    return hasattr(value, "to_numpy") and hasattr(value, "to_frame") and np.ndim(value) == 1


class ArchiveReader:
    """The members of a model file. Reading them takes memory in proportion to the file's size."""

    def __init__(self, archive: ZipFile, size: int) -> None:
        if any(member.compress_type != ZIP_STORED for member in archive.infolist()):
            raise ValueError("it has compressed members, which save never writes")
        self._archive, self._unread = archive, size

    def json(self, name: str) -> Any:
        text = self._read(name).decode("utf-8-sig")
        if _depth(text) > DEEPEST:
            raise ValueError(f"{name} nests over {DEEPEST} levels deep")
        return json.loads(text)

    def array(self, name: str) -> NDArray[Any]:
        content = self._read(name)
        read_header(io.BytesIO(content), len(content), repr(name))
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)

    def _read(self, name: str) -> bytes:
        """Members that overlap, or one that is named again and again, could fill any memory."""
        member = self._archive.getinfo(name)
        self._unread -= max(member.file_size, member.compress_size)
        if self._unread < 0:
            raise ValueError("it declares more content than it has room for")
        return self._archive.read(member)


def _depth(text: str) -> int:
    """The nesting, found first because json's parser can overflow the stack at a high recursion limit."""
    outside_strings = "".join(re.sub(r"\\.", "", text).split('"')[::2])
    brackets = re.sub(r"[^][{}]+", "", outside_strings)
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0)


def unpacked(value: Any, members: ArchiveReader) -> Any:
    def inner(item: Any) -> Any:
        return unpacked(item, members)

    def named(items: dict[str, Any]) -> dict[str, Any]:
        return {name: inner(item) for name, item in items.items()}

    if not isinstance(value, dict):
        return list(map(inner, value)) if isinstance(value, list) else value
    match value["type"]:
        case "float":
            return float(value["text"])
        case "array":
            return members.array(value["file"])
        case "objects":
            return np.array(inner(value["items"]), dtype=object)
        case "csr_matrix" | "csr_array":
            parts = inner([value["data"], value["indices"], value["indptr"]])
            X = getattr(sp, value["type"])(tuple(parts), shape=tuple(value["shape"]))
            X.check_format()
            return X
        case "tuple":
            return tuple(inner(value["items"]))
        case "dict":
            return dict(inner(value["items"]))
        case kind if kind in PLAIN_FORMS and (kind != "loss" or value["name"] in losses.__all__):
            return from_plain_form(named(value))
        case "random_state":
            random = np.random.RandomState(_bit_generator(state := inner(value["state"])))
            random.set_state(state)
            return random
        case "generator":
            return np.random.Generator(_bit_generator(inner(value["state"])))
        case "splitter" if value["class"] in SPLITTERS:
            return getattr(model_selection, value["class"])(**named(value["arguments"]))
        case "estimator":
            return restored(value["class"], named(value["arguments"]), named(value["state"]))
    raise Unknown(f"a value of the type {value['type']!r}")


def _bit_generator(state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in BIT_GENERATORS:
        raise Unknown(f"the random generator {state['bit_generator']!r}")
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    if state["bit_generator"] == "MT19937" and not 0 <= state["state"]["pos"] <= 624:
        raise ValueError("its random generator is damaged")
    return bits
