"""Searches for counterexamples. Floats find them, and rigorous arithmetic confirms them."""
