"""SGDClassifier: its steps against the formulas, and where they lead."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import MARGIN_LOSSES, MARGIN_SLOPES
from samples import LAYOUTS, table
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import fastconvex as fc

X, Y = table(200, 6)
X[np.abs(X) < 0.4] = 0
WEIGHTS = np.random.default_rng(0).uniform(0, 2, len(Y))
IN_ORDER = {"shuffle": False, "tol": None, "max_iter": 2}


def theta_of(model):
    return np.c_[model.coef_, model.intercept_]


def by_hand(loss, batch, rate, alpha):
    """Every iterate of two epochs, as the textbook writes them."""
    rows, signs, theta, iterates = np.c_[X, np.ones(len(Y))], 2 * Y - 1, np.zeros(7), []
    for first in 2 * list(range(0, len(Y), batch)):
        part = slice(first, first + batch)
        slopes = WEIGHTS[part] * signs[part] * MARGIN_SLOPES[loss](signs[part] * (rows[part] @ theta))
        gradient = slopes @ rows[part] / len(slopes) + alpha * np.append(theta[:-1], 0)
        iterates.append(theta := theta - rate(len(iterates) + 1) * gradient)
    return np.array(iterates)


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("batch_size", [1, 16, None])
@pytest.mark.parametrize("loss", MARGIN_LOSSES)
def test_steps_match_the_formula(loss, batch_size, average):
    iterates = by_hand(loss, batch_size or len(Y), lambda step: 0.05 / step**0.3, alpha=2.0)
    model = fc.SGDClassifier(loss, alpha=2.0, learning_rate="invscaling", eta0=0.05, power_t=0.3, **IN_ORDER)
    model.set_params(batch_size=batch_size, average=average).fit(X, Y, sample_weight=WEIGHTS)
    assert_allclose(theta_of(model)[0], iterates.mean(axis=0) if average else iterates[-1], rtol=1e-8)
    assert model.t_ == len(iterates) + 1


@pytest.mark.parametrize(
    "options",
    [
        {"learning_rate": "constant"},
        {"learning_rate": "invscaling", "loss": "log_loss"},
        {"learning_rate": "constant", "average": 150},
    ],
    ids=str,
)
def test_a_given_rate_gives_scikit_learns_model(options):
    X, y = table(classes=3)
    ours, theirs = (
        kind(eta0=0.02, **options, **IN_ORDER).fit(X, y)
        for kind in (fc.SGDClassifier, linear_model.SGDClassifier)
    )
    assert_allclose(theta_of(ours), theta_of(theirs), rtol=1e-8)


@pytest.mark.parametrize("layout", ["F", "reversed", "csr32", "csr64"])
@pytest.mark.parametrize(
    "options", [{}, {"penalty": "elasticnet", "alpha": 0.01, "average": True}, {"batch_size": 8}], ids=str
)
def test_one_seed_gives_one_model_in_every_layout(layout, options):
    model = fc.SGDClassifier("log_loss", random_state=0, **options)
    assert_allclose(theta_of(model.fit(LAYOUTS[layout](X), Y)), theta_of(model.fit(X, Y)), rtol=1e-9)


def test_float32_trains_like_its_values_in_float64():
    model, single = fc.SGDClassifier("log_loss", random_state=0), X.astype(np.float32)
    assert_allclose(theta_of(model.fit(single, Y)), theta_of(model.fit(single.astype(float), Y)), rtol=1e-9)


@pytest.mark.parametrize("batch_size", [1, 25_000])
def test_threads_do_not_change_the_model(batch_size):
    X, y = table(50_000, 30, classes=3)
    models = [
        fc.SGDClassifier(max_iter=1, tol=None, random_state=0, batch_size=batch_size, n_jobs=jobs)
        for jobs in (1, 3)
    ]
    assert_array_equal(*(theta_of(model.fit(X, y)) for model in models))


@pytest.mark.parametrize("batch_size", [1, 16, None])
@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])
@pytest.mark.parametrize("loss", MARGIN_LOSSES)
def test_many_epochs_come_close_to_the_certified_optimum(loss, penalty, batch_size):
    model = fc.SGDClassifier(
        loss, penalty=penalty, alpha=0.03, batch_size=batch_size, tol=None, random_state=0
    )
    certificate = fc.certify(model.set_params(max_iter=300).fit(X, Y), X, Y)
    assert certificate.gap < 5e-3
    assert model.history_[-1].objective == pytest.approx(certificate.objective, rel=0.05)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
@pytest.mark.parametrize("alpha", [0, 1e-9])
@pytest.mark.parametrize("loss", MARGIN_LOSSES)
def test_the_default_rate_suits_any_scale(loss, alpha, scale):
    model = fc.SGDClassifier(loss, alpha=alpha, fit_intercept=False, random_state=0).fit(scale * X, Y)
    margins = (2 * Y - 1) * model.decision_function(scale * X)
    assert MARGIN_LOSSES[loss](margins).mean() < 0.7 * MARGIN_LOSSES[loss](np.zeros(1))[0]


@pytest.mark.parametrize("shuffle", [True, False])
def test_more_epochs_keep_closing_the_gap(shuffle):
    model = fc.SGDClassifier("log_loss", alpha=0.01, tol=None, shuffle=shuffle, random_state=0)
    early, late = (fc.certify(model.set_params(max_iter=n).fit(X, Y), X, Y).gap for n in (100, 1000))
    assert late < early / 2


def test_l1_gives_exact_zeros():
    noisy = np.c_[X, np.random.default_rng(0).normal(size=(len(Y), 40))]
    model = fc.SGDClassifier("log_loss", penalty="l1", alpha=0.06, max_iter=50, tol=None, random_state=0)
    exact = fc.LogisticRegression(C=1 / (0.06 * len(Y)), l1_ratio=1).fit(noisy, Y)
    assert np.mean((model.fit(noisy, Y).coef_ == 0) == (exact.coef_ == 0)) > 0.9


def test_a_sparse_step_leaves_other_columns_alone():
    wide = sp.hstack([sp.csr_array(X), sp.csr_array((len(Y), 1_000_000))], format="csr")
    model = fc.SGDClassifier(penalty="elasticnet", average=True, random_state=0)
    assert_allclose(model.fit(wide, Y).coef_[:, :6], model.fit(X, Y).coef_, rtol=1e-9)


@pytest.mark.parametrize("options", [{}, {"average": True}, {"penalty": "l1", "alpha": 0.01}], ids=str)
def test_partial_fit_in_parts_equals_one_epoch(options):
    X, y = table(classes=3)
    parts = fc.SGDClassifier(shuffle=False, **options)
    for rows in np.split(np.arange(len(y)), [15, 16, 50]):
        parts.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    whole = fc.SGDClassifier(shuffle=False, max_iter=1, tol=None, **options).fit(X, y)
    assert_allclose(theta_of(parts), theta_of(whole), rtol=1e-9)


def test_class_weights_are_sample_weights():
    by_class = fc.SGDClassifier(class_weight={0: 1, 1: 5}, random_state=0).fit(X, Y)
    by_row = fc.SGDClassifier(random_state=0).fit(X, Y, sample_weight=1 + 4 * Y)
    assert_allclose(theta_of(by_class), theta_of(by_row))
    assert by_class.predict(X).mean() > Y.mean()


def test_stopping_rules():
    def epochs(**options):
        return fc.SGDClassifier(random_state=0, eta0=0.1, **options).fit(X, Y).n_iter_

    assert epochs(early_stopping=True, tol=1e-6) < epochs(tol=1e-6) < epochs(tol=None, max_iter=2000)
    assert epochs(learning_rate="constant") < epochs(learning_rate="adaptive") < 1000
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        epochs(max_iter=2)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["log_loss", "modified_huber"])
def test_probabilities_are_scikit_learns(loss, classes):
    X, y = table(classes=classes)
    ours, theirs = fc.SGDClassifier(loss).fit(X, y), linear_model.SGDClassifier(loss).fit(X, y)
    theirs.coef_, theirs.intercept_ = ours.coef_, ours.intercept_
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)


def test_too_large_a_rate_is_named_and_the_earlier_model_is_kept():
    model = fc.SGDClassifier("squared_hinge", random_state=0).fit(X, Y)
    before = theta_of(model)
    with pytest.raises(ValueError, match="learning rate is too large"):
        model.set_params(learning_rate="constant", eta0=1e3).fit(X, Y)
    assert_array_equal(theta_of(model), before)


@pytest.mark.parametrize("batch_size", [1, None])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_named(bad, batch_size):
    spoilt = X.copy()
    spoilt[17, 2] = bad
    with pytest.raises(ValueError, match="row 17, column 2"):
        fc.SGDClassifier(batch_size=batch_size).fit(spoilt, Y)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    reason = "a weight and a repeated row take different stochastic steps"
    unequal = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    check_estimator(fc.SGDClassifier(), expected_failed_checks=dict.fromkeys(unequal, reason))


def test_kernels_compile_where_no_cache_can_be_written():
    script = (
        "import numpy as np, numba.core.caching as caching; caching.CacheImpl._locator_classes = []\n"
        "from fastconvex._kernels.rows import LabelledRows\n"
        "rows = LabelledRows.of(np.eye(2), np.zeros(2, np.int32), None)\n"
        "print(rows.gathered(np.array([1, 0])).values.tolist() == [0, 1, 1, 0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"


@pytest.mark.parametrize("scale", [2.0**-10, 2.0**10])
@pytest.mark.parametrize("batch_size", [1, 8])
def test_the_rate_from_the_data_follows_its_scale(scale, batch_size):
    def fitted(data):
        return fc.SGDClassifier(alpha=0, batch_size=batch_size, max_iter=3, tol=None, random_state=0).fit(
            data, Y
        )

    assert_allclose(fitted(scale * X).decision_function(scale * X), fitted(X).decision_function(X), rtol=1e-6)
