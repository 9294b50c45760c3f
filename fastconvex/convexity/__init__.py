"""Checks that prove a function or a set convex, or refute it with two points."""

from .checker import check
from .limits import FormulaError, UndefinedError
from .verdict import Verdict

__all__ = ["FormulaError", "UndefinedError", "Verdict", "check"]
