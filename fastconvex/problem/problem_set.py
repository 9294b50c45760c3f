"""The problems that a specification makes of some data in memory."""

import copy
import math
from dataclasses import replace

import numpy as np

from .._kernels.arrays import Floats
from ..data.checks import size
from ..data.design import Design
from ..data.moments import moments_of
from ..data.response import Response
from ..data.storage import Storage
from ..runtime.workers import Workers
from .classification import SoftmaxLoss, margin_loss
from .loss import WeightedLoss
from .problem import Problem
from .regression import RegressionLoss
from .specification import Specification

NEVER = -1e4  # a score whose probability and loss are exactly zero
COST_RANGE = 1e-100, 1e100  # of C times a weight


class ProblemSet:
    """One problem for two classes or for softmax, and otherwise one for each class or output."""

    is_member = False  # of a multiclass wrapper

    def __init__(
        self,
        spec: Specification,
        storage: Storage,
        response: Response,
        workers: Workers,
        centre: Floats | None = None,
        scale: Floats | None = None,
        origin: Floats | None = None,
    ) -> None:
        """Blocks of rows are given a `centre`, a `scale` and an `origin`, which they must share."""
        n_classes = max(len(response.classes), response.n_outputs)
        if centre is None:  # otherwise X is a block or a sample of data that has been checked
            arrays = size.L1_COEFFICIENT_ARRAYS if spec.l1_ratio else size.COEFFICIENT_ARRAYS
            size.check_data(storage.shape, storage.n_entries, len(response.classes), arrays)
        size.check_size(storage.shape, n_classes)
        self.design = design = Design(storage, spec.fit_intercept, workers, response.rows, scale, centre)
        if response.rows is not None:  # no solver reads the rows without weight, so this checks them for NaN
            design.finite(design.view(workers, None).scores(np.zeros((storage.n_columns + 1, 1))))
        self.standard_scale = _scale(spec, storage, response, workers) if centre is None else scale
        self.origin = _origin(spec, response) if origin is None else origin
        self._set_up(spec, response)
        if self.is_softmax:
            is_plain_l2 = self.penalty.is_l2 and response.offsets is None
            may_be_tiled = centre is None and storage.stores_zeros and is_plain_l2
            shape = len(response.labels), storage.shape[1], len(response.present)
            size.need_room_for_softmax(*shape, may_be_tiled)

    def on(self, response: Response, workers: Workers) -> "ProblemSet":
        """The same specification for other rows or labels of the same X."""
        problems = copy.copy(self)
        problems.standard_scale = scale = _scale(self.spec, self.design.storage, response, workers)
        problems.design = self.design.view(workers, response.rows, scale)
        problems._set_up(self.spec, response)
        return problems

    def at(self, C: float, l1_ratio: float) -> "ProblemSet":
        """The same data with another C and `l1_ratio`."""
        problems = copy.copy(self)
        problems._set_up(replace(self.spec, C=C, l1_ratio=l1_ratio), self.response)
        return problems

    def _set_up(self, spec: Specification, response: Response) -> None:
        self.spec, self.response, n_classes = spec, response, len(response.classes)
        if spec.multi_class == "multinomial" and n_classes == 2 and spec.C < math.inf and spec.l1_ratio < 1:
            raise ValueError(  # in scikit-learn it meant two weight vectors, and so half the L2 penalty
                "multi_class='multinomial' with two classes is not offered. Leave multi_class out: "
                "with the L2 penalty, doubling C gives the same probabilities."
            )
        if math.inf == spec.C and spec.traits.at_infinite_C == "refused":
            raise ValueError(f"C=inf is not offered with loss={spec.loss!r}. Use a large finite C.")
        self.penalty, scale = spec.penalty(self.standard_scale, self.design.n_columns)
        if spec.is_hard_margin and not (self.penalty.is_l2 and response.offsets is None):
            raise ValueError(
                "The hard margin (C=inf) takes no bounds, offset or penalty_factor of zero. "
                "Use a large finite C."
            )
        if scale is not self.design.scale and not np.array_equal(
            np.asarray(scale), np.asarray(self.design.scale)
        ):
            self.design = self.design.view(self.design.workers, self.design.rows, scale)
        if len(response.present) < n_classes and not spec.fit_intercept:
            self.response = response = response.with_every_class()  # only an intercept could rule a class out
        if spec.has_one_output and response.n_outputs > 1:
            raise ValueError(
                f"y has {response.n_outputs} columns, but this estimator takes one. Fit each by itself."
            )
        if spec.output_factors is not None and len(spec.output_factors) != response.n_outputs:
            raise ValueError(
                f"alpha has {len(spec.output_factors)} values, but y has {response.n_outputs} column(s)."
            )
        self.is_softmax = spec.multi_class != "ovr" and n_classes > 2
        # The rows of `coef_` that are fitted.
        self.outputs = np.arange(response.n_outputs) if n_classes <= 2 else response.present
        self.n_problems = 1 if self.is_softmax else len(self.outputs)
        self.costs = self._costs()

    def problem(self, number: int) -> Problem:
        has_rivals = self.is_member or self.n_problems > 1
        return Problem(self.design, self._loss(number), self.penalty, has_rivals=has_rivals)

    def _loss(self, number: int) -> WeightedLoss:
        spec, labels, offsets = self.spec, self.response.labels, self.response.offsets
        if offsets is not None:
            offsets = offsets.take(self.outputs if self.is_softmax else self.outputs[[number]], axis=1)
        if self.is_softmax:
            costs = np.broadcast_to(self.costs, labels.shape).copy()
            return SoftmaxLoss(costs, labels, len(self.outputs), offsets=offsets)
        if self.response.targets is not None:
            factor = 1.0 if spec.output_factors is None else spec.output_factors[number]
            costs = np.full(len(labels), self.costs * factor)
            targets = self.response.targets[:, number]
            if spec.traits.link == "identity":  # large parts then cancel once, and not in every sum
                targets, offsets = targets if offsets is None else targets - offsets[:, 0], None
            targets = targets - self.origin[number]
            return RegressionLoss(costs, traits=spec.traits, targets=targets, offsets=offsets)
        signed_costs = (labels == (1 if self.n_problems == 1 else number)) - 0.5
        signed_costs *= 2 * self.costs
        return margin_loss(spec.loss, signed_costs, spec.is_hard_margin, offsets)

    def split(self, coef: Floats, intercept: Floats | float) -> list[Floats] | None:
        """A fitted model's theta for each problem, or None if it has the wrong shape."""
        if coef.shape != self._coef_shape:
            return None
        intercepts = np.broadcast_to(intercept, len(coef)) * self.spec.fit_intercept - self.origin
        theta = np.vstack([coef.T, intercepts], dtype=np.float64)[:, self.outputs]
        return [np.ascontiguousarray(part) for part in np.hsplit(theta, self.n_problems)]

    def join(self, thetas: list[Floats]) -> tuple[Floats, Floats]:
        """`coef_` and `intercept_`. A class without weight gets a score that never wins."""
        theta = np.concatenate(thetas, axis=1)
        coef, intercept = np.zeros(self._coef_shape), np.full(self._coef_shape[0], NEVER)
        coef[self.outputs], intercept[self.outputs] = theta[:-1].T, theta[-1]
        if self.spec.bounds is not None:  # the change of units has rounded them
            coef[self.outputs] = np.clip(coef[self.outputs], *self.spec.bounds)
        return coef, intercept + self.origin

    @property
    def _coef_shape(self) -> tuple[int, int]:
        return self.response.n_outputs, self.design.n_columns

    @property
    def loss_factor(self) -> float:
        """What the objective multiplies the weighted sum of the losses by."""
        if math.inf == self.spec.C:
            return 1.0
        return self.spec.for_weight(self.response.class_totals.sum()).C if self.spec.is_mean else self.spec.C

    @property
    def output_costs(self) -> Floats:
        """`loss_factor`, for each of a regression's problems."""
        factors = self.spec.output_factors
        return self.loss_factor * (np.ones(self.n_problems) if factors is None else factors)

    def _costs(self) -> Floats | float:
        if self.spec.is_hard_margin:
            return 1.0
        weights, factor = self.response.weights, float(self.loss_factor)
        largest = factor if weights is None else factor * float(weights.max())
        if not COST_RANGE[0] <= largest <= COST_RANGE[1]:
            raise ValueError(
                f"C times the largest weight is {largest:g}, but it must be from 1e-100 to 1e100."
            )
        # Weights that underflow, as boosting's do, would lose the sign that holds their row's label.
        return factor if weights is None else np.maximum(weights * factor, 1e-150 * largest)


def _origin(spec: Specification, response: Response) -> Floats:
    """For each output, a median target. It is subtracted from the targets, and added to the intercept."""
    if response.targets is None or spec.traits.link != "identity" or not spec.fit_intercept:
        return np.zeros(response.n_outputs)
    rows = slice(None, None, len(response.targets) // 101 + 1)
    targets = response.targets[rows] - (0 if response.offsets is None else response.offsets[rows])
    if response.weights is None:
        return np.sort(targets, axis=0)[len(targets) // 2]
    return np.quantile(targets, 0.5, axis=0, method="inverted_cdf", weights=response.weights[rows] + 1e-300)


def _scale(spec: Specification, storage: Storage, response: Response, workers: Workers) -> Floats | None:
    if not spec.standardize or (spec.is_numeric is not None and not spec.is_numeric.any()):
        return None
    return moments_of(storage, response, workers).scale(spec.is_numeric)
