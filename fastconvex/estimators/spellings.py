"""scikit-learn's arguments, old and new, translated into the goal that they ask for.

Arguments that only choose an algorithm (`solver`, `dual`, `random_state`) or work around a penalised
intercept (`intercept_scaling`) are checked and have no effect. One that asks for a model which we
do not have is an error.
"""

import math
import warnings
from typing import Any

import numpy as np

from . import arguments
from .task import Goal

SOLVERS = ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")


def logistic_goal(model: Any, C: Any) -> Goal:
    """For our LogisticRegression and for scikit-learn's, of any version."""
    C = arguments.number("C", C, 0, open_below=True)
    penalty = arguments.option(
        "penalty",
        getattr(model, "penalty", "deprecated"),
        "deprecated",
        "l2",
        "l1",
        "elasticnet",
        "none",
        None,
    )
    given_ratio = getattr(model, "l1_ratio", None)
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
    return Goal("logistic", C, l1_ratio, *_shared(model), softmax=_multi_class(model) != "ovr")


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


def foreign_goal(model: Any, n_rows: int) -> Goal:
    """For the linear classifiers of scikit-learn, and their subclasses."""
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if "LogisticRegressionCV" in kinds:
        return _cross_validated_goal(model)
    if "LogisticRegression" in kinds:
        return logistic_goal(model, model.C)
    if kinds & {"LinearSVC", "SGDClassifier"} and len(model.classes_) > 2 and model.class_weight is not None:
        raise ValueError(
            "Cannot certify this model: past two classes, scikit-learn weights a class only in its own "
            "one-vs-rest problem. Fit with sample_weight in place of class_weight."
        )
    if "LinearSVC" in kinds:
        return svc_goal(model)
    if "SVC" in kinds and model.kernel == "linear" and len(model.classes_) == 2:
        weights = dict(zip(model.classes_.tolist(), model.class_weight_, strict=True))
        return Goal("hinge", model.C, class_weight=weights)
    if "SGDClassifier" in kinds and model.loss in ("log_loss", "hinge", "squared_hinge"):
        loss = model.loss.replace("log_loss", "logistic")
        l1_ratio = {"l2": 0.0, "l1": 1.0}.get(model.penalty, model.l1_ratio)
        C = 1 / (model.alpha * n_rows) if model.penalty and model.alpha else math.inf
        if (loss == "logistic" or C < math.inf) and not (loss == "hinge" and l1_ratio):
            return Goal(loss, C, l1_ratio if C < math.inf else 0.0, model.fit_intercept, model.class_weight)
    raise ValueError(
        f"Cannot certify {model!r}. It must be a LogisticRegression, LogisticRegressionCV, LinearSVM, "
        "LinearSVC, two-class SVC(kernel='linear'), or an SGDClassifier with the objective of one of these."
    )


def refuse_two_class_softmax(model: Any, n_classes: int) -> None:
    """Old scikit-learn gave two classes a weight vector each, which halves the L2 penalty."""
    if (
        n_classes == 2
        and _multi_class(model) == "multinomial"
        and math.inf > (goal := logistic_goal(model, model.C)).C
        and goal.l1_ratio < 1
    ):
        raise ValueError(
            "multi_class='multinomial' with two classes is not offered. Leave multi_class out: "
            "with the L2 penalty, doubling C gives the same probabilities."
        )


def _cross_validated_goal(model: Any) -> Goal:
    if len(Cs := np.unique(model.C_)) > 1 or not model.refit:
        raise ValueError("Cannot certify a LogisticRegressionCV unless it was refitted with a single C.")
    l1_ratio = np.ravel(model.l1_ratio_)[0] or float(getattr(model, "penalty", None) == "l1")
    return Goal(
        "logistic", float(Cs[0]), float(l1_ratio), *_shared(model), softmax=_multi_class(model) != "ovr"
    )


def _multi_class(model: Any) -> str:
    given = getattr(model, "multi_class", "auto")
    return arguments.option("multi_class", given, "auto", "multinomial", "ovr", "deprecated")


def _shared(model: Any) -> tuple[bool, Any]:
    if fit_intercept := arguments.flag("fit_intercept", model.fit_intercept):
        arguments.number("intercept_scaling", model.intercept_scaling, 0, open_below=True)
    return fit_intercept, model.class_weight
