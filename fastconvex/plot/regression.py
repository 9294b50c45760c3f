"""Draws regressions over their data."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats, Indices
from ..data.checks.response import regression_response
from ..data.sources import comes_in_blocks
from ..estimators.inputs.columns import given_names, without_names
from ..estimators.inputs.matching import unreported
from ..estimators.inputs.matrix import checked_matrix, offset_for, scored_response
from ..estimators.regressor import LinearRegressor
from ..problem.traits import EVERY_LOSS
from ..runtime.workers import Workers
from .axes import Axes, axes_for, dot_size, plain, sampled_rows
from .runs import with_names

MOST_GROUPS = 10
FEWEST_IN_GROUP = 20  # rows


def regression(
    models: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    offset: ArrayLike | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each model's curve over the rows or, if X has several columns, targets against predictions.

    Parameters
    ----------
    models : fitted regressor, or a list or dict of them
        Each must have one output. A list may hold several quantiles, and a dict's keys name the curves.
    X : array, sparse matrix, data frame or table
        The rows to draw. If there are more than 20,000, a random sample is drawn. A table supplies its own
        targets, weights and offset.
    y : array of shape (n_samples,), optional
        The rows' targets. They may be left out only if X is a table.
    offset : array of shape (n_samples,), optional
        The rows' offsets, which are needed if the models were fitted with an offset.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    named = _named(models)
    first = next(iter(named.values()))
    if comes_in_blocks(X):
        raise TypeError("A picture needs its rows in memory. Give it a table, a frame or an array.")
    y, weights = scored_response(first, X, y, None)
    if (offset := offset_for(first, X, offset)) is None and first.has_offset_:
        raise ValueError(
            f"{type(first).__name__} was fitted with an offset. Pass these rows' offsets as offset=."
        )
    with unreported():
        rows = checked_matrix(first, X, Workers(), reset=False)
        predictions = {name: model.predict(X, offset=offset).ravel() for name, model in named.items()}
    response = regression_response(y, None, rows.shape[0], offset)
    assert response.targets is not None
    if response.n_outputs > 1:
        raise ValueError(f"y has {response.n_outputs} columns, but a picture shows one.")
    targets, offsets = response.targets[:, 0], None if response.offsets is None else response.offsets[:, 0]
    name = plain(
        getattr(getattr(first, "encoding_", None), "target", None) or getattr(y, "name", None) or "y"
    )

    ax, weights = axes_for(ax), np.ones(len(targets)) if weights is None else weights
    # Where most counts are zero, the means are far below 1, and limits that held every row would hide them.
    is_rare = _is_log(first) and bool(np.median(targets) == 0)
    if rows.shape[1] == 1:
        x = (rows.toarray() if sp.issparse(rows) else rows)[:, 0]
        _draw_curves(ax, named, x, targets, offsets, name)
        if is_rare:
            _draw_rates(ax, x, targets, weights, np.ones(len(x)) if offsets is None else np.exp(offsets))
    else:
        _draw_against_predictions(ax, named, predictions, targets, weights, name)
    if is_rare:
        _zoom_to_lines(ax, both_axes=rows.shape[1] > 1)
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def _named(models: Any) -> dict[str, LinearRegressor]:
    models = with_names(
        models, lambda m: f"quantile {m.quantile:g}" if hasattr(m, "quantile") else type(m).__name__
    )
    if not models:
        raise ValueError("There are no models to draw.")
    for model in models.values():
        if not isinstance(model, LinearRegressor):
            raise TypeError(
                f"This draws fastconvex's regressors, not {type(model).__name__}. For a classifier, use "
                "decision_boundary."
            )
        check_is_fitted(model, "coef_")
        if np.size(model.intercept_) > 1:
            raise ValueError(f"The model has {np.size(model.intercept_)} outputs, but a picture shows one.")
    if len({_is_log(model) if model.has_offset_ else None for model in models.values()}) > 1:
        raise ValueError("These models differ in their use of an offset, so draw them one at a time.")
    return {plain(name): model for name, model in models.items()}


def _is_log(model: LinearRegressor) -> bool:
    return EVERY_LOSS[model._loss].link == "log"


def _draw_curves(
    ax: Axes, models: dict[str, LinearRegressor], x: Floats, y: Floats, offsets: Floats | None, name: str
) -> None:
    """The curves are for an offset of zero, so each row's offset is removed from its target."""
    first = next(iter(models.values()))
    if offsets is not None and _is_log(first):
        y, name = y * np.exp(-offsets), f"{name} per unit of exposure"
    elif offsets is not None:
        y, name = y - offsets, f"{name} less the offset"
    _draw_dots(ax, x, y, "0.5")
    grid = np.linspace(x.min(), x.max(), 200)
    for label, model in models.items():
        ax.plot(grid, without_names(model).predict(grid[:, None], offset=0), label=label)
    ax.set(xlabel=plain((given_names(first) or ["x0"])[0]), ylabel=name)


