"""The library's messages name Python's arguments. The commands print them with their own flags instead."""

import re
from functools import cache

from .parser import data_flags

OTHER_NAMES = {"sample_weight": "--weight", "C": "-C"}
# Advice that needs rewording, and not only a flag in place of an argument's name.
PHRASES = {
    "in Cs": "that --cv tries",
    "widen Cs or change scoring": "try a -C beyond it",
    "widen Cs": "try one with -C",
    "Use another scoring, or larger folds": "Give -C in place of --cv",
    "fewer classes, folds or Cs": "fewer classes, without --cv",
    "multi_class='ovr' or LinearSVC": "--multiclass one-vs-rest or --model svm",
    "OneVsRestClassifier.": "--multiclass one-vs-rest.",
    "class_weight='balanced'": "--balanced",
    "raise alpha": "raise --alpha",
    "an alpha above zero": "an --alpha above zero",
    "or LogisticRegression": "or --model logistic",
}
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
VALUE = rf"{QUOTED}|\[[^\]]*\]|True|False|inf|\d+(?:\.\d+)?(?:e[-+]?\d+)?|\.\.\."
# The user's own text is quoted, or is a path such as parts/weight=3/rows.csv, and must stay as it is.
MENTION = re.compile(
    rf"(?<!\w)(?:{QUOTED})|(?P<phrase>{'|'.join(map(re.escape, PHRASES))})"
    rf"|(?<![^\s(])(?P<name>[A-Za-z]\w*)(?P<equals>=(?P<value>{VALUE})?)?(?=[.,;:)]*(?:\s|$))"
)


def with_flags(message: str) -> str:
    """`numeric=` becomes `--numeric`, `header=False` becomes `--no-header`, and `max_iter` `--max-iter`."""
    return MENTION.sub(_reworded, message)


def _reworded(mention: re.Match[str]) -> str:
    if mention["phrase"]:
        return PHRASES[mention["phrase"]]
    name, value = mention["name"], mention["value"]
    flag = _flags().get(name)
    if flag is None or not (mention["equals"] or "_" in name or name == "tol"):  # a bare "text" is prose
        return mention[0]
    if value == "False":
        return f"--no-{flag.removeprefix('--')}"
    if value in (None, "True", "...", "[...]"):
        return flag
    values = re.findall(QUOTED, value) or [value]
    return " ".join(f"{flag} {value}" for value in values)


@cache
def _flags() -> dict[str, str]:
    return {flag[2:].replace("-", "_"): flag for flag in data_flags() if flag[:2] == "--"} | OTHER_NAMES
