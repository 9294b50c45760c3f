"""The grid of a cross-validation, and the choice of a point on it."""

from numbers import Integral
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ...runtime import arguments
from ...runtime.messages import warn

MOST_POINTS = 10_000


def is_auto(given: Any) -> bool:
    return isinstance(given, str) and given == "auto"


def is_count(given: Any) -> bool:
    return isinstance(given, Integral) and 0 < int(given) <= MOST_POINTS


def grid_of_Cs(Cs: Any) -> Floats | None:
    """The values of C that the argument `Cs` stands for, or None for "auto"."""
    if is_auto(Cs):
        return None
    if is_count(Cs):
        return np.logspace(-4, 4, int(Cs))
    return np.array([arguments.number("Each of Cs", C, 0, open_below=True) for C in _listed("Cs", Cs)])


def listed_alphas(alphas: Any) -> Floats:
    return np.array(
        [arguments.number("Each of alphas", each, 0, 1e100) for each in _listed("alphas", alphas)]
    )


def reciprocals(values: Floats) -> Floats:
    """Convert C to alpha, or alpha to C. Either may be zero or infinite."""
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / values


def _listed(name: str, given: Any) -> Any:
    if np.ndim(given) != 1 or not 0 < len(given) <= MOST_POINTS:
        wanted = f"'auto', or a count or a list of 1 to {MOST_POINTS:,} values"
        raise ValueError(f"{name} must be {wanted}, not {given!r}.")
    return given


def usable_folds(scores: Floats) -> Floats:
    """The folds that have a score everywhere, so that all points are judged on the same rows."""
    return scores[np.isfinite(scores).all(axis=tuple(range(1, scores.ndim)))]


def mean_and_error(scores: Floats) -> tuple[Floats, Floats]:
    """The mean and its standard error over the folds, which are the first axis."""
    if len(scores) == 1:
        return scores[0], np.zeros_like(scores[0])
    return scores.mean(axis=0), scores.std(axis=0, ddof=1) / np.sqrt(len(scores))


def best_point(scores: Floats, Cs: Floats) -> tuple[int, int]:
    """The indices of the l1_ratio and the C. Among equals, the smallest C wins."""
    is_best = scores >= scores.max() - 1e-13 * abs(scores.max())
    ratio, index = np.unravel_index(np.where(is_best, 1 / Cs, -1).argmax(), scores.shape)
    return int(ratio), int(index)


def judged_folds(name: str, scores: Floats, rule: str) -> Floats:
    """The `usable_folds`, with a warning if some were left out, and an error if too few remain."""
    usable = usable_folds(scores)
    if not len(usable):
        raise ValueError("No fold has a finite score for every C. Use another scoring, or larger folds.")
    if len(usable) < len(scores):
        lost = f"{len(scores) - len(usable)} of the {len(scores)} folds"
        warn(f"{name} left out {lost}, whose scores are not all finite.")
    if rule == "1se" and len(usable) < 2:
        raise ValueError("rule='1se' needs at least two folds with scores, to measure a standard error.")
    return usable


def chosen_point(scores: Floats, Cs: Floats, rule: str) -> tuple[int, int]:
    """The indices of the l1_ratio and the C that the rule chooses.

    `scores` has the axes (fold, l1_ratio, C), and `Cs` has the last two.
    """
    means, errors = mean_and_error(scores)
    ratio, index = best_point(means, Cs)
    if rule == "1se":
        is_near = means[ratio] >= means[ratio, index] - errors[ratio, index]
        index = int(np.where(is_near, 1 / Cs[ratio], -1).argmax())
    return ratio, index


def warn_at_edge(name: str, means: Floats, Cs: Floats, is_automatic: bool) -> None:
    """Warn if the best C is at an end of the grid. `means` has the axes (l1_ratio, C)."""
    ratio, index = best_point(means, Cs)
    if not (Cs.min() < Cs.max() and Cs[index] in (Cs.min(), Cs.max()) and Cs[index] < np.inf):
        return
    edge = "smallest" if Cs[index] == Cs.min() else "largest"
    if is_automatic and edge == "smallest":
        advice = "At that edge of the grid the coefficients are almost zero, and no larger C did better."
    elif np.ptp(means[ratio]) > 0:
        advice = "A better C may lie beyond that edge of the grid, so widen Cs."
    else:
        advice = "Every C scored the same, from edge to edge of the grid, so widen Cs or change scoring."
    warn(f"{name} scored best at C={Cs[index]:g}, the {edge} in Cs. {advice}")
