"""States a natural domain in words, with one comparison for a whole array where possible."""

from collections.abc import Sequence

from ..graph import algebra
from ..graph.expression import ExprGraph
from ..graph.printing import show
from ..graph.sign_sets import NOT_NEGATIVE, POSITIVE
from ..reading.formula import RELATIONS, Need

_MOST_SHOWN = 4


def stated(needs: Sequence[Need], graph: ExprGraph) -> str:
    texts = dict.fromkeys(need.words for need in needs if need.words)
    left = {(need.subject, need.signs): need for need in needs if not need.words}
    for subject, signs in list(left):
        if signs == POSITIVE:
            left.pop((subject, NOT_NEGATIVE), None)
    for entries, label in graph.labels.items():
        for signs, relation in RELATIONS.items():
            if len(entries) > 1 and all((entry, signs) in left for entry in entries):
                texts[f"{label} {relation} 0"] = None
                left = {key: need for key, need in left.items() if key[1] != signs or key[0] not in entries}
    shown = [*texts, *map(_comparison, left.values())]
    hidden = f", and {len(shown) - _MOST_SHOWN} more" * (len(shown) > _MOST_SHOWN)
    return ", ".join(shown[:_MOST_SHOWN]) + hidden


def _comparison(need: Need) -> str:
    """The need with positive terms on both sides: `x > y` for `x - y > 0`."""
    pairs, constant = algebra.terms(need.subject)
    zero, relation = need.subject.graph.zero, RELATIONS[need.signs]
    above, below = ([(term, abs(w)) for term, w in pairs if w * side > 0] for side in (1, -1))
    if not above:
        return (
            f"{show(algebra.combine(below))} {relation.replace('>', '<')} {show(zero.graph.number(constant))}"
        )
    return (
        f"{show(algebra.combine(above))} {relation} {show(algebra.combine([(zero, 1), *below], -constant))}"
    )
