"""The tuning constants of proximal Newton. It samples Hessians as smooth/settings.py says."""

from typing import NamedTuple


class ProximalNewtonSettings(NamedTuple):
    # A column may enter within a step if its |gradient| is above this share of the threshold.
    entering: float = 0.7
    # A step has room for at least this many new columns, so that the support is found in a few steps.
    fewest_entering: int = 200
    # On tall data, it has room for one new column for each such number of rows.
    rows_per_entering: int = 10
    # If the working set has this share of the dense columns, copying all is cheaper than copying again.
    whole_copy: float = 1 / 3
    # The copy is renewed once a column outside it has this share of the worst KKT violation.
    outside: float = 0.2
    # A step is assumed to move no gradient by more than this multiple of the worst KKT violation.
    reach: float = 2
    # How far one coefficient's step may move the scores. Beyond that, their curvature says little.
    radius: float = 3
    # Rows with less than this share of the mean curvature are left out of a step on columns.
    flat: float = 0.1
    # The same after a short step, so that the rows that cut it short stay in.
    flat_with_floor: float = 0.01
    # The share of its gain that a step may leave, since a new quadratic model is worth more.
    forcing: float = 0.3
    # That share is also at most this times sqrt(relative gain), so steps become exact near the optimum.
    forcing_rate: float = 5
    # The greatest ratio that is assumed between the gains of two sweeps, which momentum makes uneven.
    slowest_rate: float = 0.9
    # A step that gains less than this share of the target gap may be the last, so it is made accurate.
    last_step: float = 0.5
    # The share of the target gap that an inexact step may cost.
    slack: float = 0.6
    # The share of its predicted decrease that a step must give.
    armijo: float = 0.01
    # The factor between the step lengths that are tried.
    backtracking: float = 0.4
    # The share of the mean curvature that every row gets after a short step.
    least_damping: float = 1e-3
    # A factor on that share for a squared hinge, whose few curved rows inflate the mean.
    hinge_damping: float = 0.1
    # A row is blamed for a short step if its secant curvature exceeded this multiple of its curvature.
    secant_ratio: float = 4
    # That secant is then a floor under its curvature, times this in each step. A lasting floor would spoil
    # the duals.
    floor_decay: float = 0.3
    # The sweeps of coordinate descent that find the support between exact solves on it.
    gram_sweeps: int = 10
    # The factor on the work allowed for a Gram matrix, after descent on columns has failed.
    gram_growth: float = 4
    # The most sweeps over a copy of the columns in one step.
    most_sweeps: int = 200
    # The most revisits of the worst coordinates after a sweep. Correlated ones converge slowly.
    most_revisits: int = 7
    # The factor on each coordinate step, since later ones undo some of it.
    over_relaxation: float = 1.2
    # After k slow sweeps, the momentum is k / (k + this).
    momentum_delay: float = 4
    # If a sweep gains less than this share of the last one's gain, momentum would only overshoot.
    fast_rate: float = 0.25
    # The share of the allowed violation that gradients short of the threshold may use.
    mean_share: float = 0.5
    # The over-relaxation of a projection. A gradient that lands well inside the threshold stays there.
    reflection: float = 1.7
    # After this many sweeps of projection, more descent is the quicker way.
    most_projections: int = 20
    # That descent goes on until this share of the mean violation is left.
    after_failure: float = 0.2
    # The share of its worst violation that a sweep is assumed to leave.
    left_by_sweep: float = 0.5
    # The most rounds of a proof's step on the duals, since clipping and rounding undo part of each.
    dual_rounds: int = 4

    # --- Rough steps, which need no quadratic model ---
    # With fewer entries in a row, recomputing the rows' derivatives costs as much as a sweep.
    rough_entries: float = 30
    # How far a coefficient may move the scores in a sweep, so that their curvature still holds.
    rough_radius: float = 1
    # A row's least curvature relative to the mean, so that its score can be recovered from its slope.
    rough_floor: float = 0.01
    # Once a sweep adds less than this share to the step's gain, new columns are worth more.
    rough_forcing: float = 0.03
    # Once the next sweep would gain less than this share of the target gap, a proof is near.
    rough_gap: float = 0.3
    # If a sweep gains more than this share of the last one's gain, momentum is needed.
    rough_rate: float = 0.7
    # A sweep that gains less than this share of what was expected has overshot.
    rough_trust: float = 0.5

    # --- Parallel sweeps ---
    # The rounds in a sweep. Fewer take more sweeps, and more take longer to merge.
    shard_rounds: int = 3
    # The least work in a shard's round that repays waking its thread.
    shard_overhead: float = 6e6
    # The further work that a shard needs for each row, since it copies all the rows' changes.
    merge_work: float = 60
    # The shards clash if adding their changes would lose more than this share of their gains.
    shard_overlap: float = 0.5
    # Shards are given up after this many clashes. A first round often clashes, and on collinear columns all
    # do.
    most_clashes: int = 3


SETTINGS = ProximalNewtonSettings()
