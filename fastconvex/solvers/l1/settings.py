"""The tuning constants of proximal Newton. It samples Hessians as smooth/settings.py says."""

from typing import NamedTuple


class ProximalNewtonSettings(NamedTuple):
    entering: float = 0.7  # a |gradient| over the threshold, from which a column may enter within a step
    fewest_entering: int = 200  # that a step has room for, so that the support is found in a few steps
    rows_per_entering: int = 10  # tall data has room for more
    whole_copy: float = 1 / 3  # of dense columns, from which copying all is cheaper than copying again
    outside: float = 0.2  # the share of the KKT violation that columns outside the copy may hold
    reach: float = 2  # how far a step may move a gradient, over the worst KKT violation
    radius: float = 3  # how far one coefficient's step may move scores, beyond which curvature says little
    flat: float = 0.1  # of the mean curvature. Rows with less are left out of a step on columns
    flat_with_floor: float = 0.01  # the same after a short step, so that the rows to blame stay in
    forcing: float = 0.3  # the share of its gain that a step may leave, since a new model is worth more
    forcing_rate: float = 5  # times the root of the relative gain bounds that too, so steps grow exact
    slowest_rate: float = 0.9  # that is assumed of sweeps' gains, which momentum makes uneven
    last_step: float = 0.5  # a decrease, over the target gap, under which one accurate step may finish
    slack: float = 0.6  # the share of the target gap that an inexact step may cost
    armijo: float = 0.01  # the share of its predicted decrease that a step must give
    backtracking: float = 0.4  # the factor between the lengths that are tried
    least_damping: float = 1e-3  # the share of the mean curvature that every row gets after a short step
    hinge_damping: float = 0.1  # a factor on that, since a hinge's few curved rows inflate the mean
    secant_ratio: float = 4  # a row's secant over its curvature, from which it is blamed for a short step
    floor_decay: float = 0.3  # of that secant, in each later step. A lasting one would spoil the duals
    gram_sweeps: int = 10  # of coordinate descent, which find the support between exact solves on it
    gram_growth: float = 4  # of the work allowed for a Gram matrix, after descent on columns has failed
    most_sweeps: int = 200  # over a copy of the columns, in one step
    most_revisits: int = 7  # of the worst coordinates after a sweep, since correlated ones converge slowly
    over_relaxation: float = 1.2  # of a coordinate step, since later ones undo some of it
    momentum_delay: float = 4  # sweeps, after which momentum carries half of the last move into the next
    fast_rate: float = 0.25  # of a sweep's gain to the last one's, under which momentum would only overshoot
    mean_share: float = 0.5  # of what a proof allows, for the slopes that are short of the threshold
    reflection: float = 1.7  # of a projection's step. What lands well inside a threshold stays there
    most_projections: int = 20  # sweeps, after which more descent is the quicker way
    after_failure: float = 0.2  # the share of the mean violation that this descent should leave
    left_by_sweep: float = 0.5  # the share of its worst violation that a sweep is taken to leave
    dual_rounds: int = 4  # of a proof's step, since clipping and rounding undo part of each
    # Rough steps, which need no model
    rough_entries: float = 30  # to a row. With fewer, renewing the rows costs as much as a sweep
    rough_radius: float = 1  # how far a coefficient may move scores in a sweep, while its curvature holds
    rough_floor: float = 0.01  # of the mean curvature, so that a row's score can be read from its slope
    rough_forcing: float = 0.03  # a sweep's share of the step's gain, under which new columns are worth more
    rough_gap: float = 0.3  # the next sweep's gain over the target gap, under which a proof is near
    rough_rate: float = 0.7  # a sweep's gain over the last one's, above which momentum is needed
    rough_trust: float = 0.5  # a sweep's gain over what was expected, under which it has overshot
    # Shards
    shard_rounds: int = 3  # in a sweep. Fewer take more sweeps, and more take longer to merge
    shard_overhead: float = 6e6  # the least work in a shard's round that repays waking its thread
    merge_work: float = 60  # and the least to each row, which both shards copy
    shard_overlap: float = 0.5  # the share of the shards' gains that adding them may lose, or else they clash
    most_clashes: int = 3  # a first round often clashes, and on collinear columns all do


SETTINGS = ProximalNewtonSettings()
