"""The tuning constants of Newton's method and of backfitting."""

from typing import NamedTuple


class NewtonSettings(NamedTuple):
    # The work of the first Hessian's sample, in passes. The smallest sample that can be factorised is too
    # noisy.
    sample_work: float = 0.25
    # The most passes' work for the first factorisation, which is about that of a whole first-order fit.
    factor_work: float = 10
    # A sample may cost this share of the work so far, so that a long fit gets a larger one.
    sample_share: float = 1 / 16
    # If a step leaves more than this share of the Newton decrement, the sample is enlarged.
    slow_rate: float = 0.1
    # The factor by which it is enlarged then, and after a proof has fallen short.
    resampling: float = 2
    # If a step leaves less than this share, the Hessian still fits, and is kept.
    fast_rate: float = 1 / 30
    # The greatest ratio that is assumed between later decrements.
    slowest_rate: float = 0.8
    # A shorter step shows more change of curvature than L-BFGS can correct.
    short_step: float = 0.1
    # The pairs that L-BFGS keeps.
    memory: int = 20
    # The curvature condition for a full step, whose pass is already paid for.
    wolfe: float = 0.3
    # The same for other lengths, which are tried without a pass.
    search_wolfe: float = 0.1
    # The most steps in one run of conjugate gradients.
    most_products: int = 200
    # The same where they only refine the solution from an ill-conditioned factorisation.
    most_refinements: int = 30
    # The most rounds of a proof's step on the duals, since clipping undoes part of each.
    dual_rounds: int = 6
    # The share of the target gap that an inexact dual step may cost.
    slack: float = 0.2


SETTINGS = NewtonSettings()


class BackfittingSettings(NamedTuple):
    # With fewer entries in a column on average, rows are nearly orthogonal, and dual ascent is quicker.
    least_entries: float = 5
    # The rows that are read first, since most sparse matrices are plainly not one-hot.
    screening_rows: int = 64
    # The most fields and numeric columns for each entry of a row. A sweep visits them all in every row.
    lines_per_entry: float = 2
    # The most numeric columns, since their work grows as the square of their count.
    most_numbers: int = 32
    # Nesting is sought in this times sqrt(rows) rows, among which even rare codes repeat.
    nesting_rows: float = 8
    # Two fields are nested if they disagree less than this share as often as chance would have them.
    nested_share: float = 0.2
    # If a larger share of the rows breaks a nesting, sweeps move the weight well enough by themselves.
    most_strays: float = 0.2
    # The work of a visit to one code, in the unit of data/cost.py.
    code_work: float = 20
    # The most halvings of a step that raises the objective.
    most_halvings: int = 30
    # The most failed proofs. They fail when rounding spoils the step on the numeric columns.
    most_proofs: int = 5
    # The fewest sweeps from which the rate of convergence is judged.
    window: int = 8
    # If more sweeps than this are expected in all, dual ascent is quicker.
    patience: int = 80


BACKFITTING = BackfittingSettings()
