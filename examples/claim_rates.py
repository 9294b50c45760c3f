"""Insurance claims per year, by Poisson regression with an exposure, a penalty factor and a bound."""

import matplotlib.pyplot as plt
import numpy as np

import fastconvex as fc

TRUE_RATIOS = {"young driver": 2.0, "city": 1.4, "earlier claims": 1.25, "alarm": 1.3, "red car": 1.0}


def policies(rows, seed):
    """Young drivers leave sooner, so they have fewer years. Alarms are bought where thieves are."""
    random = np.random.default_rng(seed)
    young, city, alarm, red = random.random((4, rows)) < [[0.2], [0.5], [0.1], [0.15]]
    X = np.column_stack([young, city, random.poisson(0.6, rows), alarm, red])
    years = random.uniform(0.2, np.where(young, 2, 5))
    return X, random.poisson(0.12 * years * np.exp(X @ np.log(list(TRUE_RATIOS.values())))), years


X, claims, years = policies(5000, seed=0)
X_test, claims_test, years_test = policies(20_000, seed=100)

models = {
    "without exposure": fc.PoissonRegressor(alpha=0).fit(X, claims),
    "with exposure": fc.PoissonRegressor(alpha=0).fit(X, claims, offset=np.log(years)),
    # The penalty spares the first column, and an alarm may lower the price but never raise it.
    "penalised and bounded": fc.PoissonRegressor(
        alpha=0.007, l1_ratio=1, penalty_factor=[0, 1, 1, 1, 1], bounds=(None, [None, None, None, 0, None])
    ).fit(X, claims, offset=np.log(years)),
}
ratios = {name: np.exp(model.coef_) for name, model in models.items()}

print(f"{'rate ratio':22}" + "".join(f"{column:>16}" for column in TRUE_RATIOS))
for name, row in ({"true": TRUE_RATIOS.values()} | ratios).items():
    print(f"{name:22}" + "".join(f"{ratio:16.2f}" for ratio in row))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
places = np.arange(len(TRUE_RATIOS))
left.vlines(TRUE_RATIOS.values(), places - 0.35, places + 0.35, color="black", label="true")
for shift, (name, row) in zip([-0.2, 0, 0.2], ratios.items(), strict=True):
    left.plot(row, places + shift, "o", label=name)
left.set_yticks(places, TRUE_RATIOS)
left.set(xlabel="rate ratio, exp(w)", title="What each column does to the rate", ylim=(4.5, -0.5))
left.legend(loc="lower right", fontsize="small")
fc.plot.regression(models["with exposure"], X_test, claims_test, offset=np.log(years_test), ax=right)
right.set(xlabel="predicted claims", ylabel="observed claims", title="New policies")
plt.show()
