"""Which column holds the target, if the user named none."""

import re
from collections.abc import Callable, Sequence, Set
from itertools import compress
from typing import TypeAlias

import numpy as np

from ...encoding.cells import Cells
from ...encoding.encoding import Label
from ...encoding.spelling import MISSING, word_key
from ...encoding.words import is_free_text
from .formats.table_file import Names

USUAL_TARGETS = ("target", "label", "class", "y")
UNNAMED = re.compile(r"column\d+|Unnamed: \d+")

FirstRows: TypeAlias = Callable[[Sequence[str]], list[Cells]]  # reads the start of some columns, as words


def training_target(
    names: Names, candidates: list[str], first_rows: FirstRows, folders: Set[str], has_keys: bool
) -> str:
    """The column with a usual name, or else the last. If that is free text, the only one that can be classes.

    Columns from the names of `folders` are last only by chance. So are keys that first appear late in a file
    that `has_keys` on each row, as JSON Lines does.
    """
    if usual := usual_target(names, candidates):
        return usual
    candidates = [name for name in candidates if name not in folders] or candidates
    if has_keys or UNNAMED.fullmatch(candidates[-1]):
        candidates = _without_extras(names, candidates, first_rows, has_keys)
    if any(is_free_text(cells.words, cells.word_counts()) for cells in first_rows(candidates[-1:])):
        possible = list(compress(candidates, map(_may_be_classes, first_rows(candidates))))
        return possible[0] if len(possible) == 1 else candidates[-1]
    return candidates[-1]


def surplus_target(
    names: Names, candidates: list[str], labels: Sequence[Label], first_rows: FirstRows
) -> str:
    """For a model without names and a table with one column too many, which might also be a leading ID."""
    if usual := usual_target(names, candidates):
        return usual
    if not _holds_labels(first_rows(candidates[-1:]), labels):
        raise ValueError(
            f"{names.path} has {len(candidates)} columns, but the model has {len(candidates) - 1} features "
            f"and no names for them, and the last column, {candidates[-1]!r}, does not hold its labels. "
            "List the extra column in ignore=."
        )
    return candidates[-1]


def check_place_of_target(names: Names, target: str, labels: Sequence[Label], first_rows: FirstRows) -> None:
    """Without a header, an extra first column of IDs would shift a feature into the target's place."""
    if UNNAMED.fullmatch(target) and not _holds_labels(first_rows([target]), labels):
        raise ValueError(
            f"{names.path} has no name for {target!r}, where training had its labels, and that column does "
            "not hold them, so the others may be out of place. Remove any extra column, or give target=."
        )


def _without_extras(names: Names, candidates: list[str], first_rows: FirstRows, has_keys: bool) -> list[str]:
    """Without the last columns, if they are mostly empty and have no name or no value in the first row."""
    asked = candidates if has_keys else [candidates[0], *filter(UNNAMED.fullmatch, candidates[1:])]
    is_filled = {name: cells.word_codes() >= 0 for name, cells in zip(asked, first_rows(asked), strict=False)}
    kept = list(candidates)
    while len(kept) > 1 and (rows := is_filled.get(kept[-1])) is not None and not (has_keys and rows[0]):
        if rows.mean() < 0.5:
            kept.pop()
        elif has_keys:
            raise ValueError(
                f"The first row of {names.path} has no {kept[-1]!r}, so the last column is in doubt. "
                "Name the column of labels with target=."
            )
        else:
            break
    return kept


def usual_target(names: Names, candidates: list[str]) -> str | None:
    return next((found for name in USUAL_TARGETS if (found := names.find(name)) in candidates), None)


def _may_be_classes(cells: Cells) -> bool:
    counts = cells.word_counts()
    return 2 <= len(counts) <= counts.sum() / 2 and not is_free_text(cells.words, counts)


def _holds_labels(column: list[Cells], labels: Sequence[Label]) -> bool:
    """Whether nearly all cells are known labels, or all are one placeholder, as in a file to predict."""
    if not column or not labels:
        return True
    [cells] = column
    known = {word_key(str(label)) for label in labels}
    is_known = np.array([word_key(word) in known or word.casefold() in MISSING for word in cells.words], bool)
    counts = cells.word_counts()
    return bool(counts[is_known].sum() >= 0.9 * counts.sum() or len(counts) == 1 < counts.sum())
