"""The base of results that a solver cannot change after this package has computed them."""

from typing import Any

import numpy as np


class Immutable:
    """Each attribute is set once, and an array becomes read-only."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise AttributeError(f"The {name} of a {type(self).__name__} cannot be changed.")
        if isinstance(value, np.ndarray):
            value.setflags(write=False)
        self.__dict__[name] = value
