"""The target of a table or a stream, as a regressor or a classifier needs it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats
from ..runtime.messages import listed
from .encoder import TRUTHS
from .encoding import Encoding
from .spelling import Marks, amount_in, marks_shown

FEW_CLASSES = 20


def as_numbers(labels: NDArray[Any], encoding: Encoding) -> Floats:
    """The target as floats. A reader takes a few recurring values, such as `0,5` and `1,0`, for labels."""
    if labels.dtype.kind not in "OU":
        return np.asarray(labels, np.float64)
    distinct = dict.fromkeys(words := labels.tolist())
    marks = Marks(encoding.decimal, True) if encoding.decimal else marks_shown(distinct)
    marks = marks or Marks(".", False)
    numbers = {word: TRUTHS.get(word.casefold(), amount_in(word, marks)) for word in distinct}
    if others := [word for word, number in numbers.items() if number is None]:
        raise ValueError(
            f"A regression needs numbers, but {_named(encoding)} has {listed(others, 3)}. Name another "
            "column with target=, or list this one in numeric= (such cells then count as missing)."
        )
    return np.array([numbers[word] for word in words], np.float64)


def could_be_classes(numbers: NDArray[Any]) -> bool:
    """Whether a target that was read as numbers has only a few values, all whole."""
    return bool((numbers == np.rint(numbers)).all()) and len(np.unique(numbers)) <= FEW_CLASSES


def no_classes(encoding: Encoding) -> ValueError:
    escape = ", or list the column in categorical= if its values are classes" * bool(encoding.columns)
    return ValueError(
        f"A classifier needs classes, but {_named(encoding)} is continuous, or has too many values. "
        f"Fit a regressor, such as Ridge{escape}."
    )


def _named(encoding: Encoding) -> str:
    return "the target" if encoding.target is None else f"the target {encoding.target!r}"
