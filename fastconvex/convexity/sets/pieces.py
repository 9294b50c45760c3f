"""Holds every set as a union of *pieces*.

A piece is the set of x for which some hidden y meets equations and inequalities in z = (x, y). An affine map
adds hidden coordinates and equations, and never multiplies the user's numbers together, so a witness can be
checked against those numbers exactly.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ..graph.expression import Expr
from ..graph.interval import REALS
from ..graph.rationals import ZERO
from ..graph.sign_sets import ONLY_ZERO
from ..limits import MAX_DIMENSION
from ..reading.builder import Builder
from ..reading.formula import Need
from .constraints import Constraint, Exact, Linear

Places: TypeAlias = NDArray[np.intp]  # the coordinates that a constraint reads
_MOST_CUTS = 60


class LiftedSet:
    """One piece. Its points z have `size` coordinates, of which the first `shown` are x."""

    def __init__(
        self,
        shown: int,
        size: int,
        equations: Sequence[tuple[Places, Linear]] = (),
        inequalities: Sequence[tuple[Places, Constraint]] = (),
    ) -> None:
        if size > 4 * MAX_DIMENSION:
            raise ValueError(f"With its affine maps the set has over {4 * MAX_DIMENSION:,} coordinates.")
        self.shown, self.size, self.equations, self.inequalities = shown, size, equations, inequalities

    def moved(self, shown: int, size: int, places: Places, others: "LiftedSet") -> "LiftedSet":
        """Move this piece's constraints to these places of a longer vector, and add those of `others`."""
        equations = [*others.equations, *((places[old], each) for old, each in self.equations)]
        inequalities = [*others.inequalities, *((places[old], each) for old, each in self.inequalities)]
        return LiftedSet(shown, size, equations, inequalities)

    def conditions(self, builder: Builder, x: list[Expr], text: str) -> list[Need]:
        """The conditions under which x is in the piece, with a new symbol for each hidden coordinate."""
        graph = builder.graph
        name = next(f"z{k or ''}" for k in count() if f"z{k or ''}" not in graph.names)
        graph.names.add(name)
        z = [*x, *(graph.symbol(f"{name}[{k}]", REALS) for k in range(self.size - self.shown))]
        equal, unequal = (
            [
                need
                for places, each in group
                for need in each.conditions(builder, [z[k] for k in places], text)
            ]
            for group in (self.equations, self.inequalities)
        )
        return [*(need._replace(signs=ONLY_ZERO) for need in equal), *unequal]

    def lifted(self, x: Floats, tol: float) -> Floats | None:
        """A z of the piece that begins with x, or None if none is found."""
        matrix, bounds = self._system
        inverse, free = self._hidden_solutions
        z = np.concatenate([x, inverse @ (bounds - matrix[:, : self.shown] @ x)])
        if not (np.abs(matrix @ z - bounds) <= tol * (1 + np.abs(matrix) @ np.abs(z))).all():
            return None
        if self._meets(z, tol):
            return z
        if not free.size:
            return None
        return self._met_along(z, np.vstack([np.zeros((self.shown, free.shape[1])), free]), tol)

    def nearest(self, target: Floats, start: Floats) -> Floats | None:
        """A z whose x is close to the target, by a local search from `start`."""
        origin, axes = self._solutions
        scale = max(float(np.abs(target - start[: self.shown]).max()), 1e-6)
        origin, axes = origin + axes @ (axes.T @ (start - origin)), scale * axes
        offset, shown = (origin[: self.shown] - target) / scale, axes[: self.shown] / scale
        step = np.zeros(axes.shape[1])
        if len(step):
            step = _descend(
                lambda w: (((miss := offset + shown @ w) @ miss) / 2, miss @ shown),
                lambda w: self._values(origin + axes @ w) / scale,
                lambda w: self._jacobian(origin + axes @ w) @ axes / scale,
                step,
            )
        z = origin + axes @ step
        return z if np.isfinite(z).all() and self._meets(z, 1e-8) else None

    def exact_member(self, z: Floats, rounded: Callable[[float], fmpq]) -> Exact | None:
        """The x of a rational point near z, if that point is certainly in the piece."""
        rows = self._echelon
        exact = self._completed([rounded(entry) for entry in z], rows)
        if any(pivot == self.size for pivot, _ in rows):
            return None
        is_inside = all(each.holds([exact[k] for k in places]) for places, each in self.inequalities)
        return exact[: self.shown] if is_inside else None

    def certainly_lacks(self, x: Exact) -> bool:
        rows = self._echelon
        exact = self._completed([*x, *[ZERO] * (self.size - self.shown)], rows)
        if any(pivot == self.size for pivot, _ in rows) or exact[: self.shown] != x:
            return True
        known = set(range(self.shown))
        known |= {pivot for pivot, row in rows if all(k < self.shown or k == self.size for k in row)}
        return any(
            known.issuperset(places) and each.holds([exact[k] for k in places]) is False
            for places, each in self.inequalities
        )

    def _completed(self, z: Exact, rows: list[tuple[int, dict[int, fmpq]]]) -> Exact:
        """Solve the equations for their pivots, given the other coordinates of z."""
        z = [*z, fmpq(-1)]
        for pivot, row in rows:
            z[pivot] = -sum((weight * z[k] for k, weight in row.items()), ZERO)
        return z[:-1]

    @cached_property
    def _echelon(self) -> list[tuple[int, dict[int, fmpq]]]:
        """Each equation's pivot and its other weights. Hidden coordinates are solved for first."""
        order = [*reversed(range(self.size)), self.size]
        rows = []
        for places, equation in self.equations:
            for given in equation.exact.tolist():
                weights = dict(zip([*places.tolist(), self.size], given, strict=True))
                rows.append([weights.get(k, ZERO) for k in order])
        if not rows:
            return []
        echelon, rank = fmpq_mat(rows).rref()
        used = (
            [(k, w) for k, w in zip(order, row, strict=True) if w != 0] for row in echelon.tolist()[:rank]
        )
        return [(entries[0][0], dict(entries[1:])) for entries in used]

    @cached_property
    def _system(self) -> tuple[Floats, Floats]:
        blocks = [self._spread(places, each.matrix) for places, each in self.equations]
        bounds = np.concatenate([np.empty(0), *(each.bounds for _, each in self.equations)])
        return np.vstack([np.empty((0, self.size)), *blocks]), bounds

    @cached_property
    def _solutions(self) -> tuple[Floats, Floats]:
        inverse, free = _solved(self._system[0])
        return inverse @ self._system[1], free

    @cached_property
    def _hidden_solutions(self) -> tuple[Floats, Floats]:
        return _solved(self._system[0][:, self.shown :])

    def _spread(self, places: Places, block: Floats) -> Floats:
        matrix = np.zeros((len(block), self.size))
        matrix[:, places] = block
        return matrix

    def _values(self, z: Floats) -> Floats:
        return np.concatenate([[-1.0], *(each.values(z[places]) for places, each in self.inequalities)])

    def _jacobian(self, z: Floats) -> Floats:
        blocks = (self._spread(places, each.jacobian(z[places])) for places, each in self.inequalities)
        return np.vstack([np.zeros(self.size), *blocks])

    def _meets(self, z: Floats, tol: float) -> bool:
        return all(
            (each.values(z[places]) <= tol * (1 + each.sizes(z[places]))).all()
            for places, each in self.inequalities
        )

    def _met_along(self, origin: Floats, axes: Floats, tol: float) -> Floats | None:
        """Search origin + axes @ w for a member, by minimising the largest violation.

        Cutting planes from the points tried so far carry the search past kinks.
        """
        size = axes.shape[1]
        cuts, heights, last = np.empty((0, size + 1)), np.empty(0), np.eye(size + 1)[-1]

        def values(w: Floats) -> Floats:
            return np.append(self._values(origin + axes @ w[:-1]) - w[-1], cuts @ w + heights)

        def jacobian(w: Floats) -> Floats:
            slopes = self._jacobian(origin + axes @ w[:-1]) @ axes
            return np.vstack([np.column_stack([slopes, -np.ones(len(slopes))]), cuts])

        w, best, idle = np.append(np.zeros(size), self._values(origin).max()), np.inf, 0
        random = np.random.default_rng(0)
        for _ in range(_MOST_CUTS):
            w = _descend(lambda w: (w[-1], last), values, jacobian, w)
            if self._meets(z := origin + axes @ w[:-1], tol):
                return z
            w[-1] = self._values(z).max()
            best, idle = (w[-1], 0) if w[-1] < 0.99 * best else (best, idle + 1)
            if idle > 3 or not np.isfinite(w).all():
                break
            for near in w + w[-1] * random.normal(size=(2 * size + 2, size + 1)):
                excesses = values(near)
                worst = excesses[: len(excesses) - len(cuts)].argmax()
                slope = jacobian(near)[worst]
                cuts, heights = np.vstack([cuts, slope]), np.append(heights, excesses[worst] - slope @ near)
        return None


def _solved(matrix: Floats) -> tuple[Floats, Floats]:
    """A generalised inverse of the matrix, and an orthonormal basis of its null space."""
    largest = np.abs(matrix).max(axis=0, initial=0)
    units = np.where(largest > 0, largest, 1)[:, None]
    left, values, right = np.linalg.svd(matrix / units.T)
    rank = np.count_nonzero(values > 1e-14 * max(matrix.shape) * values.max(initial=0))
    return right[:rank].T / values[:rank] @ left[:, :rank].T / units, np.linalg.qr(right[rank:].T / units)[0]


def _descend(objective: Any, values: Any, jacobian: Any, start: Floats) -> Floats:
    """Minimise by SLSQP, subject to `values <= 0`. The objective returns its value and its gradient."""
    from scipy.optimize import minimize

    constraint = {"type": "ineq", "fun": lambda w: -values(w), "jac": lambda w: -jacobian(w)}
    options = {"ftol": 1e-14, "maxiter": 60}
    with warnings.catch_warnings(action="ignore"):
        return minimize(objective, start, jac=True, method="SLSQP", constraints=constraint, options=options).x
