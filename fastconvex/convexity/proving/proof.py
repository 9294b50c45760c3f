"""A proof is a tree of lemmas, each a sentence that rests on its premises."""

from collections.abc import Mapping, Sequence

from ..graph.expression import Expr
from ..graph.identities import Identity, confirm
from ..graph.printing import show

CONVEX, CONCAVE = 1, -1  # a `sense`: f has the sense s if s * f is convex
WORDS = {CONVEX: "convex", CONCAVE: "concave"}
SLOPES = {1: "increasing", -1: "decreasing"}
_MOST_PREMISES = 4  # that are written out under one step


class Lemma:
    def __init__(self, text: str, premises: Sequence["Lemma"] = ()) -> None:
        self.text, self.premises = text, [each for each in premises if each.text]

    def steps(self) -> list[str]:
        """The sentences of the proof, each once and after its premises."""
        lines: dict[str, None] = {}
        seen: set[Lemma] = set()

        def write(proof: Lemma) -> None:
            if proof in seen:
                return
            seen.add(proof)
            shown = proof.premises if len(proof.premises) <= _MOST_PREMISES else proof.premises[:2]
            for premise in shown:
                write(premise)
            if hidden := len(proof.premises) - len(shown):
                lines[f"The other {hidden} parts are proved too, and left out here."] = None
            lines[proof.text] = None

        write(self)
        return [line for line in lines if line]


OBVIOUS = Lemma("")


def claim(expr: Expr, sense: int, reason: str, premises: Sequence[Lemma] = ()) -> Lemma:
    return Lemma(f"{show(expr)} is {WORDS[sense]}: {reason}.", premises)


def by_rewriting(
    expr: Expr,
    same: Expr,
    sense: int,
    reason: str,
    premises: Sequence[Lemma],
    meanings: Mapping[Expr, Expr] | None = None,
) -> Lemma:
    """A claim that rests on `expr` being equal to `same`, whose new symbols stand for `meanings`."""
    confirm([Identity(expr, same)], meanings)
    return claim(expr, sense, reason, premises)
