"""scikit-learn's arguments, old and new, translated into the goal that they ask for.

Arguments that only choose an algorithm (`solver`, `dual`, `random_state`) or work around a penalised
intercept (`intercept_scaling`) are checked and have no effect. One that asks for a model which we
do not have is an error.
"""

import math
import warnings
from typing import Any

from . import arguments
from .task import Goal

PENALTIES = ("l2", "l1", "elasticnet", "none", None, "deprecated")
SOLVERS = ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")


def logistic_goal(model: Any, C: Any, given_ratio: Any) -> Goal:
    """For our LogisticRegression and for scikit-learn's, of any version."""
    C = arguments.number("C", C, 0, open_below=True)
    penalty = arguments.option("penalty", getattr(model, "penalty", "deprecated"), *PENALTIES)
    l1_ratio = 0.0 if given_ratio is None else arguments.number("l1_ratio", given_ratio, 0, 1)
    if penalty == "elasticnet" and given_ratio is None:
        raise ValueError("penalty='elasticnet' needs an l1_ratio from 0 to 1.")
    if penalty in ("l1", "l2"):
        implied = float(penalty == "l1")
        if l1_ratio not in (0, implied):
            warnings.warn(
                f"penalty={penalty!r} overrides l1_ratio={l1_ratio}. Leave penalty out.", stacklevel=4
            )
        l1_ratio = implied
    if penalty in (None, "none"):
        if C not in (1, math.inf):
            warnings.warn(f"penalty=None overrides C={C}. Leave penalty out.", stacklevel=4)
        C = math.inf
    arguments.option("solver", model.solver, *SOLVERS)
    arguments.flag("dual", model.dual)
    return Goal("logistic", C, l1_ratio, *_shared(model), multi_class=_multi_class(model))


def svc_goal(model: Any) -> Goal:
    """For our LinearSVC and for scikit-learn's."""
    loss = arguments.option("loss", model.loss, "hinge", "squared_hinge")
    penalty = arguments.option("penalty", model.penalty, "l2", "l1")
    C = arguments.number("C", model.C, 0, open_below=True)
    if penalty == "l1" and (loss == "hinge" or C == math.inf):
        raise ValueError(
            "penalty='l1' needs loss='squared_hinge' and a finite C. With the hinge, use penalty='l2'."
        )
    if arguments.option("multi_class", model.multi_class, "ovr", "crammer_singer") != "ovr":
        raise ValueError(
            "There is no Crammer-Singer SVM here. The nearest models are multi_class='ovr', "
            "and LogisticRegression, which also trains all classes jointly."
        )
    arguments.option("dual", model.dual, "auto", True, False)
    return Goal(loss, C, float(penalty == "l1"), *_shared(model))


def _multi_class(model: Any) -> str:
    given = getattr(model, "multi_class", "auto")
    return arguments.option("multi_class", given, "auto", "multinomial", "ovr", "deprecated")


def _shared(model: Any) -> tuple[bool, Any]:
    if fit_intercept := arguments.flag("fit_intercept", model.fit_intercept):
        arguments.number("intercept_scaling", model.intercept_scaling, 0, open_below=True)
    return fit_intercept, model.class_weight
