"""Scalar expressions with exact constants: how they are built, bounded, derived and evaluated."""
