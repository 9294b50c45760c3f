"""The commands and their flags."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from ..problem.traits import SGD_LOSSES, SVM_LOSSES
from .by_column import named_number
from .console import tell

DATA_HELP = (
    "CSV, TSV, Parquet, JSON Lines, xlsx, svmlight, .npy or .npz; several files, a folder or a quoted glob "
    "are read as one, and - is standard input"
)

REGRESSORS = {
    "linear": "LinearRegression",
    "ridge": "Ridge",
    "lasso": "Lasso",
    "elastic-net": "ElasticNet",
    "poisson": "PoissonRegressor",
    "quantile": "QuantileRegressor",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        tell("error", f"{message}. See `{self.prog} --help`.")
        self.exit(2)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    description = "Linear classifiers and regressions, trained to a proved optimum."
    parser = Parser("fastconvex", description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"fastconvex {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, add_flags, purpose in (
        ("train", _train, "fit a model to a data file"),
        ("predict", _predict, "write a saved model's prediction for each row"),
        (
            "evaluate",
            _evaluate,
            "report a saved model's accuracy, AUC and confusion matrix, or a regression's errors",
        ),
        ("inspect", _inspect, "list a saved model's largest coefficients by name"),
        ("convexity", _convexity, "prove or refute that a formula is convex"),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        add_flags(command)
        command.add_argument("--json", action="store_true", help="give the results as one JSON object")
    if arguments[:1] == ["convexity"]:  # a space stops the formula -log(x) from passing for a flag
        arguments = [f" {word}" if _is_negation(word) else word for word in arguments]
    return parser.parse_args(arguments)


def data_flags() -> set[str]:
    """The flags of the commands that read data."""
    flags: set[str] = set()
    for add_flags in _train, _predict, _evaluate:
        add_flags(parser := Parser())
        flags.update(parser._option_string_actions)
    return flags


def _is_negation(word: str) -> bool:
    return word.startswith("-") and not word.startswith("--") and word != "-h"


def _train(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="+", help=DATA_HELP)
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the model here")
    test = parser.add_mutually_exclusive_group()
    test.add_argument("--test", metavar="DATA", help="also evaluate the model on this file")
    test.add_argument(
        "--holdout",
        type=float,
        metavar="SHARE",
        help="set this share of the rows aside, such as 0.2, fit on the rest, and evaluate on it",
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="for --holdout, sgd and a regression's --cv; default: 0",
    )
    _positive(parser, "the later of two in sorted order. It is saved with the model")
    parser.add_argument("--stream", action="store_true", help="keep the data on disk, if memory is too small")
    parser.add_argument(
        "--cache-dir", metavar="FOLDER", help="where to keep it; default: the temporary folder"
    )
    _model(parser.add_argument_group("the model"))
    _by_column(
        parser.add_argument_group("single columns", "Each takes a number for all, or one like 'age=0'.")
    )
    table = _table(parser)
    _target(table, "by default the one named target, label, class or y, or else the last")
    _repeatable(table, "--categorical", "one-hot encode this column, whatever it holds")
    _repeatable(table, "--text", "give each word of this column a feature")
    _weight(table)


def _model(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--model",
        choices=["logistic", "svm", "sgd", *REGRESSORS],
        default="logistic",
        help="the first three are classifiers, and the others regressions; default: logistic",
    )
    strength = group.add_mutually_exclusive_group()
    strength.add_argument(
        "-C", type=float, default=1.0, help="the loss's weight against the penalty; default: 1"
    )
    strength.add_argument(
        "--alpha", type=float, help="a regression's penalty; default: 1 for ridge, and otherwise 1 / rows"
    )
    strength.add_argument("--cv", action="store_true", help="choose C or alpha by 5-fold cross-validation")
    group.add_argument("--quantile", type=float, metavar="Q", help="for --model quantile; default: 0.5")
    group.add_argument(
        "--loss",
        choices=list(dict.fromkeys(SVM_LOSSES + SGD_LOSSES)),
        help="for svm and sgd; default: hinge",
    )
    group.add_argument(
        "--l1-ratio",
        type=float,
        metavar="R",
        help="0 is L2 and 1 is L1; default: 0, but 0.5 for elastic-net, 1 for quantile",
    )
    group.add_argument("--multiclass", choices=["one-vs-one", "one-vs-rest"], help="combine two-class models")
    group.add_argument(
        "--probability", action="store_true", help="give an svm probabilities, by Platt scaling"
    )
    group.add_argument("--balanced", action="store_true", help="give every class the same total weight")
    group.add_argument(
        "--standardize",
        action=argparse.BooleanOptionalAction,
        help="penalise each numeric column in units of its standard deviation; by default only in tables",
    )
    group.add_argument(
        "--tol", type=float, help="the relative gap to prove (default: 1e-4), or when sgd stops"
    )
    group.add_argument("--max-iter", type=int, metavar="N", help="the most iterations or epochs")


def _by_column(group: argparse._ArgumentGroup) -> None:
    for flag, purpose in (
        ("--penalty-factor", "multiply a column's penalty, so that 0 frees it"),
        ("--lower", "the least that a coefficient may be"),
        ("--upper", "the most that a coefficient may be"),
    ):
        explained = f"{purpose}; may be repeated"
        group.add_argument(
            flag, action="append", type=named_number, default=[], metavar="NAME=NUMBER", help=explained
        )


def _predict(parser: argparse.ArgumentParser) -> None:
    _model_and_data(parser)
    parser.add_argument("--proba", action="store_true", help="add each class's probability")
    parser.add_argument("--scores", action="store_true", help="add the decision function's values")
    parser.add_argument("-o", "--output", metavar="OUT.csv", help="write here instead of to stdout")
    _repeatable(_table(parser), "--keep", "copy this column, such as an ID, to the output")


def _evaluate(parser: argparse.ArgumentParser) -> None:
    _model_and_data(parser)
    table = _table(parser)
    _target(table, "by default the one that the model was trained on")
    _weight(table)


def _inspect(parser: argparse.ArgumentParser) -> None:
    _saved_model(parser)
    parser.add_argument(
        "--top", type=int, default=20, metavar="N", help="how many to each class, or 0 for all; default: 20"
    )


def _convexity(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("formula", metavar="FORMULA", help='in NumPy\'s notation, as in "x*log(x)"')
    _repeatable(parser, "--where", 'open bounds or constraints, as in "x>0, -1<y<1, x+y==1"', "CONSTRAINTS")
    _repeatable(parser, "--shape", "make a vector (x=3) or a matrix (X=2x3)", "NAME=SIZE")
    _repeatable(parser, "--parameter", 'make a name a constant, as in b, "a>=1" or A=2x3', "NAME")
    parser.add_argument(
        "--by", choices=["definition", "first-order", "second-order"], help="the kind of proof to write"
    )
    parser.add_argument("--seconds", type=float, help="when to settle for unknown; default: 1.5")


def _saved_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `train -o` or fastconvex.save")
    _positive(parser, "the one given to train, or else the later of two in sorted order")


def _model_and_data(parser: argparse.ArgumentParser) -> None:
    _saved_model(parser)
    parser.add_argument("data", metavar="DATA", nargs="+", help=DATA_HELP)
    parser.add_argument(
        "--threshold", type=float, metavar="P", help="predict the positive class from this probability up"
    )


def _positive(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--positive", metavar="LABEL", help=f"the class to be detected; by default {default}")


def _weight(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--weight", metavar="COLUMN", help="the column of the rows' weights")


def _table(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("tables")
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','; by default as the file shows"
    )
    _repeatable(group, "--numeric", "read this column as numbers, and its other cells as missing")
    _repeatable(group, "--ignore", "leave this column out")
    _repeatable(group, "--missing", "also count this as a missing cell", metavar="TEXT")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns; by default as the file shows",
    )
    group.add_argument("--text-encoding", metavar="NAME", help="such as cp1252; by default it is detected")
    group.add_argument("--offset", metavar="COLUMN", help="add this column to each row's score")
    group.add_argument(
        "--exposure",
        metavar="COLUMN",
        help="the time or size that each count is over. The model remembers both",
    )
    return group


def _target(group: argparse._ArgumentGroup, default: str) -> None:
    group.add_argument("--target", metavar="COLUMN", help=f"the column to predict; {default}")


def _repeatable(group: argparse._ActionsContainer, flag: str, purpose: str, metavar: str = "COLUMN") -> None:
    group.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{purpose}; may be repeated")
