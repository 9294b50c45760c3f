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
CHECKSUM_ROWS = 16

# The training arrays of models that did not copy their support vectors. Both references are weak.
_sources: "weakref.WeakKeyDictionary[Geometry, weakref.ref[Any]]" = weakref.WeakKeyDictionary()


class Geometry(ClassifyingModel):
    _support: dict[str, Any] | None

    def _keep_support(self, problems: ProblemSet, duals: Floats | None) -> None:
        """The duals that proved the fit's gap are the multipliers of its support vectors."""
        if len(problems.response.classes) > 2 or duals is None:
            return
        duals, storage = duals[:, 0], problems.design.storage
        sides = np.flatnonzero(duals < 0), np.flatnonzero(duals > 0)
        positions = np.concatenate(sides)
        rows = positions if problems.design.rows is None else problems.design.rows[positions]
        is_copied = not problems.is_member and len(rows) * storage.n_entries / storage.n_rows <= MOST_COPIED
        self._support = {
            "rows": rows,
            "duals": duals.take(positions),
            "counts": np.array([len(side) for side in sides], np.int32),
            "vectors": storage.take_rows(rows).to_matrix() if is_copied else None,
            "checksum": 0,
        }
        _sources.pop(self, None)
        if storage.has_own_matrix and not is_copied:  # a conversion would not outlive the fit
            self._support["checksum"] = _checksum(X := storage.to_matrix(), rows)
            _sources[self] = weakref.ref(X)

    def _support_to_save(self, with_vectors: bool) -> dict[str, Any]:
        """What a model file holds. The checksum is left out, since it is valid only in this process."""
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
        """The row numbers of the support vectors. Those of the first class come first."""
        return self._kept_support()["rows"]

    @property
    def n_support_(self) -> Any:
        """The number of support vectors in each class."""
        return self._kept_support()["counts"]

    @property
    def dual_coef_(self) -> Floats:
        """The Lagrange multipliers of the support vectors, as an array of shape (1, n_support).

        Those of the first class have a negative sign.
        """
        return self._kept_support()["duals"][None, :]

    @property
    def support_vectors_(self) -> Any:
        """The support vectors, which are the rows `X[support_]` of the training data.

        The model copies them only if they have at most 262,144 entries. Otherwise they are read from the
        training array, and an `AttributeError` is raised if that has been changed or deleted.
        """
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
        """The distance `1 / |w|` from the decision boundary to either edge of the margin."""
        self._need_two_classes(AttributeError)
        length = float(np.linalg.norm(dense_coefficients(self)))
        return 1 / length if length else math.inf

    def functional_margin(self, X: Any, y: ArrayLike | None = None) -> Floats:
        """Return each row's `w.x + b`, signed so that it is positive if the row is classified correctly.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        y : array of shape (n_samples,)
            The labels. Leave it out if X is a table that includes them.

        Returns
        -------
        array of shape (n_samples,)
            The functional margins. They exist only for two classes.
        """
        self._need_two_classes(ValueError)
        return functional_margins(self, X, y)

    def geometric_margin(self, X: Any, y: ArrayLike | None = None) -> Floats:
        """Return each row's distance from the decision boundary, which is negative on the wrong side.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        y : array of shape (n_samples,)
            The labels. Leave it out if X is a table that includes them.

        Returns
        -------
        array of shape (n_samples,)
            The functional margins divided by `|w|`. They exist only for two classes.
        """
        self._need_two_classes(ValueError)
        return margins(self, X, y).geometric

    def slack(self, X: Any, y: ArrayLike | None = None) -> Floats:
        """Return each row's slack, which is `max(0, 1 - functional margin)`.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        y : array of shape (n_samples,)
            The labels. Leave it out if X is a table that includes them.

        Returns
        -------
        array of shape (n_samples,)
            The slack is above 0 inside the margin, and above 1 for a misclassified row.
        """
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
            raise AttributeError(
                "This model has no record of its support vectors. They are recorded only by a call of fit "
                "on data in memory, and not by path or on a stream or Dask."
            )
        return self._support


def _checksum(X: Any, rows: Indices) -> int:
    """A checksum of a few of the rows, which is enough to notice that X was scaled or shuffled in place."""
    sampled = rows[:: len(rows) // CHECKSUM_ROWS + 1]
    if isinstance(X, np.ndarray):
        return zlib.crc32(X[sampled].tobytes())
    # Sorted, since SciPy may reorder a row's entries at any time.
    return zlib.crc32(b"".join(np.sort(X.data[X.indptr[i] : X.indptr[i + 1]]).tobytes() for i in sampled))
