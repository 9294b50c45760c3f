"""From the text of a formula, or a Python function, to an expression."""
