"""Conversion of arrays, frames, records and tables into a model's features."""
