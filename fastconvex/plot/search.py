"""Draws the scores and the coefficients of a cross-validation or a path, against the penalty."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats, Indices
from ..estimators.elastic_net_cv import ElasticNetCV
from ..estimators.linear_model import column_names
from ..estimators.model_selection.cross_validation import CrossValidated
from ..estimators.model_selection.grid import mean_and_error, usable_folds
from ..estimators.path import Path
from ..estimators.regressor import LinearRegressor
from .axes import Axes, axes_for, legend_beside, plain

MOST_NAMED = 10
MOST_DRAWN = 300


def cv_curve(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the mean held-out score against C or alpha, with a band of one standard error.

    There is one curve for each `l1_ratio`, and a vertical line at the chosen penalty.

    Parameters
    ----------
    model : LogisticRegressionCV, LinearSVMCV or ElasticNetCV
        The fitted search.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    ratios, grids = _grids(model)
    if isinstance(model, ElasticNetCV):
        scores, name = np.moveaxis(model.mse_path_.reshape(*grids.shape, -1), -1, 0), "mean squared error"
    else:
        given = next(iter(model.scores_.values())) if isinstance(model.scores_, dict) else model.scores_
        scores, name = _by_ratio(model, given), model.scoring or "accuracy"
    means, errors = mean_and_error(usable_folds(scores))

    ax = axes_for(ax)
    for ratio, grid, mean, error in zip(ratios, grids, means, errors, strict=True):
        places, label = _places(grid), f"l1_ratio={ratio:g}" if len(ratios) > 1 else "mean ± standard error"
        (line,) = ax.plot(grid[places], mean[places], marker="o", markersize=4, label=label)
        ax.fill_between(
            grid[places], (mean - error)[places], (mean + error)[places], color=line.get_color(), alpha=0.15
        )
    _finish(ax, model, _choice(model), f"held-out {plain(name) if isinstance(name, str) else 'score'}")
    ax.legend()
    return ax


def coefficient_path(model: Any, *, label: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Draw each coefficient against C or alpha.

    For a cross-validated model, each line is the coefficient's median over the folds, at the chosen
    `l1_ratio`. The ten largest coefficients at the chosen penalty, or at the weakest penalty of a path, are
    named in the legend. The next 290 are drawn in grey. Coefficients are in the units of X, even with
    `standardize=True`.

    Parameters
    ----------
    model : Path, LogisticRegressionCV, LinearSVMCV or ElasticNetCV
        The result of `fastconvex.path`, or a fitted search.
    label : class label or int, optional
        Which coefficients to draw. It is needed if there are more than two classes, or several outputs,
        which are numbered from 0.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    if isinstance(model, Path):
        fitted, choice = model[int(model.Cs.argmax())], None
        grid = model.alphas if isinstance(fitted, LinearRegressor) else model.Cs
        output, ylabel = _output(fitted, label)
        paths = model.coefs.reshape(len(grid), -1, fitted.n_features_in_)[:, output]
    else:
        (ratios, grids), fitted, choice = _grids(model), model, _choice(model)
        ratio = int(np.abs(ratios - np.ravel(getattr(model, "l1_ratio_", 0))[0]).argmin())
        grid, (output, ylabel) = grids[ratio], _output(model, label)
        paths = _median_path(model, ratio, output)
    grid, paths = grid[places := _places(grid)], paths[places]
    weakest = grid[0] if isinstance(fitted, LinearRegressor) else grid[-1]
    chosen = np.abs(np.log(grid / np.clip(weakest if choice is None else choice, grid[0], grid[-1]))).argmin()
    order = np.lexsort((-np.abs(paths).max(axis=0), -np.abs(paths[chosen])))

    ax, names = axes_for(ax), column_names(fitted)
    ax.plot(grid, paths[:, order[MOST_NAMED:MOST_DRAWN]], color="0.75", linewidth=0.6)
    for column in order[:MOST_NAMED]:
        ax.plot(grid, paths[:, column], label=plain(names[column]))
    _finish(ax, fitted, choice, ylabel)
    legend_beside(ax)
    return ax


def _grids(model: Any) -> tuple[Floats, Floats]:
    """The values of l1_ratio and, for each, those of C or of a regressor's alpha."""
    if not isinstance(model, CrossValidated | ElasticNetCV):
        raise TypeError(
            "model must be a LogisticRegressionCV, a LinearSVMCV or an ElasticNetCV, not "
            f"{type(model).__name__}. coefficient_path also draws what fastconvex.path returns."
        )
    check_is_fitted(model, "gaps_")
    grid = model.alphas_ if isinstance(model, ElasticNetCV) else model.Cs_
    ratios = getattr(model, "l1_ratios_", np.zeros(1))
    return ratios, np.broadcast_to(grid, (len(ratios), grid.shape[-1]))


def _choice(model: Any) -> float:
    return model.alpha_ if isinstance(model, ElasticNetCV) else np.ravel(model.C_)[0]


def _places(grid: Floats) -> Indices:
    """The indices of the values that a logarithmic axis can show, in ascending order of value."""
    places = np.flatnonzero((grid > 0) & (grid < np.inf))
    if not len(places):
        raise ValueError("The grid has no finite value above zero to draw.")
    return places[np.argsort(grid[places])]


def _output(model: Any, label: Any) -> tuple[int, str]:
    """The row of `coef_` that `label` names, and the title of the vertical axis."""
    count, has_classes = np.size(model.intercept_), hasattr(model, "classes_")
    labels = model.classes_[-count:].tolist() if has_classes else list(range(count))
    if label is None and count == 1:
        label = labels[0]
    if label not in labels:
        kind = "a class" if has_classes else "an output"
        raise ValueError(f"label must name {kind} that has coefficients, one of {labels}, not {label!r}.")
    which = f" for {'class' if has_classes else 'output'} {plain(label)}" if count > 1 else ""
    return labels.index(label), f"coefficient{which}"


def _median_path(model: Any, ratio: int, output: int) -> Floats:
    if isinstance(model, ElasticNetCV):
        return model.coef_path_.toarray()
    paths = model.coefs_paths_
    paths = list(paths.values())[output] if isinstance(paths, dict) else paths[..., output, :]
    return np.median(_by_ratio(model, paths)[:, ratio, :, : model.n_features_in_], axis=0)


def _by_ratio(model: Any, array: Floats) -> Floats:
    """The array with the axes (fold, l1_ratio, C, ...), whichever layout the model's attributes have."""
    is_legacy = isinstance(model.scores_, dict)
    if not hasattr(model, "l1_ratios_") or (is_legacy and model.l1_ratios is None):
        return array[:, None]
    return array.swapaxes(1, 2) if is_legacy else array


def _finish(ax: Axes, model: Any, choice: float | None, ylabel: str) -> None:
    name = "alpha" if isinstance(model, LinearRegressor) else "C"
    if choice is not None and 0 < choice < np.inf:
        ax.axvline(choice, color="black", linestyle=":", linewidth=1, label=f"chosen {name}={choice:.3g}")
    ax.set(xscale="log", xlabel=f"{name} (the penalty weakens to the right)", ylabel=ylabel)
    ax.xaxis.set_inverted(name == "alpha")
    ax.grid(alpha=0.3)
