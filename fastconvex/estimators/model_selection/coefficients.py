"""Compact storage for the coefficients of all the fits of a search: a bit mask and the nonzero values."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats

Point = tuple[int, ...]  # the indices of a fold, an l1_ratio and a C


class Coefficients(NamedTuple):
    """Each model is an array of shape (outputs, columns + 1), with the intercept last.

    The columns are those that the search ran on (see `narrowing.py`). Model files hold these fields by name.
    """

    grid: Point  # how many folds, l1_ratios and Cs
    model_shape: tuple[int, int]
    basis: Any  # a matrix from the search's columns to those of X, or None if they are the same
    is_nonzero: NDArray[np.uint8]  # for each point, one bit for each coefficient
    nonzeros: list[Floats]  # for each point of the flattened grid

    @classmethod
    def empty(cls, grid: Point, model_shape: tuple[int, int], basis: Any) -> Self:
        bits = np.zeros((*grid, -(-math.prod(model_shape) // 8)), np.uint8)
        return cls(grid, model_shape, basis, bits, [np.empty(0)] * math.prod(grid))

    def followed_by(self, later: "Coefficients") -> "Coefficients":
        """These coefficients, with those of `later` appended along the axis of C."""
        bits, parts = np.concatenate([self.is_nonzero, later.is_nonzero], axis=2), (self, later)
        nonzeros = [
            model
            for path in range(math.prod(self.grid[:2]))
            for part in parts
            for model in part.nonzeros[path * part.grid[2] : (path + 1) * part.grid[2]]
        ]
        return self._replace(grid=bits.shape[:3], is_nonzero=bits, nonzeros=nonzeros)

    def put(self, point: Point, coef: Floats, intercept: Floats) -> None:
        model = np.column_stack([coef, intercept])
        self.is_nonzero[point] = np.packbits(is_nonzero := model != 0)
        self.nonzeros[np.ravel_multi_index(point, self.grid)] = model[is_nonzero]

    def at(self, point: Point) -> Floats:
        """The model at a point of the grid, on the search's columns."""
        model = np.zeros(math.prod(self.model_shape))
        is_nonzero = np.unpackbits(self.is_nonzero[point], count=len(model)).view(bool)
        model[is_nonzero] = self.nonzeros[np.ravel_multi_index(point, self.grid)]
        return model.reshape(self.model_shape)

    def widened(self, model: Floats) -> tuple[Floats, Floats]:
        """The model's `coef_` and `intercept_`, on the columns of X."""
        coef = model[:, :-1] if self.basis is None else (self.basis @ model[:, :-1].T).T
        return np.ascontiguousarray(coef), model[:, -1].copy()

    def to_array(self, shape: tuple[int, ...]) -> Floats:
        """Every model, on the columns of X. `shape` may leave out the intercepts, and an axis of length 1."""
        array = np.empty((*self.grid, *shape[-2:]))
        for point in np.ndindex(self.grid):
            array[point] = np.column_stack(self.widened(self.at(point)))[:, : shape[-1]]
        return array.reshape(shape)
