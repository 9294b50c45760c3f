"""The real excess never exceeds the reported gap."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from reference import best_known, objective, proved_bound
from samples import MODELS, labels_for, table
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.tree import DecisionTreeClassifier

import fastconvex as fc
from fastconvex.certificate.dual import Bound
from fastconvex.certificate.primal import Point
from fastconvex.data.checks.response import checked_response
from fastconvex.data.storage import storage_for
from fastconvex.problem.problem_set import ProblemSet
from fastconvex.runtime.workers import Workers

ROUNDING = 1e-9


def random_problem(seed):
    random = np.random.default_rng(seed)
    rows, columns, classes = random.integers(8, 70), random.integers(1, 14), random.choice([2, 2, 3])
    is_sparse, intercept = random.random() < 0.3, random.random() < 0.85
    X = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < (0.4 if is_sparse else 1))
    y = labels_for(X, classes, random.choice([0, 0.3, 2]), random)
    if intercept and random.random() < 0.4:
        X[:, 0] += 10 ** random.uniform(0, 4)
    X *= 10 ** random.uniform(-2, random.choice([0, 2, 6]), columns)
    weights = 10 ** random.uniform(-2, 2, rows) if random.random() < 0.4 else None
    options = {"C": 10 ** random.uniform(-6, 6), "fit_intercept": intercept}
    return sp.csr_array(X) if is_sparse else X, y, weights, options


@pytest.mark.parametrize("name", MODELS)
def test_bounds_hold_on_random_problems_however_early_the_stop(name):
    sharp = 0
    for seed in range(40):
        X, y, weights, options = random_problem([seed, len(name)])
        ceiling = best_known(MODELS[name](**options), X, y, weights)
        for stop in {"max_iter": 0}, {"max_iter": 1}, {"max_iter": 4}, {"tol": 0.1}, {"tol": 1e-10}, {}:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore" if stop else "error", ConvergenceWarning)
                model = MODELS[name](**options, **stop).fit(X, y, weights)
            assert model.objective_ == pytest.approx(objective(model, X, y, weights), rel=1e-8), (seed, stop)
            assert proved_bound(model) <= ceiling * (1 + ROUNDING), (seed, stop)
            assert model.converged_ == (model.gap_ <= model.tol)
        sharp += ceiling <= model.objective_ * (1 + 1e-6)
    assert sharp >= 28, "CVXPY was too far from the optima to expose a false bound"


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", MODELS)
def test_any_guess_at_the_duals_gives_a_true_bound(name, classes):
    X, y = table(60, 4, classes if "hinge" not in name else 2)
    model, random = MODELS[name](tol=1e-10).fit(X + 50, y), np.random.default_rng(0)
    problems = ProblemSet(
        model._specification(), storage_for(X + 50), checked_response(y, None, None, 60), Workers()
    )
    problem, optimum = problems.problem(0), best_known(model, X + 50, y)
    point = Point(problem, problems.design.centred(problems.split(model.coef_, model.intercept_)[0]))
    near, bounds = point.duals.copy(), []
    if name == "hinge":  # its slopes at the corner do not follow from the model
        near[model.support_] = model.dual_coef_.T
    for size in np.logspace(-6, 3, 60):
        guess = near + size * random.normal(random.normal(), size=point.duals.shape)
        some = np.flatnonzero(random.random(60) < 0.3)
        bounds += [Bound(problem, guess).value, Bound(problem, guess[some], some, point).value]
    assert 0.9 * optimum < max(bounds) <= optimum * (1 + ROUNDING)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_a_tolerance_of_1e_10_is_reached(name, classes, simd_level):
    X, y = table(150, 6, classes)
    X = (X + 2) * np.logspace(-1, 2, 6)
    model = MODELS[name](tol=1e-10).fit(X, y)
    assert model.gap_ <= 1e-10
    assert model.objective_ == pytest.approx(best_known(model, X, y), rel=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("fill", [1e9, 1e20, 1e30, 3.4e38])
@pytest.mark.parametrize("options", [{"C": 1.0}, {"C": 1e4}])
@pytest.mark.parametrize("name", MODELS)
def test_one_huge_cell_cannot_fake_a_bound(name, options, fill):
    X, y = table()
    without = MODELS[name](**options).fit(X[1:], y[1:])
    X[0, 0] = fill * np.sign(without.coef_[0, 0]) * (2 * y[0] - 1)  # on the correct side, so it has no loss
    assert proved_bound(MODELS[name](**options).fit(X, y)) <= without.objective_ * (1 + ROUNDING)


def test_a_short_stop_warns_with_the_gap_and_what_to_try():
    with pytest.warns(ConvergenceWarning, match=r"max_iter=1 with a proved gap of \d.*Raise max_iter"):
        model = fc.LogisticRegression(max_iter=1).fit(*table())
    assert not model.converged_
    assert 1e-4 < model.gap_ < np.inf


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_unreachable_tolerance_ends_soon_with_the_best_proof(name, simd_level):
    for rows, seed in (120, 0), *((9000, seed) for seed in range(3)):
        model = MODELS[name](tol=0).fit(*table(rows, seed=seed))
        assert model.gap_ < 1e-12
        assert len(model.history_) < 200


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_history_has_a_record_for_each_iteration(name, classes):
    model = MODELS[name]().fit(*table(classes=classes))
    assert len(model.history_) == np.max(model.n_iter_) > 1
    assert model.history_[-1][:2] == (model.objective_, model.gap_)
    assert np.isnan(model.history_[0].gap)
    assert (np.diff([record.seconds for record in model.history_]) > 0).all()


FOREIGN = [
    (linear_model.LogisticRegression(C=3, max_iter=3), fc.LogisticRegression(C=3), 3),
    (svm.SVC(kernel="linear", C=2, tol=0.5), fc.LinearSVM(C=2), 2),
    (linear_model.SGDClassifier(alpha=1 / 120, random_state=0), fc.LinearSVM(), 3),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("theirs", "twin", "classes"), FOREIGN, ids=str)
def test_certify_measures_scikit_learns_models(theirs, twin, classes):
    X, y = table(classes=classes)
    X, weights = X + 3, np.random.default_rng(0).uniform(0.5, 2, len(y))
    certificate = fc.certify(theirs.fit(X, y, sample_weight=weights), X, y, weights)
    value = objective(twin, X, y, weights, theirs.coef_, theirs.intercept_)
    excess = value / best_known(twin, X, y, weights) - 1
    assert certificate.objective == pytest.approx(value, rel=1e-12)
    assert 1e-6 < excess - ROUNDING <= certificate.gap <= 1.02 * excess


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("theirs", "twin", "classes"),
    [
        (linear_model.LogisticRegression(solver="liblinear"), fc.LogisticRegression(), 2),
        (svm.LinearSVC(C=0.5), fc.LinearSVC(C=0.5), 3),
        (svm.LinearSVC(penalty="l1"), fc.LinearSVC(penalty="l1"), 2),
    ],
    ids=str,
)
def test_certify_counts_liblinears_intercept_as_a_penalised_column(theirs, twin, classes):
    X, y = table(classes=classes)
    theirs.set_params(tol=0.3, intercept_scaling=0.5, random_state=0).fit(X + 3, y)
    certificate = fc.certify(theirs, X + 3, y)
    twin.set_params(fit_intercept=False)
    wider, coef = np.c_[X + 3, np.full(len(y), 0.5)], np.c_[theirs.coef_, theirs.intercept_ / 0.5]
    value = objective(twin, wider, y, None, coef, 0)
    excess = value / best_known(twin, wider, y) - 1
    assert certificate.objective == pytest.approx(value, rel=1e-12)
    assert 1e-6 < excess - ROUNDING <= certificate.gap <= 1.02 * excess


@pytest.mark.parametrize("name", MODELS)
def test_certify_agrees_with_our_own_fit(name):
    X, y = table(classes=3)
    model = MODELS[name](class_weight={0: 3}).fit(X, y)
    certificate = fc.certify(model, X, y)
    assert certificate.objective == pytest.approx(model.objective_, rel=1e-12)
    assert certificate.gap <= model.gap_ + ROUNDING
    model.coef_ = 2 * model.coef_
    assert fc.certify(model, X, y).gap > 0.01


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_certify_takes_the_C_that_cross_validation_chose():
    X, y = table()
    theirs = linear_model.LogisticRegressionCV(Cs=[1e-4, 0.3], scoring="neg_log_loss").fit(X, y)
    certificate = fc.certify(theirs, X, y)
    assert certificate.objective == pytest.approx(fc.LogisticRegression(C=0.3).fit(X, y).objective_, rel=2e-4)
    assert certificate.gap < 1e-4


def test_certify_refuses_what_it_cannot_measure():
    X, y = table(classes=3)
    with pytest.raises(NotFittedError):
        fc.certify(fc.LinearSVM(), X, y)
    for model in DecisionTreeClassifier(), svm.SVC(kernel="linear"):
        with pytest.raises(ValueError, match="Cannot certify"):
            fc.certify(model.fit(X, y), X, y)
    with pytest.raises(ValueError, match="classes"):
        fc.certify(fc.LinearSVM().fit(X, y), X, y + 1)
    with pytest.raises(ValueError, match="features"):
        fc.certify(fc.LinearSVM().fit(X, y), X[:, :2], y)
