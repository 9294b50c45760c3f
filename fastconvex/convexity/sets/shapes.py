"""The sets that a user builds, each with the reason that it is convex."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, reduce
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.arrays import Floats
from ..arguments import checked_array, checked_tolerance
from ..graph.printing import shorten
from ..limits import MAX_DEPTH, MAX_DIMENSION, MAX_EXPONENT, MAX_PIECES, FormulaError
from ..proving.proof import Lemma
from ..reading.builder import Builder
from ..reading.formula import Need
from ..variable import Space, show_value
from .constraints import Constraint, Linear, Within, box_inequalities
from .pieces import LiftedSet


class Set(ABC):
    """The base class of sets of vectors. `a & b` is an intersection, and `a | b` is a union.

    Attributes
    ----------
    dimension : int
        The number of entries in each of the set's points.
    """

    def __init__(self, dimension: int, text: str, space: Space | None = None, depth: int = 0) -> None:
        if not 0 < dimension <= MAX_DIMENSION:
            raise ValueError(f"A set has from 1 to {MAX_DIMENSION:,} dimensions, not {dimension:,}.")
        if depth > MAX_DEPTH:
            raise ValueError(f"Sets are nested past the limit of {MAX_DEPTH}.")
        self.dimension, self._text, self._depth = dimension, text, depth
        self._space = space  # names the entries, if a formula does

    def contains(self, point: ArrayLike | Mapping[str, Any], *, tol: float = 1e-9) -> bool:
        """Return whether a point is in the set. `point in set` does the same.

        Parameters
        ----------
        point : array of shape (dimension,), or dict
            A set that has named variables also takes a dict from their names to their values.
        tol : float, default=1e-9
            A constraint may be missed by `tol` times one plus the size of its terms.
        """
        if isinstance(point, Mapping) and self._space:
            point = self._space.flatten(point)
        x, tol = checked_array("point", point, 1), checked_tolerance(tol)
        if len(x) != self.dimension:
            raise ValueError(f"The set's points have {self.dimension} entries, but this one has {len(x)}.")
        with np.errstate(all="ignore"):
            return any(piece.lifted(x, tol) is not None for piece in self._pieces)

    def __contains__(self, point: Any) -> bool:
        return self.contains(point)

    def __and__(self, other: "Set") -> "Set":
        return Intersection(self, other)

    def __or__(self, other: "Set") -> "Set":
        return Union(self, other)

    def __repr__(self) -> str:
        return self._text

    def _conditions(self, builder: Builder) -> list[Need]:
        """The conditions that put the builder's variables in the set, matched by name or else in order."""
        if len(self._pieces) > 1:
            raise FormulaError(f"{self} is a union, which is not provably convex, and a domain must be.")
        own = builder.space.variables
        for name, each in self._space.variables.items() if self._space else ():
            if name not in own or own[name].shape != each.shape:
                raise ValueError(
                    f"The set has a variable {name} of the shape {each.shape}, and the function has none."
                )
        x = [
            entry
            for name in (self._space or builder.space).variables
            for entry in builder.variables[name].flat
        ]
        if len(x) != self.dimension:
            raise ValueError(
                f"The set's points have {self.dimension} entries, but the variables have {len(x)}. "
                "Declare their shapes, as in fc.Variable(3)."
            )
        return self._pieces[0].conditions(builder, x, repr(self))

    @cached_property
    def _pieces(self) -> list[LiftedSet]:
        return self._split()

    @abstractmethod
    def _split(self) -> list[LiftedSet]: ...

    @abstractmethod
    def _proof(self, seconds: float) -> Lemma | None:
        """A proof that the set is convex, or None."""

    def _because(self, reason: str, *premises: Lemma | None) -> Lemma | None:
        """The last step of a proof, or None if a premise is missing."""
        found = [each for each in premises if each]
        return Lemma(f"{self} is convex: {reason}.", found) if len(found) == len(premises) else None


class BasicSet(Set):
    """A set that is given by one `Constraint`."""

    _REASON: str
    _constraint: Constraint

    def _split(self) -> list[LiftedSet]:
        size = self.dimension
        return [LiftedSet(size, size, [], [(np.arange(size), self._constraint)])]

    def _proof(self, seconds: float) -> Lemma | None:
        return self._because(self._REASON)


class Halfspace(BasicSet):
    """The points x with `a @ x <= b`.

    Parameters
    ----------
    a : array of shape (dimension,)
        The normal vector, which must not be all zeros.
    b : float
        The right-hand side.
    """

    _REASON = "a linear function is largest on a segment at one of its ends"

    def __init__(self, a: ArrayLike, b: float) -> None:
        normal, offset = _normal(a), checked_array("b", b, 0)
        super().__init__(len(normal), _call(self, normal, offset))
        self._constraint = Linear(normal[None], offset[None])


