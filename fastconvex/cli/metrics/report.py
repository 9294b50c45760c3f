"""Prints the results of `evaluation` for people to read."""

from typing import Any

from ..console import show, show_table

WIDEST_MATRIX = 40  # labels
LONGEST_HEADINGS = 60  # if the labels have more characters in all, the matrix's columns are numbered


def show_headline(prefix: str, results: dict[str, Any]) -> None:
    """A classifier's accuracy, or the loss that a regression minimises."""
    if "accuracy" in results:
        counts = f"{results['correct']:,} of {results['rows']:,}"
        scope = f"({counts})" if results["weight"] is None else f"by weight ({counts} rows)"
        show(f"{prefix}accuracy", f"{results['accuracy']:.4f} {scope}")
    elif "deviance" in results:
        show(f"{prefix}deviance", f"{results['deviance']:.6g} (D squared {_share(results['d2'])})")
    elif "coverage" in results:
        show(f"{prefix}pinball", f"{results['pinball_loss']:.6g}")
        show(f"{prefix}coverage", f"{results['coverage']:.4f} (the aim is {results['quantile']:g})")
    else:
        _show_rmse(prefix, results)


def show_evaluation(prefix: str, results: dict[str, Any]) -> None:
    (_show_classification if "accuracy" in results else _show_regression)(prefix, results)


def _show_classification(prefix: str, results: dict[str, Any]) -> None:
    positive, loss = results["positive"], results["log_loss"]
    scope = "(mean over the classes)" if positive is None else f"(for {positive})"
    if results["threshold"] is not None:
        show("threshold", f"predict {positive} at a probability of {results['threshold']:g} or more")
    show_headline(prefix, results)
    show(f"{prefix}baseline", f"{results['baseline']:.4f} (always {results['majority']})")
    for name in "AUC", "precision", "recall":
        show(f"{prefix}{name}", f"{_share(results[name.lower()])} {scope}")
    show(f"{prefix}log loss", "none: the model gives no probabilities" if loss is None else f"{loss:.6g}")
    if len(results["labels"]) > WIDEST_MATRIX:
        show("confusion", "too large to show; --json has it")
        return
    if len(results["by_class"]) > 2:
        rows = [
            [str(one["label"]), *(_share(one[name], "-") for name in ("auc", "precision", "recall"))]
            for one in results["by_class"]
        ]
        show_table([["class", "AUC", "precision", "recall"], *rows])
    _show_confusion(list(map(str, results["labels"])), results["confusion_matrix"])


def _share(value: float | None, undefined: str = "undefined") -> str:
    return undefined if value is None else f"{value:.4f}"


def _show_confusion(names: list[str], matrix: list[list[float]]) -> None:
    headings = names[: len(matrix[0])]
    if sum(map(len, headings)) > LONGEST_HEADINGS:
        headings = [f"({place})" for place in range(1, len(headings) + 1)]
        names = [f"({place}) {name}" for place, name in enumerate(names, 1)]
    rows = [
        [name, *(str(cell) if isinstance(cell, int) else f"{cell:.6g}" for cell in row)]
        for name, row in zip(names, matrix, strict=True)
    ]
    show_table([["actual \\ predicted", *headings], *rows])


def _show_regression(prefix: str, results: dict[str, Any]) -> None:
    show_headline(prefix, results)
    if "deviance" in results or "coverage" in results:
        _show_rmse(prefix, results)
    show(f"{prefix}MAE", f"{results['mae']:.6g}")
    show(f"{prefix}baseline", f"{results['baseline']:.6g} (the RMSE of the best constant)")
    show(f"{prefix}mean", f"{results['mean']:.6g} observed, {results['mean_prediction']:.6g} predicted")


def _show_rmse(prefix: str, results: dict[str, Any]) -> None:
    show(f"{prefix}RMSE", f"{results['rmse']:.6g} (R squared {_share(results['r2'])})")
