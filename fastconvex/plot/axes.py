"""The axes that a picture is drawn on. Matplotlib is optional, so it is imported only when it is needed."""

from typing import TYPE_CHECKING

import numpy as np

from .._kernels.arrays import Indices

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = object


MOST_DOTS = 20_000  # more rows than this are sampled


def sampled_rows(n_rows: int) -> Indices:
    """The rows to draw, in a random order, so that no part of the data always lies on top."""
    return np.random.default_rng(0).permutation(n_rows)[:MOST_DOTS]


def dot_size(n_dots: int) -> float:
    return float(np.clip(6000 / n_dots, 3, 24))


def axes_for(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("fastconvex.plot needs the extra [plot]: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]


def plain(name: object) -> str:
    """Escapes a name for use as a label. Matplotlib reads $ as mathematics, and hides labels like _x."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def legend_beside(ax: Axes) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0, frameon=False)
