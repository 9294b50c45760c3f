"""A hash of each of many fits: `python tests/fingerprints.py [PATTERN] > FILE`.

Fits are repeatable on one machine, so a change that only moves or renames code leaves every line as it was.
A line has the hash of the coefficients, the objective, the gap, the iterations and, on Dask, the passes.
"""

import hashlib
import sys
import tempfile
import warnings
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import samples
import scipy.sparse as sp
from dask.callbacks import Callback

import fastconvex as fc

MODELS = samples.MODELS | {
    "weak_hinge": partial(fc.LinearSVM, C=1e-4),
    "weak_lasso": partial(fc.LinearSVC, penalty="l1", C=1e3),
    "standardized": partial(fc.LogisticRegression, standardize=True),
    "no_intercept": partial(fc.LinearSVM, fit_intercept=False),
    "unpenalised": partial(fc.LogisticRegression, C=np.inf),
    "hard_margin": partial(fc.LinearSVM, C=np.inf),
}
OTHER_MODELS = {
    "logistic_cv": fc.LogisticRegressionCV,
    "lasso_cv": partial(fc.LogisticRegressionCV, Cs=4, l1_ratios=[1.0]),
    "svm_cv": fc.LinearSVMCV,
    "platt": partial(fc.LinearSVM, probability=True),
    "one_vs_one": lambda: fc.OneVsOneClassifier(fc.LinearSVM()),
    "one_vs_rest": lambda: fc.OneVsRestClassifier(fc.LogisticRegression()),
    "sgd": partial(fc.SGDClassifier, random_state=0),
    "mini_batch": partial(fc.SGDClassifier, "log_loss", batch_size=16, random_state=0),
}


def raw_table(rows, columns, classes=2, noise=0.5):
    X, y = samples.table(rows, columns, classes, noise)
    return (X + 10 * (np.arange(columns) % 3)) * 10.0 ** (np.arange(columns) % 4 - 1), y


def separable(rows, columns):
    X = samples.table(rows, columns)[0]
    X[:, 0] += 0.2 * np.sign(X[:, 0])
    return X, 1 * (X[:, 0] > 0)


DATA = {
    "small": partial(raw_table, 150, 5),
    "small3": partial(raw_table, 300, 6, 3),
    "tall": partial(raw_table, 40_000, 24),
    "tall4": partial(raw_table, 12_000, 10, 4),
    "wide": partial(samples.table, 60, 400),
    "text": partial(samples.text, 3200, 5000),
    "text3": partial(samples.text, 3100, 4000, 3),
    "text_tall": partial(samples.text, 90_000, 1600),
    "separable": partial(separable, 20_000, 6),
    "rare": partial(samples.rare_class, 9000),
}


def on_dask(X, y, _):
    X = sp.csr_matrix(X) if sp.issparse(X) else X
    return da.from_array(X, (len(y) // 3 + 1, -1), asarray=False), da.from_array(y, len(y) // 3 + 1)


def on_stream(X, y, folder):
    fc.write_svmlight(X, y, path := Path(folder) / "rows.svm")
    return (fc.stream(path),)


SOURCES = {
    "C": lambda X, y, _: (X, y),
    "F32": lambda X, y, _: (np.asfortranarray(X, np.float32), y),
    "csr": lambda X, y, _: (sp.csr_array(X), y),
    "weights": lambda X, y, _: (X, y, np.arange(len(y)) % 4),
    "dask": on_dask,
    "stream": on_stream,
}


def cases():
    """The names of some data, a source and a model."""
    for data in DATA:
        is_wide, is_tall = data.startswith(("wide", "text")), data.startswith(("tall", "separable", "rare"))
        sources = ["C", "dask"] if data.startswith("text") else list(SOURCES)[: 6 if is_tall else 4]
        left_out = {"hard_margin"} if data not in ("separable", "wide") else set()
        left_out |= {"unpenalised"} if is_wide else set()
        left_out |= {"weak_lasso"} if data.startswith("text") else set()
        yield from ((data, source, model) for source in sources for model in MODELS if model not in left_out)
        if data in ("small", "small3", "tall4", "wide"):
            yield from ((data, "C", model) for model in OTHER_MODELS)
    yield "tall", "stream", "sgd"


def fingerprint(model, arguments):
    passes = []
    with Callback(start=passes.append):
        model.fit(*arguments)
    members = getattr(model, "estimators_", [model])
    numbers = [np.append(member.coef_, member.intercept_) for member in members]
    digest = hashlib.sha256(np.concatenate(numbers).tobytes()).hexdigest()[:12]
    objective, gap = (getattr(members[0], name, None) for name in ("objective_", "gap_"))
    return f"{digest} {objective} {gap} {len(members[0].history_)} {len(passes)}"


def main(pattern="*"):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for data, source, model in cases():
            if fnmatch(name := f"{data}/{source}/{model}", pattern):
                arguments = SOURCES[source](*DATA[data](), folder)
                print(name, fingerprint((MODELS | OTHER_MODELS)[model](), arguments), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
