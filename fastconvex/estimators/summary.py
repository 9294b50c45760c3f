"""The table of a logistic, linear or Poisson regression's coefficients, with their uncertainty."""

import copy
import math
from collections import namedtuple
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from ..problem.traits import EVERY_LOSS
from ..runtime import arguments
from ..runtime.messages import listed
from .linear_model import column_names
from .statistics.findings import Findings, total_weight
from .statistics.inference import TrainingData, findings_for
from .statistics.intervals import Interval, intervals
from .statistics.report import Report, notes_on, table_rows

# One row of a summary, for each link.
Term = namedtuple("Term", "coef odds_ratio std_error z p_value ci_low ci_high ratio_low ratio_high")
RateTerm = namedtuple("RateTerm", "coef rate_ratio std_error z p_value ci_low ci_high ratio_low ratio_high")
LinearTerm = namedtuple("LinearTerm", "coef std_error t p_value ci_low ci_high")
TERMS: dict[str, Any] = {"logit": Term, "log": RateTerm, "identity": LinearTerm}


class Summary:
    """The coefficients of a logistic, linear or Poisson model, with their standard errors and tests.

    A model's method `summary` returns it. Print it to see the table. `summary[name]` is one row of the table,
    as a named tuple, and iterating gives the names. Each column of the table is an attribute, in the order of
    `names`. A feature that was left out, such as the baseline of a column of categories, has NaN in each of
    them.

    Attributes
    ----------
    names : list of n_terms names
        The first is "intercept", if there is one, and the names of the features follow. With more than two
        classes, each name is a pair (class, name).
    coef, std_error : array of shape (n_terms,)
        The estimates and their standard errors.
    z, t : array of shape (n_terms,)
        The Wald statistic, `coef / std_error`. A linear model has `t`, and the others have `z`.
    p_value : array of shape (n_terms,)
        The two-sided p-value of the test that the coefficient is zero.
    ci_low, ci_high : array of shape (n_terms,)
        The ends of the confidence interval for `coef`.
    odds_ratio, rate_ratio : array of shape (n_terms,)
        `exp(coef)`. A logistic model has `odds_ratio`, and a Poisson model has `rate_ratio`.
    ratio_low, ratio_high : array of shape (n_terms,)
        The ends of the confidence interval for that ratio.
    log_likelihood, aic : float
        The model's log-likelihood, and Akaike's information criterion.
    null_log_likelihood : float
        The log-likelihood of the null model, which has only the intercept and any offset.
    lr_statistic, lr_p_value : float
        The likelihood-ratio test against the null model. Both are NaN if the model has a penalty.
    r_squared, adjusted_r_squared : float
        For a linear model, the fraction of the variance that is explained, and the same adjusted for the
        number of coefficients.
    residual_std_error : float
        For a linear model, the estimated standard deviation of the noise.
    f_statistic, f_p_value : float
        For a linear model, the F test against the null model. Both are NaN if the model has a penalty.
    notes : list of str
        Advice on reading the numbers, where a penalty, weights or collinear columns change their meaning.
    """

    def __init__(
        self, model: Any, findings: Findings, link: str, alpha: float, reference: Any = None
    ) -> None:
        self._model, self._findings = copy.copy(model), findings  # a later fit leaves the copy as it is
        self._link, self._alpha = link, alpha
        columns = column_names(model)
        self._has_intercept = len(findings["estimates"]) > len(columns)
        self.names: list[Any] = [_intercept_name(columns), *columns] if self._has_intercept else columns
        self.notes = notes_on(model, findings, columns)
        self._title, self._contrasts = "Poisson regression" if link == "log" else "Least squares", np.eye(1)
        if link == "logit":
            self._compare_with(reference, model.classes_[findings["classes"]].tolist())
        self._set_table()
        self._set_tests()

    def __getitem__(self, name: Any) -> Any:
        if name not in self.names:
            raise KeyError(f"{name!r} is not in the summary, whose rows are {listed(self.names)}.")
        return TERMS[self._link](
            *(float(column[self.names.index(name)]) for column in self._columns.values())
        )

    def __iter__(self) -> Iterator[Any]:
        return iter(self.names)

    def to_frame(self) -> Any:
        """Return the table as a pandas data frame, indexed by `names`."""
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("to_frame needs pandas: pip install pandas") from error
        return pd.DataFrame(self._columns, pd.Index(self.names))

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the estimates, with its rows and columns in the order of `names`."""
        root = self._by_name(self._contrasts @ self._root()[: len(self._findings["estimates"])])
        root[np.isnan(self.std_error)] = np.nan
        return root @ root.T

    def predict(self, X: Any, *, offset: ArrayLike | None = None, interval: str = "mean") -> Interval:
        """Predict the mean of y for each row, with an interval at the summary's confidence level.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that the model's `predict` accepts. They must be in memory.
        offset : float or array, optional
            The offset of each row. It is required if the model was fitted with one.
        interval : {"mean", "observation"}, default="mean"
            "mean" gives a confidence interval for the mean. "observation" gives a prediction interval for a
            new value of y, and is only for linear models.

        Returns
        -------
        Interval
            A named tuple of the arrays `mean`, `low` and `high`. For a classifier, the mean is the
            probability of the second class. With more than two classes, each array has a column for each
            class.
        """
        is_for_mean = arguments.option("interval", interval, "mean", "observation") == "mean"
        if not is_for_mean and self._link != "identity":
            raise ValueError(
                "interval='observation' is only for linear models. Use interval='mean' with this model."
            )
        self._root()
        noise = 0.0 if is_for_mean else self.residual_std_error
        return intervals(self._model, self._findings, self._link, X, offset, self._quantile, noise)

    def __repr__(self) -> str:
        return self._report().text()

    def _repr_html_(self) -> str:
        return self._report().html()

    def _compare_with(self, reference: Any, classes: list[Any]) -> None:
        """Set the contrasts that compare every other class with the reference class."""
        if np.ndim(reference) or (reference is not None and reference not in classes):
            raise ValueError(f"reference must be one of the classes {listed(classes)}, not {reference!r}.")
        index = 0 if reference is None else classes.index(reference)
        against_first = np.eye(len(classes))[:, 1:]
        self._contrasts = np.delete(against_first - against_first[index], index, axis=0)
        baseline = classes.pop(index)
        self._title = f"Log-odds of {'each class' if classes[1:] else repr(classes[0])} against {baseline!r}"
        if classes[1:]:
            self.names = [(label, name) for label in classes for name in self.names]

    def _set_table(self) -> None:
        findings, contrasts = self._findings, self._contrasts
        errors = findings["errors"]
        is_unmeasured = findings.get("unmeasured", np.zeros(errors.shape, bool))[: len(errors)]
        is_left_out = (errors == 0) & ~is_unmeasured
        if not np.array_equal(np.abs(contrasts), np.eye(len(contrasts))):
            errors = np.linalg.norm(contrasts @ self._root()[: len(errors)], axis=2)
            is_unmeasured = is_unmeasured.any(axis=1, keepdims=True)
        self.coef = self._by_name(np.where(is_left_out, np.nan, findings["estimates"] @ contrasts.T))
        self.std_error = self._by_name(np.where(is_left_out | is_unmeasured, np.nan, errors))
        statistic = self.coef / self.std_error
        if self._link == "identity":
            self.t, self._quantile = statistic, -float(stdtrit(self._t_freedom, self._alpha / 2))
            self.p_value = 2 * stdtr(self._t_freedom, -np.abs(statistic))
        else:
            self.z, self._quantile = statistic, -float(ndtri(self._alpha / 2))
            self.p_value = 2 * ndtr(-np.abs(statistic))
        self.ci_low, self.ci_high = (self.coef + sign * self._quantile * self.std_error for sign in (-1, 1))
        if self._link != "identity":
            with np.errstate(over="ignore"):
                ratio, self.ratio_low, self.ratio_high = np.exp([self.coef, self.ci_low, self.ci_high])
            setattr(self, TERMS[self._link]._fields[1], ratio)

    def _set_tests(self) -> None:
        findings = self._findings
        self.log_likelihood: float = findings["log_likelihood"]
        self.null_log_likelihood: float = findings.get("null_log_likelihood", math.nan)
        self.aic: float = 2 * findings["freedom"] - 2 * self.log_likelihood
        null_freedom = findings.get("has_constant", True) * len(self._contrasts)
        tested = findings["freedom"] - null_freedom
        self._tested = tested = tested if tested > 0 and findings["C"] == math.inf else math.nan
        gain = float(np.maximum(self.log_likelihood - self.null_log_likelihood, 0))
        self.lr_statistic = math.nan if math.isnan(tested) else 2 * gain
        self.lr_p_value = float(chdtrc(tested, self.lr_statistic))
        if self._link == "identity":
            total, (squares, null_squares) = total_weight(findings), findings["squares"].tolist()
            variance = squares / (total - findings["freedom"])
            self.residual_std_error = math.sqrt(variance)
            self.r_squared = 1 - squares / null_squares
            self.adjusted_r_squared = 1 - variance / (null_squares / (total - null_freedom))
            self.f_statistic = findings.get("wald", max(null_squares - squares, 0) / variance) / tested
            self.f_p_value = float(fdtrc(tested, self._t_freedom, self.f_statistic))

    @property
    def _t_freedom(self) -> float:
        """The degrees of freedom of the t distribution."""
        clusters = self._findings.get("clusters")
        return clusters - 1 if clusters else total_weight(self._findings) - self._findings["freedom"]

    @property
    def _columns(self) -> dict[str, Floats]:
        return {field: getattr(self, field) for field in TERMS[self._link]._fields}

    def _by_name(self, values: Floats) -> Floats:
        """Reorder values from theta's layout, which has the intercept last, to the order of `names`."""
        rolled = np.roll(values, self._has_intercept, axis=0).swapaxes(0, 1)
        return rolled.reshape(len(self.names), *values.shape[2:])

    def _root(self) -> Floats:
        """A square root R of the covariance, which is R R'."""
        if "root" not in self._findings:
            raise ValueError("This model was saved without its covariance. Pass its data: summary(X, y).")
        return self._findings["root"]

    def _report(self) -> Report:
        heading = [
            f"{self._title}, from {self._findings['n_rows']:,} rows",
            f"Log-likelihood {self.log_likelihood:.4f}, AIC {self.aic:.4f}",
        ]
        if not math.isnan(self.lr_statistic):
            heading.append(
                f"Null log-likelihood {self.null_log_likelihood:.4f}, likelihood-ratio test "
                f"chi2({self._tested:g}) = {self.lr_statistic:#.5g}, p = {self.lr_p_value:#.3g}"
            )
        if self._link == "identity":
            test = f", F({self._tested:g}, {self._t_freedom:.10g}) = {self.f_statistic:#.5g}"
            heading.append(
                f"R squared {self.r_squared:.4f}, adjusted {self.adjusted_r_squared:.4f}, residual error "
                f"{self.residual_std_error:#.5g}"
                + ("" if math.isnan(self.f_statistic) else f"{test}, p = {self.f_p_value:#.3g}")
            )
        return Report(heading, table_rows(self.names, self._columns, self._alpha), self.notes)


