import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import objective
from samples import table
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, StratifiedKFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import check_estimator

import fastconvex as fc

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of the grid")
PLAIN = {fc.LogisticRegressionCV: fc.LogisticRegression, fc.LinearSVMCV: fc.LinearSVM}
CS = [1.0, 0.01, 30.0, 0.1]  # in no order


def by_fold_and_C(array):
    return array.reshape(len(array), -1)


@pytest.mark.parametrize("kind", PLAIN)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(kind):
    check_estimator(kind(Cs=3))


@pytest.mark.parametrize(
    ("kind", "scoring", "classes", "cv"),
    [
        (fc.LogisticRegressionCV, "neg_log_loss", 2, StratifiedKFold(3)),
        (fc.LogisticRegressionCV, "neg_log_loss", 3, ShuffleSplit(2, test_size=0.3, random_state=0)),
        (fc.LogisticRegressionCV, "accuracy", 3, TimeSeriesSplit(2)),
        (fc.LogisticRegressionCV, "roc_auc", 2, GroupKFold(3)),
        (fc.LinearSVMCV, "accuracy", 2, KFold(3)),
        (fc.LinearSVMCV, "f1_macro", 3, GroupKFold(2)),
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_scores_are_those_of_separate_fits(kind, scoring, classes, cv, is_weighted):
    X, y = table(150, 4, classes)
    groups = np.arange(150) % 7 if isinstance(cv, GroupKFold) else None
    weights = np.random.default_rng(0).choice([0, 0.7, 1.3, 2.9], 150) if is_weighted else np.ones(150)
    data = sp.csr_array(X) if is_weighted else X
    model = kind(Cs=CS, cv=cv, scoring=scoring, tol=1e-12).fit(
        data, y, weights if is_weighted else None, groups
    )

    def score(C, train, test):
        plain = PLAIN[kind](C=C, tol=1e-12).fit(X[train], y[train], weights[train])
        return get_scorer(scoring)(plain, X[test], y[test], sample_weight=weights[test])

    expected = np.array([[score(C, *fold) for C in CS] for fold in cv.split(X, y, groups)])
    assert_allclose(by_fold_and_C(model.scores_), expected, atol=1e-5)
    assert expected.mean(axis=0)[CS.index(model.C_)] == pytest.approx(expected.mean(axis=0).max())
    assert_allclose(model.coef_, PLAIN[kind](C=model.C_, tol=1e-12).fit(X, y, weights).coef_, atol=1e-4)


@pytest.mark.parametrize("kind", PLAIN)
@pytest.mark.parametrize(("rows", "columns", "classes"), [(200, 5, 3), (24_000, 8, 2), (60, 300, 2)])
def test_every_fit_on_the_path_is_within_its_proved_gap(kind, rows, columns, classes):
    X, y = table(rows, columns, classes)
    X *= np.geomspace(0.1, 30, columns)
    model = kind(Cs=np.logspace(-4, 2, 7), cv=KFold(2)).fit(X, y)
    assert model.converged_
    assert model.gaps_.max() <= 1e-4
    paths = model.coefs_paths_.reshape(2, 7, -1, columns + 1)
    for fold, (train, _) in enumerate(KFold(2).split(X)):
        for C, theta, gap in zip(model.Cs_, paths[fold], by_fold_and_C(model.gaps_)[fold], strict=True):
            exact = PLAIN[kind](C=C, tol=1e-8).fit(X[train], y[train])
            reached = objective(exact, X[train], y[train], None, theta[:, :-1], theta[:, -1])
            assert reached / objective(exact, X[train], y[train]) - 1 <= gap + 1e-10


@pytest.mark.parametrize("kind", PLAIN)
@pytest.mark.parametrize("noise", [0.5, 0.0])
def test_a_model_kept_from_the_C_before_is_proved_at_its_own(kind, noise):
    """Past some C the penalty no longer matters or, if a hinge's classes separate, the loss does not."""
    X, y = table(60 if noise == 0 else 3000, 3, noise=noise)
    every = np.arange(len(y))
    model = kind(Cs=np.logspace(0, 6, 13), cv=[(every, every)]).fit(X, y)
    path = model.coefs_paths_.reshape(13, 1, -1)
    is_kept = (path[1:] == path[:-1]).all(axis=(1, 2))
    assert is_kept.any() or (kind is fc.LogisticRegressionCV and noise == 0)
    for C, theta, gap in zip(model.Cs_, path, model.gaps_.ravel(), strict=True):
        exact = PLAIN[kind](C=C, tol=1e-7).fit(X, y)
        reached = objective(exact, X, y, None, theta[:, :-1], theta[:, -1])
        assert reached / objective(exact, X, y) - 1 <= gap + 1e-9 <= 1.0001e-4


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
def test_a_path_taken_from_the_top_down_is_proved_under_each_penalty(l1_ratio):
    X, y = table(3000, 3, 3)
    Cs, every = [0.01, 1, 10, 300, 300, 1e4, np.inf], np.arange(3000)
    model = fc.LogisticRegressionCV(Cs=Cs, l1_ratios=[l1_ratio], cv=[(every, every)]).fit(X, y)
    path = model.coefs_paths_[0, 0]
    assert_array_equal(path[4], path[5])
    for C, theta, gap in zip(Cs[:-1], path, model.gaps_.ravel(), strict=False):
        exact = fc.LogisticRegression(C=C, l1_ratio=l1_ratio, tol=1e-7).fit(X, y)
        reached = objective(exact, X, y, None, theta[:, :-1], theta[:, -1])
        assert reached / objective(exact, X, y) - 1 <= gap + 1e-9 <= 1.0001e-4


def test_l1_ratios_are_searched_too():
    X = table(150, 40)[0]
    y = X[:, 0] + 0.3 * np.random.default_rng(1).normal(size=150) > 0
    model = fc.LogisticRegressionCV(Cs=CS, l1_ratios=[0, 0.5, 1], cv=3).fit(X, y)
    assert model.scores_.shape == model.n_iter_.shape == (3, 3, 4)
    assert model.coefs_paths_.shape == (3, 3, 4, 1, 41)
    assert model.l1_ratio_ == 1
    assert np.count_nonzero(model.coef_) < 25


def test_the_one_standard_error_rule():
    X, y = table(200, 10)
    best, simple = (fc.LogisticRegressionCV(Cs=25, rule=rule).fit(X, y) for rule in ("best", "1se"))
    scores = best.scores_[:, 0]
    top = scores.mean(axis=0).argmax()
    floor = scores[:, top].mean() - scores[:, top].std(ddof=1) / 5**0.5
    assert simple.C_ == best.Cs_[scores.mean(axis=0) >= floor].min() < best.C_


@pytest.mark.parametrize(("Cs", "edge"), [([1e-4, 1e-3], "largest"), ([1e3, 1e5], "smallest")])
def test_a_best_C_at_the_edge_is_reported(Cs, edge):
    with pytest.warns(UserWarning, match=f"the {edge} in Cs"):
        fc.LogisticRegressionCV(Cs=Cs).fit(*table(60, 10))


def test_a_flat_curve_is_reported_as_flat():
    with pytest.warns(UserWarning, match="Every C scored the same"):
        assert fc.LinearSVMCV(Cs=[10, 1]).fit([[-5.0], [5.0]] * 10, [0, 1] * 10).C_ == 1


@pytest.mark.filterwarnings("error")
def test_a_best_C_inside_the_grid_is_not():
    assert fc.LogisticRegressionCV(Cs=[1e-4, 1, 1e4]).fit(*table(60, 10)).C_ == 1


@pytest.mark.parametrize(
    ("kind", "scoring"),
    [
        (fc.LogisticRegressionCV, "neg_log_loss"),
        (fc.LogisticRegressionCV, "neg_brier_score"),
        (fc.LinearSVMCV, "accuracy"),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_fold_may_lack_a_class(kind, scoring, classes):
    if scoring == "neg_brier_score" and classes == 3:
        scoring = get_scorer("neg_log_loss")  # as an object, it is scikit-learn's own code that runs
    X, y = table(120, 3, classes)
    order = np.argsort(y != 0, kind="stable")
    X, y, every = X[order], y[order], np.arange(120)
    folds = [(every[y != 0], every[y == 0]), (every[::2], every[1::2])]
    model = kind(Cs=CS, cv=folds, scoring=scoring).fit(X, y)
    assert np.isfinite(model.scores_).all()
    assert model.scores_[0].max() < model.scores_[1].min()
    assert_allclose(model.objective_, PLAIN[kind](C=model.C_).fit(X, y).objective_, rtol=2e-4)


def test_a_number_of_folds_keeps_groups_whole():
    X, y = table(40, 60)[0].repeat(5, axis=0), (np.arange(40) % 2).repeat(5)
    shuffled = np.random.default_rng(0).permutation(200)
    X, y, groups = X[shuffled], y[shuffled], np.arange(40).repeat(5)[shuffled]
    assert fc.LinearSVMCV(Cs=[1.0]).fit(X, y).scores_.mean() > 0.95  # the copies leak
    assert fc.LinearSVMCV(Cs=[1.0]).fit(X, y, groups=groups).scores_.mean() < 0.75


def test_an_svm_can_be_scored_by_its_probabilities():
    X, y = table()
    model = fc.LinearSVMCV(Cs=CS, cv=2, scoring="neg_log_loss", probability=True).fit(X, y)
    assert -np.log(2) < model.scores_.max() < 0
    assert model.score(X, y) == pytest.approx(model.predict_log_proba(X)[np.arange(120), y].mean())


def test_the_older_layout_holds_the_same_numbers():
    X, y = table(classes=3)
    new, old = (
        fc.LogisticRegressionCV(Cs=CS, use_legacy_attributes=flag).fit(X, y) for flag in (False, True)
    )
    assert_array_equal(old.C_, [new.C_] * 3)
    assert_array_equal(old.scores_[2], new.scores_[:, 0])
    assert_array_equal(old.coefs_paths_[1], new.coefs_paths_[:, 0, :, 1])


def test_without_a_refit_the_model_is_the_mean_of_the_folds_best():
    model = fc.LogisticRegressionCV(Cs=CS, refit=False).fit(*table())
    best = model.coefs_paths_[np.arange(5), 0, model.scores_[:, 0].argmax(axis=1)]
    assert_allclose(model.coef_, best.mean(axis=0)[:, :-1])
    assert model.gap_ == np.inf


@pytest.mark.parametrize("kind", PLAIN)
def test_folds_share_X_and_threads_change_nothing(kind):
    X, y = table(20_000, 150)
    alone = kind(Cs=[0.001, 0.01], cv=3, n_jobs=1).fit(X, y)
    tracemalloc.start()
    together = kind(Cs=[0.001, 0.01], cv=3, n_jobs=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes * 0.6
    assert_array_equal(alone.coefs_paths_, together.coefs_paths_)
    assert_array_equal(alone.coef_, together.coef_)


@pytest.mark.parametrize("kind", PLAIN)
def test_faults_are_named(kind):
    X, y = table()
    with pytest.warns(ConvergenceWarning, match="fits fell short") as caught:
        assert not kind(Cs=[1.0], max_iter=1).fit(X, y).converged_
    assert len(caught) == 1
    for options, cause in [
        ({"Cs": []}, "Cs must be"),
        ({"Cs": [1, -1]}, "Each of Cs"),
        ({"rule": "worst"}, "rule must be"),
        ({"scoring": "acuracy"}, "acuracy"),
        ({"cv": []}, "no folds"),
        ({"cv": [([0, 500], [1])]}, "120 rows"),
        ({"cv": [(range(99), range(99, 120))], "rule": "1se"}, "two folds"),
    ]:
        with pytest.raises(ValueError, match=cause):
            kind(**options).fit(X, y)
    X[5, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 5, column 1"):
        kind().fit(X, y)


@pytest.mark.parametrize(("alphas", "Cs"), [([64, 1, 0.125], [1 / 64, 1, 8]), (5, 5)])
def test_alphas_are_one_over_Cs(alphas, Cs):
    X, y = table()
    by_alpha, by_C = (fc.LogisticRegressionCV(**grid).fit(X, y) for grid in ({"alphas": alphas}, {"Cs": Cs}))
    assert_array_equal(by_alpha.scores_, by_C.scores_)
    assert_allclose([by_alpha.alpha_ * by_C.C_, *(by_alpha.alphas_ * by_C.Cs_)], 1)
    with pytest.raises(ValueError, match="only one of them"):
        fc.LogisticRegressionCV(alphas=alphas, Cs=Cs).fit(X, y)
