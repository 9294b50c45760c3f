"""Logistic regression, linear SVMs and regression that return a proved optimum.

The estimators follow scikit-learn's interface. After a fit, `gap_` is a proved bound on how far the
objective is above its minimum, as a fraction of that minimum.

    import fastconvex as fc

    table = fc.read_table("customers.csv", target="outcome")
    model = fc.LogisticRegression(standardize=True).fit(table)
    fc.save(model, "customers.fcm")

`fc.stream` reads files that are larger than memory, `fc.minimize` minimises a function, and
`fc.convexity.check` proves or refutes that one is convex.
"""

import lazy_loader as _lazy_loader

from .runtime import limits as _limits  # noqa: F401 (it must come before Dask and Arrow)

__version__ = "0.1.0"
# The public names are in __init__.pyi. Each is loaded on first use, which keeps this import quick.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
