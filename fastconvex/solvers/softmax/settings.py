"""The tuning constants of Newton's method on sampled classes."""

from typing import NamedTuple


class SampledClassesSettings(NamedTuple):
    # With fewer classes, a factorisation for each class repays its work.
    fewest_classes: int = 16
    # The work of a whole fit in passes, apart from the whitening.
    usual_passes: float = 30
    # The work of an iteration of dual ascent, in passes.
    ascent_passes: float = 4
    # The covariance's sample has this many rows for each column, which find the large eigenvalues.
    covariance_rows: int = 8
    # The rows of a tile, whose scores stay in cache, and which keep a matrix product at full speed.
    tile_rows: int = 512
    # The work of a sampled class in a Hessian product, relative to that of a class in a pass.
    entry_work: float = 4
    # The sample is sized so that a step's products cost this share of its pass.
    product_share: float = 0.7
    # The fewest sampled classes for each row. With fewer, the sample misses directions and steps overshoot.
    fewest_entries: float = 3
    # The most sampled classes for each row, so that memory does not grow with the classes.
    most_entries: float = 24
    # The factor on the sample after a step near the optimum has overshot.
    resampling: float = 1.5
    # The share of the Newton decrement that conjugate gradients may leave. A sampled Hessian is worth no
    # more.
    cg_accuracy: float = 0.1
    # The relative error of an objective that is summed from single-precision scores.
    single_rounding: float = 1e-6
    # Below this relative gain of a step, the gradient's rounding would show, so passes use double precision.
    least_single_gain: float = 1e-8
    # Below this relative gain of a step, the optimum is near.
    near_gain: float = 0.01
    # The share of the target gap that the weights' gradient may cost.
    slack: float = 0.7
    # The factor on the damping with each halving of a step.
    damping_growth: float = 3
    # The damping is divided by this after a step that gave half of its expected decrease.
    damping_decay: float = 10
    # After this many steps that fail to halve the gap, the general method takes over.
    patience: int = 12
    # The most halvings of a step, each of which takes a pass.
    most_halvings: int = 8


SETTINGS = SampledClassesSettings()