class Hyperplane(Set):
    """The points x with `a @ x == b`.

    Parameters
    ----------
    a : array of shape (dimension,)
        The normal vector, which must not be all zeros.
    b : float
        The right-hand side.
    """

    def __init__(self, a: ArrayLike, b: float) -> None:
        normal, offset = _normal(a), checked_array("b", b, 0)
        super().__init__(len(normal), _call(self, normal, offset))
        self._equation = Linear(normal[None], offset[None])

    def _split(self) -> list[LiftedSet]:
        return [LiftedSet(self.dimension, self.dimension, [(np.arange(self.dimension), self._equation)])]

    def _proof(self, seconds: float) -> Lemma | None:
        return self._because("a linear function with one value at both ends of a segment has it all along")


class LineSegment(Set):
    """The points `theta * a + (1 - theta) * b`, for theta from 0 to 1.

    Parameters
    ----------
    a, b : array of shape (dimension,)
        The two ends, which belong to the segment.
    """

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        ends = checked_array("a", a, 1), checked_array("b", b, 1)
        if len(ends[0]) != len(ends[1]):
            raise ValueError(f"a has {len(ends[0])} entries, but b has {len(ends[1])}.")
        super().__init__(len(ends[0]), _call(self, *ends))
        shares = Hyperplane([1, 1], 1) & Box([0, 0], math.inf)  # b - a would be rounded
        self._image = AffineImage(shares, np.column_stack(ends))

    def _split(self) -> list[LiftedSet]:
        return self._image._pieces

    def _proof(self, seconds: float) -> Lemma | None:
        return self._because("a weighted mean of two weighted means of its ends is one too")


class Polyhedron(BasicSet):
    """The points x with `A @ x <= b`.

    Parameters
    ----------
    A : array of shape (n_inequalities, dimension)
        Each row has the weights of one inequality.
    b : float or array of shape (n_inequalities,)
        The right-hand sides.
    """

    _REASON = "it is an intersection of halfspaces"

    def __init__(self, A: ArrayLike, b: ArrayLike) -> None:
        matrix, bounds = _affine(A, b)
        super().__init__(matrix.shape[1], _call(self, matrix, bounds))
        self._constraint = Linear(matrix, bounds)


class Box(BasicSet):
    """The points x with `low <= x <= high`.

    Parameters
    ----------
    low, high : float or array of shape (dimension,)
        The closed bounds, which may be infinite. A single number bounds every entry.
    """

    _REASON = "it is an intersection of halfspaces, one for each finite bound"

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        lows, highs = (
            checked_array(*given, 1, may_be_infinite=True) for given in [("low", low), ("high", high)]
        )
        if len(lows) != len(highs) and min(len(lows), len(highs)) > 1:
            raise ValueError(f"low has {len(lows)} entries, but high has {len(highs)}.")
        lows, highs = np.broadcast_arrays(lows, highs)
        if (is_empty := (lows > highs) | (lows == np.inf) | (highs == -np.inf)).any():
            raise ValueError(f"No number lies between low and high at position {is_empty.argmax()}.")
        super().__init__(len(lows), _call(self, lows, highs))
        self._constraint = box_inequalities(lows, highs)


class Ball(BasicSet):
    """The points x with `numpy.linalg.norm(x - center, norm) <= radius`.

    Parameters
    ----------
    center : array of shape (dimension,)
        The centre of the ball.
    radius : float, default=1.0
        The radius, which may be zero.
    norm : float, default=2
        The order of the norm, from 1 to 1,000, or `inf`.
    """

    _REASON = "every norm is convex, by the triangle inequality"

    def __init__(self, center: ArrayLike, radius: float = 1.0, norm: float = 2) -> None:
        middle, size = checked_array("center", center, 1), float(checked_array("radius", radius, 0))
        if size < 0:
            raise ValueError(f"radius must not be negative; got {radius!r}.")
        if not isinstance(norm, Real) or not (1 <= norm <= MAX_EXPONENT or norm == math.inf):
            raise ValueError(
                f"norm must be from 1 to {MAX_EXPONENT:,}, or inf; got {norm!r}. "
                "For another order, use Sublevel."
            )
        super().__init__(len(middle), _call(self, middle, size, *[norm] * (norm != 2)))
        self._constraint = Within(middle, size, float(norm))


class _Combination(Set):
    def __init__(self, *sets: Set) -> None:
        name = type(self).__name__
        if not sets or not all(isinstance(each, Set) for each in sets):
            raise TypeError(f"{name} takes one or more sets; got {shorten(repr(sets))}.")
        if len(dimensions := {each.dimension for each in sets}) > 1:
            raise ValueError(f"The sets' dimensions differ: {sorted(dimensions)}.")
        spaces = [each._space for each in sets if each._space]
        layouts = {tuple((name, each.shape) for name, each in space.variables.items()) for space in spaces}
        if len(layouts) > 1:
            raise ValueError("The formulas' variables differ. Declare the same ones, in one order, for each.")
        self._parts: list[Set] = list(
            dict.fromkeys(
                part for each in sets for part in (each._parts if type(each) is type(self) else [each])
            )
        )
        text = f"{name}({shorten(', '.join(map(repr, self._parts)))})"
        depth = 1 + max(part._depth for part in self._parts)
        super().__init__(sets[0].dimension, text, spaces[0] if spaces else None, depth)
        self._pieces = self._split()  # which refuses too many at once


