"""Summaries of linear, Poisson and logistic models, beside statsmodels: tests, robust errors, predictions."""

import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose
from samples import LAYOUTS
from scipy.special import expit, logit, ndtri, softmax
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc
from fastconvex.estimators.statistics import intervals, sandwich

RANDOM, ROWS = np.random.default_rng(0), 400
UNIT = RANDOM.normal(size=(ROWS, 3)) * (RANDOM.random((ROWS, 3)) < [1, 1, 0.5])
X = UNIT * [1, 30, 0.1] + [0, 500, 0]
ONES_AND_X = sm.add_constant(X)
SCORES, OFFSET = UNIT @ [0.6, -0.4, 0.3], RANDOM.normal(size=ROWS) / 2
GROUPS, COUNTS = RANDOM.integers(0, 35, ROWS), RANDOM.integers(0, 4, ROWS)
Y = {
    "linear": 70 + SCORES + RANDOM.normal(size=ROWS) * (1 + np.abs(UNIT[:, 0])),
    "poisson": RANDOM.poisson(np.exp(SCORES + OFFSET)),
    "logistic": (RANDOM.random(ROWS) < expit(SCORES + OFFSET)).astype(int),
    "softmax": (np.outer(SCORES, [0, 1, -1]) + RANDOM.gumbel(size=(ROWS, 3))).argmax(axis=1),
}
THEIRS = {"linear": sm.OLS, "poisson": sm.Poisson, "logistic": sm.Logit, "softmax": sm.MNLogit}
FAMILIES = {"linear": sm.families.Gaussian, "poisson": sm.families.Poisson, "logistic": sm.families.Binomial}


def ours(kind, **options):
    if kind == "linear":
        return fc.LinearRegression(**options)
    if kind == "poisson":
        return fc.PoissonRegressor(alpha=0, **options)
    return fc.LogisticRegression(C=np.inf, **options)


def summarised(kind, rows=X, y=None, weights=None, offset=None, **options):
    y = Y[kind] if y is None else y
    model = ours(kind).fit(rows, y, weights, offset=offset)
    return model.summary(rows, y, weights, offset=offset, **options)


def theirs(kind, rows=ONES_AND_X, y=None, covariance=None, clusters=None):
    options = {"use_t": True} if kind == "linear" else {"disp": False, "tol": 1e-13}
    if clusters is not None:
        options |= {"cov_type": "cluster", "cov_kwds": {"groups": clusters}}
    elif covariance:
        options["cov_type"] = "HC1"
    return THEIRS[kind](Y[kind] if y is None else y, rows).fit(**options)


def assert_agrees(summary, expected):
    frame, (low, high) = summary.to_frame().dropna(), np.reshape(expected.conf_int(), (-1, 2)).T
    columns = {"coef": expected.params, "std_error": expected.bse, "p_value": expected.pvalues}
    columns |= {"ci_low": low, "ci_high": high, "t" if "t" in frame else "z": expected.tvalues}
    if "ratio_low" in frame:
        columns |= {
            frame.columns[1]: np.exp(expected.params),
            "ratio_low": np.exp(low),
            "ratio_high": np.exp(high),
        }
    for name, values in columns.items():
        assert_allclose(frame[name], np.ravel(values, order="F"), rtol=1e-6, err_msg=name)
    kept = ~np.isnan(summary.coef)
    assert_allclose(summary.covariance[kept][:, kept], expected.cov_params(), rtol=1e-6)
    assert_allclose([summary.log_likelihood, summary.aic], [expected.llf, expected.aic], rtol=1e-9)


def assert_same_fit(summary, expected):
    found = summary.r_squared, summary.adjusted_r_squared, summary.f_statistic, summary.f_p_value
    assert_allclose(
        found, [expected.rsquared, expected.rsquared_adj, expected.fvalue, expected.f_pvalue], 1e-6
    )
    assert summary.residual_std_error == pytest.approx(expected.scale**0.5, rel=1e-9)


