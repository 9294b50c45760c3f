"""Finds the columns that are linear combinations of the intercept and of earlier columns."""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats, Indices


class Redundancy(NamedTuple):
    columns: Indices
    aliases: Floats  # for each of those columns, a null vector of the design that is 1 at that column
    sizes: Floats  # for each null vector, the norm of the terms that cancel in its scores

    def without(self, theta: Floats) -> Floats:
        """An equivalent theta, whose coefficients are zero on the redundant columns."""
        return theta - self.aliases @ theta[self.columns]


def redundancy(gram: Floats, among: Indices | None = None) -> Redundancy:
    """Find them by Gram-Schmidt on a Gram matrix whose last column is the constant.

    If `among` is given, only those columns are considered.
    """
    side = len(gram)
    order = np.append(side - 1, np.arange(side - 1) if among is None else among)
    lengths = np.sqrt(gram.diagonal()[order])
    lengths[lengths == 0] = 1
    gram = gram[np.ix_(order, order)] / lengths / lengths[:, None]
    basis, aliases = np.zeros_like(gram), dict[int, Floats]()
    for j in range(len(gram)):
        overlaps = basis[:j, :j] @ gram[j, :j]
        remainder = np.append(-overlaps @ basis[:j, :j], 1)
        if (residual := gram[j, j] - overlaps @ overlaps) > 500 * EPSILON * (remainder @ remainder):
            basis[j, : j + 1] = remainder / math.sqrt(residual)
        elif j:
            aliases[j] = np.zeros(side)
            aliases[j][order[: j + 1]] = remainder * lengths[j] / lengths[: j + 1]
    matrix = np.reshape([*aliases.values()], (-1, side)).T
    return Redundancy(order[[*aliases]], matrix, np.linalg.norm(matrix[order] * lengths[:, None], axis=0))
