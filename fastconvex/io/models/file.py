"""`save` and `load`. A model file is a zip of JSON and .npy arrays: see docs/model-format.md."""

import json
import os
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from sklearn.base import RegressorMixin

from ... import __version__
from ...encoding.encoding import Encoding, checked_encoding
from ...runtime.arguments import flag
from ...runtime.messages import printable
from ..files.choices import FilePath
from ..files.errors import naming
from ..files.output import writing
from .schema import Unknown, is_ours, restored_encoding
from .values import ArchiveReader, Packer, unpacked

FORMAT = "fastconvex-model"
VERSION = 2
MANIFEST = "model.json"
LONGEST_CAUSE = 300  # characters of an underlying error, which may quote any part of the file
# What zipfile, json, NumPy and the estimators raise when a part is missing or is of another kind.
DAMAGE = (
    BadZipFile,
    EOFError,
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RuntimeError,
)


def save(
    model: Any, path: FilePath, *, encoding: Encoding | None = None, support_vectors: bool = False
) -> None:
    """Write an estimator, fitted or not, to a file that every later release opens.

    The file holds no code, and it replaces an older one only when it is complete.

    Parameters
    ----------
    model : estimator
        Any estimator of fastconvex. Subclasses and pipelines are refused.
    path : str or path
        The file to write. The usual suffix is .fcm.
    encoding : Encoding, optional
        The recipe that turns columns into features. The default is the model's `encoding_`. A model has none
        after `fit(table.X, table.y)`, so give `table.encoding` then, and the loaded model knows its columns.
    support_vectors : bool, default=False
        Whether to save the `support_vectors_` of a two-class LinearSVM or LinearSVMCV, or of a wrapper's
        members. They are rows of the training data, and no prediction needs them.

    Examples
    --------
    >>> import fastconvex as fc
    >>> fc.save(fc.LinearSVM().fit([[0], [2]], ["no", "yes"]), "tiny.fcm")
    >>> fc.load("tiny.fcm").predict([[3]]).tolist()
    ['yes']
    """
    if not is_ours(model):
        raise ValueError(f"save takes one of fastconvex's own estimators, not a {type(model).__name__}.")
    encoding = checked_encoding(encoding) or getattr(model, "encoding_", None)
    if encoding:
        _check_width(encoding, model)
        encoding = encoding.for_regression() if isinstance(model, RegressorMixin) else encoding
    support_vectors = flag("support_vectors", support_vectors)
    with writing(path) as file:
        if file.isatty():
            raise ValueError(f"{path} is a terminal, and a model file is not text.")
        with ZipFile(file, "w") as archive:
            manifest = {
                "format": FORMAT,
                "version": VERSION,
                "written_by": f"fastconvex {__version__}",
                "model": Packer(archive, support_vectors).pack(model),
                "encoding": encoding and json.loads(encoding.json),
            }
            archive.writestr(ZipInfo(MANIFEST), json.dumps(manifest, allow_nan=False))


def load(path: FilePath) -> Any:
    """Read an estimator that `save` or `fastconvex train -o` wrote. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    estimator
        The model. If an encoding was saved with it, that is its `encoding_`.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model file, or has a newer format. The message says which.
    """
    with naming(path), open(path, "rb") as file:
        if not file.seekable():
            raise ValueError(f"{path} is a pipe or a terminal, and a model can be read only from a file.")
        if not file.peek(4).startswith(b"PK\x03\x04"):
            raise ValueError(f"{path} is not a fastconvex model file. {_what_instead(file.read(1))}".strip())
        try:
            return _model_in(file)
        except _Refusal as refusal:
            raise ValueError(f"{path} {printable(str(refusal))}") from None
        except Unknown as novelty:
            raise ValueError(
                f"{path} holds {novelty}, which fastconvex {__version__} does not know. If a newer release "
                "wrote it, upgrade fastconvex."
            ) from None
        except DAMAGE as error:
            cause = printable(f"{type(error).__name__}: {error}"[:LONGEST_CAUSE].rstrip("."))
            raise ValueError(f"{path} is damaged or cut short ({cause}).") from None


class _Refusal(Exception):
    pass


def _what_instead(start: bytes) -> str:
    return {b"": "It is empty.", b"\x80": "It looks like a pickle, which is never loaded."}.get(start, "")


def _model_in(file: IO[bytes]) -> Any:
    with ZipFile(file) as archive:
        if MANIFEST not in archive.namelist():
            raise _Refusal(f"is not a fastconvex model file: it has no {MANIFEST}.")
        members = ArchiveReader(archive, file.seek(0, os.SEEK_END))
        manifest = members.json(MANIFEST)
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise _Refusal("is not a fastconvex model file.")
        if manifest["version"] > VERSION:
            raise _Refusal(
                f"has format version {manifest['version']}, from {manifest.get('written_by')}, which is "
                f"newer than the version {VERSION} that fastconvex {__version__} reads. Upgrade fastconvex."
            )
        model = unpacked(manifest["model"], members)
    if not is_ours(model):
        raise ValueError("it holds no estimator")
    if manifest["encoding"] is not None:
        _set_encoding(restored_encoding(manifest["encoding"]), model)
    return model


def _set_encoding(encoding: Encoding, model: Any) -> None:
    """A wrapper's members share its encoding, which the file holds once."""
    _check_width(encoding, model)
    model.encoding_ = encoding
    for member in getattr(model, "estimators_", ()):
        if member is not None:
            _set_encoding(encoding, member)


def _check_width(encoding: Encoding, model: Any) -> None:
    if encoding.n_features != getattr(model, "n_features_in_", encoding.n_features):
        raise ValueError(
            f"The encoding gives {encoding.n_features} features, but the model has {model.n_features_in_}."
        )