@pytest.mark.parametrize("options", [{}, {"covariance": "robust"}, {"clusters": GROUPS}])
@pytest.mark.parametrize("layout", ["C", "F", "csr32"])
@pytest.mark.parametrize("kind", Y)
def test_every_kind_of_error_matches_statsmodels(kind, layout, options):
    summary, expected = summarised(kind, LAYOUTS[layout](X), **options), theirs(kind, **options)
    assert_agrees(summary, expected)
    null = theirs(kind, np.ones((ROWS, 1)))
    assert summary.null_log_likelihood == pytest.approx(null.llf, rel=1e-9)
    assert summary.lr_statistic == pytest.approx(2 * (expected.llf - null.llf), rel=1e-7)
    if kind == "linear":
        assert_same_fit(summary, expected)
        assert summary.lr_p_value == pytest.approx(theirs(kind).compare_lr_test(null)[1], rel=1e-6)
    else:
        assert summary.lr_p_value == pytest.approx(expected.llr_pvalue, rel=1e-3)  # their null fit is rough


@pytest.mark.parametrize("kind", FAMILIES)
def test_an_offset_is_in_the_model_the_null_model_and_the_predictions(kind):
    summary, y = summarised(kind, offset=OFFSET), Y[kind]
    if kind == "linear":
        expected, null = (theirs(kind, rows, y - OFFSET) for rows in (ONES_AND_X, np.ones(ROWS)))
        predicted = expected.get_prediction(ONES_AND_X).summary_frame() + OFFSET[:, None]
        new = summary.predict(X, offset=OFFSET, interval="observation")
        assert_allclose(new, predicted[["mean", "obs_ci_lower", "obs_ci_upper"]].T, rtol=1e-8)
    else:
        expected, null = (
            sm.GLM(y, rows, FAMILIES[kind](), OFFSET).fit(method="newton", tol=1e-13)
            for rows in (ONES_AND_X, np.ones(ROWS))
        )
        predicted = expected.get_prediction(ONES_AND_X, offset=OFFSET).summary_frame()
        with pytest.raises(ValueError, match="for linear models"):
            summary.predict(X, offset=OFFSET, interval="observation")
    assert_agrees(summary, expected)
    assert summary.null_log_likelihood == pytest.approx(null.llf, rel=1e-10)
    assert_allclose(
        summary.predict(X, offset=OFFSET), predicted[["mean", "mean_ci_lower", "mean_ci_upper"]].T, 1e-6
    )
    with pytest.raises(ValueError, match="offset=0"):
        summary.predict(X)
    with pytest.raises(ValueError, match="fitted with an offset"):
        ours(kind).fit(X, y, offset=OFFSET).summary(X, y)


def test_softmax_intervals_are_the_delta_methods(monkeypatch):
    monkeypatch.setattr(intervals, "MOST_SCORES_AT_ONCE", 50)
    offsets = np.outer(OFFSET, [1, 0, -1])
    summary = summarised("softmax", offset=offsets, reference=2)
    first = summarised("softmax", offset=offsets)

    def log_odds(theta):
        return logit(softmax(np.pad(ONES_AND_X @ theta.reshape(2, -1).T, [(0, 0), (1, 0)]) + offsets, axis=1))

    slopes = np.array([log_odds(first.coef + h) - log_odds(first.coef - h) for h in 1e-7 * np.eye(8)]) / 2e-7
    half_width = ndtri(0.975) * np.einsum("irk,ij,jrk->rk", slopes, first.covariance, slopes) ** 0.5
    expected = expit([log_odds(first.coef) + sign * half_width for sign in (0, -1, 1)])
    assert_allclose(summary.predict(X, offset=offsets), expected, rtol=1e-5)
    null = summarised("softmax", np.zeros((ROWS, 1)), offset=offsets)
    assert summary.null_log_likelihood == pytest.approx(null.log_likelihood, rel=1e-12)
    assert np.isnan(null.lr_statistic)


