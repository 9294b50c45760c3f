"""The optimisation methods. Each is a generator of iterates on an oracle, and `Run` decides when to stop."""
