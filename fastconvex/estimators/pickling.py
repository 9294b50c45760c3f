"""An estimator's pickle holds only public classes and plain data, so that private classes are free to move.

The few attributes of a private class are stored in a plain form. Model files store the same forms.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .. import losses
from ..encoding.encoding import Encoding
from ..runtime.messages import printable
from ..solvers.driver import Record

# The members of a wrapper share one encoding. This cache makes them share it again after unpickling.
_encoding_of = lru_cache(maxsize=1)(Encoding.from_json)


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Replaces an argument that was code, which a model file cannot hold.

    Prediction does not need such an argument, and a new fit refuses it.
    """

    description: str

    def __repr__(self) -> str:
        return f"<{printable(self.description)}, which a model file cannot hold: set this argument again>"


def plain_form(value: Any) -> dict[str, Any] | None:
    """The type and fields of a value of a private class. None for any other value."""
    if isinstance(value, list) and value and all(isinstance(item, Record) for item in value):
        return {"type": "history", "rows": np.array(value)}
    if isinstance(value, Encoding):
        return {"type": "encoding", "json": value.json}
    if isinstance(value, Unsaved):
        return {"type": "unsaved", "description": value.description}
    if isinstance(value, losses.Loss) and value.function is None:
        return {"type": "loss", "name": value.name}
    if isinstance(value, losses.Loss):  # unlike a lambda, Numba's wrapper of one can be pickled
        return {"type": "margin_loss", "name": value.name, "functions": value._compiled._parts}
    return None


def from_plain_form(form: dict[str, Any]) -> Any:
    match form["type"]:
        case "history":
            return [Record(*row) for row in form["rows"].tolist()]
        case "encoding":
            return _encoding_of(form["json"])
        case "unsaved":
            return Unsaved(form["description"])
        case "loss" if form["name"] in losses.__all__:
            return getattr(losses, form["name"])
        case "margin_loss":
            from .._kernels.user_loss import CompiledLoss

            return losses.Loss(form["name"], CompiledLoss(*form["functions"]))
    raise ValueError(f"This model holds an unknown {form['type']}. If a newer release wrote it, upgrade.")


class PlainlyPickled(BaseEstimator):
    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        forms = {name: form for name, value in state.items() if (form := plain_form(value))}
        return state | forms | {"_plain_forms": list(forms)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        for name in state.pop("_plain_forms", ()):  # pickles of 0.1.0 have none
            state[name] = from_plain_form(state[name])
        super().__setstate__(state)

    def __copy__(self) -> Self:
        """A shallow copy shares the attributes themselves, with their lookup tables and machine code."""
        twin = object.__new__(type(self))
        twin.__dict__ = dict(vars(self))
        return twin