@pytest.mark.parametrize("covariance", [None, "robust"])
@pytest.mark.parametrize("kind", ["logistic", "softmax"])
def test_any_class_can_be_the_reference(kind, covariance):
    model = ours(kind).fit(X, labels := np.array(["a", "b", "c"])[Y[kind]])
    summary = model.summary(*(X, labels) if covariance else (), covariance=covariance, reference="b")
    assert_agrees(summary, theirs(kind, y=np.array([1, 0, 2])[Y[kind]], covariance=covariance))
    assert "against 'b'" in str(summary)
    assert summary.names[0] == ("intercept" if kind == "logistic" else ("a", "intercept"))
    with pytest.raises(ValueError, match="reference must be one of the classes 'a', 'b'"):
        model.summary(reference="z")


@pytest.mark.parametrize("errors", ["classical", "robust", "clustered"])
@pytest.mark.parametrize("kind", Y)
def test_weights_are_repeated_rows(kind, errors):
    options = {"clusters": GROUPS} if errors == "clustered" else {"covariance": errors}
    repeated = (
        {"clusters": GROUPS.repeat(COUNTS)} if "clusters" in options else {"covariance": errors == "robust"}
    )
    expected = theirs(kind, ONES_AND_X.repeat(COUNTS, axis=0), Y[kind].repeat(COUNTS), **repeated)
    assert_agrees(summary := summarised(kind, weights=COUNTS, **options), expected)
    if kind == "linear":
        assert_same_fit(summary, expected)


def test_weights_that_average_one_give_weighted_least_squares():
    weights = (COUNTS + 0.5) / (COUNTS + 0.5).mean()
    weighted = sm.WLS(Y["linear"], ONES_AND_X, weights)
    assert_allclose((summary := summarised("linear", weights=weights)).std_error, weighted.fit().bse, 1e-9)
    assert_same_fit(summary, weighted.fit())
    by_row = summarised("linear", weights=weights, clusters=np.arange(ROWS))
    assert_allclose(by_row.std_error, weighted.fit(cov_type="HC1").bse, rtol=1e-8)


@pytest.mark.parametrize("has_data", [False, True])
def test_longley_has_nists_certified_values(has_data):
    data = sm.datasets.longley.load_pandas()
    summary = fc.LinearRegression().fit(data.exog, data.endog).summary(*(data.exog, data.endog) * has_data)
    certified = [
        (-3482258.63459582, 890420.383607373),
        (15.0618722713733, 84.9149257747669),
        (-0.358191792925910e-01, 0.334910077722432e-01),
        (-2.02022980381683, 0.488399681651699),
        (-1.03322686717359, 0.214274163161675),
        (-0.511041056535807e-01, 0.226073200069370),
        (1829.15146461355, 455.478499142212),
    ]
    assert_allclose(np.c_[summary.coef, summary.std_error], certified, rtol=1e-9)
    found = summary.residual_std_error, summary.r_squared, summary.f_statistic
    assert_allclose(found, [304.854073561965, 0.995479004577296, 330.285339234588], rtol=1e-10)


@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"tol": 0.5}])
@pytest.mark.parametrize("layout", ["C", "csr32"])
def test_least_squares_needs_no_data(layout, options):
    rows = LAYOUTS[layout](np.c_[X, X[:, 0] - X[:, 1]])
    summary = pickle.loads(pickle.dumps(fc.LinearRegression(**options).fit(rows, Y["linear"]))).summary()
    assert_agrees(summary, expected := theirs("linear"))
    assert_same_fit(summary, expected)
    assert_allclose(summary.predict(rows)[1:], expected.get_prediction(ONES_AND_X).conf_int().T, rtol=1e-8)
    assert "'x3'" in summary.notes[0]


@pytest.mark.parametrize("covariance", [None, "robust"])
@pytest.mark.parametrize(
    "rows", [X, ONES_AND_X, np.c_[X, np.eye(2)[GROUPS % 2]]], ids=["none", "ones", "dummies"]
)
def test_without_an_intercept_the_null_model_has_a_constant_if_the_columns_do(rows, covariance):
    y = Y["linear"]
    summary = fc.LinearRegression(fit_intercept=False).fit(rows, y).summary(rows, y, covariance=covariance)
    assert_agrees(summary, theirs("linear", rows, covariance=covariance))
    same_span = rows if rows.shape[1] < 5 else sm.add_constant(rows[:, :-1])
    assert_same_fit(summary, theirs("linear", same_span, covariance=covariance))


