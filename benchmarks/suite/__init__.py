"""The asv suite: `make bench`."""