def _draw_rates(ax: Axes, x: Floats, counts: Floats, weights: Floats, exposures: Floats) -> None:
    """The observed rate in each decile of x: its total count over its total exposure."""
    groups = _groups(x, weights)
    across = [np.average(x[rows], weights=(weights * exposures)[rows]) for rows in groups]
    up = [weights[rows] @ counts[rows] / (weights[rows] @ exposures[rows]) for rows in groups]
    ax.plot(across, up, "o", color="black", markeredgecolor="white", label="observed, in groups")


def _zoom_to_lines(ax: Axes, both_axes: bool) -> None:
    points = np.vstack([line.get_xydata() for line in ax.lines if line.get_label() != "equal"])
    if (top := 1.3 * (points if both_axes else points[:, 1]).max()) > 0:
        ax.set_ylim(-0.04 * top, top)
        if both_axes:
            ax.set_xlim(-0.04 * top, top)


def _groups(keys: Floats, weights: Floats) -> list[Indices]:
    """The rows that have weight, sorted by key and split into groups of equal size."""
    order = np.flatnonzero(weights)[np.argsort(keys[weights > 0], kind="stable")]
    return np.array_split(order, np.clip(len(order) // FEWEST_IN_GROUP, 1, MOST_GROUPS))


def _draw_against_predictions(
    ax: Axes,
    models: dict[str, LinearRegressor],
    predictions: dict[str, Floats],
    y: Floats,
    weights: Floats,
    name: str,
) -> None:
    """Noise hides the trend, so a line joins the mean or quantile in each decile of prediction."""
    for number, (label, predicted) in enumerate(predictions.items()):
        _draw_dots(ax, predicted, y, "0.5" if len(models) == 1 else f"C{number}")
        groups, quantile = _groups(predicted, weights), getattr(models[label], "quantile", None)
        across = np.array([np.average(predicted[rows], weights=weights[rows]) for rows in groups])
        up = across + [_centre(y[rows] - predicted[rows], weights[rows], quantile) for rows in groups]
        ax.plot(across, up, "o-", color=f"C{number}", markeredgecolor="white", label=f"{label}, in groups")
    middle = float(np.median(across))
    ax.axline((middle, middle), slope=1, color="black", linestyle=":", linewidth=1, label="equal")
    ax.set(xlabel=f"predicted {name}", ylabel=f"observed {name}")


def _centre(residuals: Floats, weights: Floats, quantile: float | None) -> float:
    if quantile is None:
        return float(np.average(residuals, weights=weights))
    totals = np.cumsum(weights[order := np.argsort(residuals)])
    return float(residuals[order[np.searchsorted(totals, quantile * totals[-1])]])


def _draw_dots(ax: Axes, across: Floats, up: Floats, colour: str) -> None:
    shown = sampled_rows(len(up))
    ax.scatter(across[shown], up[shown], dot_size(len(shown)), colour, alpha=0.4, linewidths=0)
