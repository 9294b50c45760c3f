"""The estimators, which follow scikit-learn's interface, and the parts that they share."""
