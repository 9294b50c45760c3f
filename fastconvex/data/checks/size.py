"""Checks that refuse a fit early, and name the cause, if it has far too many classes or columns."""

import mmap
import sys
from typing import Any

MOST_IDENTIFIERS = 2000  # classes with fewer than two rows each, on average
MOST_REFITTED_IDENTIFIERS = 100  # the same, for one-vs-one and cross-validation, which make many fits
WIDEST = 2**25  # a wider X must have an entry for every COLUMNS_PER_ENTRY columns
COLUMNS_PER_ENTRY = 1000
MOST_COEFFICIENTS = 2**29  # columns times classes
MOST_SCORES = 2**31  # rows times classes
SMALL_BYTES = 2**26  # a smaller allocation is assumed to succeed
# Unix counts only private pages against a limit on data. Windows counts all, and has no such flag.
PRIVATE_PAGES: dict[str, Any] = {} if sys.platform == "win32" else {"flags": mmap.MAP_PRIVATE}

# The fewest arrays of float64 that a fit holds at once.
COEFFICIENT_ARRAYS, L1_COEFFICIENT_ARRAYS = 3, 6  # of columns times models
SOFTMAX_ARRAYS = 5  # of rows times classes
MANY_CLASSES, MANY_COLUMNS = 16, 3000  # solvers/softmax takes at least those classes, and fewer columns
MEMBER_BYTES = 2500  # of a fitted estimator, not counting its coefficients


def n_models(n_classes: int) -> int:
    """The number of rows of `coef_`."""
    return 1 if n_classes == 2 else n_classes


def check_data(
    shape: tuple[int, int], n_entries: int, n_classes: int, arrays: int = COEFFICIENT_ARRAYS
) -> None:
    """Check the whole data. A block or a batch may rightly have few rows per class, and few entries."""
    n_rows, n_columns = shape
    refuse_identifiers(n_rows, n_classes)
    if n_columns > max(WIDEST, COLUMNS_PER_ENTRY * n_entries):
        raise ValueError(
            f"X has {n_columns:,} columns but only {n_entries:,} entries: its largest column index is too "
            f"large, since every column gets a coefficient. With over {WIDEST:,} columns, X needs an entry "
            f"for every {COLUMNS_PER_ENTRY:,} columns. Look for a stray index, or drop the empty columns."
        )
    need_room_for_coefficients(n_columns, n_models(n_classes), arrays)


def check_size(shape: tuple[int, int], n_classes: int) -> None:
    """Check any rows that are held at once. Some kernels number rows with 32 bits."""
    outputs = n_models(n_classes)
    if shape[0] * outputs >= MOST_SCORES or shape[1] * outputs > MOST_COEFFICIENTS:
        raise ValueError(
            f"X of shape {shape} with {n_classes} classes is too large. Rows times classes must be under "
            f"{MOST_SCORES:,}, and columns times classes at most {MOST_COEFFICIENTS:,}. "
            "Two classes count as one."
        )


def refuse_identifiers(n_rows: int, n_classes: int, most: int = MOST_IDENTIFIERS) -> None:
    if n_classes > max(n_rows / 2, most):
        raise ValueError(
            f"y has {n_classes:,} different values in {n_rows:,} rows, so it looks like an identifier or a "
            f"measurement, not like classes. With over {most:,} classes, this estimator needs two rows "
            "per class on average. Is y the right column?"
        )


def need_room_for_coefficients(n_columns: int, models: int, arrays: int = COEFFICIENT_ARRAYS) -> None:
    if not _has_room(size := 8 * n_columns * (arrays * models + 1)):
        cause = f"X has {n_columns:,} columns, and the fit keeps {models:,} coefficient(s) for each"
        advice = "Look for a stray column index, drop the empty columns, or fit fewer classes, folds or Cs."
        raise _too_large(cause, size, advice)


def need_room_for_search(n_columns: int, n_kept: int, models: int) -> None:
    """A search may run on fewer columns than X has."""
    if not _has_room(size := 8 * n_kept * (models + 1)):
        which = "each" if n_kept == n_columns else f"each of {n_kept:,}"
        cause = f"X has {n_columns:,} columns, and the search keeps {models:,} coefficient(s) for {which}"
        raise _too_large(cause, size, "Use fewer columns, classes, folds or Cs.")


def need_room_for_softmax(n_rows: int, n_columns: int, n_classes: int, may_be_tiled: bool) -> None:
    """`may_be_tiled` means dense data in memory, with a plain L2 penalty and no offsets.

    With many classes, solvers/softmax reads such data in tiles, and keeps no array of rows times classes.
    """
    if may_be_tiled and n_classes >= MANY_CLASSES and n_columns < min(MANY_COLUMNS, n_rows):
        return
    if not _has_room(size := 8 * SOFTMAX_ARRAYS * n_rows * n_classes):
        cause = f"y has {n_classes:,} classes, and softmax keeps a score for each on {n_rows:,} rows"
        advice = "Check that y is not an identifier. If it is right, use multi_class='ovr' or LinearSVC."
        raise _too_large(cause, size, advice)


def need_room_for_members(n_members: int, n_classes: int) -> None:
    if not _has_room(size := MEMBER_BYTES * n_members):
        cause = f"y has {n_classes:,} classes, which make {n_members:,} two-class models"
        advice = "Check that y is not an identifier. If it is right, use OneVsRestClassifier."
        raise _too_large(cause, size, advice)


def _has_room(size: int) -> bool:
    """Try to reserve the memory. That costs nothing, and fails beyond a limit or the machine's size."""
    if size > SMALL_BYTES:
        try:
            mmap.mmap(-1, size, **PRIVATE_PAGES).close()
        except (OSError, OverflowError):
            return False
    return True


def _too_large(cause: str, size: int, advice: str) -> ValueError:
    return ValueError(
        f"{cause}. That is too large: it takes at least {size / 1e9:,.1f} GB, more than this process can "
        f"have. {advice}"
    )
