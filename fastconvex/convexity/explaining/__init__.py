"""Proofs of a requested kind, for what is already proved, and their form in a notebook."""