class Intersection(_Combination):
    """The points that are in all the sets. `a & b` also makes one.

    Parameters
    ----------
    *sets : Set
        One or more sets of the same dimension. Those with named variables must have the same ones.
    """

    def _split(self) -> list[LiftedSet]:
        _check_pieces(math.prod(len(part._pieces) for part in self._parts))
        return [reduce(_met, choice) for choice in product(*(part._pieces for part in self._parts))]

    def _proof(self, seconds: float) -> Lemma | None:
        proofs = (part._proof(seconds / len(self._parts)) for part in self._parts)
        return self._because("it is an intersection of convex sets", *proofs)


class Union(_Combination):
    """The points that are in at least one of the sets. `a | b` also makes one.

    Parameters
    ----------
    *sets : Set
        One or more sets of the same dimension. Those with named variables must have the same ones.
    """

    def _split(self) -> list[LiftedSet]:
        _check_pieces(sum(len(part._pieces) for part in self._parts))
        return [piece for part in self._parts for piece in part._pieces]

    def _proof(self, seconds: float) -> Lemma | None:
        return self._parts[0]._proof(seconds) if len(self._parts) == 1 else None


class _Mapped(Set):
    _IS_IMAGE: bool

    def __init__(self, base: Set, A: ArrayLike, b: ArrayLike = 0.0) -> None:
        if not isinstance(base, Set):
            raise TypeError(f"{type(self).__name__} takes a set first; got {shorten(repr(base))}.")
        matrix, shift = _affine(A, b)
        own, theirs = matrix.shape if self._IS_IMAGE else matrix.shape[::-1]
        if theirs != base.dimension:
            lines = "columns" if self._IS_IMAGE else "rows"
            raise ValueError(
                f"A must have {base.dimension} {lines} to fit the set; its shape is {matrix.shape}."
            )
        super().__init__(own, _call(self, base, matrix, shift), depth=base._depth + 1)
        self._base, self._equation = base, Linear(np.hstack([-matrix, np.eye(len(matrix))]), shift)

    def _split(self) -> list[LiftedSet]:
        own, theirs = np.arange(self.dimension), self.dimension + np.arange(self._base.dimension)
        places = np.concatenate([theirs, own] if self._IS_IMAGE else [own, theirs])
        link = LiftedSet(0, 0, [(places, self._equation)])
        return [
            each.moved(len(own), len(own) + each.size, len(own) + np.arange(each.size), link)
            for each in self._base._pieces
        ]

    def _proof(self, seconds: float) -> Lemma | None:
        kind = "image" if self._IS_IMAGE else "preimage"
        reason = f"it is the {kind} of a convex set under an affine map, which takes segments to segments"
        return self._because(reason, self._base._proof(seconds))


class AffineImage(_Mapped):
    """The points `A @ x + b`, for x in `base`.

    Parameters
    ----------
    base : Set
        The set that is mapped.
    A : array of shape (dimension, base.dimension)
        The matrix of the map.
    b : float or array of shape (dimension,), default=0.0
        The offset of the map.
    """

    _IS_IMAGE = True


class AffinePreimage(_Mapped):
    """The points x for which `A @ x + b` is in `base`.

    Parameters
    ----------
    base : Set
        The set that the map must reach.
    A : array of shape (base.dimension, dimension)
        The matrix of the map.
    b : float or array of shape (base.dimension,), default=0.0
        The offset of the map.
    """

    _IS_IMAGE = False


def _met(first: LiftedSet, second: LiftedSet) -> LiftedSet:
    """The intersection of two pieces."""
    hidden = np.arange(second.size - second.shown) + first.size
    places = np.append(np.arange(first.shown), hidden)
    return second.moved(first.shown, first.size + len(hidden), places, first)


def _check_pieces(count: int) -> None:
    if count > MAX_PIECES:
        raise ValueError(f"Written as one union, the set has more than the limit of {MAX_PIECES:,} parts.")


def _normal(a: ArrayLike) -> Floats:
    if not (normal := checked_array("a", a, 1)).any():
        raise ValueError("a must not be all zeros.")
    return normal


def _affine(A: ArrayLike, b: ArrayLike) -> tuple[Floats, Floats]:
    matrix, vector = checked_array("A", A, 2), checked_array("b", b, 1)
    if len(vector) not in (1, len(matrix)):
        raise ValueError(f"A has {len(matrix)} rows, but b has {len(vector)} entries.")
    return matrix, np.broadcast_to(vector, len(matrix))


def _call(owner: Set, *args: Any) -> str:
    shown = (repr(arg) if isinstance(arg, Set) else show_value(arg) for arg in args)
    return f"{type(owner).__name__}({shorten(', '.join(shown))})"
