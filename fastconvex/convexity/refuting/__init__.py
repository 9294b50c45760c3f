"""The search for two points that break the chord inequality. Floats propose them, and balls decide."""
