"""Proofs by the definition: f(theta*a + (1 - theta)*b) <= theta*f(a) + (1 - theta)*f(b)."""

from ..graph import algebra
from ..graph.calculus import substitute
from ..graph.expression import Expr
from ..graph.identities import Identity, confirm
from ..graph.interval import Interval
from ..graph.printing import show
from ..graph.rationals import ONE, ZERO
from ..proving.changes import inner_quantities, ridge
from ..proving.composition import monotonicity
from ..proving.matrices import quadratic_has_sense, quadratic_matrix
from ..proving.proof import SLOPES, WORDS, Lemma, claim
from ..proving.prover import Prover
from ..proving.sums import alike_terms, sum_of_alike
from .derivatives import (
    AT_LEAST,
    MOST_WRITTEN,
    NEVER,
    evident,
    over_tangents,
    point_names,
    second_point,
    where_points,
)


def by_definition(prover: Prover, expr: Expr, sense: int) -> Lemma | None:
    if expr.degree <= 1:
        return Lemma(f"{show(expr)} takes a weighted mean of two points to that mean of its values.")
    if (proof := _Definition(prover, expr).holds(expr, sense)) is None:
        return None
    return claim(
        expr,
        sense,
        f"no chord passes {'below' if sense > 0 else 'above'} it, which is the definition",
        [proof],
    )


