"""The geometry of a two-class SVM: its support vectors, and where any row lies against the margin."""

import math
import weakref
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..._kernels.arrays import Floats, Indices
from ...problem.problem_set import ProblemSet
from ..linear_model import ClassifyingModel, dense_coefficients
from .margins import functional_margins, margins

MOST_COPIED = 1 << 18  # entries. A larger copy would slow the fit, and could be half the size of X.
WATCHED_ROWS = 16  # in the checksum

# The training data of models that did not copy their support vectors. Neither keeps the other alive.
_sources: "weakref.WeakKeyDictionary[Geometry, weakref.ref[Any]]" = weakref.WeakKeyDictionary()


class Geometry(ClassifyingModel):
    _support: dict[str, Any] | None

    def _keep_support(self, problems: ProblemSet, duals: Floats | None) -> None:
        """The duals that proved the fit's gap are the multipliers of its support vectors."""
        if len(problems.response.classes) > 2 or duals is None:
            return
        duals, storage = duals[:, 0], problems.design.storage
        sides = np.flatnonzero(duals < 0), np.flatnonzero(duals > 0)
        places = np.concatenate(sides)
        rows = places if problems.design.rows is None else problems.design.rows[places]
        is_copied = not problems.is_member and len(rows) * storage.n_entries / storage.n_rows <= MOST_COPIED
        self._support = {
            "rows": rows,
            "duals": duals.take(places),
            "counts": np.array([len(side) for side in sides], np.int32),
            "vectors": storage.take_rows(rows).to_matrix() if is_copied else None,
            "checksum": 0,
        }
        _sources.pop(self, None)
        if storage.has_own_matrix and not is_copied:  # a conversion would not outlive the fit
            self._support["checksum"] = _checksum(X := storage.to_matrix(), rows)
            _sources[self] = weakref.ref(X)

    def _support_to_save(self, with_vectors: bool) -> dict[str, Any]:
        """The checksum is left out too: it is made of training rows, and serves only in this process."""
        support = self._kept_support()
        try:
            return support | (
                {"vectors": self.support_vectors_, "checksum": 0}
                if with_vectors
                else {"vectors": None, "checksum": None}
            )
        except AttributeError as error:
            raise ValueError(f"Cannot save with support_vectors=True. {error}") from None

    @property
    def support_(self) -> Indices:
        """The support vectors' row numbers: those of the first class, then those of the second."""
        return self._kept_support()["rows"]

    @property
    def n_support_(self) -> Any:
        """The number of support vectors in each class."""
        return self._kept_support()["counts"]

    @property
    def dual_coef_(self) -> Floats:
        """Each support vector's multiplier, negative in the first class, in an array of one row."""
        return self._kept_support()["duals"][None, :]

    @property
    def support_vectors_(self) -> Any:
        """`X[support_]`. If they are many, they are read from the training array while that exists."""
        support = self._kept_support()
        if support["vectors"] is not None:
            return support["vectors"]
        if support["checksum"] is None:
            raise AttributeError(
                "This model was saved without its support vectors, which are the rows model.support_ of the "
                "training data. To keep them, save the fitted model with support_vectors=True."
            )
        X, rows = _sources[self]() if self in _sources else None, support["rows"]
        if X is None or rows.max(initial=0) >= X.shape[0] or _checksum(X, rows) != support["checksum"]:
            raise AttributeError(
                "This model holds no copy of its support vectors, and the training array has gone or "
                "changed. They are the rows model.support_ of the training data."
            )
        return X[rows]

    @property
    def margin_(self) -> float:
        """`1 / |w|`: the distance from the boundary to either edge of the margin."""
        self._need_two_classes(AttributeError)
        length = float(np.linalg.norm(dense_coefficients(self)))
        return 1 / length if length else math.inf

    def functional_margin(self, X: Any, y: ArrayLike | None = None) -> Floats:
        """Each row's `w.x + b`, with the sign that makes it positive on its own class's side."""
        self._need_two_classes(ValueError)
        return functional_margins(self, X, y)

    def geometric_margin(self, X: Any, y: ArrayLike | None = None) -> Floats:
        """Each row's distance from the boundary, negative on the wrong side."""
        self._need_two_classes(ValueError)
        return margins(self, X, y).geometric

    def slack(self, X: Any, y: ArrayLike | None = None) -> Floats:
        """`max(0, 1 - functional margin)`: above 0 inside the margin, and above 1 if misclassified."""
        return np.maximum(1 - self.functional_margin(X, y), 0)

    def _need_two_classes(self, error: type[Exception]) -> None:
        check_is_fitted(self, "coef_")
        if len(self.classes_) > 2:
            raise error(
                f"Margins and support vectors belong to a two-class SVM, but this one has "
                f"{len(self.classes_)} classes. Ask the estimators_ of a OneVsRestClassifier(LinearSVM())."
            )

    def _kept_support(self) -> dict[str, Any]:
        self._need_two_classes(AttributeError)
        if self._support is None:
            raise AttributeError("Support vectors are known only after a fit on data in memory.")
        return self._support


def _checksum(X: Any, rows: Indices) -> int:
    """Of a few rows, which is enough to notice that X was scaled or shuffled in place."""
    watched = rows[:: len(rows) // WATCHED_ROWS + 1]
    if isinstance(X, np.ndarray):
        return zlib.crc32(X[watched].tobytes())
    # Sorted, since SciPy may reorder a row's entries at any time.
    return zlib.crc32(b"".join(np.sort(X.data[X.indptr[i] : X.indptr[i + 1]]).tobytes() for i in watched))
