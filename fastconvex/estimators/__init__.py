"""The scikit-learn classes, and the checks of their arguments and data."""
