"""One file to an algorithm. Each yields iterates, and the driver decides when to stop."""
