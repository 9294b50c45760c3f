"""The tuning constants of dual coordinate ascent."""

from typing import NamedTuple


class AscentSettings(NamedTuple):
    # --- Heavy columns ---
    # A column's rate is reduced if it holds more than this share of the rows' squared length.
    heaviest_share: float = 0.002
    # That share is at least this over sqrt(rows). With less, one sweep cannot fit the column.
    few_rows_share: float = 0.4
    # A column that gives the objective less curvature than this for each row slows nothing.
    harmless_curvature: float = 0.015
    # The fewest rows from which heavy columns are found. A rarer column only makes a few rows long.
    sampled_rows: int = 16384
    # Rates repay the cost of reading them only if they cut the squared lengths by this share.
    least_cut: float = 0.25
    # A row is long above this multiple of the mean squared length. The excess does not make a column heavy.
    long_row: float = 4
    # That excess is allowed for, at the cost of two passes, if it is this share of all squared lengths.
    long_rows_share: float = 0.25
    # If a sweep can move the intercept less than this, a hinge starts at the null model's intercept.
    least_intercept_step: float = 10
    # Below this rate, the noise that a sweep leaves in a column may be most of the gap.
    balanced_rate: float = 0.05
    # The most columns to balance, so that their normal equations cost little.
    most_balanced: int = 32
    # The rows that share the balancing step, which are enough that each dual hardly moves.
    balancing_rows: int = 4096

    # --- Sweeps ---
    # The factor on each step, since later rows undo some of it.
    over_relaxation: float = 1.15
    # The most sweeps of a shrunken active set in one epoch.
    most_sweeps: int = 50
    # A row becomes inactive once its margin is this many typical errors from 1.
    shrinking: float = 0.8
    # A row is visited again if it gained more than this share of the sweep's mean.
    revisit_gain: float = 0.5
    # The most rounds of revisits after one sweep. The last hold a few long rows that are nearly parallel.
    most_revisits: int = 200
    # The most revisits for each visit of the sweep.
    revisit_budget: float = 1.5
    # Python's overhead for a sweep, in the unit of data/cost.py.
    sweep_work: float = 3e5
    # A row is stiff if its cost times its squared length exceeds this. A duplicate then takes many sweeps.
    stiff_row: float = 30
    # The rate of every column if rows are stiff on average. With 0.1, a hinge may diverge.
    common_rate: float = 0.3
    # That rate pays only if a pass does this much work for each coefficient.
    catch_up_work: float = 1000
    # Duplicates are first sought before this revisit. By then few other rows are left.
    first_pairing: int = 8
    # If an epoch divides the gap by less than this, duplicates are sought among all rows.
    stalling_fall: float = 1.5
    # With fewer pairs than this for each row searched, the next search waits until the epochs have doubled.
    many_pairs: float = 0.2

    # --- Parallel sweeps ---
    # A shard magnifies its changes by this times the number of shards. Above half of `over_relaxation`, no
    # merge can overshoot.
    shard_damping: float = 0.625
    # The least work in a shard that repays waking its thread.
    shard_overhead: float = 5e6
    # The further work that a shard needs for each coefficient, since it copies them all.
    merge_work: float = 100
    # A round has at most this multiple of that least work. Frequent merges save epochs.
    longest_round: float = 16
    # The work of a pass for each shard beyond two. Twice the shards take a third more epochs.
    shard_work: float = 2e9
    most_shards: int = 16

    # --- Iterations ---
    # The most epochs in one iteration, which ends with a pass for the gap.
    most_epochs: int = 4
    # The factor by which an epoch is assumed to divide the gap, until it is measured. Few fits do better.
    first_fall: float = 20
    # The fewest epochs from which the rate of convergence is judged.
    window: int = 8
    # If more epochs than this are expected in all, Newton's method is quicker.
    patience: int = 300
    # The same for the hinge, whose other solvers are slower.
    hinge_patience: int = 800
    # The same for the hinge on sparse data, where they have no factorisation.
    sparse_hinge_patience: int = 5000
    # After each such number of epochs, iterations get one more epoch, to stay within max_iter.
    long_ascent: int = 200


SETTINGS = AscentSettings()
