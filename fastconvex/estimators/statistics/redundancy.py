"""Which columns add nothing to the intercept and the columns before them, so that a table leaves them out."""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats, Indices


class Redundancy(NamedTuple):
    columns: Indices
    aliases: Floats  # a column to each: a theta that is 1 there, and whose scores are all zero
    sizes: Floats  # of each, the length of the terms that cancel in those scores

    def without(self, theta: Floats) -> Floats:
        """The same model on the other columns."""
        return theta - self.aliases @ theta[self.columns]


def redundancy(gram: Floats, among: Indices | None = None) -> Redundancy:
    """By Gram-Schmidt, in the inner product of a Gram matrix whose last column is the constant one."""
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
