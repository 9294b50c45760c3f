"""The model file that a command was given."""

import argparse
from dataclasses import replace

from sklearn.base import RegressorMixin

from ..encoding.encoding import Column, Encoding
from ..estimators.inputs.columns import given_names
from ..io.models.file import load
from .classifier import Classifier, plain_label
from .regressor import Regressor


def loaded(
    options: argparse.Namespace, *, multilabel: bool = False
) -> tuple[Classifier | Regressor, Encoding]:
    """A model without a saved encoding gets one of numeric columns, with their names if it has any."""
    path, positive, given = options.model, options.positive, vars(options)
    model = load(path)
    if not hasattr(model, "coef_" if isinstance(model, RegressorMixin) else "classes_"):
        raise ValueError(f"The model in {path} is not fitted.")
    if getattr(model, "multilabel_", False) and (positive is not None or not multilabel):
        raise ValueError(f"The model in {path} is a multilabel model: it gives each row several labels.")
    columns = tuple(map(Column, given_names(model) or ()))
    encoding = getattr(model, "encoding_", None) or Encoding(model.n_features_in_, columns)
    if not getattr(model, "has_offset_", False):
        if given.get("offset") or given.get("exposure"):
            raise ValueError(f"The model in {path} was fitted without an offset or an exposure.")
        encoding = replace(encoding, offset=None, exposure=None)
    if isinstance(model, RegressorMixin):
        if positive is not None or given.get("threshold") is not None or given.get("proba"):
            raise ValueError(
                f"--positive, --threshold and --proba are for classifiers, and {path} is a regression."
            )
        return Regressor(model), encoding.for_regression()
    if positive is None and encoding.positive is not None:
        positive = str(plain_label(encoding.positive))
    classifier = Classifier(model, positive, given.get("threshold"))
    labels = encoding.labels or tuple(classifier.classes)
    return classifier, replace(encoding, labels=labels, has_numeric_target=False)
