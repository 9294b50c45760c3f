"""Held-out accuracy of each rule for many classes. The first four fifths of a table's rows train.

python benchmarks/multiclass_rules.py letter-recognition.data
"""

import argparse

import numpy as np

import fastconvex as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", help="comma-separated, with no header and with the label first")
cells = np.loadtxt(parser.parse_args().table, str, delimiter=",")
X, y, cut = cells[:, 1:].astype(float), cells[:, 0], len(cells) * 4 // 5

RULES = {
    "one-vs-one": fc.OneVsOneClassifier,
    "one-vs-rest, geometric": lambda model: fc.OneVsRestClassifier(model, margin="geometric"),
    "one-vs-rest, functional": lambda model: fc.OneVsRestClassifier(model, margin="functional"),
    "the estimator alone": lambda model: model,
}
KINDS = fc.LinearSVM, fc.LinearSVC, fc.LogisticRegression

print(f"{'':24}", *(f"{kind.__name__:>19}" for kind in KINDS))
for name, rule in RULES.items():
    scores = (rule(kind()).fit(X[:cut], y[:cut]).score(X[cut:], y[cut:]) for kind in KINDS)
    print(f"{name:24}", *(f"{score:19.1%}" for score in scores))
