"""The registry of losses, as Python sees it. It imports no NumPy, so that `--help` can list them."""

from typing import Literal, NamedTuple

from .._kernels import native


class Traits(NamedTuple):
    """As csrc/loss/traits.hpp describes them."""

    name: str
    aliases: str
    formula: str
    dual_bound: float
    rho: float
    max_curvature: float
    is_smooth: bool
    has_flat_region: bool
    at_infinite_C: Literal["no penalty", "hard margin", "refused"]
    is_svm_loss: bool
    link: Literal["logit", "linear", "identity", "log", ""]
    is_regression: bool
    is_quadratic: bool
    quantile: float


EVERY_LOSS = {traits["name"]: Traits(**traits) for traits in native.loss_traits()}
LOSSES = {name: traits for name, traits in EVERY_LOSS.items() if not traits.is_regression}  # of the margin
SGD_LOSSES = tuple((traits.aliases or name).split()[0] for name, traits in LOSSES.items())
SVM_LOSSES = tuple(name for name, traits in LOSSES.items() if traits.is_svm_loss)
