"""scikit-learn's arguments, old and new, translated into a `Specification`.

Arguments that only choose an algorithm (`solver`, `dual`, `random_state`) or work around a penalised
intercept (`intercept_scaling`) are checked and have no effect. One that asks for a model which we
do not have is an error.
"""

import math
import sys
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ...losses import trainable
from ...problem.specification import Specification
from ...problem.traits import LOSSES, SVM_LOSSES
from ...runtime import arguments
from ...runtime.messages import warn
from ..model_selection.grid import grid_of_Cs

PENALTIES = ("l2", "l1", "elasticnet", "none", None, "deprecated")
NEWTON_SOLVERS = ("newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky")
SOLVERS = ("auto", "lbfgs", "liblinear", *NEWTON_SOLVERS, "sag", "saga")


def logistic_specification(model: Any, C: Any, given_ratio: Any) -> Specification:
    """The specification of fastconvex's LogisticRegression, or of scikit-learn's in any release."""
    C = _with_alpha(
        arguments.number("C", _or_default(C, 1.0), 0, open_below=True), getattr(model, "alpha", None)
    )
    penalty = arguments.option("penalty", getattr(model, "penalty", "deprecated"), *PENALTIES)
    l1_ratio = 0.0 if given_ratio is None else arguments.number("l1_ratio", given_ratio, 0, 1)
    if penalty == "elasticnet" and given_ratio is None:
        raise ValueError("penalty='elasticnet' needs an l1_ratio from 0 to 1.")
    if penalty in ("l1", "l2"):
        implied = float(penalty == "l1")
        if l1_ratio not in (0, implied):
            warn(f"penalty={penalty!r} overrides l1_ratio={l1_ratio}. Leave penalty out.")
        l1_ratio = implied
    if penalty in (None, "none"):
        if C not in (1, math.inf):
            warn(f"penalty=None overrides C={C}. Leave penalty out.")
        C = math.inf
    arguments.option("solver", model.solver, *SOLVERS)
    arguments.flag("dual", _or_default(getattr(model, "dual", False), False))
    return Specification(
        "logistic",
        C,
        l1_ratio,
        *_common_fields(model),
        multi_class=_multi_class(model),
        **column_options(model),
    )


def logistic_path_specifications(model: Any) -> list[Specification]:
    """The specifications of a LogisticRegressionCV, one for each of its l1_ratios."""
    if model.penalty in (None, "none"):
        raise ValueError("With no penalty there is no C to choose. Use LogisticRegression(C=inf).")
    ratios: Any = [None] if model.l1_ratios is None else model.l1_ratios
    if np.ndim(ratios) != 1 or not len(ratios):
        raise ValueError(f"l1_ratios must be a list of numbers from 0 to 1, not {ratios!r}.")
    return [logistic_specification(model, 1.0, ratio) for ratio in ratios]


def logistic_path_Cs(model: Any) -> Floats | None:
    """The grid of a LogisticRegressionCV, from its `Cs` or its `alphas`. None means "auto"."""
    if model.alphas is None:
        return grid_of_Cs(model.Cs)
    if not np.array_equal(model.Cs, 10):
        raise ValueError("alphas are 1 / Cs, so give only one of them.")
    if np.ndim(model.alphas) != 1:
        return grid_of_Cs(model.alphas)
    return grid_of_Cs([_with_alpha(1.0, alpha) for alpha in model.alphas])


def use_legacy_attributes(model: Any) -> None:
    """Give the attributes scikit-learn's older layout: an entry for each class, and Cs before l1_ratios."""

    def older(array: Any) -> Any:
        return array[:, 0] if model.l1_ratios is None else array.swapaxes(1, 2)

    names = model.classes_[-len(model.coef_) :].tolist()
    model.C_, model.l1_ratio_ = np.full(len(names), model.C_), np.full(len(names), model.l1_ratio_)
    model.coefs_paths_ = {name: older(model.coefs_paths_[..., k, :]) for k, name in enumerate(names)}
    model.scores_, model.n_iter_ = dict.fromkeys(names, older(model.scores_)), older(model.n_iter_)[None]