class _Definition:
    """Shows that a function meets the chord inequality, from lemmas that show it of its subexpressions."""

    def __init__(self, prover: Prover, expr: Expr) -> None:
        self._prover = prover
        self._theta = next(
            name for name in ("theta", "tau", "rho", "theta_0") if name not in expr.graph.names
        )
        self._known: dict[tuple[Expr, int], Lemma | None] = {}

    def holds(self, expr: Expr, sense: int) -> Lemma | None:
        if expr.degree <= 1:
            return Lemma("")
        if (expr, sense) not in self._known:
            self._known[expr, sense] = None
            ways = [
                self._by_algebra, self._by_triangle, self._of_extremum, self._of_sum, self._of_quadratic,
                self._of_multiple, self._at_affine_map, self._by_tangents, self._of_composition,
            ]  # fmt: skip
            self._known[expr, sense] = next(filter(None, (way(expr, sense) for way in ways)), None)
        return self._known[expr, sense]

    def _mean(self, a: str, b: str) -> str:
        return f"{self._theta}*{a} + (1 - {self._theta})*{b}"

    def _start(self, expr: Expr) -> tuple[str, str, str]:
        """The words that introduce f and two points, and those points' names."""
        others = second_point(expr)
        a, b = point_names(others)
        points = where_points(others) if len(others) <= MOST_WRITTEN else f" {a} and {b}"
        return f"For f = {show(expr)}, two points{points}, and 0 <= {self._theta} <= 1,", a, b

    def _gap(self, a: str, b: str) -> str:
        return f"{self._mean(f'f({a})', f'f({b})')} - f({self._mean(a, b)})"

    def _inequality(self, a: str, b: str, sense: int) -> str:
        return f"f({self._mean(a, b)}) {AT_LEAST[-sense]} {self._mean(f'f({a})', f'f({b})')}"

    def _by_algebra(self, expr: Expr, sense: int) -> Lemma | None:
        if expr.mask.bit_count() > MOST_WRITTEN or expr.has_kink:
            return None
        others, theta = second_point(expr), expr.graph.symbol(self._theta, Interval(ZERO, ONE))
        shares = theta, algebra.subtract(expr.graph.one, theta)

        def mean(*ends: Expr) -> Expr:
            return algebra.add(*map(algebra.multiply, shares, ends))

        between = substitute(expr, {x: mean(x, y) for x, y in others.items()})
        if not (shown := evident(algebra.subtract(mean(expr, substitute(expr, others)), between), sense)):
            return None
        start, a, b = self._start(expr)
        return Lemma(f"{start} the gap is {self._gap(a, b)} = {shown}, which is {NEVER[sense]}.")

    def _of_quadratic(self, expr: Expr, sense: int) -> Lemma | None:
        matrix = quadratic_matrix(expr)
        if not (matrix and quadratic_has_sense(matrix, sense, expr.graph.budget)):
            return None
        start, a, b = self._start(expr)
        form = f"{self._theta}*(1 - {self._theta})*({a} - {b}) @ H @ ({a} - {b})/2"
        return Lemma(
            f"{start} the gap is {self._gap(a, b)} = {form}, where H is the constant Hessian. "
            f"Exact elimination shows that this is {NEVER[sense]}."
        )

    def _by_triangle(self, expr: Expr, sense: int) -> Lemma | None:
        if sense < 0 or not self._is_norm(expr):
            return None
        start, a, b = self._start(expr)
        return Lemma(f"{start} the triangle inequality gives {self._inequality(a, b, sense)}.")

    def _is_norm(self, expr: Expr) -> bool:
        """Whether the expression is a norm of an affine map."""
        if expr.op in ("abs", "sigma_sum_largest"):
            return all(arg.degree <= 1 for arg in expr.args)
        if not (power := algebra.as_power(expr)) or power[0].op != "sum" or power[0].constant < 0:
            return False
        order = algebra.power(power[1], -1)
        for term, weight in power[0].pairs:
            if weight < 0 or not (own := algebra.as_power(term)) or own[1] is not order:
                return False
            is_size = (
                own[0].op == "abs"
                or own[0].range.low >= 0
                or algebra.is_even(order.constant if order.op == "number" else ONE)
            )
            if not is_size or (own[0].args[0] if own[0].op == "abs" else own[0]).degree > 1:
                return False
        return bool(order.range.low >= 1)

    def _of_extremum(self, expr: Expr, sense: int) -> Lemma | None:
        if expr.op != ("max" if sense > 0 else "min"):
            return None
        if not all(proofs := [self.holds(arg, sense) for arg in expr.args]):
            return None
        start, a, b = self._start(expr)
        means = (self._mean(f"{name}({a})", f"{name}({b})") for name in "hf")
        chain = f" {AT_LEAST[-sense]} ".join([f"h({self._mean(a, b)})", *means])
        text = f"{start} each argument h has {chain}. So has their {expr.op}imum, which is f."
        return Lemma(text, list(filter(None, proofs)))

    def _of_sum(self, expr: Expr, sense: int) -> Lemma | None:
        if expr.op != "sum":
            return None
        proofs, rest = [], expr
        for (outer, sign), members in alike_terms(self._prover, expr).items():
            if len(members) > 1 and (proof := self.holds(outer, sense * sign)):
                part, form = sum_of_alike(members, show(outer))
                text = f"For {show(part)}, {form}, and an affine map keeps weighted means."
                proofs.append(Lemma(text, [proof]))
                rest = algebra.subtract(rest, part)
        for term, weight in algebra.terms(rest)[0]:
            if not (proof := self.holds(term, sense if weight > 0 else -sense)):
                return None
            proofs.append(proof)
        start, a, b = self._start(expr)
        text = f"{start} add the terms' inequalities with their weights: {self._inequality(a, b, sense)}."
        flips = any(weight < 0 for term, weight in expr.pairs if term.degree > 1)
        return Lemma(text + " A negative weight turns an inequality round." * flips, proofs)

    def _of_multiple(self, expr: Expr, sense: int) -> Lemma | None:
        if expr.op != "product" or all(base.mask for base in expr.args):
            return None
        factor, rest = (
            algebra.product(pair for pair in expr.pairs if bool(pair[0].mask) == varies)
            for varies in (False, True)
        )
        proof = self.holds(rest, sense * side) if (side := self._prover.signs.side(factor)) else None
        return proof and Lemma(
            f"Multiply that by {show(factor)} {AT_LEAST[side]} 0 for the inequality of {show(expr)}.", [proof]
        )

    def _at_affine_map(self, expr: Expr, sense: int) -> Lemma | None:
        change = ridge(expr, self._prover.signs.bounds)
        if not change or any(line.op == "symbol" for line in change.meanings.values()):
            return None
        confirm([Identity(expr, change.outer)], change.meanings)
        proof = self.holds(change.outer, sense)
        return proof and Lemma(
            f"{show(expr)} is that at {change}, and an affine map keeps weighted means.", [proof]
        )

    def _by_tangents(self, expr: Expr, sense: int) -> Lemma | None:
        if (proof := over_tangents(self._prover, expr, sense)) is None:
            return None
        start, a, b = self._start(expr)
        text = (
            f"{start} apply that to the tangent at {self._mean(a, b)}, once for {a} and once for {b}. "
            f"Add the two with the weights {self._theta} and 1 - {self._theta}. "
            f"The slopes cancel, which leaves {self._inequality(a, b, sense)}."
        )
        return Lemma(text, [proof])

    def _of_composition(self, expr: Expr, sense: int) -> Lemma | None:
        for change in inner_quantities(expr, self._prover.signs):
            ((t, inner),) = change.meanings.items()
            slope = change.outer is not t and monotonicity(change.outer, t, self._prover.signs)
            if (
                slope
                and (first := self.holds(inner, sense * slope))
                and (second := self.holds(change.outer, sense))
            ):
                confirm([Identity(expr, change.outer)], change.meanings)
                start, a, b = self._start(expr)
                middle = f"g({self._mean(f'h({a})', f'h({b})')})"
                chain = self._inequality(a, b, sense).replace(
                    f" {AT_LEAST[-sense]} ", f" {AT_LEAST[-sense]} {middle} {AT_LEAST[-sense]} "
                )
                text = (
                    f"{start} write f = g(h), with the {WORDS[sense * slope]} h = {show(inner)} and the "
                    f"{SLOPES[slope]} g = {show(change.outer)}. Then {chain}."
                )
                return Lemma(text, [first, second])
        return None
