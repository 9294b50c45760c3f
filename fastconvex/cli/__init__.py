"""The `fastconvex` command. A command's module is imported only when it runs, so `--help` is quick."""

import argparse
import sys
import warnings
from collections.abc import Sequence

from .. import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        from .train import train

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            train(options.data, options.model, options.C, options.test)
    except (ValueError, OSError, MemoryError) as error:
        _tell("error", str(error) or "not enough memory")
        return 1
    except KeyboardInterrupt:
        return 130
    for warning in caught:
        _tell("warning", str(warning.message))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "fastconvex", description="Linear classifiers, trained to a proved optimum.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"fastconvex {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    train = commands.add_parser("train", help="fit a model to an svmlight file", allow_abbrev=False)
    train.add_argument("data", metavar="FILE", help="the training data, in svmlight format")
    train.add_argument("--model", choices=["logistic", "svm"], default="logistic", help="default: logistic")
    train.add_argument(
        "-C", type=float, default=1.0, help="the weight of the loss against the penalty; default: 1"
    )
    train.add_argument("--test", metavar="FILE", help="data on which to report the accuracy")
    return parser


def _tell(kind: str, message: str) -> None:
    print(f"fastconvex: {kind}: {' '.join(message.split())}", file=sys.stderr)
