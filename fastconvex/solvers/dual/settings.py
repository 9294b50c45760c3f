"""The tuning constants of dual coordinate ascent."""

from typing import NamedTuple


class AscentSettings(NamedTuple):
    # Heavy columns
    heaviest_share: float = 0.002  # of the rows' squared length, above which a column's rate is reduced
    few_rows_share: float = 0.4  # over the root of the rows. With less, a sweep cannot settle the column
    harmless_curvature: float = 0.015  # of the objective along a column, per row. Less slows nothing
    sampled_rows: int = 16384  # the fewest from which heavy columns are told. Rarer ones make long rows
    least_cut: float = 0.25  # of the squared lengths, for which rates repay the cost of reading them
    long_row: float = 4  # times the mean squared length. Any more does not count towards a column's weight
    long_rows_share: float = 0.25  # of the squared lengths, for which that repays two more passes
    least_intercept_step: float = 10  # in a sweep. With less, a hinge starts at the null model's intercept
    balanced_rate: float = 0.05  # below it, a column's noise from a sweep may be most of the gap
    most_balanced: int = 32  # columns, so that their normal equations cost little
    balancing_rows: int = 4096  # enough that each one's dual hardly moves
    # Sweeps
    over_relaxation: float = 1.15  # of each step, since later rows undo some of it
    most_sweeps: int = 50  # in one epoch, of an active set that has shrunk
    shrinking: float = 0.8  # a margin's distance from 1, over the typical error, that makes its row inactive
    revisit_gain: float = 0.5  # over the sweep's mean, above which a row is visited again
    most_revisits: int = 200  # after one sweep. The last are of a few long rows that are nearly parallel
    revisit_budget: float = 1.5  # in visits, to each of the sweep's
    sweep_work: float = 3e5  # what Python adds to a sweep, in the unit of data/cost.py
    stiff_row: float = 30  # cost times squared length, above which a duplicate would take many sweeps
    common_rate: float = 0.3  # of all columns, if rows are stiff on average. With 0.1 a hinge may diverge
    catch_up_work: float = 1000  # of a pass, to each coefficient, which that needs to repay
    first_pairing: int = 8  # the revisit before which duplicates are sought. By then few other rows are left
    stalling_fall: float = 1.5  # of the gap in an epoch, below which they are sought among all rows
    many_pairs: float = 0.2  # to each row searched. With fewer, the next search waits for twice the epochs
    # Shards
    shard_damping: float = 0.625  # to each shard. Over half of `over_relaxation`, no merge can overshoot
    shard_overhead: float = 5e6  # the least work in a shard that repays waking its thread
    merge_work: float = 100  # and the least to each coefficient, which every shard copies
    longest_round: float = 16  # times that least work. Shards that meet more often take fewer epochs
    shard_work: float = 2e9  # x
    most_shards: int = 16
    # Iterations
    most_epochs: int = 4  # in one iteration, which ends in a pass for the gap
    first_fall: float = 20  # of the gap in an epoch, as assumed until it is measured. Few fits do better
    window: int = 8  # the fewest epochs from which the rate of convergence is judged
    patience: int = 300  # epochs expected in all, past which Newton's method is quicker
    hinge_patience: int = 800  # since the hinge's other solvers are slower
    sparse_hinge_patience: int = 5000  # and slower still without a factorisation
    long_ascent: int = 200  # epochs, for each of which iterations grow by one, to stay within max_iter


SETTINGS = AscentSettings()
