"""Each row's offset, from the columns that were named as the offset or the exposure."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats
from .cells import Cells, MemoryOrigin, Origin
from .encoder import Encoder
from .encoding import Column, Encoding
from .frames import Frame
from .matching import places_of
from .spelling import number_text


def offsets_in(
    columns: dict[str, Cells], offset: str | None, exposure: str | None, origin: Origin
) -> Floats | None:
    """The offset plus the logarithm of the exposure. None if neither is named."""
    parts = []
    if offset is not None:
        cells = columns[offset]
        refuse_unless(np.isfinite(cells.numbers), offset, cells, origin, "offset", "a number")
        parts.append(cells.numbers)
    if exposure is not None:
        cells = columns[exposure]
        is_valid = np.isfinite(cells.numbers) & (cells.numbers > 0)
        refuse_unless(is_valid, exposure, cells, origin, "exposure", "a number above zero")
        parts.append(np.log(cells.numbers))
    return np.sum(parts, axis=0) if parts else None


def offsets_of_frame(encoding: Encoding, X: Any) -> Floats | None:
    """The offsets of a frame or records, or None if they lack a column that the encoding names."""
    frame, names = Frame(X), encoding.offset_columns
    if len(places := places_of(names, frame.names)) < len(names):
        return None
    origin = MemoryOrigin(Path(), np.arange(frame.n_rows))
    alone = replace(encoding, n_features=len(names), columns=tuple(map(Column, names)))
    given = {name: frame.column(place)[1] for name, place in places.items()}
    numbers = Encoder(alone, set(), in_memory=True).features(given, origin)
    columns = dict(zip(names, map(Cells, numbers.T), strict=True))
    return offsets_in(columns, encoding.offset, encoding.exposure, origin)


def refuse_unless(
    is_valid: NDArray[np.bool_], name: str, cells: Cells, origin: Origin, role: str, needed: str
) -> None:
    """Name the first invalid cell of a weight, offset or exposure. No mean can stand in for such a cell."""
    if not is_valid.all():
        place = int(is_valid.argmin())
        number, word = cells.numbers[place], [*cells.words, ""][cells.word_codes()[place]]
        cell = origin.cell(place, name, word if np.isnan(number) else number_text(float(number)))
        raise ValueError(f"{cell} is not a valid {role}. Every row needs {needed}.")
