"""The tuning constants of Newton's method. Work is counted in passes over the data."""

from typing import NamedTuple


class NewtonSettings(NamedTuple):
    sample_work: float = 0.25  # for the first Hessian's rows. The fewest that can be factorised are too noisy
    factor_work: float = 10  # the most for the first factorisation, about that of a whole first-order fit
    sample_share: float = 1 / 16  # of the work so far, so that a long fit earns a larger sample
    slow_rate: float = 0.1  # of the Newton decrement in a step. A slower fall enlarges the sample
    resampling: float = 2  # its growth then, and after a proof has fallen short
    fast_rate: float = 1 / 30  # a faster fall shows that the Hessian still fits, so it is kept
    slowest_rate: float = 0.8  # at which later decrements are expected to fall
    short_step: float = 0.1  # a length that shows more change of curvature than L-BFGS can mend
    memory: int = 20  # pairs of L-BFGS
    wolfe: float = 0.3  # the curvature condition for a full step, whose pass is already paid for
    search_wolfe: float = 0.1  # and for other lengths, which are tried without a pass
    most_products: int = 200  # in one run of conjugate gradients
    most_refinements: int = 30  # products that restore what rounding took from a factorisation
    dual_rounds: int = 6  # of a proof's step, since clipping undoes part of each
    slack: float = 0.2  # the share of the target gap that an inexact dual step may cost


SETTINGS = NewtonSettings()


class BackfittingSettings(NamedTuple):
    least_entries: float = 5  # x
    screening_rows: int = 64  # that are read first, since most sparse matrices are plainly not one-hot
    lines_per_entry: float = 2  # fields and numbers, to a row's entries. A sweep visits them all in every row
    most_numbers: int = 32  # since their work grows as their square
    nesting_rows: float = 8  # times the root of the rows: a sample in which even rare codes repeat
    nested_share: float = 0.2  # of the disagreements that chance would give, below which fields are nested
    most_strays: float = 0.2  # of the rows. With more, sweeps move the weight well enough
    code_work: float = 20  # of a visit to one code, in the unit of data/cost.py
    most_halvings: int = 30  # of a step that raises the objective
    most_proofs: int = 5  # that may fall short, as they do when rounding spoils the numbers' step
    window: int = 8  # the fewest sweeps from which the rate of convergence is judged
    patience: int = 80  # sweeps expected in all, past which dual ascent is quicker


BACKFITTING = BackfittingSettings()
