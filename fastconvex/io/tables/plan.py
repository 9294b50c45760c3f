"""Which of a table's columns are read and as what, and which holds the labels if the user named none."""

import re
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import Literal, TypeAlias

import numpy as np

from ...encoding.cells import Cells
from ...encoding.encoding import Column, Encoding, Label
from ...encoding.spelling import MISSING, word_key
from ...encoding.words import is_free_text
from ...runtime.messages import listed
from ..files.choices import Choices
from ..files.formats import format_of
from ..files.paths import PartitionPath
from .columns.column_types import DATE
from .formats.table_file import ONE_COLUMN, Names, TableFile

UNUSABLE_TYPES = {"date": "dates", "nested": "nested values"}
FOLDER_DATE = re.compile(r"(19|20)\d\d(-[01]\d|[01]\d[0-3]\d(\d\d)?)")  # as 2024-01 or 20240131

# An "auto" column may hold anything. Codes are read as they are spelled, and may prove to be identifiers.
Use: TypeAlias = Literal["auto", "number", "codes", "category", "text"]
USUAL_TARGETS = ("target", "label", "class", "y")
UNNAMED = re.compile(r"column\d+|Unnamed: \d+")

FirstRows: TypeAlias = Callable[[Sequence[str]], list[Cells]]  # of the named columns, as words


@dataclass
class Plan:
    """Names are those of the first file in training, and the model's after that."""

    features: dict[str, Use]
    target: str | None
    weight: str | None
    numeric: set[str]  # the columns in which any word counts as a missing number
    earlier: Encoding | None = None
    typed: set[str] = field(default_factory=set)  # the columns whose file says that they hold text
    declared: set[str] = field(default_factory=set)  # as categories, whose spellings are never merged
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    notes: list[str] = field(default_factory=list)
    offset: str | None = None
    exposure: str | None = None

    @property
    def beside(self) -> set[str]:
        """The columns of numbers that are neither features nor the target."""
        return {name for name in (self.weight, self.offset, self.exposure) if name is not None}


def training_plan(file: TableFile, choices: Choices, first_rows: FirstRows) -> Plan:
    names = file.names
    if len(names.places) < 2:
        raise ValueError(f"{names.path} has only one column, {listed(list(names.places))}. {ONE_COLUMN}")
    numeric, categorical, text, ignored = (
        set(map(names.require, given))
        for given in (choices.numeric, choices.categorical, choices.text, choices.ignore)
    )
    weight, offset, exposure = (
        None if given is None else names.require(given)
        for given in (choices.weight, choices.offset, choices.exposure)
    )
    plan = Plan({}, None, weight, numeric, declared=categorical, offset=offset, exposure=exposure)
    unused = ignored | plan.beside
    folders = file.path.partition if isinstance(file.path, PartitionPath) else {}
    if choices.target is not None:
        target = names.require(choices.target)
    elif others := _other_columns(file, {*unused, *text}):
        has_keys = file.path.is_file() and format_of(file.path, choices.text_encoding) == "jsonl"
        target = _training_target(names, others, first_rows, folders.keys(), has_keys)
        plan.notes.append(f"took {target!r} as the target, since none was named")
    else:
        raise ValueError(f"No column of {names.path} is left to be the target.")
    if target in names.repeated:
        raise ValueError(f"{names.path} has more than one column {target!r}, so the target is in doubt.")
    _refuse_two_roles([numeric, categorical, text, unused], [{target}, text, unused], [{offset}, {exposure}])
    plan.target = target
    chosen: dict[str, Use] = dict.fromkeys(numeric, "number")
    chosen.update({name: "category" if name in categorical else "text" for name in categorical | text})
    for name, place in names.places.items():
        kind = file.kinds.get(place)
        if kind in ("text", "category"):
            plan.typed.add(name)
        if kind == "category":
            plan.declared.add(name)
        if name == target or name in unused:
            continue
        if name in chosen:
            plan.features[name] = chosen[name]
        elif name in file.stored_index:
            plan.left_out[name] = "the stored index"
        elif name in folders and (DATE.fullmatch(folders[name]) or FOLDER_DATE.fullmatch(folders[name])):
            plan.left_out[name] = "dates"
        elif kind in UNUSABLE_TYPES:
            plan.left_out[name] = UNUSABLE_TYPES[kind]
        else:
            plan.features[name] = "category" if kind in ("category", "boolean") else "auto"
    return plan


