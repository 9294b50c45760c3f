"""Which of a table's columns are read, and as what."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..choices import Choices
from ..encoding import Column, Encoding
from .cells import Role
from .names import ONE_COLUMN, Names, listed

USUAL_TARGETS = ("target", "label", "class", "y")


@dataclass
class Plan:
    """Names are those of the first file in training, and the model's after that."""

    features: dict[str, Role]
    target: str | None
    numeric: set[str]
    earlier: Encoding | None = None
    notes: list[str] = field(default_factory=list)


def training_plan(names: Names, choices: Choices) -> Plan:
    if len(names.places) < 2:
        raise ValueError(f"{names.path} has only one column, {listed(list(names.places))}. {ONE_COLUMN}")
    numeric, categorical, ignored = (
        set(map(names.require, given)) for given in (choices.numeric, choices.categorical, choices.ignore)
    )
    others = [name for name in names.places if name not in ignored and name not in names.padding]
    notes = []
    if choices.target is not None:
        target = names.require(choices.target)
    elif others:
        target = next((found for name in USUAL_TARGETS if (found := names.find(name)) in others), others[-1])
        notes.append(f"took {target!r} as the target, since none was named")
    else:
        raise ValueError(f"Every column of {names.path} is ignored.")
    if target in names.repeated:
        raise ValueError(f"{names.path} has more than one column {target!r}, so the target is in doubt.")
    if twice := sorted(numeric & categorical | (numeric | categorical) & ignored | {target} & ignored):
        raise ValueError(f"The column {twice[0]!r} is given two roles.")
    features: dict[str, Role] = {
        name: "category" if name in categorical else "open"
        for name in names.places
        if name != target and name not in ignored
    }
    return Plan(features, target, numeric, notes=notes)


def later_plan(names: Names, choices: Choices, earlier: Encoding) -> Plan:
    """For a model that exists. If that knows no names, the table's columns are taken in order."""
    if choices.categorical or (choices.ignore and earlier.columns):
        raise ValueError("categorical and ignore are for training: the model has settled its columns.")
    target = names.find(earlier.target) if earlier.target else None
    if choices.target is not None:
        target = names.require(choices.target)
    if not earlier.columns:
        left_out = {target, *map(names.require, choices.ignore), *names.padding}
        order = [name for name in names.places if name not in left_out]
        if target is None and len(order) == earlier.n_features + 1:
            target = next(
                (found for name in USUAL_TARGETS if (found := names.find(name)) in order), order[-1]
            )
            order.remove(target)
        if len(order) != earlier.n_features:
            raise ValueError(
                f"{names.path} has {len(order)} columns, but the model has {earlier.n_features} "
                "features and no names for them, since it was not saved with a table's encoding."
            )
        earlier = replace(earlier, columns=tuple(map(Column, order)))
    features: dict[str, Role] = {
        column.name: "open" if column.categories is None else "category" for column in earlier.columns
    }
    notes = []
    if target is None and choices.purpose == "evaluation":
        target = names.require(earlier.target or _spare_column(names, features))
        notes.append(f"took {target!r} as the target, since none was named")
    chosen = set(map(names.require, choices.numeric))
    numeric = {name for name in features if names.find(name) in chosen}
    return Plan(features, None if choices.purpose == "prediction" else target, numeric, earlier, notes)


def _spare_column(names: Names, features: Iterable[str]) -> str:
    spare = names.places.keys() - set(map(names.require, features)) - names.padding
    if len(spare) != 1:
        raise ValueError(f"{names.path} has no labels. If they are in a column, name it with --target.")
    return spare.pop()
