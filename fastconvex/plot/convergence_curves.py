"""Draws how quickly runs of estimators or of `minimize` approach the optimum."""

from typing import Any

import numpy as np

from .._kernels.arrays import Floats
from ..losses import trainable
from ..runtime import arguments
from ..runtime.messages import warn
from .axes import Axes, axes_for
from .runs import history_of, named_runs

ROUNDING = 1e-16  # the least excess that is drawn, since a logarithmic axis cannot show zero
MOST_MARKED = 40  # a longer run gets no marker at each iteration


def convergence(runs: Any, *, x: str = "iteration", y: str = "excess", ax: "Axes | None" = None) -> "Axes":
    """Draw one curve for each run, which shows how quickly it approached the optimum.

    Parameters
    ----------
    runs : fitted estimator or Solution, or a list or dict of them
        The runs to draw. A dict's keys name the curves.
    x : {"iteration", "seconds"}, default="iteration"
        What the horizontal axis shows.
    y : {"excess", "objective"}, default="excess"
        What the vertical axis shows. The excess is `objective / bound - 1`, for the best lower bound that
        the runs proved, on a logarithmic scale. If none of them proved a bound, it is the height above the
        lowest value that any of them reached.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    arguments.option("x", x, "iteration", "seconds")
    arguments.option("y", y, "excess", "objective")
    named = named_runs(runs)
    tables = [np.array([(r.objective, r.gap, r.seconds) for r in history_of(run)]) for run in named.values()]
    curves, label = _excesses(tables) if y == "excess" else ([table[:, 0] for table in tables], "objective")

    if y == "excess":
        _warn_if_sgd_differs(named)

    ax = axes_for(ax)
    for (name, run), table, curve in zip(named.items(), tables, curves, strict=True):
        counts = np.arange(len(table)) + hasattr(run, "history_")  # only `minimize` records its start
        marker = "o" if len(table) <= MOST_MARKED else None
        ax.plot(table[:, 2] if x == "seconds" else counts, curve, marker=marker, markersize=4, label=name)
    if y == "excess":
        ax.set_yscale("log")
    lengths = [table[-1, 2] if x == "seconds" else len(table) for table in tables]
    is_uneven = max(lengths) > 30 * min(lengths)  # on a linear scale, the quick runs would look vertical
    if is_uneven and x == "seconds":
        ax.set_xscale("log")
    elif is_uneven:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(0, 1.5 * max(lengths))
    elif ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=6, integer=x == "iteration")
    ax.set(xlabel=x, ylabel=label)
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def _warn_if_sgd_differs(named: dict[str, Any]) -> None:
    """An SGDClassifier proves no bound, so it is measured against another estimator's."""
    others = [run for run in named.values() if hasattr(run, "C") or hasattr(run, "C_")]
    for name, run in named.items():
        if others and hasattr(run, "t_") and not any(_may_share_objective(run, other) for other in others):
            warn(
                f"{name} seems to minimise a different objective from the other estimators, so its excess "
                "over their optimum means little. Give it their loss, and alpha = 1 / (C * rows)."
            )


def _may_share_objective(sgd: Any, other: Any) -> bool:
    """Compares the losses, and the rows that alpha = 1 / (C * rows) implies with the steps in an epoch."""
    loss = trainable(sgd.loss)
    if loss.function is None and loss is not trainable(getattr(other, "loss", "log_loss")):
        return False
    C = float(np.ravel(other.C_ if hasattr(other, "C_") else other.C)[0])
    if not sgd.batch_size or not sgd.alpha or sgd.penalty is None:
        return True
    n_steps = (sgd.t_ - 1) / sgd.n_iter_
    return bool(abs(1 / (sgd.alpha * C * sgd.batch_size) - n_steps) <= 1)


def _excesses(tables: list[Floats]) -> tuple[list[Floats], str]:
    objectives = [np.where(np.isfinite(table[:, 0]), table[:, 0], np.nan) for table in tables]
    lowest = min(np.nanmin(values, initial=np.inf) for values in objectives)
    bounds = np.array(
        [np.nanmax(o / (1 + t[:, 1]), initial=0) for o, t in zip(objectives, tables, strict=True)]
    )
    if bounds.max() <= 0:
        heights = [values - lowest for values in objectives]
        least = min(h[h > 0].min(initial=1.0) for h in heights)
        return [np.maximum(h, least) for h in heights], "objective above the lowest reached"
    if bounds.max() <= lowest * (1 + 1e-12):
        bounds[:] = bounds.max()
    elif not bounds.all():
        raise ValueError(
            "These runs minimise different objectives, and not all of them prove a bound on their own. "
            "Draw them with y='objective', or one at a time."
        )
    excesses = [
        np.maximum(values / bound - 1, ROUNDING) for values, bound in zip(objectives, bounds, strict=True)
    ]
    return excesses, "relative excess over the optimum, at most"
