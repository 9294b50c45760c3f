"""Data files, streams and model files."""
