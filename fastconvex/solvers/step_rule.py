"""What a rate from the data needs to know before the first step. The rest it learns as it goes."""

from typing import Any

import numpy as np

from .._kernels.storage import storage_for
from .._kernels.updates import FROM_DATA, Rule
from .._kernels.workers import Workers
from ..losses import Loss, hinge
from ..problem.design import Design

SAMPLE_ROWS = 500
POWER_STEPS = 15


def rule_for(loss: Loss, fit_intercept: bool, **settings: Any) -> Rule:
    return Rule(loss._address, loss._curvature, float(fit_intercept), **settings)


def fitted_to(rule: Rule, X: Any, n_rows: int, is_all: bool) -> Rule:
    """The rule for n_rows rows like those of X. `is_all` says that no others will come."""
    rule = rule._replace(batch_size=min(rule.batch_size, n_rows))
    if is_all and rule.batch_size == n_rows and rule.loss != hinge._address:
        rule = rule._replace(jitter=0.0)
    if rule.batch_size == 1 or rule.rate_kind != FROM_DATA:
        return rule
    top, trace = _main_direction(X, rule.intercept)
    return rule._replace(aligned=top / trace, spread=trace - top) if 0 < top < trace else rule


def _main_direction(X: Any, intercept: float) -> tuple[float, float]:
    """The top eigenvalue and the trace of the mean of x x', over a sample of rows.

    The rows of a batch mostly cancel, except along that direction, so a batch may take a longer step.
    """
    sample = np.unique(np.linspace(0, X.shape[0] - 1, SAMPLE_ROWS).astype(np.int64))
    design = Design(storage_for(X, intercept=False), False, Workers(), sample)
    trace = design.row_squares(np.ones(X.shape[1] + 1)).mean() + intercept
    mix, length = np.random.default_rng(0).normal(size=(len(sample), 1)), 1.0
    for _ in range(POWER_STEPS):
        mix = (design.scores(design.combine(mix / length)) + intercept * mix.sum() / length) / len(sample)
        length = np.linalg.norm(mix / trace) * trace
    return float(length), float(trace)
