"""Keeps the results of Dask tasks on disk, where there is no cluster to keep them."""

import pickle
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import dask


class Spool:
    """The results of tasks, in a private temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self._folder = Path(
            tempfile.mkdtemp(prefix="fastconvex-", dir=dask.config.get("temporary-directory"))
        )
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def kept(self, collections: list[list[Any]]) -> list[list[Any]]:
        """Runs the tasks once, together, and returns tasks that read their results."""
        writes = [
            [dask.delayed(_written)(part, self._folder / f"{i}-{j}") for j, part in enumerate(parts)]
            for i, parts in enumerate(collections)
        ]
        return [
            list(map(dask.delayed(_read), paths)) for paths in dask.compute(*writes, optimize_graph=False)
        ]


def _written(result: Any, path: Path) -> Path:
    with open(path, "wb") as file:
        pickle.dump(result, file, protocol=5)
    return path


def _read(path: Path) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)
