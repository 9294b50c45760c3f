"""Sets of the signs -1, 0 and 1. Such a set says which signs a quantity may have."""

from collections.abc import Iterable

Signs = frozenset[int]
POSITIVE, NEGATIVE, ONLY_ZERO = frozenset({1}), frozenset({-1}), frozenset({0})
NOT_NEGATIVE, NOT_POSITIVE, NOT_ZERO = POSITIVE | ONLY_ZERO, NEGATIVE | ONLY_ZERO, POSITIVE | NEGATIVE
ANY_SIGN = NOT_ZERO | ONLY_ZERO


def is_decided(signs: Signs) -> bool:
    """Whether the quantity is never negative, or never positive."""
    return not {-1, 1} <= signs


def times(a: Signs, b: Signs) -> Signs:
    """The possible signs of a product."""
    return frozenset(x * y for x in a for y in b)


def sharpest(attempts: Iterable[Signs]) -> Signs:
    """Intersect the attempts, and stop drawing them once one sign is left."""
    signs = ANY_SIGN
    for found in attempts:
        signs &= found
        if len(signs) <= 1:
            break
    return signs or ONLY_ZERO