def later_plan(file: TableFile, choices: Choices, earlier: Encoding, first_rows: FirstRows) -> Plan:
    """For a model that exists. If that knows no names, the table's columns are taken in order."""
    names = file.names
    if choices.categorical or choices.text or (choices.ignore and earlier.columns):
        raise ValueError(
            "categorical=, text= and ignore= are for training: the model has settled its columns."
        )
    notes, weight = [], None
    if choices.weight is not None and choices.purpose == "test" and not names.find(choices.weight):
        notes.append(f"found no column {choices.weight!r} in {names.path}, so its rows weigh the same")
    elif choices.weight is not None:
        weight = names.require(choices.weight)
    offset, exposure = _offset_columns(names, choices, earlier, notes)
    beside = {weight, offset, exposure}
    found = set(names.matched(column.name for column in earlier.columns).values())
    target = names.find(earlier.target) if earlier.target else None
    target = None if target in found else target
    if choices.target is not None:
        target = names.require(choices.target)
    elif target is not None and earlier.columns:
        _check_place_of_target(names, target, earlier.labels, first_rows)
    if not earlier.columns:
        kept = map(names.require, choices.keep)
        order = _other_columns(file, {target, *beside, *map(names.require, choices.ignore), *kept})
        if target is None and len(order) == earlier.n_features + 1:
            order.remove(target := _surplus_target(names, order, earlier.labels, first_rows))
            if earlier.has_numeric_target and not _usual(names, [target]):  # no labels could confirm it
                notes.append(f"took {target!r} as the target, since the model has a feature fewer")
        if len(order) != earlier.n_features:
            raise ValueError(
                f"{names.path} has {len(order)} columns, but the model has {earlier.n_features} "
                "features and no names for them, since it was not saved with a table's encoding."
            )
        earlier, found = replace(earlier, columns=tuple(map(Column, order))), set(order)
    if target is None and choices.purpose in ("evaluation", "test"):
        target = _spare_column(file, {*found, *beside}, earlier.target)
        notes.append(f"took {target!r} as the target, since none was named")
    _refuse_two_roles([{target}, found], [{target}, beside], [{offset}, {exposure}])
    chosen = set(map(names.require, choices.numeric))
    features: dict[str, Use] = {column.name: column.kind for column in earlier.columns}
    numeric = {name for name in [*features, target] if name and names.find(name) in chosen}
    target = None if choices.purpose == "prediction" else target
    return Plan(features, target, weight, numeric, earlier, notes=notes, offset=offset, exposure=exposure)


def _offset_columns(names: Names, choices: Choices, earlier: Encoding, notes: list[str]) -> list[str | None]:
    """Of the offset and the exposure: as named, or else as in training. Rows to predict may have neither."""
    wanted = [choices.offset, choices.exposure]
    if any(wanted) and earlier.offset and earlier.exposure:  # naming one anew does not drop the other
        wanted = [choices.offset or earlier.offset, choices.exposure or earlier.exposure]
    elif not any(wanted):
        wanted, trained = [earlier.offset, earlier.exposure], earlier.offset_columns
        if trained and choices.purpose in (None, "prediction") and not any(map(names.find, trained)):
            meaning = "an exposure of 1" if earlier.exposure else "no offset"
            notes.append(f"found no column {listed(trained)} in {names.path}, so each row has {meaning}")
            return [None, None]
    return [None if name is None else names.require(name) for name in wanted]


def _other_columns(file: TableFile, taken: set[str | None]) -> list[str]:
    unused = taken | file.names.padding | file.stored_index
    return [name for name in file.names.places if name not in unused]


def _spare_column(file: TableFile, taken: set[str | None], trained_on: str | None) -> str:
    if trained_on and file.names.find(trained_on) is None:
        file.names.require(trained_on)
    if trained_on or len(spare := _other_columns(file, taken)) != 1:
        raise ValueError(f"{file.names.path} has no labels. If they are in a column, name it with target=.")
    return spare[0]


def _refuse_two_roles(*exclusive: Iterable[Iterable[str | None]]) -> None:
    for roles in exclusive:
        named = sorted(name for role in roles for name in role if name is not None)
        if twice := [name for name, after in pairwise(named) if name == after]:
            raise ValueError(f"The column {twice[0]!r} is given two roles.")


def _training_target(
    names: Names, candidates: list[str], first_rows: FirstRows, folders: Set[str], has_keys: bool
) -> str:
    """The one with a usual name, or the last. If that holds messages, the only one that can hold classes.

    The `folders`' columns stand last by chance, and so do late ones in a file whose rows have their own keys.
    """
    if usual := _usual(names, candidates):
        return usual
    candidates = [name for name in candidates if name not in folders] or candidates
    if has_keys or UNNAMED.fullmatch(candidates[-1]):
        candidates = _without_extras(names, candidates, first_rows, has_keys)
    if any(is_free_text(cells.words, cells.word_counts()) for cells in first_rows(candidates[-1:])):
        possible = list(compress(candidates, map(_may_be_classes, first_rows(candidates))))
        return possible[0] if len(possible) == 1 else candidates[-1]
    return candidates[-1]


def _surplus_target(
    names: Names, candidates: list[str], labels: Sequence[Label], first_rows: FirstRows
) -> str:
    """For a model without names, and a table with a column too many. That may be an ID in the first place."""
    if usual := _usual(names, candidates):
        return usual
    if not _holds_labels(first_rows(candidates[-1:]), labels):
        raise ValueError(
            f"{names.path} has {len(candidates)} columns, but the model has {len(candidates) - 1} features "
            f"and no names for them, and the last column, {candidates[-1]!r}, does not hold its labels. "
            "List the extra column in ignore=."
        )
    return candidates[-1]


def _check_place_of_target(names: Names, target: str, labels: Sequence[Label], first_rows: FirstRows) -> None:
    """Without a header, an ID in the first place moves a feature to the target's."""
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


def _usual(names: Names, candidates: list[str]) -> str | None:
    return next((found for name in USUAL_TARGETS if (found := names.find(name)) in candidates), None)


def _may_be_classes(cells: Cells) -> bool:
    counts = cells.word_counts()
    return 2 <= len(counts) <= counts.sum() / 2 and not is_free_text(cells.words, counts)


def _holds_labels(column: list[Cells], labels: Sequence[Label]) -> bool:
    """A few may be new to the model. A file to predict may have one placeholder throughout."""
    if not column or not labels:
        return True
    [cells] = column
    known = {word_key(str(label)) for label in labels}
    is_known = np.array([word_key(word) in known or word.casefold() in MISSING for word in cells.words], bool)
    counts = cells.word_counts()
    return bool(counts[is_known].sum() >= 0.9 * counts.sum() or len(counts) == 1 < counts.sum())
