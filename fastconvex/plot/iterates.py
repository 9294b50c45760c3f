"""Draws the iterates of `minimize` over the function's curve or contours."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels.arrays import Floats
from .axes import Axes, axes_for, legend_beside, plain
from .runs import history_of, named_runs

GRID = 60  # points along each side of the picture at which the function is evaluated
LEVELS = 16  # contours
MOST_MARKED = 60  # a longer path gets no marker at each iterate


def trajectories(function: Any, runs: Any, *, variables: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Draw the iterates of each run, from a ring at its start to a star at its end.

    With one variable, the iterates lie on the function's curve, and with two they lie over its contours.
    With more, they are projected onto the plane through the best point in which they move most, and the
    contours are those of that plane.

    Parameters
    ----------
    function : callable, str or Objective
        The function that was minimised. Drawing its contours takes 3,600 evaluations.
    runs : Solution, or a list or dict of them
        The results of `minimize(..., keep_iterates=True)`. A dict's keys name the paths.
    variables : dict of Variable, optional
        The shapes and bounds of a formula's variables, as in `minimize`.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    named = named_runs(runs)
    paths = {
        name: [_iterates(name, start) for start in getattr(run, "runs", ()) or [run]]
        for name, run in named.items()
    }
    best = min(named.values(), key=lambda run: run.value)
    height = _height(function, variables, best.x)
    visited = [path for starts in paths.values() for path in starts]
    if len(sizes := {path.shape[1] for path in visited}) > 1:
        raise ValueError(f"The runs must share their variables, but they have {sorted(sizes)} of them.")

    ax = axes_for(ax)
    if len(_flat(best.x)) <= 2:
        names = [*_names(best.x), "objective"]
    else:
        names = ["first direction of the paths", "second direction of the paths"]
    ax.set(xlabel=names[0], ylabel=names[1])
    if sizes == {1}:
        place = _draw_curve(ax, height, np.vstack(visited))
    else:
        place = _draw_contours(ax, height, visited, _flat(best.x))
    for number, (name, starts) in enumerate(paths.items()):
        for count, points in enumerate(map(place, starts)):
            style: dict[str, Any] = {"color": f"C{number}", "scalex": False, "scaley": False}
            marker, label = "." if len(points) <= MOST_MARKED else None, None if count else name
            ax.plot(*points.T, marker=marker, linewidth=1.2, label=label, **style)
            ax.plot(*points[0], marker="o", markerfacecolor="white", **style)
            ax.plot(*points[-1], marker="*", markersize=11, zorder=3, **style)
    if list(paths) != ["run"]:
        legend_beside(ax)
    return ax


def _iterates(name: str, run: Any) -> Floats:
    points = [getattr(record, "x", None) for record in history_of(run)]
    if any(point is None for point in points):
        raise ValueError(f"{name!r} kept no iterates. Use a result of minimize(..., keep_iterates=True).")
    path = np.array([_flat(point) for point in points])
    return path[np.isfinite(path).all(axis=1)]


def _flat(x: Any) -> Floats:
    """A point as a vector. A formula's point is a dict, whose parts are joined in order of name."""
    parts = [x[name] for name in sorted(x)] if isinstance(x, dict) else [x]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float64)


def _names(x: Any) -> list[str]:
    return [
        plain(name) + (str(list(place)) if place else "")
        for name, part in (sorted(x.items()) if isinstance(x, dict) else [("x", x)])
        for place in np.ndindex(np.shape(part))
    ]


def _height(function: Any, variables: Any, like: Any) -> Callable[[Floats], float]:
    """`function` as a function of a flat vector, which is NaN outside the domain."""
    value = (
        _formula(function, variables) if isinstance(function, str) else getattr(function, "value", function)
    )
    if not callable(value):
        raise TypeError(f"function must be the one that was minimised, not {function!r}.")

    def height(point: Floats) -> float:
        try:
            with np.errstate(all="ignore"):
                return float(value(point if isinstance(like, dict) else point.reshape(np.shape(like))[()]))
        except (ArithmeticError, ValueError):
            return np.nan

    return height


def _formula(text: str, variables: Any) -> Callable[[Floats], float]:
    from ..optimize.oracles.formula import FormulaOracle

    oracle = FormulaOracle(text, variables)
    order = _flat(oracle.shown(np.arange(oracle.space.size, dtype=np.float64))).argsort()
    return lambda point: oracle.at(point[order]).value if oracle.space.holds(point[order]) else np.nan


def _frame(points: Floats, count: int) -> Floats:
    """Evenly spaced values of each coordinate, which cover the points with room to spare."""
    spans = np.ptp(points, axis=0)
    room = 0.25 * np.where(spans > 1e-9 * spans.max(), spans, spans.max() or 4.0)
    return np.linspace(points.min(axis=0) - room, points.max(axis=0) + room, count).T


def _draw_curve(ax: Axes, height: Callable[[Floats], float], points: Floats) -> Callable[[Floats], Floats]:
    def place(path: Floats) -> Floats:
        return np.column_stack([path, [height(point) for point in path]])

    curve = place(_frame(points, 400).T)
    ax.plot(*curve.T, color="0.6")
    ax.autoscale_view()
    # Beyond the paths the curve may shoot up, and would flatten the part that they cover.
    covered = curve[(points.min() <= curve[:, 0]) & (curve[:, 0] <= points.max()), 1]
    if (covered := covered[np.isfinite(covered)]).size and (span := np.ptp(covered)) > 0:
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, covered.min() - span / 4), min(high, covered.max() + span / 2))
    return place


def _draw_contours(
    ax: Axes, height: Callable[[Floats], float], paths: list[Floats], best: Floats
) -> Callable[[Floats], Floats]:
    origin, plane = np.zeros(2), np.eye(2)
    if len(best) > 2:  # each path has the same weight in the SVD, however many steps it took
        moves = np.vstack([(path - best) / len(path) ** 0.5 for path in paths] + [np.zeros_like(best)])
        origin, plane = best, np.linalg.svd(moves, full_matrices=False)[2][:2]

    def place(path: Floats) -> Floats:
        return (path - origin) @ plane.T

    across, up = _frame(place(np.vstack(paths)), GRID)
    heights = np.array([[height(origin + np.array([a, b]) @ plane) for a in across] for b in up])
    if not (known := heights[np.isfinite(heights)]).size:
        raise ValueError(
            "The function has no finite value around these runs. Is it the one that they minimised?"
        )
    # Levels at quantiles are evenly spread over the picture, whatever the function's growth.
    levels = np.unique(np.quantile(known, np.linspace(0, 1, LEVELS + 2)[1:-1] ** 2))
    ax.contour(
        across, up, np.ma.masked_invalid(heights), levels, colors="0.7", linewidths=0.7, linestyles="solid"
    )
    return place
