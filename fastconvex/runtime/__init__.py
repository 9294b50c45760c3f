"""Threads, the BLAS limit, progress bars, warnings and checks of arguments. None depends on a model."""
