"""Writes a proof of a requested kind for a verdict that is already proved, and typesets proofs."""
