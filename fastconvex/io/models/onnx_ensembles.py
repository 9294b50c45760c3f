"""What skl2onnx's converters of scikit-learn's ensembles expect from our classifiers as members.

They use only a member's second output, and each assumes something else about its columns.
"""

from collections.abc import Iterable
from typing import Any, Literal

from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.multioutput import MultiOutputClassifier

from ...losses import link_of
from .schema import is_ours

# With two classes, "probabilities" and "scores" have two columns, and the positive class's have one.
# "votes" are the labels, one-hot encoded, and "indices" are the labels as one column of numbers.
Output = Literal["probabilities", "scores", "positive probability", "positive score", "votes", "indices"]


def output_for_ensemble(model: Any, scope: Any) -> Output | None:
    """None if the model is in no ensemble. An ensemble whose graph would differ from `predict` is refused."""
    for operator in scope.operators.values():
        ensemble = operator.raw_operator
        if isinstance(ensemble, CalibratedClassifierCV):
            if _index(model, (each.estimator for each in ensemble.calibrated_classifiers_)) is None:
                continue
            if ensemble.method != "sigmoid":
                raise ValueError(
                    f"skl2onnx does not reproduce the method {ensemble.method!r} of CalibratedClassifierCV. "
                    "Use the method 'sigmoid'."
                )
            return "scores"
        if _index(model, [getattr(ensemble, "final_estimator_", None)]) is not None:
            _refuse_mixed_stack(ensemble)
            return _for_final_estimator(model, scope.get_options(ensemble, {"raw_scores": False}))
        index = _index(model, getattr(ensemble, "estimators_", ()))
        if index is None or isinstance(ensemble, MultiOutputClassifier):
            continue
        if isinstance(ensemble, VotingClassifier):
            return "votes" if ensemble.voting == "hard" else "probabilities"
        if isinstance(ensemble, StackingClassifier):
            _refuse_mixed_stack(ensemble)
            return _for_stack(ensemble.stack_method_, index, len(ensemble.classes_))
        raise ValueError(
            f"skl2onnx cannot convert fastconvex's {type(model).__name__} inside scikit-learn's "
            f"{type(ensemble).__name__}. It can inside VotingClassifier, StackingClassifier, "
            "CalibratedClassifierCV and MultiOutputClassifier."
        )
    return None


def _index(model: Any, members: Iterable[Any]) -> int | None:
    return next((index for index, member in enumerate(members) if _predictor(member) is model), None)


def _predictor(estimator: Any) -> Any:
    """The estimator that makes the predictions of a pipeline or a search."""
    if hasattr(estimator, "steps"):
        return _predictor(estimator.steps[-1][1])
    return _predictor(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


def _refuse_mixed_stack(stack: Any) -> None:
    if len(stack.classes_) > 2 or set(stack.stack_method_) == {"predict_proba"}:
        return
    for member, method in zip(stack.estimators_, stack.stack_method_, strict=False):
        if method == "predict_proba" and not is_ours(_predictor(member)):
            raise ValueError(
                "skl2onnx cannot convert a two-class StackingClassifier that takes probabilities from "
                f"{type(member).__name__}, which is not fastconvex's, and scores from another member. "
                "Give every member predict_proba."
            )


def _for_stack(methods: list[str], index: int, n_classes: int) -> Output:
    if methods[index] == "predict":
        return "indices"
    if methods[index] == "decision_function":
        return "positive score" if n_classes == 2 else "scores"
    # skl2onnx drops the negative class's column only if every member gives probabilities.
    return "positive probability" if n_classes == 2 and set(methods) != {"predict_proba"} else "probabilities"


def _for_final_estimator(model: Any, options: dict[str, Any]) -> Output:
    """skl2onnx takes the class with the greatest value for the label."""
    if options["raw_scores"] or not hasattr(model, "predict_proba"):
        return "scores"
    is_calibrated = getattr(model, "_sigmoids", None) is not None
    if is_calibrated or hasattr(model, "estimator") or link_of(getattr(model, "loss", None)) == "linear":
        raise ValueError(
            "skl2onnx takes a StackingClassifier's most probable class for its label, but the final "
            f"estimator, {type(model).__name__}, may predict another. Use LogisticRegression, or set the "
            "stack's option raw_scores."
        )
    return "probabilities"
