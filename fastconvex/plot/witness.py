"""Draws a counterexample to convexity or concavity: a chord that the function crosses."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .axes import Axes, axes_for, plain

if TYPE_CHECKING:
    from ..convexity import Verdict

OVERHANG = 0.25  # of the curve past each end of the chord, as a share of its length
LEAST_VISIBLE = 0.03  # the distance from the chord, as a share of the picture's height


def witness(
    verdict: "Verdict", which: Literal["not_convex", "not_concave"] | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw the function between the two points of a witness, with the chord that refutes its curvature.

    If the distance between the function and the chord is too small to see, their difference is drawn.

    Parameters
    ----------
    verdict : Verdict
        The result of `convexity.check`.
    which : {"not_convex", "not_concave"}, optional
        Which witness to draw. By default, it is the first of these that the verdict has.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    from ..convexity.graph.printing import shorten
    from ..convexity.variable import show_point

    side, ends = _chosen(verdict, which)
    subject = verdict._subject
    space, chords, name = subject.space, subject.chords(), plain(subject.name)
    a, b = map(space.flatten, ends)
    shares = np.arange(-OVERHANG * 256, (1 + OVERHANG) * 256 + 1) / 256
    is_inside = space.holds(a + np.outer(shares, b - a)) & (not subject.where.conditions)
    shares = shares[is_inside | ((shares >= 0) & (shares <= 1))]
    values = chords.values(a + np.outer(shares, b - a))
    start, middle, end = np.searchsorted(shares, [0, 0.5, 1])
    gap = chords.excess(a, b).size
    with np.errstate(all="ignore"):
        height = max(np.ptp(values[start : end + 1]), 1e-9 * abs(values[middle]))
    if not abs(gap) > LEAST_VISIBLE * height:
        values = np.array([chords.excess(a, b, share).size for share in shares])
        name = f"{name}, less its chord"
    is_scalar = space.size == 1 and abs(b[0] - a[0]) > 1e-3 * abs(a[0])
    places = a[0] + shares * (b[0] - a[0]) if is_scalar else shares
    chord = values[start] + shares * (values[end] - values[start])
    inside = slice(start, end + 1)

    ax = axes_for(ax)
    ax.plot(places, values, label=name)
    ax.plot(places[[start, end]], values[[start, end]], "o-", color="black", label="chord")
    is_wrong_side = (values - chord)[inside] * np.sign(gap) >= 0
    ax.fill_between(
        places[inside], values[inside], chord[inside], where=is_wrong_side, color="C3", alpha=0.15, lw=0
    )
    label = f"midpoint: {abs(gap):.3g} {'above' if side == 'not_convex' else 'below'} the chord"
    ax.plot(places[[middle, middle]], [chord[middle], values[middle]], "o--", color="C3", label=label)
    if (span := np.ptp(values[inside])) > 0:  # beyond the chord's ends, the curve may be far steeper
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, values[inside].min() - span), min(high, values[inside].max() + span))
    points = (show_point({name: end[name] for name in space.variables}) for end in ends)
    along = "share of the way from ({})\nto ({})".format(*points)
    parameters = show_point({name: ends[0][name] for name in space.parameters})
    ax.set(
        xlabel=plain(next(iter(space.variables)) if is_scalar else along),
        title=side.replace("_", " ").capitalize() + plain(f" for {shorten(parameters)}") * bool(parameters),
    )
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def _chosen(verdict: Any, which: str | None) -> tuple[str, Any]:
    from ..convexity import Verdict

    if not isinstance(verdict, Verdict):
        raise TypeError(f"witness takes the result of convexity.check, not {type(verdict).__name__}.")
    if which not in (None, "not_convex", "not_concave"):
        raise ValueError(f"which must be 'not_convex' or 'not_concave', not {which!r}.")
    for name in [which] if which else ["not_convex", "not_concave"]:
        if ends := getattr(verdict, name):
            return name, ends
    raise ValueError(f"There is no {which or 'witness'} to draw: the curvature is {verdict.curvature}.")
