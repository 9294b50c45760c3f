"""Inequalities on a vector, evaluated in floats to guide a search, and exactly to confirm a witness."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from ..._kernels.arrays import Floats
from ..domains.constraints import at_inputs, comparisons
from ..graph import algebra
from ..graph.expression import Expr, enclosure
from ..graph.interval import Interval, point, to_float
from ..graph.rationals import ZERO
from ..graph.sign_sets import NOT_NEGATIVE
from ..limits import FormulaError
from ..reading.builder import Builder, decimal
from ..reading.formula import Need, wrap
from ..reading.functions import call
from ..subject import Subject

Exact = list[fmpq]


class Constraint(ABC):
    @abstractmethod
    def values(self, x: Floats) -> Floats:
        """One value for each inequality. The point is inside if no value is positive."""

    @abstractmethod
    def sizes(self, x: Floats) -> Floats | float:
        """The size of the terms in each value, by which a tolerance is scaled."""

    @abstractmethod
    def jacobian(self, x: Floats) -> Floats: ...

    @abstractmethod
    def holds(self, x: Exact) -> bool | None:
        """Whether the point is inside, or None if that is not certain."""

    @abstractmethod
    def conditions(self, builder: Builder, x: list[Expr], text: str) -> list[Need]:
        """The constraint as conditions on these expressions."""


class Linear(Constraint):
    """A @ x <= b"""

    def __init__(self, matrix: Floats, bounds: Floats) -> None:
        self._given = np.column_stack([matrix, bounds])
        largest = np.abs(matrix).max(axis=1, keepdims=True, initial=0)
        scaled = self._given / np.where(largest > 0, largest, 1)
        self.matrix, self.bounds = scaled[:, :-1], scaled[:, -1]

    @cached_property
    def exact(self) -> fmpq_mat:
        """The matrix [A, b] in rationals."""
        rows, columns = self._given.shape
        return fmpq_mat(rows, columns, [decimal(entry) if entry else ZERO for entry in self._given.flat])

    def values(self, x: Floats) -> Floats:
        return self.matrix @ x - self.bounds

    def sizes(self, x: Floats) -> Floats:
        return np.abs(self.matrix) @ np.abs(x)

    def jacobian(self, x: Floats) -> Floats:
        return self.matrix

    def holds(self, x: Exact) -> bool:
        return all(value <= 0 for value in (self.exact * fmpq_mat(len(x) + 1, 1, [*x, -1])).entries())

    def conditions(self, builder: Builder, x: list[Expr], text: str) -> list[Need]:
        lines = (
            algebra.combine(zip(x, weights, strict=True), -bound) for *weights, bound in self.exact.tolist()
        )
        return [Need(algebra.scale(line, -1), NOT_NEGATIVE, text) for line in lines]


class Within(Constraint):
    """norm(x - center, order) <= radius"""

    def __init__(self, center: Floats, radius: float, order: float) -> None:
        self._center, self._radius, self._order = center, radius, order

    def values(self, x: Floats) -> Floats:
        return np.array([self._norm(x - self._center) - self._radius])

    def sizes(self, x: Floats) -> float:
        return self._radius

    def jacobian(self, x: Floats) -> Floats:
        offset = x - self._center
        if self._order == math.inf:
            return (np.sign(offset) * (np.arange(len(x)) == np.abs(offset).argmax()))[None]
        return (np.sign(offset) * (np.abs(offset) / (self._norm(offset) or 1)) ** (self._order - 1))[None]

    def holds(self, x: Exact) -> bool | None:
        offsets = [abs(a - decimal(b)) for a, b in zip(x, self._center, strict=True)]
        radius = decimal(self._radius)
        if self._order == math.inf or radius == 0:
            return bool(max(offsets) <= radius)
        excess = point(fmpq(-1))
        for offset in offsets:
            excess = excess.plus(point(offset / radius).power(decimal(self._order)))
        return _is_not_positive(excess)

    def conditions(self, builder: Builder, x: list[Expr], text: str) -> list[Need]:
        offsets = wrap([algebra.combine([(a, 1)], -decimal(b)) for a, b in zip(x, self._center, strict=True)])
        order = self._order if self._order == math.inf else builder.number(decimal(self._order))
        distance = call(builder, "norm", [offsets, order], {}).item()
        return [Need(algebra.combine([(distance, -1)], decimal(self._radius)), NOT_NEGATIVE, text)]

    def _norm(self, offset: Floats) -> float:
        largest = np.abs(offset).max()
        return float(largest * np.linalg.norm(offset / largest, self._order)) if largest else 0.0


class Level(Constraint):
    """f(x) <= level inside the function's open box, or, for a membership function, f(x) != 0."""

    def __init__(self, subject: Subject, level: float | None) -> None:
        self._subject, self._level, self._chords = subject, level, subject.chords()
        self._low, self._high = subject.space.low, subject.space.high
        self._box = box_inequalities(self._low, self._high)

    def values(self, x: Floats) -> Floats:
        return np.append(self._box.values(x), self._excess(self._inside(x)))

    def sizes(self, x: Floats) -> Floats:
        return np.append(self._box.sizes(x), abs(self._level or 0))

    def jacobian(self, x: Floats) -> Floats:
        x = self._inside(x)
        if self._level is None:
            slopes = np.zeros(len(x))
        elif self._subject.formula:
            slopes = self._subject.formula.in_floats.gradient(x)
        else:
            slopes = np.array([(above - below) / (2 * step) for below, above, step in self._neighbours(x)])
        return np.vstack([self._box.matrix, np.nan_to_num(slopes, posinf=1e100, neginf=-1e100)])

    def holds(self, x: Exact) -> bool | None:
        if not self._subject.formula:
            return self._holds_all_around(np.array([to_float(entry) for entry in x]))
        formula = self._subject.formula.widened or self._subject.formula  # however its constants were rounded
        if not all(symbol.range.surrounds(entry) for symbol, entry in zip(formula.symbols, x, strict=True)):
            return False
        place = dict(zip(formula.symbols, map(point, x), strict=True))
        if not all(enclosure(need.subject)(place).signs <= need.signs for need in formula.needs):
            return None
        value = enclosure(formula.expr)(place)
        if self._level is None:
            return True if 0 not in value.signs else False if value.signs == {0} else None
        return _is_not_positive(value.plus(point(-decimal(self._level))))

    def conditions(self, builder: Builder, x: list[Expr], text: str) -> list[Need]:
        if not (formula := self._subject.formula):
            raise FormulaError(f"{text} is not provably convex, since its function could not be traced.")
        if self._level is None:
            return comparisons(replace(formula, is_comparison=True), x, text)
        room = algebra.combine([(formula.expr, -1)], decimal(self._level))
        return at_inputs(formula, [Need(room, NOT_NEGATIVE, text)], x, text)

    def _inside(self, x: Floats) -> Floats:
        return np.clip(x, np.nextafter(self._low, np.inf), np.nextafter(self._high, -np.inf))

    def _excess(self, x: Floats) -> float:
        values = self._chords.values(x[None])
        if not self._subject.formula:
            self._subject.without_nan(x[None], values)
        if self._level is None:
            return -1.0 if values[0] else 1.0
        return float(np.nan_to_num(values[0] - self._level, nan=1e100, posinf=1e100, neginf=-1e100))

    def _neighbours(self, x: Floats) -> list[tuple[float, float, float]]:
        """For each axis: the excess a short step below x, the excess a short step above, and the step."""
        steps = 1e-7 * np.maximum(np.abs(x), 1)
        return [
            (self._excess(self._inside(x - move)), self._excess(self._inside(x + move)), move.sum())
            for move in np.diag(steps)
        ]

    def _holds_all_around(self, x: Floats) -> bool | None:
        """Trust a function that can only be called if its value is far from the level, beside its noise."""
        if not self._subject.space.holds(x):
            return False
        excesses = np.append(np.array(self._neighbours(x))[:, :2], self._excess(x))
        noise = 1e-9 * abs(self._level or 0) + 10 * np.ptp(excesses)
        return True if (excesses < -noise).all() else False if (excesses > noise).all() else None


class Inequality(Level):
    """Comparisons that are true where `excess <= 0`. The excess supplies a gradient and a tolerance."""

    def __init__(self, comparison: Subject, excess: Expr) -> None:
        assert comparison.formula
        super().__init__(replace(comparison, formula=replace(comparison.formula, expr=excess)), 0.0)
        self._comparison = Level(comparison, None)

    def holds(self, x: Exact) -> bool | None:
        return self._comparison.holds(x)

    def conditions(self, builder: Builder, x: list[Expr], text: str) -> list[Need]:
        return self._comparison.conditions(builder, x, text)


def box_inequalities(low: Floats, high: Floats) -> Linear:
    bounds = np.concatenate([-low, high])
    axes: Any = np.eye(len(low))
    return Linear(np.vstack([-axes, axes])[np.isfinite(bounds)], bounds[np.isfinite(bounds)])


def _is_not_positive(value: Interval) -> bool | None:
    return True if 1 not in value.signs else False if value.signs == {1} else None
