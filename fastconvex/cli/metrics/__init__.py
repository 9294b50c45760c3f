"""Measures of how well a model predicts, which are summed over pieces of the data."""
