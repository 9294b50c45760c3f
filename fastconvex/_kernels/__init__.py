"""Compiled loops over csrc/, and the threads that run them."""
