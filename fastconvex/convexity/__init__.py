"""Checks that prove a function or a set convex, or refute it with two points."""

from .checker import check
from .limits import FormulaError, UndefinedError
from .semidefinite import Definiteness, is_psd
from .sets.checker import SetVerdict, check_set
from .sets.shapes import (
    AffineImage,
    AffinePreimage,
    Ball,
    Box,
    Halfspace,
    Hyperplane,
    Intersection,
    Polyhedron,
    Set,
    Sublevel,
    Union,
)
from .textbook import WorstCase, check_chords, check_hessian, check_tangents
from .verdict import Verdict

__all__ = [
    "AffineImage",
    "AffinePreimage",
    "Ball",
    "Box",
    "Definiteness",
    "FormulaError",
    "Halfspace",
    "Hyperplane",
    "Intersection",
    "Polyhedron",
    "Set",
    "SetVerdict",
    "Sublevel",
    "UndefinedError",
    "Union",
    "Verdict",
    "WorstCase",
    "check",
    "check_chords",
    "check_hessian",
    "check_set",
    "check_tangents",
    "is_psd",
]
