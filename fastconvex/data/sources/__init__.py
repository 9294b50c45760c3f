"""Data that is not in memory, as blocks of rows, and the choice of a source for what the user gave."""

from typing import Any

from .base import Given, Source


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def refuse_dask(X: Any) -> None:
    if is_dask(X):  # computed apart from y, its rows might come in another order
        raise TypeError("This needs the data in memory. Compute X and y together: dask.compute(X, y).")


def comes_in_blocks(X: Any) -> bool:
    return isinstance(X, Source) or is_dask(X)


def source_of(X: Any, y: Any, sample_weight: Any, offset: Any = None, is_regression: bool = False) -> Source:
    given = Given(y, sample_weight, offset, is_regression)
    if isinstance(X, Source):
        return X._with(given)
    from .dask_source import DaskSource

    return DaskSource(X, given)


def refuse_blocks(estimator: object, X: Any) -> None:
    if comes_in_blocks(X):
        raise TypeError(
            f"{type(estimator).__name__} needs its data in memory. Streams and Dask collections can be "
            "fitted by LogisticRegression, the SVMs and the regressors, and streams also by SGDClassifier."
        )


def as_scipy(X: Any) -> Any:
    """Dask's usual sparse blocks are from the package `sparse`, which scikit-learn does not know."""
    return X.to_scipy_sparse() if hasattr(X, "to_scipy_sparse") else X
