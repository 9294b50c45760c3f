"""Finding a model's columns and classes among those of other data, which may spell them otherwise."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.messages import listed
from .cells import word_of
from .spelling import name_key, spelling_key, tidy, word_key

AS_DIGITS = {"false": "0", "true": "1"}


def places_of(wanted: Sequence[str], given: Sequence[str]) -> dict[str, int]:
    """The index in `given` of each wanted name that is found.

    A name is matched exactly, or else to the only unmatched column that has the same `name_key`.
    """
    if wanted == given:
        return {name: place for place, name in enumerate(given)}
    known, places = set(wanted), dict[str, int]()
    for place, name in enumerate(given):
        if name in known and places.setdefault(name, place) != place:
            raise ValueError(f"X has more than one column {name!r}.")
    if len(places) < len(known):
        lacking, spare = defaultdict(list), defaultdict(list)
        for name in known - places.keys():
            lacking[name_key(name)].append(name)
        for place, name in enumerate(given):
            if name not in known:
                spare[name_key(name)].append(place)
        places |= {
            names[0]: spare[key][0] for key, names in lacking.items() if len(names) == len(spare[key]) == 1
        }
    return places


def difference(given: Sequence[object], wanted: Sequence[object], most: int = 5) -> str:
    known, present = set(wanted), set(given)
    faults = {
        "it lacks": [name for name in wanted if name not in present],
        "it also has": [name for name in given if name not in known],
    }
    found = [f"{fault} {names[:most]}" for fault, names in faults.items() if names]
    return ", and ".join(found) or "a name is repeated"


def as_classes(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """The labels in the spelling and type of the classes. A label that matches no class stays a new one."""
    given, known = labels.tolist(), classes.tolist()
    if not (unknown := set(given) - set(known)):
        return labels
    is_text = isinstance(known[0], str)
    are_initials = is_text and [len(name) for name in known] == [1, 1]

    def key(label: Any) -> str:
        word = tidy(word_of(label) or "")
        word = spelling_key(word) if is_text and isinstance(given[0], str) else word_key(word)
        return word.casefold() if are_initials else AS_DIGITS.get(word, word)

    alike, class_of = defaultdict(list), {}
    for name in known:
        alike[key(name)].append(name)
    for label in sorted(unknown):
        found = alike[key(label)] or [word_of(label) if is_text else label]
        if len(found) > 1:
            raise ValueError(f"The label {label!r} may be any of the classes {listed([*map(str, found)])}.")
        if isinstance(found[0], str) != is_text:
            raise ValueError(f"y has the label {label!r}, unlike the model's {known[:5]}.")
        class_of[label] = found[0]
    return np.array([class_of.get(label, label) for label in given], object if is_text else None)
