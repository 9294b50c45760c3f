"""The set on which a function is checked: its box, its constraints, and where it has a value."""