@pytest.mark.parametrize("kind", Y)
def test_frames_give_tables_and_intervals_by_name(kind, monkeypatch):
    monkeypatch.setattr(sandwich, "COPIED_ENTRIES", 40)  # so that clusters span several parts
    frame = pd.DataFrame(
        {"age": X[:, 0], "stamp": np.round(X[:, 1]) + 1e9, "town": np.array([*"abc"])[COUNTS % 3]}
    )
    summary = summarised(kind, frame, clusters=pd.Series(GROUPS).map("firm {}".format))
    plain = np.c_[np.ones(ROWS), X[:, 0], np.round(X[:, 1]), np.eye(3)[COUNTS % 3, :2]]
    expected = theirs(kind, plain, clusters=GROUPS)
    assert_allclose(
        summary.std_error.reshape(-1, 6)[:, 1:5], np.reshape(expected.bse.T, (-1, 5))[:, 1:], 1e-7
    )
    records = frame[["town", "stamp", "age"]].to_dict("records")[:5]
    assert_allclose(
        summary.predict(records), summarised(kind, plain[:, 1:], clusters=GROUPS).predict(plain[:5, 1:]), 1e-6
    )
    with pytest.warns(UserWarning) as caught:
        new = summary.predict([records[0], records[1] | {"town": "new"}])
    assert "prediction for 1 row of X, starting at row 1" in str(caught[-1].message)
    assert np.all(new.high[1] == (np.inf if kind in ("linear", "poisson") else 1))


