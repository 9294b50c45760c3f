"""What the commands advise can be typed on the command line."""

import ast
import re
from pathlib import Path

import pytest

import fastconvex as fc
from fastconvex.cli.advice import PHRASES, QUOTED, with_flags
from fastconvex.cli.parser import data_flags

PACKAGE = Path(fc.__file__).parent
FITTING = ("outcome", "grid", "size", "one_vs_one", "sgd")  # modules whose messages a command's fit can give
SOURCES = [
    *(path for room in ("cli", "io", "encoding", "solvers") for path in (PACKAGE / room).rglob("*.py")),
    *(next(PACKAGE.rglob(f"{name}.py")) for name in FITTING),
]
# No command passes these, so none meets the messages that are about them.
ONLY_IN_PYTHON = {"zero_based", "n_features", "rule", "classes", "encoding", "raw_columns"}


def sentences(path):
    """Each string of several words that is no docstring, with 1 for whatever is formatted into it."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    skipped |= {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if isinstance(node, ast.Constant | ast.JoinedStr) and node not in skipped:
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            text = "".join(str(part.value) if isinstance(part, ast.Constant) else "1" for part in parts)
            if re.search(r"[a-z]{2} [a-z]{2}", text):
                yield text


MESSAGES = [text for path in SOURCES if path.stem not in ("advice", "convexity") for text in sentences(path)]


def test_no_message_names_an_argument_or_a_flag_that_cannot_be_typed():
    flags, faults = data_flags() | {"--json", "--top", "--help"}, []
    assert sum(with_flags(message) != message for message in MESSAGES) >= 10
    for message in map(with_flags, MESSAGES):
        prose = re.sub(rf"(?<!\w)(?:{QUOTED})", "", message)
        arguments = set(re.findall(r"\b([A-Za-z]\w+)=(?!=)", prose)) - ONLY_IN_PYTHON
        if arguments or set(re.findall(r"(?<![\w-])--[a-z][\w-]*", prose)) - flags:
            faults.append(message)
    assert faults == []


@pytest.mark.parametrize("phrase", PHRASES)
def test_each_reworded_phrase_is_still_in_use(phrase):
    assert any(phrase in message for message in MESSAGES)


@pytest.mark.parametrize(
    ("message", "printed"),
    [
        ("List it in numeric=, or in ignore=[...].", "List it in --numeric, or in --ignore."),
        ("Give text_encoding='cp1252' (or header=False).", "Give --text-encoding 'cp1252' (or --no-header)."),
        ("Try missing=['NA', '-9'] or header=True", "Try --missing 'NA' --missing '-9' or --header"),
        ("It stopped at max_iter=5, above tol=1e-09.", "It stopped at --max-iter 5, above --tol 1e-09."),
        ("sample_weight is all zero. Raise tol.", "--weight is all zero. Raise --tol."),
        (
            "The file's cell 'set numeric= now' needs text=.",
            "The file's cell 'set numeric= now' needs --text.",
        ),
        ("weight=3/rows.csv and a/target=1 have no target", None),
        ("Give the decimal mark, --tol or max_iter.csv", None),
    ],
)
def test_arguments_become_flags_and_the_users_text_stays(message, printed):
    assert with_flags(message) == (printed or message)


def test_errors_warnings_and_notes_are_all_reworded(run, refusal):
    Path("rows.csv").write_text(
        "a,b,y\n" + "".join(f"{k * 7 % 11},{k * 5 % 13},{k % 2}\n" for k in range(40))
    )
    assert "Raise --max-iter" in run("train rows.csv --max-iter 1 --tol 1e-15").err
    assert "error: --tol must" in refusal("train rows.csv --tol -1")
