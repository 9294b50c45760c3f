"""Tries the rules on a goal: first those for its outermost operation, and then the general ones."""

from collections.abc import Callable, Iterable, Iterator

from ..graph.atoms import ATOMS
from ..graph.calculus import substitute
from ..graph.expression import Expr
from ..graph.printing import show
from ..limits import FormulaError
from . import atoms, composition, kinks, products, second_order, sums, symmetric
from .proof import OBVIOUS, Lemma, by_rewriting
from .signs import SignProver

Rule = Callable[["Prover", Expr, int], Lemma | None]

_BY_OPERATION: dict[str, list[Rule]] = {
    "sum": [second_order.by_least_eigenvalue, sums.log_beta, sums.sum_of_smallest, sums.by_parts],
    "product": [atoms.power, products.power_mean, products.monomial, atoms.over_extremum],
    "power": [atoms.real_power, products.mean_of_unknown_order],
    "exp": [atoms.real_power, atoms.exponential, products.mean_of_unknown_order],
    "cosh": [atoms.even],
    "abs": [atoms.even],
    "log": [atoms.logarithm, products.log_sum_exp, products.log_of_root, atoms.over_extremum],
    "max": [atoms.extremum],
    "min": [atoms.extremum],
    "where": [atoms.either_branch],
    **{op: [atoms.tabulated] for op in ATOMS},
}
_BY_CALCULATION: list[Rule] = [
    symmetric.of_sorted_values,
    symmetric.in_sorted_order,
    kinks.never_reached,
    composition.of_affine_map,
    composition.of_unknown_line,
    second_order.in_one_variable,
    products.log_convex,
    composition.of_one_quantity,
    composition.perspective,
    kinks.as_extremum,
    kinks.across_a_cut,
    second_order.in_several_variables,
]


class Prover:
    """Proves goals, and remembers the results.

    `is_false` may rule a goal out, which only saves time. `time_limit` is the seconds that one test of a
    second derivative or a Hessian may take.
    """

    def __init__(self, signs: SignProver, is_false: Callable[[Expr, int], bool], time_limit: float) -> None:
        self.signs, self._is_false, self.time_limit = signs, is_false, time_limit
        self.cuts = 0  # how many cuts enclose the present goal
        self._known: dict[tuple[Expr, int], Lemma | None] = {}
        self._by_pattern: dict[tuple[Expr, int], tuple[Expr, Lemma | None]] = {}

    def prove(self, expr: Expr, sense: int) -> Lemma | None:
        if expr.degree <= 1:
            return OBVIOUS
        if (expr, sense) not in self._known:
            expr.graph.budget.tick()
            self._known[expr, sense] = None  # a cyclic goal fails
            self._known[expr, sense] = self._first(self._rules(expr), expr, sense)
        return self._known[expr, sense]

    def prove_all(self, exprs: Iterable[Expr], sense: int) -> list[Lemma] | None:
        proofs = []
        for expr in exprs:
            if (proof := self.prove(expr, sense)) is None:
                return None
            proofs.append(proof)
        return proofs

    def _rules(self, expr: Expr) -> Iterator[Rule]:
        if expr.op == "sum":
            yield sums.of_one_form
        if equivalent := sums.reduction(expr) or products.reduction(expr):
            yield equivalent
            return
        yield from _BY_OPERATION.get(expr.op, [])
        yield Prover._calculate

    def _first(self, rules: Iterable[Rule], expr: Expr, sense: int) -> Lemma | None:
        for rule in rules:
            try:
                if proof := rule(self, expr, sense):
                    return proof
            except (FormulaError, RecursionError):  # too large, no derivative, or a failed rewrite
                continue
        return None

    def _calculate(self, expr: Expr, sense: int) -> Lemma | None:
        """Try the general rules, once for all the goals that differ only in the names of their symbols."""
        if self.signs.is_constrained(expr):  # renaming would lose facts, and chords may leave the domain
            return self._first(_BY_CALCULATION, expr, sense)
        names = {x: expr.graph.symbol(f"#{k}", x.range) for k, x in enumerate(expr.symbols)}
        pattern = substitute(expr, names)
        if (pattern, sense) in self._by_pattern:
            twin, proof = self._by_pattern[pattern, sense]
            meanings = {new: old for old, new in names.items()}
            reason = f"it has the form of {show(twin)}"
            return proof and by_rewriting(expr, pattern, sense, reason, [proof], meanings)
        proof = None if self._is_false(expr, sense) else self._first(_BY_CALCULATION, expr, sense)
        self._by_pattern[pattern, sense] = expr, proof
        return proof
