"""Pictures of models and optimisers. Each function draws on `ax` or a new figure, and returns the axes."""

from .boundary import decision_boundary
from .convergence_curves import convergence
from .iterates import trajectories
from .loss_curves import losses
from .regression import regression
from .search import coefficient_path, cv_curve
from .witness import witness

__all__ = [
    "coefficient_path",
    "convergence",
    "cv_curve",
    "decision_boundary",
    "losses",
    "regression",
    "trajectories",
    "witness",
]
