"""What a model is fitted to, apart from X: the labels or targets, weights and offsets of some rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats, Indices, Labels

BY_ROW = "labels", "weights", "targets", "offsets"  # the fields that have an item for each row


@dataclass(frozen=True)
class Response:
    """The rows of a regression have targets, and are all of one class."""

    classes: NDArray[Any]
    present: Indices  # indices into `classes` of the classes that are fitted
    labels: Labels  # indices into `present`
    weights: Floats | None  # sample weight times class weight; None for all ones
    rows: Indices | None  # of X; None for all
    class_factors: Floats | None = None  # the class weights within `weights`, indexed like `classes`
    targets: Floats | None = None  # with a column for each output
    offsets: Floats | None = None  # with a column for each row of `coef_`

    @classmethod
    def of(cls, classes: NDArray[Any], labels: Labels, weights: Floats | None) -> Self:
        """`labels` are indices into `classes`."""
        return cls(classes, np.arange(len(classes)), labels, weights, None)

    @classmethod
    def of_targets(cls, targets: Floats, weights: Floats | None) -> Self:
        return replace(cls.of(np.zeros(1), np.zeros(len(targets), np.int32), weights), targets=targets)

    @staticmethod
    def concatenate(parts: Sequence["Response"]) -> "Response":
        """Join the parts, for a matrix of just their rows. All must have weights, and the same classes."""
        joined = {name: np.concatenate([vars(part)[name] for part in parts]) for name in parts[0]._by_row}
        return replace(parts[0], **joined, rows=None)

    @property
    def _by_row(self) -> dict[str, Any]:
        return {name: values for name in BY_ROW if (values := getattr(self, name)) is not None}

    @property
    def n_outputs(self) -> int:
        """The number of rows of `coef_`."""
        if self.targets is not None:
            return self.targets.shape[1]
        return 1 if len(self.classes) == 2 else len(self.classes)

    @property
    def class_totals(self) -> Floats:
        """The weight of each class that is present."""
        if len(self.present) == 1:  # many times quicker
            return np.array([len(self.labels) if self.weights is None else self.weights.sum()], np.float64)
        return np.bincount(self.labels, self.weights, len(self.present)).astype(np.float64)

    @property
    def sample_weights(self) -> Floats | None:
        """The weights without the class weights."""
        if self.weights is None or self.class_factors is None:
            return self.weights
        return self.weights / self.class_factors[self.present][self.labels]

    def for_fit(self, class_weight: Any) -> Self:
        """With the class weights, and without the rows and classes that then have no weight."""
        response = self
        if class_weight is not None:
            response = self.with_class_factors(class_factors(class_weight, self.classes, self.class_totals))
        response = response.without_zero_weights()
        if len(names := self.classes[response.present]) < 2 and self.targets is None:
            which = f"Only one class, {names.tolist()[0]!r}," if len(names) else "No class"
            raise ValueError(f"{which} has any weight. A classifier needs at least 2 classes.")
        return response

    def subset(self, places: Indices) -> Self:
        """Some of this response's rows, by their indices into `labels`."""
        rows = places if self.rows is None else self.rows[places]
        return replace(self, **{name: values[places] for name, values in self._by_row.items()}, rows=rows)

    def take(self, rows: Indices, n_rows: int) -> Self:
        """For some of X's `n_rows` rows. Rows without weight, and classes without rows, are left out."""
        if self.rows is not None:
            place_of = np.full(n_rows, -1)
            place_of[self.rows] = np.arange(len(self.rows))
            rows = place_of[rows][place_of[rows] >= 0]
        return self.subset(rows).without_empty_classes()

    def without_zero_weights(self) -> Self:
        if self.weights is None or self.weights.all():
            return self
        return self.subset(np.flatnonzero(self.weights)).without_empty_classes()

    def with_every_row(self, n_rows: int) -> Self:
        """For every row of X. The rows that were left out get a zero weight and the first class."""
        if self.rows is None:
            return self
        kept = {"weights": np.ones(len(self.rows))} | self.with_every_class()._by_row
        whole: dict[str, Any] = {}
        for name, values in kept.items():
            whole[name] = np.zeros((n_rows, *values.shape[1:]), values.dtype)
            whole[name][self.rows] = values
        return replace(self, present=np.arange(len(self.classes)), **whole, rows=None)

    def with_class_factors(self, factors: Floats | None) -> Self:
        if factors is None:
            return self
        weights = factors[self.present][self.labels] * (1.0 if self.weights is None else self.weights)
        return replace(self, weights=weights, class_factors=factors)

    def with_classes(self, classes: NDArray[Any]) -> Self:
        """The same rows with a longer list of classes, which is sorted and includes the present ones."""
        labels = np.searchsorted(classes, self.classes[self.present]).astype(np.int32)[self.labels]
        return replace(self, classes=classes, present=np.arange(len(classes)), labels=labels)

    def with_present(self, present: Indices) -> Self:
        """`present` must include the class of every row."""
        if np.array_equal(present, self.present):
            return self
        labels = np.searchsorted(present, self.present).astype(np.int32)[self.labels]
        return replace(self, present=present, labels=labels)

    def with_every_class(self) -> Self:
        return self.with_present(np.arange(len(self.classes)))

    def without_empty_classes(self) -> Self:
        return self.with_present(self.present[np.flatnonzero(np.bincount(self.labels))])


def encoded(y: NDArray[Any]) -> tuple[NDArray[Any], Labels]:
    """np.unique with the inverse, but without a sort when the labels are small whole numbers."""
    if y.dtype.kind in "biuf" and -1000 <= (low := int(y.min())) <= int(y.max()) <= 1000:
        shifted = y.astype(np.int32) - np.int32(low)
        present = np.bincount(shifted) > 0
        classes = (present.nonzero()[0] + low).astype(y.dtype)
        if len(classes) == len(present):
            return classes, shifted
        return classes, (np.cumsum(present, dtype=np.int32) - 1)[shifted]
    if y.dtype.kind in "OUS":  # sorting text is slow, and Ctrl-C cannot interrupt it
        parts = np.array_split(y, len(y) // 500_000 + 1)
        names = sorted({name for part in parts for name in part.tolist()})
        place_of = {name: place for place, name in enumerate(names)}.__getitem__
        codes = [np.fromiter(map(place_of, part.tolist()), np.int32) for part in parts]
        return np.array(names, y.dtype), np.concatenate(codes)
    classes, places = np.unique(y, return_inverse=True)
    return classes, places.astype(np.int32)


def class_factors(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    """The weight of each class, from the `class_weight` argument and each class's total sample weight."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    names = classes.tolist()
    # A fold may lack a class, so unknown keys are an error only if they leave a class without a weight.
    unknown = [key for key in class_weight if key not in names]
    if unknown and any(name not in class_weight for name in names):
        raise ValueError(f"class_weight names {unknown}, but the classes in y are {names}.")
    factors = np.array([class_weight.get(name, 1.0) for name in names], dtype=np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, but it is {dict(class_weight)}.")
    return factors
