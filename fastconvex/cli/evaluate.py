"""`fastconvex evaluate`: how well a saved model labels a file."""

import argparse

from ..io.choices import Choices
from ..io.pieces import read_pieces
from .console import json_text, progress, tell_notes
from .metrics import evaluation, show_evaluation
from .saved_model import model_and_encoding


def run(options: argparse.Namespace) -> int:
    model, encoding = model_and_encoding(options.model)
    choices = Choices(options.target, options.numeric, decimal=options.decimal, purpose="evaluation")
    progress(f"reading {options.data[0]}")
    with read_pieces(options.data, choices, encoding) as pieces:
        results = evaluation(model, pieces, options.data[0])
    progress("")
    tell_notes(pieces.notes)
    if options.json:
        print(json_text(results | {"notes": pieces.notes}))
    else:
        show_evaluation("", results)
    return 0
