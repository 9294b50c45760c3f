"""fastconvex beside the fastest other libraries: `python -m benchmarks.race --help`."""
