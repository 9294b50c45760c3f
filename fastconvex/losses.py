"""Losses as functions of the margin `y * (w.x + b)`, where y is +1 or -1.

Each is callable on a number or an array, and has `.derivative`. All but `zero_one` can be given as
the `loss` of an `SGDClassifier` or an `Objective`.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._kernels import native
from ._kernels.arrays import Floats
from .problem.traits import LOSSES, SGD_LOSSES

Scalar: TypeAlias = Callable[[float], float]

_BUILT_IN = native.loss_addresses()


class Loss:
    """A compiled loss, which is a function of the margin `y * (w.x + b)`.

    The built-in losses are in `fastconvex.losses`, and `margin_loss` makes one from a Python function.

    Attributes
    ----------
    name : str
        The name of the built-in loss, or of the Python function.
    function : callable or None
        The Python function that was compiled. It is None for a built-in loss.
    """

    def __init__(self, name: str, compiled: Any = None) -> None:
        self.name, self._compiled = name, compiled
        self.function: Scalar | None = None if compiled is None else compiled.function
        self._curvatures: dict[int, float] = {}  # by address, for code that has passed its check

    def __call__(self, margin: ArrayLike) -> Floats:
        """Return the loss at a margin, or at each element of an array of margins."""
        return _evaluate(self._address, margin)[0]

    def derivative(self, margin: ArrayLike) -> Floats:
        """Return the derivative of the loss at a margin, or at each element of an array of margins.

        At a kink of a built-in loss, the result is the derivative from the right.
        """
        return _evaluate(self._address, margin)[1]

    def __repr__(self) -> str:
        return f"losses.{self.name}" if self.function is None else f"margin_loss({self.name})"

    def __reduce__(self) -> Any:
        return self.name if self.function is None else (Loss, (self.name, self._compiled))

    def __deepcopy__(self, _: object) -> "Loss":
        return self

    @property
    def _address(self) -> int:
        """The address of its machine code. A user's loss is recompiled if its variables change."""
        address = self._compiled.address if self._compiled else _BUILT_IN[self.name]
        if address not in self._curvatures:
            if self._compiled:
                _check_derivative(self.name, address)
            slopes = _evaluate(address, np.arange(-2.5, 3))[1]
            self._curvatures[address] = float(np.abs(np.diff(slopes)).max() or np.abs(slopes).max() or 1.0)
        return address

    @property
    def _is_smooth(self) -> bool:
        """A user's loss is assumed to be smooth."""
        return self.function is not None or LOSSES[self.name].is_smooth

    @property
    def _formula(self) -> str:
        """The formula of a built-in loss, in the margin m."""
        return "where(m > 0, 0, 1)" if self is zero_one else LOSSES[self.name].formula

    @property
    def _curvature(self) -> float:
        """The most that the slope changes over one unit of margin, near the decision boundary."""
        return self._curvatures[self._address]


def _evaluate(address: int, margin: ArrayLike) -> tuple[Floats, Floats]:
    """The values and the derivatives of the loss at that address."""
    margins = np.asarray(margin, dtype=np.float64)
    if np.isnan(margins).any():
        raise ValueError(f"The margin at position {np.isnan(margins).argmax()} is NaN.")
    values, slopes = np.empty(margins.shape), np.empty(margins.shape)
    bounded = np.minimum(margins, 1e300).ravel()  # no loss then multiplies zero by infinity
    native.apply_loss(address, bounded, values.reshape(-1), slopes.reshape(-1))
    return values[()], slopes[()]


zero_one = Loss("zero_one")
"""The zero-one loss is 1 at a margin of 0 or less, and otherwise 0. Its mean is the error rate."""

_TRAINABLE = {name: Loss(name) for name in LOSSES}
_BY_ANY_NAME = {word: _TRAINABLE[name] for name in LOSSES for word in (name, *LOSSES[name].aliases.split())}
globals().update(_TRAINABLE)
__all__ = [*sorted(LOSSES), "zero_one"]  # noqa: PLE0604

