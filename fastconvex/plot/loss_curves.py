"""Draws losses as functions of the margin."""

from typing import Any

import numpy as np

from ..losses import trainable, zero_one
from ..problem.traits import LOSSES
from .axes import Axes, axes_for, plain

LARGEST_MARGIN = 3


def losses(*chosen: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw losses against the margin, together with the zero-one loss for which they are surrogates.

    Parameters
    ----------
    *chosen : str or callable
        The losses to draw. Each is a name, a member of `fastconvex.losses`, or a function of an array of
        margins. By default, every built-in loss is drawn.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    chosen = chosen or tuple(sorted(LOSSES, key=lambda name: LOSSES[name].has_flat_region))
    functions = [f if callable(f) else trainable(f) for f in chosen if f not in (zero_one, "zero_one")]
    margins = np.sort(np.append(np.linspace(-LARGEST_MARGIN, LARGEST_MARGIN, 601), [0, 1e-9]))

    ax, drawn = axes_for(ax), list[Any]()
    ax.plot(margins, zero_one(margins), color="black", label="zero-one")
    for function in functions:
        name = getattr(function, "name", None) or getattr(function, "__name__", "loss")
        values = np.asarray(function(margins))
        hides_another = any(np.mean((values == earlier) & (values > 0)) > 0.1 for earlier in drawn)
        drawn.append(values)
        ax.plot(margins, values, "--" if hides_another else "-", label=plain(name.replace("_", " ").strip()))
    ax.set(xlabel="margin, y (w·x + b)", ylabel="loss", xlim=(-LARGEST_MARGIN, LARGEST_MARGIN))
    ax.set_ylim(top=min(ax.get_ylim()[1], 7), bottom=min(-0.2, ax.dataLim.y0 - 0.2))
    ax.grid(alpha=0.3)
    ax.legend()
    return ax
