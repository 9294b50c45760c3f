"""The axes that a picture is drawn on. Matplotlib is an extra, and is loaded only here."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_for(ax: "Axes | None") -> "Axes":
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError('fastconvex.plot needs matplotlib. In a checkout: pip install ".[plot]"') from error
    return pyplot.subplots(layout="constrained")[1]
