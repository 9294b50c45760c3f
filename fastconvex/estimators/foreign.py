"""What scikit-learn's fitted linear classifiers set out to minimise."""

from typing import Any

import numpy as np

from .linear_model import LinearModel
from .sgd_goal import sgd_goal
from .spellings import logistic_goal, svc_goal
from .task import Goal


def foreign_goal(model: Any, n_rows: int) -> Goal:
    """For scikit-learn's linear classifiers, their subclasses, and our SGDClassifier."""
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if "LogisticRegressionCV" in kinds:
        return _cross_validated_goal(model)
    if "LogisticRegression" in kinds:
        return logistic_goal(model, model.C, model.l1_ratio)
    is_weighted_apart = kinds & {"LinearSVC", "SGDClassifier"} and not isinstance(model, LinearModel)
    if is_weighted_apart and len(model.classes_) > 2 and model.class_weight is not None:
        raise ValueError(
            "Cannot certify this model: past two classes, scikit-learn weights a class only in its own "
            "one-vs-rest problem. Fit with sample_weight in place of class_weight."
        )
    if "LinearSVC" in kinds:
        return svc_goal(model)
    if "SVC" in kinds and model.kernel == "linear" and len(model.classes_) == 2:
        weights = dict(zip(model.classes_.tolist(), model.class_weight_, strict=True))
        return Goal("hinge", model.C, class_weight=weights)
    if "SGDClassifier" in kinds:
        return sgd_goal(model, n_rows)
    raise ValueError(
        f"Cannot certify {model!r}. It must be a LogisticRegression, LogisticRegressionCV, LinearSVM, "
        "LinearSVC, SGDClassifier or two-class SVC(kernel='linear')."
    )


def _cross_validated_goal(model: Any) -> Goal:
    if hasattr(model, "alpha_"):  # from scikit-learn 1.10 on, where C_ is deprecated
        Cs = np.array([1 / model.alpha_ if model.alpha_ else np.inf])
    else:
        Cs = np.unique(model.C_)
    if len(Cs) > 1 or not model.refit:
        raise ValueError("Cannot certify a LogisticRegressionCV unless it was refitted with a single C.")
    return logistic_goal(model, float(Cs[0]), np.ravel(model.l1_ratio_)[0])
