"""The solvers for data in blocks prove true bounds, on every route through them."""

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
import stress
from in_blocks import assert_certificate_is_true, assert_proved, by_class, sorted_table, tight_optimum
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_sample_weight

import fastconvex as fc

every_model = pytest.mark.parametrize("name", samples.MODELS)
every_estimator = pytest.mark.parametrize("estimator", samples.ESTIMATORS)


@every_model
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("sparse", [False, True])
def test_the_optimum_is_cvxpys(streamed, name, classes, sparse):
    X, y = sorted_table(400, classes, sparse)
    model = samples.MODELS[name]().fit(data := streamed(X, y))
    assert_proved(model, X, y, reference.best_known(model, X, y))
    assert data.passes > 2  # the labels and the sample were not enough


@every_model
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_bound_holds_when_a_fit_is_cut_short(streamed, name, classes):
    X, y = sorted_table(classes=classes, seed=1)
    data, make = streamed(X, y), samples.MODELS[name]
    optimum = tight_optimum(make(), X, y)
    fits = [make(max_iter=iterations, tol=1e-12).fit(data) for iterations in (0, 1, 2)]
    for model in fits:
        assert_certificate_is_true(model, X, y, optimum)
    assert not fits[0].converged_
    assert reference.proved_bound(fits[-1]) > 0.3 * optimum


@every_model
@pytest.mark.parametrize("seed", range(4))
def test_random_weights_and_arguments(streamed, name, seed):
    random = np.random.default_rng([seed, len(name)])
    X, y = sorted_table(classes=2 + seed % 2, noise=random.choice([0.05, 2]), seed=seed)
    weights = random.lognormal(0, 1.5, len(y)) * (random.random(len(y)) < 0.8)
    weights[100:320] *= y[100:320] > 0  # so that whole blocks have none
    model = samples.MODELS[name](C=10 ** random.uniform(-3, 2), fit_intercept=seed > 0, tol=1e-6)
    model.fit(streamed(X, y), sample_weight=weights)
    assert_proved(model, X, y, tight_optimum(model, X, y, weights), weights)


@every_estimator
def test_balanced_classes_are_counted_over_all_blocks(streamed, estimator):
    X, y = sorted_table(classes=3)
    model = estimator(class_weight="balanced").fit(streamed(X, y))
    weights = compute_sample_weight("balanced", y)
    assert_proved(model, X, y, tight_optimum(estimator(), X, y, weights), weights)


@every_model
@pytest.mark.parametrize("classes", [2, 3])
def test_too_many_columns_for_a_whole_hessian(streamed, monkeypatch, name, classes):
    monkeypatch.setattr("fastconvex.solvers.out_of_core.curvature.LARGEST_WHOLE", 50)
    monkeypatch.setattr("fastconvex.solvers.out_of_core.curvature.HEAVY_ENTRIES", 1200)
    monkeypatch.setattr("fastconvex.problem.block_set.MOST_BYTES", 2**15)
    X, y = by_class(*samples.text(400, 150, classes))
    model = samples.MODELS[name]().fit(streamed(X, y))
    assert_proved(model, X, y, tight_optimum(model, X, y))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_hinge_on_too_many_rows_for_a_working_set(streamed, monkeypatch, classes):
    monkeypatch.setattr("fastconvex.problem.block_set.WORKING_SET_FACTOR", 0.01)
    X, y = sorted_table(classes=classes)
    model = fc.LinearSVM().fit(streamed(X, y))
    assert_proved(model, X, y, reference.best_known(model, X, y))


@every_estimator
@pytest.mark.parametrize("trouble", ["timestamps", "outliers", "copies", "rare class", "float32"])
def test_awkward_tables(streamed, estimator, trouble):
    X, y = sorted_table()
    if trouble == "timestamps":
        X[:, 2] = 1.7e9 + 1e4 * X[:, 2]
    elif trouble == "outliers":
        X[[7, 300, 599], 1:4] *= 1e3
    elif trouble == "copies":
        X = np.column_stack([X, X, np.ones(len(y)), np.zeros(len(y))])
    elif trouble == "rare class":
        y[-2:] = 2
    else:
        X = X.astype(np.float32)
    model = estimator().fit(streamed(X, y))
    assert_proved(model, X, y, tight_optimum(model, X, y))


