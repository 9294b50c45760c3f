"""`fastconvex evaluate`: how well a saved model predicts a file's target."""

import argparse

from ...io.readers.pieces import read_pieces
from ..console import json_text, progress, say
from ..files import choices_of, name_of, told
from ..metrics.evaluation import evaluation
from ..metrics.report import show_evaluation
from ..saved import loaded


def run(options: argparse.Namespace) -> int:
    fitted, encoding = loaded(options)
    choices = choices_of(options, target=options.target, weight=options.weight, purpose="evaluation")
    progress(f"reading {name_of(options.data)}")
    with read_pieces(options.data, choices, encoding) as pieces:
        results = evaluation(fitted, pieces, name_of(options.data))
    results["notes"] = told(pieces.notes)
    if options.json:
        say(json_text(results))
    else:
        show_evaluation("", results)
    return 0
