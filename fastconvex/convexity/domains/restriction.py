"""A function's inputs and conditions, copied into a new graph in which the domain has an interior.

Parameters may get values, affine equations are solved for some of the symbols, and the ranges of the others
are narrowed to what the inequalities allow.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from flint import fmpq_mat

from ..._kernels.arrays import Floats
from ..graph import algebra
from ..graph.calculus import copier
from ..graph.expression import Expr, ExprGraph
from ..graph.interval import Interval
from ..graph.rationals import ZERO
from ..graph.sign_sets import ONLY_ZERO
from ..limits import FormulaError
from ..reading.builder import decimal
from ..reading.formula import Formula, Need
from .constraints import Constraints, within_range
from .narrowing import narrowed_box


class NoInterior(FormulaError):
    def __init__(self) -> None:
        super().__init__(
            "No point was found that meets the constraints, with each inequality strict. "
            "Check that they agree with each other and with the bounds, and write an equation with ==."
        )


@dataclass(frozen=True)
class Restriction:
    graph: ExprGraph
    symbols: list[Expr]  # those that no equation has eliminated
    inputs: list[Expr]  # the function's inputs, in terms of those symbols
    conditions: list[Need]
    solutions: dict[str, Expr] = field(default_factory=dict)  # the eliminated symbols, by name

    @classmethod
    def of(cls, where: Constraints, values: Floats | None = None) -> "Restriction":
        graph, images = ExprGraph(), {}
        parameters = [each for each in where.inputs if each.op == "parameter"]
        for old in (*where.inputs, *where.hidden):
            graph.names.add(old.label.partition("[")[0])
            images[old] = (graph.symbol if old.mask else graph.parameter)(old.label, old.range)
        if values is not None:
            images |= {
                old: graph.number(decimal(value)) for old, value in zip(parameters, values, strict=True)
            }
        start = cls(graph, list(graph.symbols), [images[old] for old in where.inputs], [])
        return start.requiring(where.conditions, copier(graph, images))

    def copier(self, formula: Formula) -> Callable[[Expr], Expr]:
        keeps_labels = not self.solutions and all(each.op != "number" for each in self.inputs)
        return copier(self.graph, dict(zip(formula.inputs, self.inputs, strict=True)), keeps_labels)

    def requiring(self, conditions: Sequence[Need], copy: Callable[[Expr], Expr]) -> "Restriction":
        """Add these conditions, except those that hold on the whole box."""
        kept = list(self.conditions)
        for condition in conditions:
            signs = (subject := copy(condition.subject)).range.signs
            if not signs & condition.signs:
                raise NoInterior
            if not signs <= condition.signs:
                kept.append(condition._replace(subject=subject))
        return replace(self, conditions=kept)

    @property
    def equations(self) -> list[Need]:
        """The affine equations with rational weights. Two opposite inequalities count as an equation."""
        lines = [each for each in self.conditions if each.subject.degree == 1 and 0 in each.signs]
        closed = {each.subject for each in lines}
        return [
            each
            for each in lines
            if (each.signs == ONLY_ZERO or algebra.scale(each.subject, -1) in closed)
            and all(term.op == "symbol" for term, _ in algebra.terms(each.subject)[0])
        ]

    def solved(self) -> "Restriction":
        """Solve the equations for the last symbols first, so that a set's hidden symbols are eliminated."""
        if not (equations := self.equations):
            return self
        order = self.symbols[::-1]
        lines = [
            (dict(pairs), constant) for pairs, constant in (algebra.terms(each.subject) for each in equations)
        ]
        echelon, rank = fmpq_mat([[*(weights.get(x, ZERO) for x in order), c] for weights, c in lines]).rref()
        images = {}
        for *weights, constant in echelon.tolist()[:rank]:
            if not (used := [(x, -weight) for x, weight in zip(order, weights, strict=True) if weight != 0]):
                raise NoInterior
            images[used[0][0]] = algebra.combine([(self.graph.zero, ZERO), *used[:0:-1]], -constant)
        bounds = [need for x in images for need in within_range(x)]
        solutions = {x.label: image for x, image in reversed(images.items())}
        free = [x for x in self.symbols if x not in images]
        return replace(self, symbols=free, solutions=solutions)._moved(images, [*bounds, *self.conditions])

    def narrowed(self, conditions: Sequence[Need]) -> "Restriction":
        """Narrow the symbols to the interior of a box around the points that meet these conditions."""
        box = narrowed_box(self.symbols, conditions)
        if any(side.low >= side.high for side in box.values()):
            raise NoInterior
        images = {x: self.graph.symbol(x.label, Interval(*side[:2])) for x, side in box.items()}
        return replace(self, symbols=list(images.values()))._moved(images, self.conditions, keeps_all=True)

    def _moved(
        self, images: Mapping[Expr, Expr], conditions: list[Need], keeps_all: bool = False
    ) -> "Restriction":
        copy = copier(self.graph, images, not self.solutions)
        moved = replace(self, inputs=list(map(copy, self.inputs)), conditions=[])
        if keeps_all:  # a condition that holds inside the new box may fail on its boundary
            return replace(
                moved, conditions=[each._replace(subject=copy(each.subject)) for each in conditions]
            )
        return moved.requiring(conditions, copy)
