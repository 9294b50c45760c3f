"""The search for a *witness*: two points whose midpoint breaks the chord inequality.

Candidates are found in floating point, and confirmed in ball arithmetic.
"""
