"""The folds of a cross-validation, from whatever the user gave as `cv`."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from ..._kernels.arrays import Floats, Indices, Labels
from ...data.checks.arrays import refuse_missing
from ..compatibility.routing import Metadata

DEFAULT_FOLDS = 5


class Fold(NamedTuple):
    train: Indices
    test: Indices


def stratified_folds(
    cv: Any, X: Any, classes: NDArray[Any], labels: Labels, metadata: Metadata
) -> list[Fold]:
    """The folds of a classification. The default is five, or fewer if rows or groups are too few."""
    groups = _groups(metadata)
    if cv is None:
        most = np.bincount(labels).max()
        cv = int(np.clip(most if groups is None else min(most, len(np.unique(groups))), 2, DEFAULT_FOLDS))
    if not isinstance(cv, Integral):  # the user's splitter may need the original labels
        return _split(check_cv(cv, y := classes[labels], classifier=True), X, y, metadata)
    splitter = check_cv(cv, labels, classifier=True) if groups is None else StratifiedGroupKFold(cv)
    return _split(splitter, X, labels, metadata)


def regression_folds(cv: Any, X: Any, y: Floats, metadata: Metadata) -> list[Fold]:
    if (groups := _groups(metadata)) is not None and isinstance(cv, Integral | None):
        cv = GroupKFold(int(np.clip(len(np.unique(groups)), 2, DEFAULT_FOLDS)) if cv is None else cv)
    return _split(check_cv(cv), X, y, metadata)


def _groups(metadata: Metadata) -> Any:
    refuse_missing("groups", np.asanyarray(groups := metadata.get("groups")))
    return groups


def _split(splitter: Any, X: Any, y: NDArray[Any], metadata: Metadata) -> list[Fold]:
    others = {name: value for name, value in metadata.items() if name != "groups"}
    every_row = np.arange(len(y))
    if not (pairs := list(splitter.split(X, y, metadata.get("groups"), **others))):
        raise ValueError("cv gave no folds. If it is a generator, an earlier fit may have used it up.")
    try:  # indexing checks the row numbers, and turns masks into them
        return [Fold(_sorted(every_row[np.asarray(a)]), _sorted(every_row[np.asarray(b)])) for a, b in pairs]
    except IndexError as error:
        raise ValueError(f"cv must give non-empty sets of the {len(y)} rows of X, but {error}.") from None


def _sorted(rows: Indices) -> Indices:
    return rows if (rows[1:] >= rows[:-1]).all() else np.sort(rows)
