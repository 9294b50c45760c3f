"""Finds that no hard margin exists, and names a few rows that rule it out.

Duals r >= 0 with X' r = 0 are weights that give both classes the same mean (Farkas's lemma), but they may use
most of the rows. By Carathéodory's theorem, two more rows than there are columns suffice, and non-negative
least squares finds such a set.
"""

from collections.abc import Callable

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...certificate.dual import Bound
from ...certificate.primal import Point
from ...data.design import Design
from ...problem.problem import Problem

THINNEST_MARGIN = 1e-11  # relative to the spread of each column
MOST_ENTRIES = 2e6  # in the matrix for non-negative least squares
MOST_WORK = 3e8  # for that solver, which cannot be interrupted
NEGLIGIBLE = 1e-5  # without that solver, the lightest rows with this share of the weight are left out
MOST_NAMED = 12  # rows in an error message


class NotSeparableError(ValueError):
    """A hard margin was asked for, but no hyperplane separates the classes.

    Attributes
    ----------
    rows : array of row numbers
        Rows of X that are inseparable by themselves: a weighted mean of those in one class
        equals a weighted mean of the others.
    """

    __module__ = "fastconvex"
    rows: Indices


class HullsMeet(Exception):
    """A solver's evidence against a hard margin: weights on the rows that give both classes the same mean."""

    def __init__(self, duals: Floats) -> None:
        self.duals = duals


def refuse_if_inseparable(problem: Problem, point: Point, find_bound: Callable[[], Bound]) -> None:
    """Raises `HullsMeet` if the bound's duals are feasible and have X' duals = 0, to rounding."""
    if point.value < 100 * problem.penalty.value(point.theta):  # the duals are not yet diverging
        return
    bound = find_bound()
    limits = THINNEST_MARGIN * np.abs(bound.duals).sum() * problem.design.remembered(_spreads)
    if bound.duals.any() and (np.abs(bound.correlations[:-1]) <= limits).all():
        raise HullsMeet(bound.duals[:, 0])


def _spreads(design: Design) -> Floats:
    return np.sqrt(design.column_squares(np.full((design.n_rows, 1), 1 / design.n_rows))[:-1])


def overlap_error(design: Design, duals: Floats) -> NotSeparableError:
    """The error for the user, which names as few rows as it can."""
    heaviest = np.argsort(-np.abs(duals), kind="stable")[: np.count_nonzero(duals)]
    rows = _fewest_rows(design, heaviest, duals)
    if rows is None:
        shares = np.abs(duals[heaviest]).cumsum() / np.abs(duals).sum()
        rows = heaviest[: np.searchsorted(shares, 1 - NEGLIGIBLE) + 1]
    rows = np.sort(rows)
    in_X = rows if design.rows is None else design.rows[rows]
    sides = [listed(side) for side in (in_X[duals[rows] < 0], in_X[duals[rows] > 0]) if len(side)]
    where = (
        f"the convex hull of {sides[0]} meets that of {sides[-1]}"
        if design.intercept
        else f"none through the origin does so even for {listed(in_X)}"
    )
    return not_separable(in_X, where)


def not_separable(rows: Indices, reason: str) -> NotSeparableError:
    error = NotSeparableError(
        f"No hyperplane separates the classes: {reason}. So there is no hard margin. "
        "Use a finite C for a soft margin."
    )
    error.rows = rows
    return error


def _fewest_rows(design: Design, heaviest: Indices, duals: Floats) -> Indices | None:
    from scipy.optimize import nnls  # slow to load, and rarely needed

    side = design.n_columns + 1
    affordable = min(MOST_ENTRIES / side, max(MOST_WORK / side**2, (MOST_WORK / side) ** 0.5))
    if (count := int(affordable)) < 2:
        return None
    rows = heaviest[:: -(-len(heaviest) // count)]
    signed = design.take(rows).dense_rows() * np.sign(duals[rows, None])
    signed /= np.maximum(np.abs(signed).max(axis=0), 1e-300)
    try:
        weights = nnls(np.vstack([signed.T, np.ones(len(rows))]), np.append(np.zeros(side), 1.0))[0]
    except RuntimeError:  # it ran out of iterations
        return None
    weights[weights < 1e-14] = 0
    return rows[weights > 0] if np.abs(weights @ signed).max() < 1e-12 else None


def listed(rows: Indices) -> str:
    named = ", ".join(map(str, rows[:MOST_NAMED]))
    others = f" and {len(rows) - MOST_NAMED:,} more" if len(rows) > MOST_NAMED else ""
    return f"row{'s' * (len(rows) > 1)} {named}{others}"
