"""The runs that a picture compares: fitted estimators, or results of `minimize`."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from .axes import plain


def named_runs(runs: Any) -> dict[str, Any]:
    """From one run, a list of them, or a dict of them by name."""
    if not isinstance(runs, Mapping):
        listed = runs if isinstance(runs, list | tuple) else [runs]
        names = [type(run).__name__ if hasattr(run, "fit") else "run" for run in listed]
        repeats = Counter(names)
        runs = {
            f"{name} {number}" if repeats[name] > 1 else name: run
            for number, (name, run) in enumerate(zip(names, listed, strict=True), 1)
        }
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