@every_estimator
@pytest.mark.parametrize("first_rows", [0, 300])
def test_a_sparse_column_far_from_zero(streamed, estimator, first_rows):
    X, y = sorted_table(sparse=True)
    far = 1e4 + np.random.default_rng(0).normal(size=(len(y), 1))
    far[:first_rows] = 0
    X = sp.hstack([X, sp.csr_array(far)], format="csr")
    model = estimator().fit(streamed(X, y))
    assert_proved(model, X, y, tight_optimum(model, X, y))


@every_estimator
def test_a_class_without_weight_is_never_predicted(streamed, estimator):
    X, y = sorted_table(classes=4)
    model = estimator().fit(streamed(X, y), sample_weight=y != 1)
    assert_array_equal(model.classes_, range(4))
    assert model.objective_ == pytest.approx(tight_optimum(model, X[y != 1], y[y != 1]), rel=1e-4)
    assert 1 not in model.predict(X)


def test_the_hard_margin_matches_its_closed_form(streamed):
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = np.arange(600) >= 300
    X[:, 0] = np.where(y, 1, -1) * (0.3 + np.abs(X[:, 0]))
    X[[17, 555]] = [[-0.25, 0, 0], [0.25, 0, 0]]
    model = fc.LinearSVM(C=np.inf, tol=1e-8).fit(streamed(X, y))
    assert_allclose(model.coef_, [[4, 0, 0]], atol=1e-3)
    assert (np.where(y, 1, -1) * model.decision_function(X)).min() >= 1
    assert reference.proved_bound(model) <= 8 + 1e-9


def test_inseparable_rows_are_numbered_across_blocks(streamed):
    X = np.arange(600.0)[:, None]
    y = X[:, 0] >= 300
    y[580] = False
    with pytest.raises(fc.NotSeparableError, match="580") as caught:
        fc.LinearSVM(C=np.inf).fit(streamed(X, y))
    assert 580 in caught.value.rows


@pytest.mark.parametrize("classes", [2, 3])
def test_no_penalty_gives_the_maximum_likelihood(streamed, classes):
    X, y = by_class(*samples.table(600, classes=classes))
    model = fc.LogisticRegression(C=np.inf).fit(streamed(X, y))
    in_memory = fc.LogisticRegression(C=np.inf, tol=1e-8).fit(X, y)
    assert model.converged_
    assert_allclose(model.predict_proba(X), in_memory.predict_proba(X), atol=5e-3)
    assert reference.proved_bound(model) <= in_memory.objective_ * (1 + 1e-11)


def test_no_penalty_on_separable_data_warns(streamed):
    X, _ = samples.table(600)
    with pytest.warns(ConvergenceWarning, match="separable"):
        fc.LogisticRegression(C=np.inf).fit(streamed(*by_class(X, X[:, 0] > 0)))


@every_estimator
@pytest.mark.parametrize("classes", [2, 3])
def test_the_same_bits_at_any_thread_count(streamed, estimator, classes):
    data = streamed(*sorted_table(classes=classes))
    assert_array_equal(estimator(n_jobs=1).fit(data).coef_, estimator(n_jobs=3).fit(data).coef_)


def test_classes_share_their_passes(streamed):
    X, y = sorted_table(1500, classes=8)
    together, apart = streamed(X, y), [streamed(X, y == label) for label in range(8)]
    for data in together, *apart:
        fc.LinearSVC().fit(data)
    assert together.passes < sum(data.passes for data in apart) / 3


def test_a_warm_start_saves_passes(streamed):
    data = streamed(*sorted_table())
    model = fc.LogisticRegression(warm_start=True, tol=1e-8).fit(data)
    cold = data.passes
    model.fit(data)
    assert data.passes - cold < cold


@pytest.mark.parametrize("seed", [873, 1854, 2625])
def test_l1_softmax_keeps_its_intercepts_together(seed):
    assert stress.outcome(seed, in_blocks=True) == "converged"
