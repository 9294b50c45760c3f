"""Sets: convex by construction, or refuted by two members whose midpoint is outside."""