def svc_specification(model: Any) -> Specification:
    """The specification of fastconvex's LinearSVC or of scikit-learn's."""
    loss = arguments.option("loss", model.loss, *SVM_LOSSES)
    penalty = arguments.option("penalty", model.penalty, "l2", "l1")
    C = arguments.number("C", model.C, 0, open_below=True)
    if penalty == "l1" and (not LOSSES[loss].is_smooth or C == math.inf):
        raise ValueError(
            "penalty='l1' needs loss='squared_hinge' and a finite C. With the hinge, use penalty='l2'."
        )
    if arguments.option("multi_class", model.multi_class, "ovr", "crammer_singer") != "ovr":
        raise ValueError(
            "There is no Crammer-Singer SVM here. The nearest models are multi_class='ovr', "
            "and LogisticRegression, which also trains all classes jointly."
        )
    arguments.option("dual", model.dual, "auto", True, False)
    return Specification(loss, C, float(penalty == "l1"), *_common_fields(model), **column_options(model))


def sgd_penalty_weights(model: Any) -> tuple[float, float]:
    """The factors on |w|^2 / 2 and on |w|_1 that are added to the mean loss."""
    penalty = arguments.option("penalty", model.penalty, "l2", "l1", "elasticnet", None, "none")
    alpha = arguments.number("alpha", model.alpha, 0, sys.float_info.max)
    if model.l1_ratio is not None or penalty == "elasticnet":
        arguments.number("l1_ratio", model.l1_ratio, 0, 1)
    if penalty in (None, "none"):
        return 0.0, 0.0
    share = float({"l2": 0, "l1": 1}.get(penalty, model.l1_ratio))
    return alpha * (1 - share), alpha * share


def sgd_specification(model: Any, n_rows: int) -> Specification:
    """The specification of fastconvex's SGDClassifier or of scikit-learn's."""
    loss, (l2, l1) = trainable(model.loss), sgd_penalty_weights(model)
    if loss.function is not None:
        raise ValueError(f"Cannot certify a model with {loss!r}: a proof needs the dual of a built-in loss.")
    C, l1_ratio = (1 / ((l2 + l1) * n_rows), l1 / (l2 + l1)) if l2 + l1 else (math.inf, 0.0)
    return Specification(
        loss.name, C, l1_ratio, model.fit_intercept, model.class_weight, **column_options(model)
    )


def _or_default(value: Any, default: Any) -> Any:
    """scikit-learn gives a deprecated argument the value "deprecated" if the user did not set it."""
    return default if isinstance(value, str) and value == "deprecated" else value


def _with_alpha(C: float, alpha: Any) -> float:
    """C, from whichever of C and alpha was given. In scikit-learn, each is 1 if it was left out."""
    if alpha is None or (strength := arguments.number("alpha", alpha, 0, sys.float_info.max)) == 1:
        return C
    if C != 1:
        raise ValueError(f"alpha is 1 / C, so give only one of them, not C={C} and alpha={alpha}.")
    return 1 / strength if strength else math.inf


def _multi_class(model: Any) -> str:
    given = getattr(model, "multi_class", "auto")
    return arguments.option("multi_class", given, "auto", "multinomial", "ovr", "deprecated")


def column_options(model: Any) -> dict[str, Any]:
    """The fields of a `Specification` that apply to single columns. `for_columns` completes them."""
    bounds = getattr(model, "bounds", None)
    if arguments.flag("positive", getattr(model, "positive", False)):
        if bounds is not None:
            raise ValueError("positive=True means bounds=(0, None), so give only one of them.")
        bounds = 0, None
    return {
        "standardize": arguments.flag("standardize", getattr(model, "standardize", False)),
        "penalty_factor": getattr(model, "penalty_factor", None),
        "bounds": bounds,
    }


def _common_fields(model: Any) -> tuple[bool, Any]:
    """The values of `fit_intercept` and `class_weight`."""
    if fit_intercept := arguments.flag("fit_intercept", model.fit_intercept):
        scaling = _or_default(getattr(model, "intercept_scaling", 1), 1)
        arguments.number("intercept_scaling", scaling, 0, open_below=True)
    return fit_intercept, model.class_weight
