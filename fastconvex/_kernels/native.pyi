from typing import Any, Literal

from numpy.typing import NDArray

from .arrays import Floats, Indices, Labels, Singles

def simd_levels() -> tuple[str, ...]: ...
def simd_level() -> str: ...
def force_simd_level(name: str) -> None: ...

class LossSum:
    def __init__(
        self,
        traits: Any,
        costs: Floats,
        labels: Labels | None,
        width: int,
        multipliers: Floats | None,
        targets: Floats | None,
        offsets: Floats | None,
    ) -> None: ...
    def best_intercept(self, negative: float, positive: float) -> float: ...
    def evaluate(
        self, scores: Floats, duals: Floats | None, curvature: Floats | None, start: int, stop: int
    ) -> float: ...
    def along(
        self, scores: Floats, change: Floats, length: float, start: int, stop: int
    ) -> tuple[float, float, float]: ...
    def dual_value(self, duals: Floats, start: int, stop: int) -> float: ...
    def dual_ranges(self, low: Floats, high: Floats) -> None: ...

def apply_row_hessians(curvature: Floats, change: Floats) -> None: ...
def softmax_diagonal(curvature: Floats, out: Floats) -> None: ...
def repair_softmax(
    costs: Floats, labels: Labels, duals: Floats, shares: Floats | None = None, needs: Floats | None = None
) -> None: ...
def shift_intercepts(shift: Floats, theta: Floats) -> None: ...
def column_totals(table: Floats, totals: Floats) -> float: ...
def loss_traits() -> list[dict[str, Any]]: ...
def loss_addresses() -> dict[str, int]: ...
def apply_loss(address: int, margins: Floats, values: Floats, slopes: Floats) -> None: ...

class Matrix:
    def select(self, stored_rows: Indices) -> Matrix: ...
    def multiply(self, theta: Floats, scores: Floats, start: int, stop: int) -> None: ...
    def rmatvec(self, duals: Floats, start: int, stop: int, sums: Floats) -> None: ...
    def loss_and_gradient(
        self, loss: LossSum, theta: Floats, scores: Floats, duals: Floats, start: int, stop: int, sums: Floats
    ) -> float: ...
    def hessian_product(
        self, curvature: Floats, direction: Floats, start: int, stop: int, sums: Floats
    ) -> None: ...
    def row_squares(self, weights: Floats, out: Floats, start: int, stop: int) -> None: ...
    def column_squares(self, weights: Floats, start: int, stop: int, sums: Floats) -> None: ...
    def term_sizes(self, duals: Floats, start: int, stop: int, sums: Floats) -> None: ...
    def gather(self, slots: Indices | None, start: int, stop: int, out: Floats) -> None: ...
    def sparse_gram(
        self, slots: Indices | None, weights: Floats, start: int, stop: int, sums: Floats
    ) -> None: ...
    def dense_gram(
        self,
        slots: Indices | None,
        factors: Floats,
        start: int,
        stop: int,
        sums: Floats,
        extra: Floats | None = None,
    ) -> None: ...
    def count_entries(self, start: int, stop: int, sums: Floats) -> None: ...
    def dense_row_gram(self, scale: Floats, first_column: int, last_column: int, sums: Floats) -> None: ...
    def transpose(
        self, slots: Indices | None, entries: NDArray[Any], start: int, stop: int, cursors: NDArray[Any]
    ) -> None: ...
    def hash_rows(
        self, rows: Indices, scales: Floats, hashes: Indices, start: int, stop: int, seed: int
    ) -> None: ...
    def ascend_pairs(
        self,
        loss: LossSum,
        order: Indices,
        squares: Floats,
        rates: Floats,
        theta: Floats,
        duals: Floats,
        zeros: Floats,
        start: int,
        stop: int,
    ) -> int: ...
    def ascend(
        self,
        loss: LossSum,
        order: Indices,
        squares: Floats,
        rates: Floats,
        has_slow_columns: bool,
        theta: Floats,
        duals: Floats,
        scores: Floats,
        gains: Floats,
    ) -> None: ...

def shrink_active_set(
    loss: LossSum, duals: Floats, scores: Floats, bands: float, rows: Indices, kept: Indices
) -> int: ...
def dense_matrix(X: NDArray[Any], centre: Floats, intercept: bool) -> Matrix: ...
def half_matrix(bits: NDArray[Any], centre: Floats, intercept: bool) -> Matrix: ...
def coded_matrix(
    records: NDArray[Any], ends: Indices, firsts: Indices, n_columns: int, centre: Floats, intercept: bool
) -> Matrix: ...
def write_csr(
    records: NDArray[Any], fields: Indices, values: Floats, columns: NDArray[Any], starts: Indices
) -> None: ...
def sparse_matrix(
    data: NDArray[Any],
    columns: NDArray[Any],
    starts: NDArray[Any],
    n_columns: int,
    centre: Floats | None,
    intercept: bool,
) -> Matrix: ...
def inspect_csr(
    columns: NDArray[Any], starts: NDArray[Any], n_columns: int, start: int, stop: int
) -> Literal["sound", "duplicates", "out of range"]: ...
def descend_gram(
    hessian: Floats,
    thresholds: Floats,
    sweeps: int,
    x: Floats,
    gradient: Floats,
    bounds: Floats | None = None,
) -> float: ...
def limit_fields(matrix: Matrix, start: int, stop: int, limits: Indices) -> bool: ...
def write_table(
    matrix: Matrix,
    line_of: Indices,
    code_of: NDArray[Any],
    codes: NDArray[Any],
    numbers: Floats,
    start: int,
    stop: int,
) -> None: ...
def find_parents(fine: NDArray[Any], coarse: NDArray[Any], parents: Indices, strays: Indices) -> int: ...
def sum_numbers(
    numbers: Floats, duals: Floats, curvature: Floats, start: int, stop: int, sums: Floats
) -> None: ...
def step_numbers(
    numbers: Floats, step: Floats, curvature: Floats, duals: Floats, change: Floats, start: int, stop: int
) -> None: ...
def sum_by_code(codes: NDArray[Any], duals: Floats, curvature: Floats, sums: Floats) -> None: ...
def add_step(codes: NDArray[Any], step: Floats, change: Floats, start: int, stop: int) -> None: ...
def step_and_sum(
    stepped: NDArray[Any],
    step: Floats,
    codes: NDArray[Any],
    curvature: Floats,
    change: Floats,
    start: int,
    stop: int,
    sums: Floats,
) -> None: ...
def sum_by_parent(nesting: Any, duals: Floats, curvature: Floats, sums: Floats) -> None: ...
def rebalance(
    nesting: Any, ridge: Floats, duals: Floats, curvature: Floats, weights: Floats, change: Floats
) -> None: ...
def plane_curvature(
    curvature: Floats, change: Floats, last: Floats, start: int, stop: int, products: Floats
) -> None: ...
def move_scores(
    of_change: float,
    of_last: float,
    by_numbers: Floats,
    change: Floats,
    last: Floats,
    scores: Floats,
    start: int,
    stop: int,
) -> None: ...

