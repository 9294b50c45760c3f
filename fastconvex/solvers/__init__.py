"""The solvers. Each yields iterates, table.py chooses among them, and driver.py decides when to stop."""
