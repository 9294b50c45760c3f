"""Regularisation paths, and the choice of a penalty by cross-validation."""