class WithSummary:
    """Gives `summary` to a regressor whose loss is a negative log-likelihood."""

    _loss: str

    def summary(
        self,
        X: Any = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        alpha: float = 0.05,
        covariance: str | None = None,
        clusters: ArrayLike | None = None,
    ) -> Summary:
        """Return the coefficients with their standard errors, tests and confidence intervals.

        The table is computed at the exact optimum, whatever `tol` was. With an L2 penalty, it describes a
        Bayesian posterior instead of classical tests, and says so.

        Parameters
        ----------
        X, y, sample_weight, offset : optional
            The training data, in memory. You can leave it out only for the classical errors of a
            `LinearRegression` that was fitted in memory, with an intercept, no weights or bounds, and at most
            500 coefficients.
        alpha : float, default=0.05
            The significance level, so the confidence intervals have the coverage `1 - alpha`.
        covariance : {"classical", "robust"}, optional
            "robust" is the sandwich estimator that statsmodels calls HC1, which holds even if the variance of
            y is not what the model assumes. The default is "classical", or "robust" if `clusters` is given.
        clusters : array of shape (n_samples,), optional
            The group of each row. The standard errors then allow for any dependence within a group.

        Returns
        -------
        Summary
            The table. Print it, or read its columns as attributes.

        Raises
        ------
        ValueError
            If standard errors would have no meaning: with an L1 penalty, a coefficient at its bound, several
            outputs, an exact fit, or no finite optimum.
        """
        data = TrainingData(X, y, sample_weight, offset, clusters)
        return summary_of(self, EVERY_LOSS[self._loss].link, data, alpha, covariance)


def summary_of(
    model: Any, link: str, data: TrainingData, alpha: Any, covariance: Any, reference: Any = None
) -> Summary:
    check_is_fitted(model, "coef_")
    alpha = arguments.fraction("alpha", alpha)
    return Summary(model, findings_for(model, data, covariance), link, alpha, reference)


def _intercept_name(columns: list[str]) -> str:
    """The word "intercept", in as many brackets as it takes to differ from every column's name."""
    name = "intercept"
    while name in columns:
        name = f"({name})"
    return name
