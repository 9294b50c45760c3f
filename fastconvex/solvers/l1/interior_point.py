"""An interior-point method, for the squared hinge with a weak L1 penalty and few rows.

Problem: minimise l1 |w|_1 + sum of c_i max(0, 1 - m_i)^2. It is nearly a linear programme, on which one row
after another cuts Newton's steps short. With A = labels * X and B = [A, -A, -I], its optimality conditions
ask for x >= 0 (both parts of w, and the margins' surplus), an intercept b, and duals a, such that

    B x + labels b + a / (2 costs) = 1,    labels . a = 0,    z = q - B' a >= 0,    x z = 0,

where q is l1 for the parts of w, and 0 for the surplus.

Method: predictor-corrector steps, each of which factorises a square matrix with a row for each row of X.

Source: Mehrotra, "On the implementation of a primal-dual interior point method" (1992).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.primal import Primal
from ...certificate.proof import Candidate
from ...data.cost import factor_work
from ...data.storage import storage_for
from ...problem.problem import Problem
from ..driver import FINEST
from ..iterate import Iterate, Iterates, Target
from ..linalg.cholesky import Cholesky
from . import proximal_newton


class L1InteriorPointSettings(NamedTuple):
    # The most rows, since a factorisation cannot be interrupted.
    most_rows: int = 2000
    # The most entries in a dense copy of X.
    most_entries: float = 2e7
    usual_steps: int = 15
    most_steps: int = 40
    # After this many failed proofs, rounding must be the cause.
    most_proofs: int = 3
    # Below this gap, coefficients that are heading for zero are reported as zero.
    sparse_gap: float = 1e-3
    # Below this gap, it is clear which coefficients those are.
    identifying_gap: float = 1e-9
    fraction_to_boundary: float = 0.99


SETTINGS = L1InteriorPointSettings()


def applies(problem: Problem) -> bool:
    rows = problem.design.n_rows
    is_small = rows <= SETTINGS.most_rows and rows * problem.shape[0] <= SETTINGS.most_entries
    is_lasso = problem.penalty.l1 > 0 and not problem.penalty.l2
    return problem.loss.is_squared_hinge and is_lasso and is_small


def equivalent_steps(problem: Problem) -> float:
    """How many steps of proximal Newton cost about as much as this whole method."""
    rows, side = problem.design.n_rows, problem.shape[0]
    return SETTINGS.usual_steps + (rows**2 * side / 2 + factor_work(rows)) / (8 * problem.pass_work) // 1


def try_proximal_newton(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """Proximal Newton goes first, since it usually finishes for less work than this method needs."""
    return proximal_newton.trial(problem, target, start, int(equivalent_steps(problem)))


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """Ends early if rounding defeats it, which leaves the problem to another method."""
    path, proofs, gap = _CentralPath(problem), 0, np.inf
    for _ in range(SETTINGS.most_steps):
        model = Primal(problem, path.model(is_sparse=gap <= SETTINGS.sparse_gap))
        gap = float(path.x @ path.z) / model.value
        candidate = partial(Candidate, model, (path.labels * path.a)[:, None])
        is_identified = gap <= SETTINGS.identifying_gap
        yield Iterate(model.theta, model.value, gap if is_identified else max(gap, 2 * target.gap), candidate)
        proofs += is_identified and gap <= max(target.gap, FINEST)
        if proofs == SETTINGS.most_proofs or not path.step():
            return


class _CentralPath:
    def __init__(self, problem: Problem) -> None:
        self.design, self.labels = problem.design, np.sign(problem.loss.signed_costs)
        self.inverse_curvature = 1 / (problem.loss.rho * problem.loss.costs)
        self.A = self.design.finite(self.design.dense_rows())[:, :-1]
        lengths = self.design.finite(np.sqrt(np.einsum("ij,ij->j", self.A, self.A)))
        self.scales = 1 / np.where(lengths > 0, lengths, 1)
        self.A *= self.labels[:, None]
        self.A *= self.scales
        thresholds, n_rows = problem.penalty.thresholds(problem.shape)[:-1, 0] * self.scales, len(self.A)
        self.q = np.concatenate([thresholds, thresholds, np.zeros(n_rows)])
        middle = np.sort(thresholds)[min(n_rows, len(thresholds)) // 2]
        typical = min(middle, 1 / self.inverse_curvature.mean())
        self.z = np.maximum(self.q, typical)
        self.x, self.a, self.b = typical / self.z, np.zeros(n_rows), 0.0
        self.is_vanishing = np.zeros(len(self.x), bool)

    def model(self, is_sparse: bool) -> Floats:
        size, kept = len(self.scales), np.where(self.is_vanishing & is_sparse, 0, self.x)
        return np.append(self.scales * (kept[:size] - kept[size : 2 * size]), self.b)[:, None]

    def step(self) -> bool:
        x, z, ratios = self.x, self.z, self.x / self.z
        if not np.isfinite(matrix := self._normal_matrix(ratios)).all():
            return False
        factor = Cholesky(matrix)
        by_labels = factor.solve(self.labels)
        primal_residual = 1 - self._times(x) - self.labels * self.b - self.inverse_curvature * self.a
        dual_residual = self.q - self._transposed(self.a) - z

        def direction(wanted: Floats) -> tuple[Floats, Floats, Floats, float]:
            """The changes of x, z, a and b that change x z by `wanted`."""
            da, db = factor.solve(primal_residual - self._times(wanted / z - ratios * dual_residual)), 0.0
            if self.design.intercept:
                db = float(self.labels @ (self.a + da) / (self.labels @ by_labels))
            da -= db * by_labels
            dz = dual_residual - self._transposed(da)
            return wanted / z - ratios * dz, dz, da, db

        def step_length(dx: Floats, dz: Floats) -> float:
            return 1 / max(1.0, -min((dx / x).min(), (dz / z).min()) / SETTINGS.fraction_to_boundary)

        dx, dz, _, _ = direction(-x * z)
        length = step_length(dx, dz)
        centring = ((x + length * dx) @ (z + length * dz) / (x @ z)) ** 3
        dx, dz, da, db = direction(centring * (x @ z) / len(x) - x * z - dx * dz)
        length = step_length(dx, dz)
        self.x, self.z, self.is_vanishing = x + length * dx, z + length * dz, dx / x < dz / z
        self.a, self.b = self.a + length * da, self.b + length * db
        return bool(np.isfinite(self.x @ self.z + self.a.sum() + self.b))

    def _times(self, x: Floats) -> Floats:
        size = len(self.scales)
        return self.A @ (x[:size] - x[size : 2 * size]) - x[2 * size :]

    def _transposed(self, a: Floats) -> Floats:
        correlations = a @ self.A
        return np.concatenate([correlations, -correlations, -a])

    def _normal_matrix(self, ratios: Floats) -> Floats:
        size = len(self.scales)
        stretched = storage_for(self.A * np.sqrt(ratios[:size] + ratios[size : 2 * size]))
        gram = stretched.row_gram(None, np.zeros(size), np.ones(size), self.design.workers)
        return gram + np.diag(ratios[2 * size :] + self.inverse_curvature)
