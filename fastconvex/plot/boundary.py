"""Draws a classifier's decision boundary over its data."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._kernels.arrays import Floats
from ..data.checks.arrays import checked_labels, with_nan_for_missing
from ..data.sources import refuse_dask
from ..encoding.frames import is_frame
from ..estimators.inputs.columns import given_names, in_fitted_order, without_names
from ..estimators.inputs.matching import by_name, is_table, unreported
from ..estimators.inputs.matrix import labels_and_weights
from ..estimators.statistics.margins import Line, as_classifier, normal_of
from ..problem.traits import SVM_LOSSES
from ..runtime import arguments
from ..runtime.messages import warn
from .axes import MOST_DOTS, Axes, axes_for, dot_size, legend_beside, plain, sampled_rows

GRID = 400  # points along each side of the picture at which the model is evaluated
MOST_IN_LEGEND = 20  # classes
MARKERS = "os^Dv"


def decision_boundary(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    margins: bool | None = None,
    slacks: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the rows, the region of each class and, for an SVM, the margins and support vectors.

    Parameters
    ----------
    model : fitted classifier, or a pair (w, b)
        Any classifier on two columns, or a linear one with two classes on any number of columns. In the
        second case the boundary is seen edge on, so that the distances from it are true. A pair (w, b)
        stands for the line `w.x + b = 0`. A model that was fitted with an offset is drawn at an offset of
        zero, with a warning.
    X : array, sparse matrix, data frame or table
        The rows to draw. If there are more than 20,000, a random sample is drawn.
    y : array of shape (n_samples,), optional
        The rows' labels. They may be left out only if X is a table, which has its own.
    margins : bool, optional
        Whether to draw the lines on which the score is 1 and -1. By default they are drawn for an SVM, for a
        pair (w, b), and with `slacks=True`.
    slacks : bool, default=False
        Whether to join each row that has slack to its class's edge of the margin. The model must be linear.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    refuse_dask(X)
    if not hasattr(model := as_classifier(model, X, y), "classes_"):
        raise TypeError(f"{type(model).__name__} has no classes. For a regressor, use plot.regression.")
    if arguments.flag("slacks", slacks):
        normal_of(model)  # raises unless the model is linear
    margins = (slacks or _has_margin(model)) if margins is None else arguments.flag("margins", margins)
    if margins and (len(model.classes_) > 2 or not hasattr(model, "decision_function")):
        raise ValueError("margins=True needs a model of two classes that has a decision_function.")
    y, _ = labels_and_weights(X, y, None, model)
    if getattr(model, "has_offset_", False):
        warn(f"{type(model).__name__} was fitted with an offset. It is drawn at an offset of zero.")
    X = _in_order(model, X)
    cells = X if sp.issparse(X) else with_nan_for_missing(X)
    rows = check_array(cells, accept_sparse="csr", dtype=np.float64, input_name="X")
    labels, classes = checked_labels(y, rows.shape[0]), model.classes_.tolist()
    if unknown := set(labels.tolist()) - set(classes):
        raise ValueError(f"y contains {unknown.pop()!r}, but the model's classes are {classes}.")
    if (wanted := getattr(model, "n_features_in_", rows.shape[1])) != rows.shape[1]:
        raise ValueError(f"X has {rows.shape[1]} columns, but the model was fitted on {wanted}.")
    view = _Flat(model, X) if rows.shape[1] == 2 else _EdgeOn(model, rows)
    shown = sampled_rows(len(labels))
    points, labels = view.place(rows[shown]), labels[shown]

    ax = axes_for(ax)
    colours, size = _colours(len(classes)), dot_size(len(points))
    feet = _feet(view, points, np.where(labels == classes[1], 1, -1)) if slacks else points
    _draw_regions(ax, model, view, np.vstack([points, feet]), colours, margins)
    if (has_slack := (feet != points).any(axis=1)).any():
        segments = np.stack([points, feet, np.full_like(points, np.nan)], axis=1)[has_slack]
        ax.plot(*segments.reshape(-1, 2).T, color="C3", linewidth=size / 16, zorder=0.9, label="slack")
    for place, name in enumerate(classes):
        style = {"color": colours[place], "marker": MARKERS[place % len(MARKERS)], "linewidths": 0}
        own = points[labels == name]
        ax.scatter(own[:, 0], own[:, 1], size, label=plain(name), **style)
    if (support := getattr(model, "support_vectors_", None)) is not None and len(classes) == 2:
        across, up = view.place(support[:MOST_DOTS]).T
        ax.scatter(
            across, up, 4 * size, "none", edgecolors="black", linewidths=size / 30, label="support vector"
        )
    ax.set(xlabel=view.names[0], ylabel=view.names[1])
    if len(classes) <= MOST_IN_LEGEND:
        legend_beside(ax)
    return ax


def _has_margin(model: Any) -> bool:
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    is_svm = any(name in str(getattr(last, "loss", "")) for name in SVM_LOSSES) or hasattr(last, "support_")
    return (
        (is_svm or isinstance(model, Line))
        and len(model.classes_) == 2
        and hasattr(model, "decision_function")
    )


def _feet(view: "_Flat | _EdgeOn", points: Floats, signs: NDArray[Any]) -> Floats:
    """For each row, the nearest point with no slack. Its distance from the row is slack / |w|."""
    normal = normal_of(view.model) if isinstance(view, _Flat) else np.array([view.length, 0])
    if not normal.any():
        raise ValueError("Every coefficient is zero, so there is no margin to measure slack from.")
    slack = np.maximum(1 - signs * view.call("decision_function", points), 0)
    return points + np.outer(signs * slack, normal / (normal @ normal))


def _in_order(model: Any, X: Any) -> Any:
    """X with its columns in the model's order. `_EdgeOn` uses `coef_` directly, so nothing else does this."""
    if isinstance(model, Line):
        return X.X if is_table(X) else X
    if is_table(X) or hasattr(model, "encoding_"):
        with unreported():
            if (matched := by_name(model, X)) is not None:
                return matched
    X = in_fitted_order(model, X)
    if hasattr(model, "feature_names_in_") and hasattr(X, "columns"):
        validate_data(model, X, reset=False, skip_check_array=True)
    return X


