"""A Cholesky factorisation that scales its matrix to a unit diagonal, and adds jitter until it succeeds."""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf

from ..._kernels.arrays import Floats


class Cholesky:
    """Solves with a symmetric matrix (which it overwrites) that may be badly scaled or singular."""

    def __init__(self, matrix: Floats) -> None:
        diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
        diagonal[diagonal <= 0] = 1
        self.scale = 1 / np.sqrt(diagonal)
        matrix *= self.scale
        matrix *= self.scale[:, None]
        for jitter in (1e-14, 1e-12, 1e-10, 1e-7, 1e-4, 1.0, len(matrix)):
            diagonal[:] = 1 + jitter
            self.lower, failed_at = dpotrf(matrix.T, lower=True, clean=False)
            if not failed_at:
                self.is_ill_conditioned = bool(self.lower.diagonal().min() ** 2 < 1000 * jitter)
                return
        raise ValueError("The arithmetic overflowed: rescale X, or use a smaller C or smaller weights.")

    def solve(self, right_side: Floats) -> Floats:
        halfway = dtrsv(self.lower, self.scale * right_side, lower=True)  # dpotrs would copy the factor
        return self.scale * dtrsv(self.lower, halfway, lower=True, trans=True)
