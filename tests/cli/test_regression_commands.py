"""The commands on regressions, against scikit-learn's fits and metrics."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics

import fastconvex as fc
from fastconvex.cli.training import data as training_data

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(300, 3)), columns=["power", "age", "noise"])
YEARS, WEIGHTS = RANDOM.uniform(0.2, 3, 300), RANDOM.integers(0, 4, 300)
CLAIMS = RANDOM.poisson(YEARS * np.exp(X["power"] / 2 - X["age"] / 2))
COST = 5 + 2 * X["power"] - X["age"] + RANDOM.normal(size=300)


@pytest.fixture(autouse=True)
def files(run):
    X.assign(w=WEIGHTS, cost=COST).to_csv("costs.csv", index=False)
    X.assign(years=YEARS, claims=CLAIMS).to_csv("claims.csv", index=False)


@pytest.mark.parametrize("stream", ["", "--stream"])
@pytest.mark.parametrize(
    ("flags", "peer"),
    [
        ("linear", linear_model.LinearRegression()),
        ("ridge --alpha 30", linear_model.Ridge(30)),
        ("lasso --alpha 0.2", linear_model.Lasso(0.2, tol=1e-10)),
        ("elastic-net --alpha 0.2", linear_model.ElasticNet(0.2, tol=1e-10)),
        ("quantile --alpha 0.01 --quantile 0.8", linear_model.QuantileRegressor(quantile=0.8, alpha=0.01)),
    ],
    ids=lambda value: str(value).split()[0],
)
def test_the_model_and_its_metrics_are_scikit_learns(results, monkeypatch, flags, peer, stream):
    monkeypatch.setattr(training_data, "SLICE_ROWS", 49)
    found = results(f"train costs.csv --weight w --no-standardize --tol 1e-9 -o m --model {flags} {stream}")
    predicted = np.array(results("predict m costs.csv")["predictions"])
    assert_allclose(predicted, peer.fit(X, COST, WEIGHTS).predict(X), atol=1e-3)
    expected = {
        "rmse": metrics.root_mean_squared_error(COST, predicted, sample_weight=WEIGHTS),
        "mae": metrics.mean_absolute_error(COST, predicted, sample_weight=WEIGHTS),
        "r2": metrics.r2_score(COST, predicted, sample_weight=WEIGHTS),
    }
    if "quantile" in flags:
        expected["pinball_loss"] = metrics.mean_pinball_loss(
            COST, predicted, sample_weight=WEIGHTS, alpha=0.8
        )
        assert found["train"]["coverage"] == pytest.approx(0.8, abs=0.03)
    for report in found["train"], results("evaluate m costs.csv --weight w"):
        assert {name: report[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("stream", ["", "--stream"])
def test_an_exposure_is_remembered(run, results, refusal, stream):
    results(f"train claims.csv --model poisson --alpha 0 --exposure years --tol 1e-9 -o m {stream}")
    peer = linear_model.PoissonRegressor(alpha=0, tol=1e-10).fit(X, CLAIMS / YEARS, YEARS)
    rates, written = peer.predict(X), pd.read_csv(io.StringIO(run("predict m claims.csv --scores").out))
    assert_allclose(written[["prediction", "score"]], np.c_[rates * YEARS, np.log(rates * YEARS)], atol=1e-4)
    report, predicted = results("evaluate m claims.csv"), written["prediction"]
    assert report["deviance"] == pytest.approx(metrics.mean_poisson_deviance(CLAIMS, predicted))
    on_rates = metrics.d2_tweedie_score(CLAIMS / YEARS, predicted / YEARS, sample_weight=YEARS, power=1)
    assert report["d2"] == pytest.approx(on_rates)
    ratios = {
        one["feature"]: one["rate_ratio"] for one in results("inspect m")["functions"][0]["coefficients"]
    }
    assert ratios == pytest.approx(dict(zip(X, np.exp(peer.coef_), strict=True)), rel=1e-4)
    assert "rate ratio" in run("inspect m").out
    assert "D squared" in run("evaluate m claims.csv").out

    X.assign(span=YEARS, claims=CLAIMS).to_csv("other.csv", index=False)
    assert "no column 'years'" in refusal("evaluate m other.csv")
    assert results("evaluate m other.csv --exposure span") == report
    assert "an exposure of 1" in run("predict m other.csv").err
    assert_allclose(results("predict m other.csv")["predictions"], rates, rtol=1e-4)


def test_held_out_rows_keep_their_offsets_and_are_the_same_in_a_stream(results):
    line = "train claims.csv --model poisson --exposure years --holdout 0.2 --tol 1e-9"
    found, streamed = results(f"{line} -o m"), results(f"{line} --stream")
    assert (found["rows"], found["test"]["rows"]) == (240, 60)
    assert streamed["test"] == pytest.approx(found["test"])
    whole = 0.8 * found["train"]["deviance"] + 0.2 * found["test"]["deviance"]
    assert results("evaluate m claims.csv")["deviance"] == pytest.approx(whole)


def test_factors_and_bounds_go_by_name(run):
    run("train costs.csv --ignore w --model lasso --alpha 99 --penalty-factor age=0 -o m")
    assert (fc.load("m").coef_ != 0).tolist() == [False, True, False]
    run("train costs.csv --ignore w --model linear --lower -5e-1 --lower noise=1 --upper power=1 -o m")
    assert_allclose(fc.load("m").coef_, [1, -0.5, 1])
    fc.write_svmlight(X, COST, "costs.svm")
    run("train costs.svm --model ridge --holdout 0.1 -o m --lower", "index 2=0")
    assert fc.load("m").coef_[1] == 0


def test_a_classifier_takes_an_offset_and_bounds(results):
    X.assign(prior=np.log(YEARS), y=CLAIMS > 0).to_parquet("any.parquet")
    results("train any.parquet --offset prior --lower age=0 --no-standardize -o m")
    model = fc.LogisticRegression(bounds=({"age": 0}, None)).fit(X, CLAIMS > 0, offset=np.log(YEARS))
    expected = model.predict_proba(X, offset=np.log(YEARS))
    assert_allclose(results("predict m any.parquet --proba")["probabilities"], expected, atol=1e-3)
    loss = metrics.log_loss(CLAIMS > 0, expected)
    assert results("evaluate m any.parquet")["log_loss"] == pytest.approx(loss, rel=1e-3)


@pytest.mark.parametrize("model", ["logistic", "svm", "svm --loss squared_hinge --l1-ratio 1"])
def test_a_classifiers_search_takes_an_offset_and_bounds(run, model):
    X.assign(prior=np.log(YEARS), y=CLAIMS > 0).to_parquet("any.parquet")
    run(f"train any.parquet --offset prior --lower age=0 --cv -o m --model {model}")
    assert fc.load("m").has_offset_
    assert fc.load("m").coef_[0, 1] == 0


@pytest.mark.parametrize("model", ["ridge", "poisson", "quantile"])
def test_cross_validation_keeps_a_strong_signal(results, model):
    counts = np.random.default_rng(2).poisson(np.exp(3 + 0.3 * (signal := np.linspace(-2, 2, 200))))
    pd.DataFrame({"signal": np.sin(signal) + signal, "y": counts}).to_csv("counts.csv", index=False)
    results(f"train counts.csv --target y --numeric signal --model {model} --cv -o m")
    assert results("evaluate m counts.csv")["r2"] > 0.6


def test_cross_validation_finds_a_penalty_that_drops_noise(results):
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 30))).add_prefix("noise")
    pd.concat([wide, X[:60].assign(cost=1000 * COST)], axis=1).to_csv("wide.csv", index=False)
    assert 30 < results("train wide.csv --model lasso --cv -o m")["alpha"] < 700
    assert np.count_nonzero(fc.load("m").coef_) < 20


@pytest.mark.parametrize(("model", "power"), [("ridge", 2), ("lasso", 1), ("quantile", 1), ("poisson", 2)])
def test_cross_validation_follows_the_units_of_the_columns(results, model, power):
    alphas = []
    for units in 1, 2.0**-20, 2.0**20:
        (units * X).assign(claims=CLAIMS + COST**2).to_parquet("scaled.parquet")
        results(f"train scaled.parquet --model {model} --no-standardize --cv -o m")
        alphas.append(fc.load("m").alpha / units**power)
    assert_allclose(alphas, alphas[0], rtol=1e-3)


def test_rounded_measurements_that_pass_for_classes_get_a_note(run):
    X.assign(grams=25 * (3 * COST).round()).to_csv("grams.csv", index=False)
    assert "for a regression, give --model ridge" in run("train grams.csv").err


def test_a_model_from_python_may_have_several_outputs_or_an_offset_without_a_column(run, refusal):
    fc.save(model := fc.Ridge().fit(X, np.c_[COST, CLAIMS]), "m")
    written = pd.read_csv(io.StringIO(run("predict m costs.csv").out))
    assert_allclose(written[["prediction_0", "prediction_1"]], model.predict(X))
    assert "for output 1" in run("inspect m").out
    assert "predicts 2 numbers" in refusal("evaluate m costs.csv --target cost")
    assert "without an offset" in refusal("predict m costs.csv --offset w")
    fc.save(fc.Ridge().fit(X, COST, offset=WEIGHTS), "m")
    assert "as if it were zero" in run("predict m costs.csv").err
    assert "--offset or --exposure" in refusal("evaluate m costs.csv --target cost")
    assert "R squared" in run("evaluate m costs.csv --offset w").out
    assert "for classifiers" in refusal("predict m costs.csv --proba")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("costs.csv", "'cost' does not look like classes"),
        ("costs.csv --stream --holdout 0.2", "give --model, which may be linear, ridge"),
        ("costs.svm", "give --model"),
        ("words.csv --model ridge", "row 2, column 'y': 'many' is not a finite number"),
        ("costs.csv --model poisson", "negative"),
        ("costs.csv --model ridge --lower size=0", "'size', which is no column"),
        ("costs.csv --model ridge --lower 1 --upper age=0", "bounds cross"),
        ("absent --model ridge -C 2", "--alpha"),
        ("absent --model ridge --balanced", "--balanced is for classifiers"),
        ("absent --model linear --alpha 1", "has no penalty"),
        ("absent --model ridge --quantile 0.9", "is for --model quantile"),
        ("absent --model quantile --quantile 90", "between 0 and 1"),
        ("absent --model ridge --exposure years", "is for --model poisson"),
        ("absent --alpha 1", "takes -C"),
    ],
)
def test_mistakes_are_explained(refusal, flags, cause):
    Path("costs.svm").write_text("0.5 1:1\n2 1:2\n")
    Path("words.csv").write_text("x,y\n1,2\n2,many\n")
    assert cause in refusal(f"train {flags}")
