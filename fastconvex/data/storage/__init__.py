"""The ways in which X is held in memory, and the table that chooses one for a matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...encoding.coded import CodedRows
from .base import Storage
from .coded import Coded
from .dense import Dense
from .sparse import Sparse

__all__ = ["Storage", "concatenate", "storage_for"]

# Each kind, with the types that it holds. It can `concatenate` the rows of any kind before it.
KINDS: dict[type[Storage], Any] = {Dense: np.ndarray, Coded: CodedRows, Sparse: sp.csr_array | sp.csr_matrix}


def storage_for(X: Any) -> Storage:
    """X must have passed `float_matrix`, or be as sound. It is neither read nor copied."""
    for kind, types in KINDS.items():
        if isinstance(X, types):
            return kind(X)
    raise TypeError(f"No storage holds a {type(X).__name__}.")


def concatenate(parts: Sequence[Storage]) -> Storage:
    """A copy of the parts' rows, in order."""
    return [kind for kind in KINDS if kind in map(type, parts)][-1].concatenate(parts)