class _Flat:
    """The view of data with two columns, which are the picture's axes."""

    def __init__(self, model: Any, X: Any) -> None:
        is_named = is_frame(X) and not hasattr(model, "encoding_")  # another library's model may want a frame
        self.model = without_names(model) if hasattr(model, "encoding_") else model
        self.columns = list(X.columns) if is_named else None
        self.frame_type = type(X)
        self.names = [plain(name) for name in self.columns or given_names(model) or ("x0", "x1")]

    def place(self, rows: Any) -> Floats:
        return rows.toarray() if sp.issparse(rows) else rows

    def call(self, method: str, points: Floats) -> NDArray[Any]:
        X = self.frame_type(dict(zip(self.columns, points.T, strict=True))) if self.columns else points
        offset = {"offset": 0} if getattr(self.model, "has_offset_", False) else {}
        return np.asarray(getattr(self.model, method)(X, **offset))


class _EdgeOn:
    """A projection onto the boundary's normal and onto the first principal component within the boundary."""

    names = ("signed distance from the boundary", "position along the boundary")

    def __init__(self, model: Any, rows: Any) -> None:
        if len(model.classes_) != 2 or not hasattr(model, "coef_"):
            raise ValueError(
                f"X has {rows.shape[1]} columns. Only a linear model with two classes can be drawn with "
                "any other number than two, so fit this one on two columns."
            )
        weights = normal_of(model)
        self.classes, self.length = model.classes_, float(np.linalg.norm(weights))
        if not self.length:
            raise ValueError("Every coefficient is zero, so there is no boundary to draw.")
        normal, along = weights / self.length, np.random.default_rng(0).normal(size=len(weights))
        for _ in range(12):  # the power method
            heights = rows @ along
            along = rows.T @ (heights - heights.mean())
            along -= (along @ normal) * normal
            along /= np.linalg.norm(along) or 1.0
        self.directions = np.column_stack([normal, along])
        self.offset = np.array([np.ravel(model.intercept_)[0] / self.length, -(rows @ along).mean()])

    def place(self, rows: Any) -> Floats:
        return rows @ self.directions + self.offset

    def call(self, method: str, points: Floats) -> NDArray[Any]:
        scores = points[:, 0] * self.length
        return self.classes[(scores > 0).astype(int)] if method == "predict" else scores


def _draw_regions(
    ax: Axes, model: Any, view: _Flat | _EdgeOn, points: Floats, colours: list[Any], margins: bool
) -> None:
    room = 0.06 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 10)
    across, up = np.linspace(points.min(axis=0) - room, points.max(axis=0) + room, GRID).T
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    winners = view.call("predict", grid).reshape(GRID, GRID)
    tints = np.ones((GRID, GRID, 4))
    for name, colour in zip(model.classes_, colours, strict=True):
        tints[winners == name] = (*colour[:3], 0.13)
    ax.imshow(tints, extent=(*across[[0, -1]], *up[[0, -1]]), origin="lower", aspect="auto")

    def trace(heights: NDArray[Any], levels: list[float], label: str, style: str) -> None:
        if crossed := [level for level in levels if heights.min() < level < heights.max()]:
            ax.contour(across, up, heights, crossed, colors="black", linestyles=style, linewidths=1)
            if label:
                ax.plot([], [], color="black", linestyle=style, linewidth=1, label=label)

    if len(model.classes_) > 2 or not hasattr(model, "decision_function"):
        for place, name in enumerate(np.unique(winners)[1:]):
            trace(winners == name, [0.5], "" if place else "boundary", "solid")
        return
    heights = view.call("decision_function", grid).reshape(GRID, GRID)
    trace(heights, [0], "boundary", "solid")
    if margins:
        trace(heights, [-1, 1], "margin", "dashed")


def _colours(count: int) -> list[Any]:
    from matplotlib import colormaps

    if count <= 10:
        return list(colormaps["tab10"](np.arange(count)))
    return list(colormaps["turbo"](np.linspace(0, 1, count)))
