"""Scalar expressions with exact constants: how they are built, bounded, differentiated and evaluated.

A *symbol* is one entry of a variable. Each symbol has an open interval, and the product of those intervals is
the *box*. A *kink* is a point at which a function is not differentiable, and a *jump* is a discontinuity.
"""
