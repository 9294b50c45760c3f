"""Names the fitted estimators or results of `minimize` that a plot is given, and finds their histories."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from .axes import plain


def with_names(given: Any, default_name: Callable[[Any], str]) -> dict[str, Any]:
    """From one item, a list of them or a dict. Default names that repeat are numbered."""
    if isinstance(given, Mapping):
        return dict(given)
    items = given if isinstance(given, list | tuple) else [given]
    names = list(map(default_name, items))
    repeats = Counter(names)
    return {
        f"{name} {number}" if repeats[name] > 1 else name: item
        for number, (name, item) in enumerate(zip(names, items, strict=True), 1)
    }


def named_runs(runs: Any) -> dict[str, Any]:
    runs = with_names(runs, lambda run: type(run).__name__ if hasattr(run, "fit") else "run")
    if not runs:
        raise ValueError("There are no runs to draw.")
    for name, run in runs.items():
        if not history_of(run):
            raise ValueError(
                f"{name!r} has no history. A run is a fitted fastconvex estimator, or a result of minimize."
            )
    return {plain(name): run for name, run in runs.items()}


def history_of(run: Any) -> list[Any]:
    return list(getattr(run, "history_", getattr(run, "history", ())))
