"""Refuses flags of `train` that are out of range or do not go together, before any data is read."""

import argparse
import math
from collections.abc import Iterator

from ...problem.traits import LOSSES, SVM_LOSSES
from ..parser import REGRESSORS


def check_flags(options: argparse.Namespace) -> None:
    model_faults = _regression_faults if options.model in REGRESSORS else _classifier_faults
    if faults := [*model_faults(options), *_common_faults(options)]:
        raise ValueError(faults[0])


def _classifier_faults(options: argparse.Namespace) -> Iterator[str]:
    model, loss = options.model, options.loss
    if not options.C > 0:
        yield "-C must be above 0."
    if options.alpha is not None:
        yield f"--alpha is for regressions. --model {model} takes -C."
    if loss and loss not in {"logistic": ("log_loss",), "svm": SVM_LOSSES}.get(model, (loss,)):
        yield f"--model {model} has no --loss {loss}."
    if options.probability and model != "svm":
        yield "--probability is for --model svm. Logistic models give probabilities anyway."
    if model == "svm" and options.l1_ratio:
        is_smooth = loss in SVM_LOSSES and LOSSES[loss].is_smooth
        if not is_smooth or options.l1_ratio != 1 or options.probability:
            yield "An svm's L1 penalty needs --l1-ratio 1 and --loss squared_hinge, without --probability."
    if model == "sgd" and math.isinf(options.C):
        yield "--model sgd needs a finite -C."
    if options.offset and options.multiclass:
        yield "--offset cannot be combined with --multiclass."


def _regression_faults(options: argparse.Namespace) -> Iterator[str]:
    model, alpha = options.model, options.alpha
    for name in "loss", "multiclass", "probability", "balanced", "positive":
        if getattr(options, name) not in (None, False):
            yield f"--{name} is for classifiers, and --model {model} is a regression."
    if options.C != 1:
        yield "-C is for classifiers. A regression's penalty is --alpha."
    if model == "linear" and (alpha is not None or options.cv or options.penalty_factor):
        yield "--model linear has no penalty. For --alpha, --cv or --penalty-factor, use --model ridge."
    if model in ("linear", "ridge", "lasso") and options.l1_ratio is not None:
        yield f"--model {model} has no --l1-ratio. Use --model elastic-net."
    if alpha is not None and not 0 <= alpha < math.inf:
        yield "--alpha must be a finite number, 0 or more."
    if options.quantile is not None and not 0 < options.quantile < 1:
        yield "--quantile must be between 0 and 1, such as 0.9."


def _common_faults(options: argparse.Namespace) -> Iterator[str]:
    if not 0 <= (options.l1_ratio or 0) <= 1:
        yield "--l1-ratio must be from 0 to 1."
    if options.quantile is not None and options.model != "quantile":
        yield "--quantile is for --model quantile."
    if options.exposure and options.model != "poisson":
        yield "--exposure is for --model poisson. Other models take --offset."
    if options.holdout is not None and not 0 < round(options.holdout, 6) < 1:
        yield "--holdout is a share of the rows, between 0 and 1, such as 0.2."
    if not 0 <= options.seed < 2**32:
        yield "--seed must be from 0 to 4,294,967,295."
    if [*options.data, options.test].count("-") > 1:
        yield "Standard input can be read only once."
    if options.stream and (options.cv or options.multiclass or options.probability):
        yield "--cv, --multiclass and --probability need the data in memory. Leave out --stream."
