from typing import Any, Literal

from numpy.typing import NDArray

from .arrays import Floats, Indices, Labels

def simd_levels() -> tuple[str, ...]: ...
def simd_level() -> str: ...
def force_simd_level(name: str) -> None: ...

class Loss:
    def __init__(
        self,
        kind: str,
        costs: Floats,
        labels: Labels | None = None,
        width: int = 1,
        stiffness: float = 0,
        cap: float = 1,
        preloads: Floats | None = None,
    ) -> None: ...
    def evaluate(
        self, scores: Floats, duals: Floats | None, curvature: Floats | None, start: int, stop: int
    ) -> float: ...
    def along(
        self, scores: Floats, change: Floats, length: float, start: int, stop: int
    ) -> tuple[float, float, float]: ...
    def dual_value(self, duals: Floats, start: int, stop: int) -> float: ...

def bend_in_place(curvature: Floats, change: Floats) -> None: ...
def softmax_diagonal(curvature: Floats, out: Floats) -> None: ...
def loss_addresses() -> dict[str, int]: ...
def apply_loss(address: int, margins: Floats, values: Floats, slopes: Floats) -> None: ...

class Matrix:
    def select(self, stored_rows: Indices) -> Matrix: ...
    def multiply(self, theta: Floats, scores: Floats, start: int, stop: int) -> None: ...
    def combine(self, duals: Floats, start: int, stop: int, sums: Floats) -> None: ...
    def loss_and_gradient(
        self, loss: Loss, theta: Floats, scores: Floats, duals: Floats, start: int, stop: int, sums: Floats
    ) -> float: ...
    def hessian_product(
        self, curvature: Floats, direction: Floats, start: int, stop: int, sums: Floats
    ) -> None: ...
    def row_squares(self, weights: Floats, out: Floats, start: int, stop: int) -> None: ...
    def column_squares(self, weights: Floats, start: int, stop: int, sums: Floats) -> None: ...
    def term_sizes(self, duals: Floats, start: int, stop: int, sums: Floats) -> None: ...
    def gather(
        self, slots: Indices | None, scales: Floats | None, start: int, stop: int, out: Floats
    ) -> None: ...
    def half_gram(
        self, slots: Indices | None, weights: Floats, start: int, stop: int, sums: Floats
    ) -> None: ...
    def count_entries(self, start: int, stop: int, counts: Indices) -> None: ...
    def transpose(
        self, slots: Indices, rows: Labels, values: Floats, start: int, stop: int, cursors: Indices
    ) -> None: ...
    def ascend(
        self,
        loss: Loss,
        order: Indices,
        squares: Floats,
        rates: Floats,
        has_slow_columns: bool,
        theta: Floats,
        duals: Floats,
        scores: Floats,
    ) -> None: ...

def dense_matrix(X: NDArray[Any], centre: Floats, intercept: bool) -> Matrix: ...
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
def descend_gram(hessian: Floats, thresholds: Floats, sweeps: int, x: Floats, gradient: Floats) -> float: ...

class ColumnModel:
    def __init__(
        self,
        starts: Indices,
        rows: Labels,
        values: Floats,
        curvature: Floats,
        shares: Floats | None,
        *,
        gradient: Floats,
        diagonal: Floats,
        start: Floats,
        crossed: Floats,
        drag: Floats,
        threshold: float,
        ridge: float,
        step: Floats,
        intercept_step: Floats,
        score_changes: Floats,
        mean_changes: Floats,
    ) -> None: ...
    def descend(self, order: Indices) -> float: ...

def sample_rows(importance: Floats, rate: float, run: int, seed: int, kept: Indices) -> int: ...
