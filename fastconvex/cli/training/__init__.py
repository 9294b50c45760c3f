"""The steps of `fastconvex train`: checking the flags, reading the data, and fitting the model."""
