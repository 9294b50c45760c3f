"""`fastconvex inspect`: a saved model's largest coefficients, by name."""

import argparse
import math
from collections.abc import Iterator
from itertools import combinations, compress
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ...encoding.encoding import Encoding, Label
from ...estimators.linear_model import dense_coefficients
from ...estimators.one_vs_one import OneVsOneClassifier
from ...estimators.prediction.scores import LARGEST_LOG
from ...runtime.messages import counted
from ..classifier import Classifier
from ..console import json_text, say, show, show_table
from ..regressor import Regressor
from ..saved import loaded


def run(options: argparse.Namespace) -> int:
    if options.top < 0:
        raise ValueError("--top must be a count of coefficients, or 0 for all of them.")
    fitted, encoding = loaded(options, multilabel=True)
    model = fitted.model
    headings: list[dict[str, Any]]
    if isinstance(fitted, Regressor):
        listing, kind = _Listing(encoding, options.top, 1, fitted.has_log_link), dict[str, Any]()
        headings = [{"output": output} for output in range(fitted.n_outputs)]
    else:
        listing, kind = _Listing(encoding, options.top, fitted.sign), {"classes": fitted.classes}
        headings = [{"class": label, "against": against} for label, against in _sides(fitted)]
    functions = [
        heading | listing.of(*function)
        for heading, function in zip(headings, _functions(model), strict=True)
        if function is not None
    ]
    results = {
        "model": type(model).__name__,
        "target": encoding.target,
        **kind,
        "offset": encoding.offset,
        "exposure": encoding.exposure,
        "features": encoding.n_features,
        "objective": getattr(model, "objective_", None),
        "gap": getattr(model, "gap_", None),
        "functions": functions,
    }
    if options.json:
        say(json_text(results))
    else:
        _show(results)
    return 0


def _sides(classifier: Classifier) -> list[tuple[Label, Label | None]]:
    """For each decision function, the class that it favours and its rival, or None for all the others."""
    classes = classifier.classes
    if len(classes) == 2 and not getattr(classifier.model, "multilabel_", False):
        return [(classes[1], classes[0]) if classifier.sign > 0 else (classes[0], classes[1])]
    if isinstance(classifier.model, OneVsOneClassifier):
        return [(second, first) for first, second in combinations(classes, 2)]
    return [(label, None) for label in classes]


def _functions(model: Any) -> Iterator[tuple[Floats, Any] | None]:
    """Each decision function's coefficients and intercept, or None if its class had no weight in the fit."""
    if model is None:
        yield None
    elif hasattr(model, "estimators_"):
        for member in model.estimators_:
            yield from _functions(member)
    else:
        coef = dense_coefficients(model)
        yield from zip(coef, np.broadcast_to(model.intercept_, len(coef)), strict=True)


class _Listing:
    """Ranks coefficients by size. That of a numeric column is first multiplied by its standard deviation."""

    def __init__(self, encoding: Encoding, top: int, sign: int, has_ratios: bool = False) -> None:
        self.has_ratios = has_ratios
        self.top, self.sign, self.first_index = top or None, sign, encoding.first_index
        self.names = encoding.feature_names if encoding.columns else None
        self.deviations = _deviations_of(encoding)

    def of(self, coef: Floats, intercept: float) -> dict[str, Any]:
        coef = self.sign * coef + 0.0
        standardized = np.full(len(coef), np.nan) if self.deviations is None else coef * self.deviations
        sizes = np.abs(np.where(np.isnan(standardized), coef, standardized))
        return {
            "intercept": float(self.sign * intercept),
            "nonzero": int(np.count_nonzero(coef)),
            "coefficients": [
                {
                    "feature": self._name(j),
                    "coefficient": float(coef[j]),
                    "standardized": None if np.isnan(standardized[j]) else float(standardized[j]),
                }
                | ({"rate_ratio": _ratio(coef[j])} if self.has_ratios else {})
                for j in np.argsort(-sizes, kind="stable")[: self.top].tolist()
            ],
        }

    def _name(self, column: int) -> str:
        """The features of an svmlight file are named by their indices in that file."""
        if self.names:
            return self.names[column]
        return f"x{column}" if self.first_index is None else f"index {column + self.first_index}"


def _show(results: dict[str, Any]) -> None:
    sizes = [counted(results["features"], "feature")]
    sizes += [counted(len(results["classes"]), "class", "classes")] if "classes" in results else []
    show("model", ", ".join([results["model"], *sizes]))
    for role in "target", "offset", "exposure":
        if results[role] is not None:
            show(role, results[role])
    if results["objective"] is not None:
        show("proved gap", f"{results['gap']:.1e}")
    for function in results["functions"]:
        listed = function["coefficients"]
        rows = [
            ["coefficient", "standardized", "rate ratio", _title(function, len(results["functions"]))],
            [_signed(function["intercept"]), "", "", "(intercept)"],
            *map(_cells, listed),
        ]
        if (more := function["nonzero"] - len(listed)) > 0:
            rows.append(["", "", "", f"and {more:,} more that are not zero; --top 0 shows all"])
        is_filled = [any(column[1:]) for column in zip(*rows, strict=True)]
        show_table([list(compress(row, is_filled)) for row in rows], text_column=-1)


def _title(function: dict[str, Any], count: int) -> str:
    if "output" in function:
        return "feature" if count == 1 else f"for output {function['output']}"
    rival = "the other classes" if function["against"] is None else function["against"]
    return f"for {function['class']}, against {rival}"


def _cells(one: dict[str, Any]) -> list[str]:
    ratio = "" if one.get("rate_ratio") is None else f"{one['rate_ratio']:#.5g}"
    return [_signed(one["coefficient"]), _signed(one["standardized"]), ratio, one["feature"]]


def _ratio(coefficient: float) -> float | None:
    """The factor by which one more unit of the feature multiplies the prediction. None if it overflows."""
    return math.exp(coefficient) if coefficient < LARGEST_LOG else None


def _signed(number: float | None) -> str:
    return "" if number is None else f"{number:+#.5g}"


def _deviations_of(encoding: Encoding) -> Floats | None:
    """One for each feature, with NaN for a category or a word. None if the model was saved without them."""
    if all(column.deviation is None for column in encoding.columns):
        return None
    deviations = np.array([column.deviation for column in encoding.columns], float)
    return np.repeat(deviations, [column.width for column in encoding.columns])