class ScaledColumns:
    def __init__(self, starts: Indices, entries: NDArray[Any], norms: Floats, sizes: Indices) -> None: ...
    def scale(
        self, scales: NDArray[Any] | None, factors: Floats, row_unit: float, chosen: Indices, firsts: Indices
    ) -> None: ...

class ColumnModel:
    def __init__(
        self,
        columns: ScaledColumns,
        curvature: Floats,
        shares: Floats | None,
        *,
        response: Floats,
        terms: Floats,
        damping: float,
        radius: float,
        diagonal: Floats,
        step: Floats,
    ) -> None: ...
    def measure(
        self, row_diagonals: Floats, chosen: Indices, gradient: Floats, start: Floats, first: int, last: int
    ) -> None: ...
    def descend(
        self, over_relaxation: float, rows: Floats, intercept_step: Floats, order: Indices, violations: Floats
    ) -> None: ...
    def project(
        self, over_relaxation: float, rows: Floats, intercept_step: Floats, order: Indices, violations: Floats
    ) -> None: ...

def sweep_newton(
    columns: ScaledColumns,
    slots: Indices,
    terms: Floats,
    x: Floats,
    diagonal: Floats,
    row_unit: float,
    response: float,
    over_relaxation: float,
    rows: NDArray[Any],
    intercept_step: Floats,
    order: Indices,
    violations: Floats,
) -> None: ...
def sample_rows(importance: Floats, rate: float, run_bits: int, seed: int, kept: Indices) -> int: ...
def shuffle(rows: Indices, seed: int, order: Indices) -> None: ...

class InteriorPoint:
    def __init__(self, rows: Floats, signed_costs: Floats) -> None: ...
    def step(self) -> bool: ...
    def measure(self, theta: Floats) -> tuple[float, float]: ...
    def guess_duals(self, at_vertex: bool, duals: Floats) -> None: ...

SHARED_SLOTS: int

class SharedAscent:
    def __init__(
        self,
        matrix: Matrix,
        scale: Floats,
        losses: list[LossSum],
        n_rows: int,
        intercepts: Floats,
        *,
        intercept_rate: float,
        band: float,
        curvature: float,
    ) -> None: ...
    def begin_sweep(self, live: Indices) -> None: ...
    def sweep(
        self, order: Indices, live: Indices, negligible: Floats, gaps: Floats, losses: Floats
    ) -> None: ...
    def n_active(self, slot: int) -> int: ...
    def sweep_active(self, slot: int, enough: float, most_visits: int, seed: int) -> int: ...
    def read_theta(self, slot: int, theta: Floats) -> None: ...
    def read_alphas(self, slot: int, alphas: Floats) -> None: ...

class SmallNewton:
    def __init__(self, rows: Floats, loss: LossSum, start: Floats) -> None: ...
    def step(self) -> bool: ...
    def expected_gap(self) -> float: ...
    def measure(self, theta: Floats, duals: Floats) -> tuple[float, float]: ...

class ClassSample:
    def __init__(self, starts: Indices, classes: Labels, weights: Singles) -> None: ...
    def draw(
        self,
        scores: Singles,
        labels: Labels,
        costs: Singles,
        thresholds: Singles,
        uniforms: Singles,
        offsets: Indices,
    ) -> float: ...
    def multiply(
        self,
        X: Singles,
        direction: Singles,
        changes: Singles,
        start: int,
        stop: int,
        sums: Singles | None = None,
    ) -> None: ...
    def add_moments(self, X: Singles, factors: Singles, start: int, stop: int, sums: Singles) -> None: ...

def score_few(X: NDArray[Any], coef: Floats, intercept: Floats, scores: Floats) -> bool: ...
def two_class_probabilities(scores: Floats, out: Floats) -> None: ...

class ActiveSet:
    def __init__(
        self, columns: Floats, loss: LossSum | None, is_quadratic: bool, terms: Floats, start: Floats
    ) -> None: ...
    def solve(
        self, strength: float, precision: float, most_steps: int, most_active: int, solution: Floats
    ) -> bool: ...
