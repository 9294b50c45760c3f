"""Pictures of regressors."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import fastconvex as fc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2000, 2))
Y = 3 + X @ [2, -1] + RANDOM.normal(size=2000)


@pytest.fixture
def ax():
    return Figure().subplots()


def lines(ax):
    return {line.get_label(): line.get_xydata().T for line in ax.lines}


def test_one_column_gets_a_line_to_each_quantile(ax):
    frame, y = pd.DataFrame({"size": X[:200, 0]}), pd.Series(Y[:200], name="price")
    models = [fc.QuantileRegressor(quantile=quantile, alpha=0.01).fit(frame, y) for quantile in (0.1, 0.9)]
    assert fc.plot.regression(models, frame, y, ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("size", "price")
    for model in models:
        across, up = lines(ax)[f"quantile {model.quantile}"]
        assert_allclose(up, model.intercept_ + model.coef_ * across)


def test_a_table_with_exposures_is_drawn_as_rates(ax):
    years = RANDOM.uniform(1, 3, 2000)
    claims = RANDOM.poisson(years * np.exp(X[:, 0] / 2))
    table = fc.read_table(pd.DataFrame({"x": X[:, 0], "years": years, "n": claims}), "n", exposure="years")
    fc.plot.regression(fc.PoissonRegressor(alpha=0).fit(table), table, ax=ax)
    assert_allclose(np.sort(ax.collections[0].get_offsets()[:, 1]), np.sort(claims / years))
    across, up = lines(ax)["PoissonRegressor"]
    assert_allclose(up, np.exp(across / 2), rtol=0.1)
    assert ax.get_ylabel() == "n per unit of exposure"


@pytest.mark.parametrize("columns", [1, 2])
def test_rare_counts_are_drawn_in_groups_that_fill_the_picture(ax, columns):
    random, rows = np.random.default_rng(1), X[:, :columns]
    years = random.uniform(0.01, 2, 2000)
    claims = random.poisson(0.1 * years * np.exp(X[:, 0] / 4))
    model = fc.PoissonRegressor(alpha=0).fit(rows, claims, offset=np.log(years))
    fc.plot.regression(model, rows, claims, offset=np.log(years), ax=ax)
    _, up = lines(ax)["observed, in groups" if columns == 1 else "PoissonRegressor, in groups"]
    assert up.mean() == pytest.approx(0.1, rel=0.2)
    assert up.max() < ax.get_ylim()[1] < 0.5


def test_groups_of_a_right_model_lie_on_the_diagonal_and_those_of_a_shrunken_one_do_not(ax):
    models = {"right": fc.Ridge().fit(X, Y), "shrunken": fc.Ridge(2000).fit(X, Y)}
    models["upper"] = fc.QuantileRegressor(quantile=0.8, alpha=1e-4).fit(X, Y)
    drawn = lines(fc.plot.regression(models, X, Y, ax=ax))
    for name in "right", "upper":
        assert_allclose(*drawn[f"{name}, in groups"], atol=0.25)
    assert np.polyfit(*drawn["shrunken, in groups"], 1)[0] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("y", [Y, 3 + X[:, 0], 0 * Y], ids=["noisy", "exact", "constant"])
def test_convergence_takes_a_regressor(ax, y):
    fc.plot.convergence([fc.LinearRegression().fit(X, y), fc.Ridge().fit(X, y)], ax=ax)
    assert all(np.isfinite(points).all() for points in lines(ax).values())


def test_what_cannot_be_drawn_is_explained(ax):
    ridge = fc.Ridge().fit(X, Y)
    for message, draw in {
        "use plot.regression": lambda: fc.plot.decision_boundary(ridge, X, Y, ax=ax),
        "not Ridge": lambda: fc.plot.cv_curve(ridge, ax=ax),
        "use decision_boundary": lambda: fc.plot.regression(fc.LinearSVC().fit(X, Y > 3), X, Y, ax=ax),
        "2 outputs": lambda: fc.plot.regression(fc.Ridge().fit(X, X), X, X, ax=ax),
        "with an offset": lambda: fc.plot.regression(fc.Ridge().fit(X, Y, offset=Y / 2), X, Y, ax=ax),
        "inconsistent": lambda: fc.plot.regression(ridge, X, Y[1:], ax=ax),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            draw()
