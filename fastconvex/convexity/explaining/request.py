"""The kinds of proof that `by=` may ask for."""

from contextlib import suppress
from typing import Any, Literal, TypeAlias

from ..graph.expression import Expr
from ..limits import FormulaError
from ..proving.proof import Lemma
from ..proving.prover import Prover
from .definition import by_definition
from .derivatives import by_first_order, by_second_order

Method: TypeAlias = Literal["definition", "first-order", "second-order"]
_WRITERS = {"definition": by_definition, "first-order": by_first_order, "second-order": by_second_order}


def checked_method(by: Any) -> Method | None:
    if by is not None and not (isinstance(by, str) and by in _WRITERS):
        raise ValueError(f"by must be 'definition', 'first-order', 'second-order' or None; got {by!r}.")
    return by  # type: ignore[return-value]


def requested_proof(by: Method, prover: Prover, expr: Expr, sense: int) -> Lemma | None:
    with suppress(FormulaError, RecursionError):
        return _WRITERS[by](prover, expr, sense)
    return None
