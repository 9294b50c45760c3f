"""The L1 path beside adelie's, and ElasticNetCV beside scikit-learn's.

    python benchmarks/lasso_path.py [FILE.npz]

The file has a dense X and two-class labels y. Without one, the data is random, of 38 rows and 3,051 columns.
Both libraries get the same 100 penalties. One function measures both objectives, and each must be within 1e-4
of our proved lower bound at every point. adelie runs at the loosest of its tolerances that gets there, and is
given X in the column order that it wants. Ours is at its defaults, and its time includes the proofs.
The two take turns, and each is given its best time of 40.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import ElasticNetCV

import fastconvex as fc

GOAL = 1e-4


def seconds(run):
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def objectives(is_logistic, X, y, alphas, coefs, intercepts):
    scores = coefs @ X.T + intercepts[:, None]
    losses = np.logaddexp(0, scores) - y * scores if is_logistic else (y - scores) ** 2 / 2
    return losses.mean(axis=1) + alphas * np.abs(coefs).sum(axis=1)


def race_path(is_logistic, X, y, span):
    import adelie

    estimator, rows = (fc.LogisticRegression(l1_ratio=1), len(y)) if is_logistic else (fc.Lasso(), 1)
    alphas = np.abs((y - y.mean()) @ X).max() / len(y) * np.geomspace(1, 1 / span, 100)
    ours = partial(fc.path, estimator, X, y, alphas=alphas * rows)
    path, measure = ours(), partial(objectives, is_logistic, X, y, alphas)
    bounds = measure(path.coefs.reshape(100, -1), path.intercepts.ravel()) / (1 + path.gaps)
    by_column, family = np.asfortranarray(X), adelie.glm.binomial if is_logistic else adelie.glm.gaussian
    options = {"lmda_path": alphas, "early_exit": False, "progress_bar": False, "n_threads": 1}

    def theirs(tol):
        return adelie.grpnet(by_column, family(y), tol=tol, irls_tol=tol, **options)

    for tol in 10.0 ** -np.arange(3, 15):
        state = theirs(tol)
        if (
            len(state.lmdas) == 100
            and (measure(state.betas.toarray(), state.intercepts) / bounds).max() <= 1 + GOAL
        ):
            break
    else:
        print("adelie did not get there, and is timed at its tightest.")
    times = np.min([[seconds(ours), seconds(partial(theirs, tol))] for _ in range(40)], axis=0)
    name = f"{'logistic' if is_logistic else 'squared'} loss, over a factor of {span}"
    print(
        f"{name}: {1e3 * times[0]:.1f} ms (gaps <= {path.gaps.max():.0e}), "
        f"adelie {1e3 * times[1]:.1f} ms (tol {tol:.0e})"
    )


def race_search(n_rows, n_columns, l1_ratio):
    X, y = regression(n_rows, n_columns)
    models = fc.ElasticNetCV(l1_ratio=l1_ratio), ElasticNetCV(l1_ratio=l1_ratio)
    ours, theirs = (seconds(partial(model.fit, X, y)) for model in models)
    chosen = " and ".join(f"{model.alpha_:.4g}" for model in models)
    print(
        f"{n_rows:,} x {n_columns:,}, l1_ratio={l1_ratio}: "
        f"{ours:.2f} s, scikit-learn {theirs:.2f} s, alpha {chosen}"
    )


def regression(n_rows, n_columns):
    """The columns share a factor, and twenty of them count."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_columns)) + 0.5 * random.normal(size=(n_rows, 1))
    return X, X[:, :20] @ random.normal(size=20) + 2 * random.normal(size=n_rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    X, y = (np.load(sys.argv[1])[name] for name in "Xy") if sys.argv[1:] else regression(38, 3051)
    for is_logistic in False, True:
        for span in 100, 1000:
            race_path(is_logistic, X.astype(float), (y > y.mean()).astype(float), span)
    for shape in (100_000, 100), (10_000, 500), (200, 5000):
        for l1_ratio in 1.0, 0.5:
            race_search(*shape, l1_ratio)