if TYPE_CHECKING:

    def __getattr__(name: str) -> Loss: ...


_NEAREST = {
    "perceptron": "hinge",
    "squared_error": "squared_hinge",
    "huber": "modified_huber",
    "epsilon_insensitive": "hinge",
    "squared_epsilon_insensitive": "squared_hinge",
}


def trainable(loss: object) -> Loss:
    """The loss that a `loss=` argument means."""
    if loss is zero_one or loss == "zero_one":
        raise ValueError("The zero-one loss is flat, so it cannot be trained on. Use 'hinge' or 'log_loss'.")
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str) and loss in _BY_ANY_NAME:
        return _BY_ANY_NAME[loss]
    nearest = f" The nearest is {_NEAREST[loss]!r}." if isinstance(loss, str) and loss in _NEAREST else ""
    raise ValueError(
        f"loss must be {', '.join(map(repr, SGD_LOSSES))} or a function decorated with "
        f"@fastconvex.margin_loss, not {loss!r}.{nearest}"
    )


def link_of(loss: object) -> str:
    """How the scores of a `loss=` argument become probabilities: "logit", "linear", or "" if they do not."""
    known = _BY_ANY_NAME.get(loss) if isinstance(loss, str) else loss
    return next((LOSSES[name].link for name, built_in in _TRAINABLE.items() if built_in is known), "")


def margin_loss(function: Scalar | None = None, /, *, derivative: Scalar | None = None) -> Any:
    """Compile a function of one margin with Numba, so that it trains like a built-in loss.

    Parameters
    ----------
    function : callable
        The loss, as a function from a float to a float. It may use `math` and NumPy's scalar functions.
        It is compiled again when a variable that it reads has changed.
    derivative : callable, optional
        The derivative of `function`, which is checked numerically. By default, central differences
        are used.

    Returns
    -------
    Loss
        A callable with a `derivative` method, which `SGDClassifier` and `Objective` take as their `loss`.
        Without `function`, the result is a decorator that makes one.

    Examples
    --------
    >>> import math
    >>> import fastconvex as fc
    >>> @fc.margin_loss(derivative=lambda margin: -math.exp(-margin))
    ... def exponential(margin):
    ...     return math.exp(-margin)
    >>> exponential([0, 1]).round(2)
    array([1.  , 0.37])
    """
    if function is None:
        return partial(margin_loss, derivative=derivative)
    from ._kernels.user_loss import CompiledLoss

    loss = Loss(getattr(function, "__name__", "loss"), CompiledLoss(function, derivative))
    loss(0.0)  # compiles and checks it now
    return loss


def _check_derivative(name: str, address: int) -> None:
    sizes = np.concatenate([np.linspace(0.01, 4, 200), np.geomspace(4, 30, 20)]) * np.e / 2.7  # off any kink
    margins = np.stack([sizes, -sizes], axis=1).ravel()
    step = 1e-5 * np.maximum(np.abs(margins), 1)
    (below, values, above), (_, slopes, _) = _evaluate(address, [margins - step, margins, margins + step])
    if not (finite := np.isfinite([below, values, above, slopes]).all(axis=0)).all():
        where = margins[finite.argmin()]
        raise ValueError(f"{name} or its derivative is not finite at the margin {where:.4g}.")
    left, right = (values - below) / step, (above - values) / step
    allowed = 1e-4 * np.abs(slopes) + 1e-9 * (1 + np.abs(values))
    wrong = (slopes < np.minimum(left, right) - allowed) | (slopes > np.maximum(left, right) + allowed)
    if wrong.any():
        at = wrong.argmax()
        raise ValueError(
            f"The derivative disagrees with {name}: at the margin {margins[at]:.4g} it gives "
            f"{slopes[at]:.6g}, but the loss has the slope {(left[at] + right[at]) / 2:.6g}."
        )
