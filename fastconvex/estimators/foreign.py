"""What scikit-learn's fitted linear classifiers set out to minimise."""

import math
from typing import Any

import numpy as np

from .spellings import logistic_goal, svc_goal
from .task import Goal


def foreign_goal(model: Any, n_rows: int) -> Goal:
    """For the linear classifiers of scikit-learn, and their subclasses."""
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if "LogisticRegressionCV" in kinds:
        return _cross_validated_goal(model)
    if "LogisticRegression" in kinds:
        return logistic_goal(model, model.C, model.l1_ratio)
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


def _cross_validated_goal(model: Any) -> Goal:
    if len(Cs := np.unique(model.C_)) > 1 or not model.refit:
        raise ValueError("Cannot certify a LogisticRegressionCV unless it was refitted with a single C.")
    return logistic_goal(model, float(Cs[0]), np.ravel(model.l1_ratio_)[0])
