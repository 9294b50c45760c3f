"""Logistic regression, linear SVMs and regression that return a proved optimum.

The public names are listed in `__init__.pyi`. Each is loaded on first use, so that importing the
package waits for neither scikit-learn nor Numba.
"""

import lazy_loader as _lazy_loader

from .runtime import limits as _limits  # noqa: F401 (it must come before Dask and Arrow)

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