def test_many_clusters_of_sparse_rows_stay_sparse():
    rows = sp.random_array((ROWS, 40), density=0.03, format="csr", random_state=0)
    pairs = np.arange(ROWS) // 2 / 7
    expected = theirs("linear", sm.add_constant(rows.toarray()), clusters=np.arange(ROWS) // 2)
    assert_allclose(summarised("linear", rows, clusters=pairs).std_error, expected.bse, rtol=1e-9)


def test_errors_that_clusters_cannot_measure_are_left_out():
    summary = summarised("linear", np.eye(4)[COUNTS, 1:], clusters=COUNTS)
    assert np.isfinite(summary.coef).all()
    assert np.isnan([*summary.std_error, summary.f_statistic]).all()
    assert "only 4 clusters" in summary.notes[1]
    assert "no robust error" in summary.notes[2]


@pytest.mark.parametrize("factors", [None, [2, 0.5, 3], [0, 4, 1]])
@pytest.mark.parametrize("kind", FAMILIES)
def test_a_penalty_gives_the_laplace_posterior(kind, factors):
    options = {"penalty_factor": factors, "standardize": True, "tol": 1e-13}
    model = {
        "linear": fc.Ridge(40, **options),
        "poisson": fc.PoissonRegressor(alpha=40 / ROWS, **options),
        "logistic": fc.LogisticRegression(C=1 / 40, **options),
    }[kind].fit(X, Y[kind])
    summary, theta = model.summary(X, Y[kind]), np.append(model.intercept_, model.coef_)
    family = FAMILIES[kind]()
    means = family.fitted(ONES_AND_X @ theta)
    information = ONES_AND_X.T * family.variance(means) @ ONES_AND_X
    covariance = np.linalg.inv(information + np.diag([0, *(40 * X.var(axis=0) * (factors or 1))]))
    if kind == "linear":
        covariance *= np.sum((Y[kind] - means) ** 2) / (ROWS - np.trace(information @ covariance))
    assert_allclose(summary.coef, theta, rtol=1e-5)
    assert_allclose(summary.covariance, covariance, rtol=1e-5)
    assert np.isnan(summary.lr_p_value)
    with pytest.raises(ValueError, match="ignore the bias"):
        model.summary(X, Y[kind], covariance="robust")


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
def test_free_columns_that_are_collinear_are_left_out(kind):
    rows, y, factors = np.c_[X, np.eye(3)[COUNTS % 3]], Y[kind], [1, 1, 1, 0, 0, 0]
    model = fc.LogisticRegression(C=0.1, penalty_factor=factors[:5]).fit(rows[:, :5], y)
    fewer = model.summary(rows[:, :5], y)
    # Another optimum, in which the last category has a share of the intercept.
    model.coef_ = np.pad(model.coef_, [(0, 0), (0, 1)]) + np.outer(model.intercept_, np.equal(factors, 0))
    model.intercept_, model.n_features_in_ = 0 * model.intercept_, 6
    full = model.set_params(penalty_factor=factors).summary(rows, y)
    assert_allclose(full.to_frame().dropna(), fewer.to_frame(), rtol=1e-6)
    assert "leaves free are left out" in full.notes[1]


@pytest.mark.parametrize("kind", FAMILIES)
def test_bounds_matter_only_if_they_hold_a_coefficient(kind):
    y = Y[kind]
    assert_agrees(ours(kind, bounds=({"x0": 0}, 50)).fit(X, y).summary(X, y), theirs(kind))
    with pytest.raises(ValueError, match="'x1' are held at their bounds"):
        ours(kind, bounds=({"x1": 0}, None)).fit(X, y).summary(X, y)


@pytest.mark.parametrize("has_data", [False, True])
@pytest.mark.parametrize(
    ("rows", "y", "cause"),
    [
        (X, X @ [1, 2, 3] + 1e6, "fits y exactly"),
        (X, np.full(ROWS, 0.1), "fits y exactly"),
        (X[:4], Y["linear"][:4], "more rows than coefficients"),
        (X, np.c_[Y["linear"], SCORES], "one output"),
    ],
)
def test_least_squares_without_noise_or_with_several_outputs_is_refused(rows, y, cause, has_data):
    with pytest.raises(ValueError, match=cause):
        fc.LinearRegression().fit(rows, y).summary(*(rows, y) * has_data)


def test_a_column_that_only_the_fit_can_resolve_is_left_out_with_a_note():
    rows = np.c_[UNIT[:, 0], UNIT[:, 0] + 1e-9 * UNIT[:, 1]]
    model = fc.LinearRegression().fit(rows, Y["linear"])
    with pytest.raises(ValueError, match="Pass the training data"):
        model.summary()
    assert_agrees(summary := model.summary(rows, Y["linear"]), theirs("linear", sm.add_constant(rows[:, 0])))
    assert "'x1'. They are left out" in summary.notes[0]


@pytest.mark.filterwarnings("ignore:.*only one row with each of the labels")
@pytest.mark.parametrize("kind", ["poisson", "softmax"])
def test_a_fit_on_a_stream_is_summarised_from_its_table(kind, tmp_path):
    pd.DataFrame(X, columns=[*"abc"]).assign(y=Y[kind]).to_csv(path := tmp_path / "rows.csv", index=False)
    model = ours(kind, tol=0.1).fit(stream := fc.stream(path, target="y"))
    with pytest.raises(ValueError, match="in memory"):
        model.summary(stream)
    assert_agrees(model.summary(fc.read_table(path, target="y")), theirs(kind))


def test_a_class_without_weight_has_no_rows_and_zero_probability():
    kept = Y["softmax"] != 1
    summary = summarised("softmax", weights=kept, clusters=GROUPS)
    pair = summarised("softmax", X[kept], Y["softmax"][kept], clusters=GROUPS[kept])
    assert_allclose(summary.to_frame(), pair.to_frame(), rtol=1e-6)
    assert_allclose(np.array(summary.predict(X))[:, :, 2], pair.predict(X), rtol=1e-6)
    assert not np.array(summary.predict(X))[:, :, 1].any()


def test_what_has_no_meaning_is_refused():
    y, counts = Y["linear"], Y["poisson"]
    with pytest.raises(ValueError, match=r"L1 penalty.*LinearRegression\(\)"):
        fc.Lasso().fit(X, y).summary(X, y)
    with pytest.raises(ValueError, match=r"L2 penalty.*PoissonRegressor\(alpha=0\)"):
        fc.PoissonRegressor().fit(X, counts).summary()
    with pytest.raises(ValueError, match="scale them"):
        summarised("linear", weights=np.full(ROWS, 1 / ROWS))
    with pytest.warns(ConvergenceWarning), pytest.raises(ValueError, match=r"other rows by the column 3"):
        summarised("poisson", np.c_[X, (counts == 0) & (GROUPS < 5)])
    for kind in FAMILIES:
        for other in {"y": Y[kind][::-1]}, {"sample_weight": COUNTS}, {"offset": OFFSET}:
            with pytest.raises(ValueError, match="was fitted on"):
                ours(kind).fit(X, Y[kind]).summary(X, **{"y": Y[kind]} | other)
    with pytest.raises(ValueError, match="only together with X"):
        fc.LinearRegression().fit(X, y).summary(sample_weight=COUNTS)
    assert not hasattr(fc.QuantileRegressor(), "summary")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"clusters": GROUPS[1:]}, "one label for each of 400 rows"),
        ({"clusters": np.c_[GROUPS, GROUPS]}, "one label for each of 400 rows"),
        ({"clusters": np.where(np.arange(ROWS) == 7, np.nan, GROUPS)}, "missing label at row 7"),
        ({"clusters": ["a", "b", np.nan, "c"] * 100}, "missing label at row 2"),
        ({"clusters": ["a", None] * 200}, "missing label at row 1"),
        ({"clusters": pd.array(["a", pd.NA] * 200)}, "missing label at row 1"),
        ({"clusters": ["1", 1] * 200}, "all numbers or all text"),
        ({"clusters": np.zeros(ROWS)}, "at least 2 clusters"),
        ({"clusters": GROUPS, "covariance": "classical"}, "leave covariance"),
        ({"covariance": "HC3"}, "covariance must be one of"),
        ({"covariance": "robust", "X": None}, "Robust errors are computed from the rows"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        fc.LinearRegression().fit(X, Y["linear"]).summary(**{"X": X, "y": Y["linear"]} | options)


def test_a_summary_iterates_over_its_names():
    summary = summarised("linear")
    assert list(summary) == summary.names and "x0" in summary and "x9" not in summary


def test_names_stay_text_in_html():
    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)

        def handle_data(self, text):
            texts.append(text)

    names, tags, texts = ["<b>age</b>", "a & b", '"$x$"', "<i>twin"], set(), []
    frame = pd.DataFrame(np.c_[X, X[:, 0]], columns=names)
    summary = summarised("logistic", frame, np.array(["<u>no", "<s>yes"])[Y["logistic"]])
    Reader().feed(summary._repr_html_())
    assert tags == {"div", "p", "br", "table", "thead", "tbody", "tr", "th", "td"}
    assert {*names, f"{summary.coef[1]:#.5g}", *summary.notes} <= set(texts)


def test_a_summary_outlives_a_new_fit_and_a_file_keeps_its_covariance(tmp_path):
    model = ours("softmax").fit(X, Y["softmax"])
    fc.save(model, tmp_path / "model.fcm")
    summary = model.summary()
    model.fit(X[:, :2], Y["logistic"])
    assert_allclose(fc.load(tmp_path / "model.fcm").summary().predict(X), summary.predict(X), rtol=1e-14)


def test_a_model_of_the_first_release_still_gives_its_table():
    model = ours("softmax").fit(X, Y["softmax"])
    table = model.summary().to_frame()
    for key in "root", "aliases", "null_log_likelihood", "has_constant":
        del model._inference[key]
    assert model.summary().to_frame().equals(table)
    assert "Null" not in str(model.summary())
    for ask in lambda: model.summary().covariance, lambda: model.summary(reference=1):
        with pytest.raises(ValueError, match="saved without its covariance"):
            ask()
    assert_agrees(model.summary(X, Y["softmax"]), theirs("softmax"))
