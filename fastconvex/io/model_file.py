"""`save` and `load`. A model file is a zip of JSON and .npy arrays: see docs/model-format.md."""

import json
from dataclasses import asdict
from typing import IO, Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from .. import __version__
from .atomic import replacing
from .choices import FilePath
from .encoding import Encoding, checked_encoding
from .model_schema import Unknown, is_ours
from .model_values import Packer, unpacked

FORMAT = "fastconvex-model"
VERSION = 1
MANIFEST = "model.json"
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


def save(model: Any, path: FilePath, *, encoding: Encoding | None = None) -> None:
    """Write an estimator, fitted or not, to a file that every later release opens.

    The file holds no code, and it replaces an older one only when it is complete.

    Parameters
    ----------
    model : any of fastconvex's estimators
    path : str or path
    encoding : optional
        The `encoding` of the table or stream that the model was fitted to, so that other files can be
        read into the same columns. By default a loaded model keeps its `encoding_`.
    """
    if not is_ours(model):
        raise ValueError(f"save takes one of fastconvex's own estimators, not a {type(model).__name__}.")
    encoding = checked_encoding(encoding) or getattr(model, "encoding_", None)
    if encoding and encoding.n_features != getattr(model, "n_features_in_", encoding.n_features):
        raise ValueError(
            f"The encoding gives {encoding.n_features} features, but the model has {model.n_features_in_}."
        )
    with replacing(path) as file, ZipFile(file, "w") as archive:
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": f"fastconvex {__version__}",
            "model": Packer(archive).pack(model),
            "encoding": encoding and asdict(encoding),
        }
        archive.writestr(ZipInfo(MANIFEST), json.dumps(manifest, allow_nan=False))


def load(path: FilePath) -> Any:
    """Read an estimator that `save` or `fastconvex train -o` wrote. Nothing in the file is run.

    If an encoding was saved with it, that is its `encoding_`. A file that is damaged, foreign or of a
    newer format raises a ValueError that says which.
    """
    with open(path, "rb") as file:
        if not file.peek(4).startswith(b"PK\x03\x04"):
            raise ValueError(f"{path} is not a fastconvex model file. {_what_instead(file.read(1))}".strip())
        try:
            return _model_in(file)
        except _Refusal as refusal:
            raise ValueError(f"{path} {refusal}") from None
        except Unknown as novelty:
            raise ValueError(
                f"{path} holds {novelty}, which fastconvex {__version__} does not know. If a newer release "
                "wrote it, upgrade fastconvex."
            ) from None
        except DAMAGE as error:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"{path} is damaged or cut short ({cause}).") from None


class _Refusal(Exception):
    pass


def _what_instead(start: bytes) -> str:
    return {b"": "It is empty.", b"\x80": "It looks like a pickle, which is never loaded."}.get(start, "")


def _model_in(file: IO[bytes]) -> Any:
    with ZipFile(file) as archive:
        if MANIFEST not in archive.namelist():
            raise _Refusal(f"is not a fastconvex model file: it has no {MANIFEST}.")
        if any(member.compress_type != ZIP_STORED for member in archive.infolist()):
            raise _Refusal("has compressed members, unlike any model file that this release can read.")
        manifest = json.loads(archive.read(MANIFEST))
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise _Refusal("is not a fastconvex model file.")
        if manifest["version"] > VERSION:
            raise _Refusal(
                f"has format version {manifest['version']}, from {manifest.get('written_by')}, which is "
                f"newer than the version {VERSION} that fastconvex {__version__} reads. Upgrade fastconvex."
            )
        model = unpacked(manifest["model"], archive)
    if not is_ours(model):
        raise ValueError("it holds no estimator")
    if manifest["encoding"] is not None:
        model.encoding_ = Encoding.from_fields(manifest["encoding"])
    return model
