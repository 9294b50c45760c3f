"""Logistic regression and linear SVMs that return a proved optimum.

The names below are the whole public interface. Each is loaded on first use, so that importing the
package does not wait for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators.certify import certify
    from .estimators.logistic import LogisticRegression
    from .estimators.svm import LinearSVC, LinearSVM
    from .io.svmlight import read_svmlight
    from .solvers.separation import NotSeparableError

__version__ = "0.1.0"
__all__ = ["LinearSVC", "LinearSVM", "LogisticRegression", "NotSeparableError", "certify", "read_svmlight"]

_HOMES = {
    "LinearSVC": "estimators.svm",
    "LinearSVM": "estimators.svm",
    "LogisticRegression": "estimators.logistic",
    "NotSeparableError": "solvers.separation",
    "certify": "estimators.certify",
    "read_svmlight": "io.svmlight",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastconvex' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
