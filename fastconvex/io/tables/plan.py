"""Which of a table's columns are read, and in which roles."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, TypeAlias

from ...encoding.encoding import Column, Encoding
from ...runtime.messages import listed
from ..files.choices import Choices
from ..files.formats import format_of
from ..files.paths import PartitionPath
from .columns.column_types import DATE
from .default_target import FirstRows, check_place_of_target, surplus_target, training_target, usual_target
from .formats.table_file import ONE_COLUMN, Names, TableFile

UNUSABLE_TYPES = {"date": "dates", "nested": "nested values"}
FOLDER_DATE = re.compile(r"(19|20)\d\d(-[01]\d|[01]\d[0-3]\d(\d\d)?)")  # as 2024-01 or 20240131

# An "auto" column may hold anything. Codes are read as they are spelled, and may prove to be identifiers.
Use: TypeAlias = Literal["auto", "number", "codes", "category", "text"]


@dataclass
class Plan:
    """The columns have the names of the first file in training, and the model's names in a later file."""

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
    def row_data(self) -> set[str]:
        """The columns of the weights, the offset and the exposure."""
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
    unused = ignored | plan.row_data
    folders = file.path.partition if isinstance(file.path, PartitionPath) else {}
    if choices.target is not None:
        target = names.require(choices.target)
    elif others := _other_columns(file, {*unused, *text}):
        has_keys = file.path.is_file() and format_of(file.path, choices.text_encoding) == "jsonl"
        target = training_target(names, others, first_rows, folders.keys(), has_keys)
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
    """The plan for a fitted model's data. If the model has no names, the columns are taken in order."""
    names = file.names
    if choices.categorical or choices.text or (choices.ignore and earlier.columns):
        raise ValueError(
            "categorical=, text= and ignore= are for training: the model's columns are already fixed."
        )
    notes, weight = [], None
    if choices.weight is not None and choices.purpose == "test" and not names.find(choices.weight):
        notes.append(f"found no column {choices.weight!r} in {names.path}, so its rows weigh the same")
    elif choices.weight is not None:
        weight = names.require(choices.weight)
    offset, exposure = _offset_columns(names, choices, earlier, notes)
    row_data = {weight, offset, exposure}
    found = set(names.matched(column.name for column in earlier.columns).values())
    target = names.find(earlier.target) if earlier.target else None
    target = None if target in found else target
    if choices.target is not None:
        target = names.require(choices.target)
    elif target is not None and earlier.columns:
        check_place_of_target(names, target, earlier.labels, first_rows)
    if not earlier.columns:
        kept = map(names.require, choices.keep)
        order = _other_columns(file, {target, *row_data, *map(names.require, choices.ignore), *kept})
        if target is None and len(order) == earlier.n_features + 1:
            order.remove(target := surplus_target(names, order, earlier.labels, first_rows))
            if earlier.has_numeric_target and not usual_target(names, [target]):  # no labels could confirm it
                notes.append(f"took {target!r} as the target, since the model has a feature fewer")
        if len(order) != earlier.n_features:
            raise ValueError(
                f"{names.path} has {len(order)} columns, but the model has {earlier.n_features} "
                "features and no names for them, since it was not saved with a table's encoding."
            )
        earlier, found = replace(earlier, columns=tuple(map(Column, order))), set(order)
    if target is None and choices.purpose in ("evaluation", "test"):
        target = _spare_column(file, {*found, *row_data}, earlier.target)
        notes.append(f"took {target!r} as the target, since none was named")
    _refuse_two_roles([{target}, found], [{target}, row_data], [{offset}, {exposure}])
    chosen = set(map(names.require, choices.numeric))
    features: dict[str, Use] = {column.name: column.kind for column in earlier.columns}
    numeric = {name for name in [*features, target] if name and names.find(name) in chosen}
    target = None if choices.purpose == "prediction" else target
    return Plan(features, target, weight, numeric, earlier, notes=notes, offset=offset, exposure=exposure)


def _offset_columns(names: Names, choices: Choices, earlier: Encoding, notes: list[str]) -> list[str | None]:
    """The offset's and the exposure's columns, as named or as in training. Rows to predict may lack both."""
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
