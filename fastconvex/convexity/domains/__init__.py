"""The set on which a function is checked: its box, its constraints, and its natural domain.

Constraints and the natural domain are both held as lists of `Need`, each of which restricts the sign of one
expression.
"""
