"""The commands and their flags."""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from typing import NoReturn

from .. import __version__
from ..problem.traits import SGD_LOSSES, SVM_LOSSES
from .console import tell
from .training.by_column import named_number

DATA_HELP = (
    "a CSV, TSV, Parquet, JSON Lines, xlsx, svmlight, .npy or .npz file. Several files, a folder or a quoted "
    "glob pattern are read as one data set, and - is standard input"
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
    parser = Parser(
        "fastconvex",
        description="Train linear classifiers and regressions to a proved optimum.",
        epilog="`fastconvex COMMAND --help` lists the flags of a command.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"fastconvex {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, add_flags, purpose, example in (
        ("train", _train, "fit a model to a data file", "pets.csv --target pet --holdout 0.2 -o pets.fcm"),
        ("predict", _predict, "write a saved model's prediction for each row", "pets.fcm new.csv -o out.csv"),
        ("evaluate", _evaluate, "measure how well a saved model predicts labelled data", "pets.fcm test.csv"),
        ("inspect", _inspect, "list a saved model's largest coefficients by name", "pets.fcm --top 5"),
        ("convexity", _convexity, "prove or refute that a formula is convex", '"x*log(x)" --where "x>0"'),
    ):
        description = f"{purpose.capitalize()}. For example: fastconvex {name} {example}"
        command = commands.add_parser(name, help=purpose, description=description, allow_abbrev=False)
        add_flags(command)
        command.add_argument("--json", action="store_true", help="print the results as one JSON object")
    return parser.parse_args(_with_negations_protected(arguments))


def data_flags() -> set[str]:
    """The flags of the commands that read data."""
    flags: set[str] = set()
    for add_flags in _train, _predict, _evaluate:
        add_flags(parser := Parser())
        flags.update(parser._option_string_actions)
    return flags


def _with_negations_protected(arguments: Sequence[str]) -> list[str]:
    """A leading space stops argparse from taking the formula -log(x), or the bound -1e-3, for a flag."""
    protected = []
    for before, word in pairwise(["", *arguments]):
        may_be_negation = arguments[0] == "convexity" or before in ("--lower", "--upper")
        is_negation = may_be_negation and word.startswith("-") and not word.startswith("--") and word != "-h"
        protected.append(f" {word}" if is_negation else word)
    return protected


def _train(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="+", help=DATA_HELP)
    parser.add_argument(
        "-o", "--output", metavar="MODEL", type=_destination, help="save the model to this file"
    )
    test = parser.add_mutually_exclusive_group()
    test.add_argument("--test", metavar="DATA", help="also evaluate the model on this file")
    test.add_argument(
        "--holdout",
        type=float,
        metavar="SHARE",
        help="set this share of the rows aside, such as 0.2, and evaluate the model on them",
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the random seed for --holdout, for --model sgd and for a regression's --cv; default: 0",
    )
    _positive(parser, "of two classes, the one that sorts last. The choice is saved with the model")
    parser.add_argument(
        "--stream", action="store_true", help="keep the parsed data on disk, for files larger than memory"
    )
    parser.add_argument(
        "--cache-dir",
        metavar="FOLDER",
        help="the folder for data that is kept on disk; default: the system's temporary folder",
    )
    _model(parser.add_argument_group("the model"))
    _by_column(
        parser.add_argument_group(
            "penalties and bounds by column",
            "Each takes a column and a number, as in 'age=0', or just a number for all the columns.",
        )
    )
    table = _table(parser)
    _target(table, "the one named target, label, class or y, or else the last")
    _repeatable(table, "--categorical", "one-hot encode this column, even if it holds numbers")
    _repeatable(table, "--text", "treat this column as text, with a feature for each word")
    _weight(table)


def _model(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--model",
        choices=["logistic", "svm", "sgd", *REGRESSORS],
        default="logistic",
        metavar="KIND",
        help=f"a classifier (logistic, svm, sgd) or a regression ({', '.join(REGRESSORS)}); "
        "default: logistic",
    )
    strength = group.add_mutually_exclusive_group()
    strength.add_argument(
        "-C",
        type=float,
        default=1.0,
        help="the inverse strength of a classifier's penalty, so a larger C regularises less; default: 1",
    )
    strength.add_argument(
        "--alpha",
        type=float,
        help="the strength of a regression's penalty; default: 1 for ridge, and otherwise 1 / rows",
    )
    strength.add_argument("--cv", action="store_true", help="choose C or alpha by 5-fold cross-validation")
    group.add_argument(
        "--quantile", type=float, metavar="Q", help="which quantile --model quantile predicts; default: 0.5"
    )
    group.add_argument(
        "--loss",
        choices=list(dict.fromkeys(SVM_LOSSES + SGD_LOSSES)),
        help=f"the loss of --model sgd, or of svm, which takes {' or '.join(SVM_LOSSES)}; default: hinge",
    )
    group.add_argument(
        "--l1-ratio",
        type=float,
        metavar="R",
        help="the share of the penalty that is L1, from 0 to 1, and the rest is L2; default: 0.5 for "
        "elastic-net, 1 for quantile, and otherwise 0",
    )
    group.add_argument(
        "--multiclass",
        choices=["one-vs-one", "one-vs-rest"],
        help="fit a two-class model for each pair of classes, or for each class against the rest",
    )
    group.add_argument(
        "--probability", action="store_true", help="give an svm probabilities, by Platt scaling"
    )
    group.add_argument("--balanced", action="store_true", help="give every class the same total weight")
    group.add_argument(
        "--standardize",
        action=argparse.BooleanOptionalAction,
        help="whether to penalise each numeric column in units of its standard deviation; default: yes for "
        "tables, and no for svmlight and NumPy files",
    )
    group.add_argument(
        "--tol",
        type=float,
        help="prove the objective to be within this fraction of the optimum; default: 1e-4. For --model sgd, "
        "the least improvement in an epoch that counts as progress; default: 1e-3",
    )
    group.add_argument(
        "--max-iter", type=int, metavar="N", help="stop after this many iterations, or epochs of sgd"
    )


def _by_column(group: argparse._ArgumentGroup) -> None:
    for flag, purpose in (
        ("--penalty-factor", "multiply the column's penalty by this, so 0 leaves it unpenalised"),
        ("--lower", "a lower bound on the column's coefficient"),
        ("--upper", "an upper bound on the column's coefficient"),
    ):
        explained = f"{purpose}; may be repeated"
        group.add_argument(
            flag, action="append", type=named_number, default=[], metavar="NAME=NUMBER", help=explained
        )


def _predict(parser: argparse.ArgumentParser) -> None:
    _model_and_data(parser)
    parser.add_argument("--proba", action="store_true", help="also write each class's probability")
    parser.add_argument("--scores", action="store_true", help="also write the decision function's values")
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT.csv",
        type=lambda name: None if name == "-" else name,
        help="write to this file instead of standard output",
    )
    _repeatable(_table(parser), "--keep", "copy this column, such as an ID, to the output")


def _evaluate(parser: argparse.ArgumentParser) -> None:
    _model_and_data(parser)
    table = _table(parser)
    _target(table, "the one that the model was trained on")
    _weight(table)


def _inspect(parser: argparse.ArgumentParser) -> None:
    _saved_model(parser)
    parser.add_argument(
        "--top",
        type=int,
        default=20,
        metavar="N",
        help="how many coefficients to list for each class, or 0 for all; default: 20",
    )


def _convexity(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "formula", metavar="FORMULA", help='a formula in NumPy\'s notation, such as "x*log(x)"'
    )
    where = 'restrict the domain by open bounds or constraints, as in "x>0, -1<y<1, x+y==1"'
    _repeatable(parser, "--where", where, "CONSTRAINTS")
    _repeatable(parser, "--shape", "declare a name to be a vector (x=3) or a matrix (X=2x3)", "NAME=SIZE")
    parameter = 'treat a name as a constant, which may have bounds or a shape, as in b, "a>=1" or A=2x3'
    _repeatable(parser, "--parameter", parameter, "NAME")
    parser.add_argument(
        "--by", choices=["definition", "first-order", "second-order"], help="the kind of proof to write"
    )
    parser.add_argument(
        "--seconds", type=float, help="how long to search before answering unknown; default: 1.5"
    )


def _saved_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model that `train -o` or fastconvex.save wrote")
    _positive(parser, "the one given to train, or else, of two classes, the one that sorts last")


def _model_and_data(parser: argparse.ArgumentParser) -> None:
    _saved_model(parser)
    parser.add_argument("data", metavar="DATA", nargs="+", help=DATA_HELP)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help="predict the positive class wherever its probability is at least P",
    )


def _positive(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--positive",
        metavar="LABEL",
        help=f"the positive class, to which scores, AUC, precision and recall refer; default: {default}",
    )


def _weight(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--weight", metavar="COLUMN", help="the column that holds each row's weight")


def _table(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("reading tables")
    group.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, '.' or ','; default: detected",
    )
    _repeatable(group, "--numeric", "read this column as numbers, and treat any other cell as missing")
    _repeatable(group, "--ignore", "leave this column out")
    _repeatable(group, "--missing", "treat this text as a missing value too", metavar="TEXT")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns; default: detected",
    )
    group.add_argument(
        "--text-encoding", metavar="NAME", help="the character set, such as cp1252; default: detected"
    )
    group.add_argument(
        "--offset", metavar="COLUMN", help="add this column to each row's score. A saved model remembers it"
    )
    group.add_argument(
        "--exposure",
        metavar="COLUMN",
        help="for a Poisson regression, the column of the time or size over which each count was taken. "
        "A saved model remembers it",
    )
    return group


def _target(group: argparse._ArgumentGroup, default: str) -> None:
    group.add_argument("--target", metavar="COLUMN", help=f"the column to predict; default: {default}")


def _destination(name: str) -> str:
    return "/dev/stdout" if name == "-" else name


def _repeatable(group: argparse._ActionsContainer, flag: str, purpose: str, metavar: str = "COLUMN") -> None:
    group.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{purpose}; may be repeated")
