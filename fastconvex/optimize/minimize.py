"""The entry point, which makes an oracle for its input and runs a method from each starting point."""

import reprlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .._kernels.arrays import Floats
from ..runtime import arguments
from ..runtime.progress import CountingBar
from .diagnosis import CALLBACK, diagnosis
from .history import History
from .options import Method, Options, Rate, checked_steps
from .oracles.function import Function, FunctionOracle
from .oracles.oracle import Evaluation, Oracle
from .run import Run
from .solution import HistoryEntry, Solution

if TYPE_CHECKING:
    from ..convexity.variable import Variable
    from ..objective import Objective

SPREADS = 0.5, 8.0  # the range of the random starts' standard deviations, relative to each entry's size


def minimize(
    function: "Function | Objective | str",
    x0: Any = None,
    *,
    gradient: Function | None = None,
    hessian: Function | None = None,
    bounds: Any = None,
    data: Any = None,
    variables: "Mapping[str, Variable] | None" = None,
    method: Method = "auto",
    learning_rate: Rate = "auto",
    momentum: float | None = None,
    batch_size: int | None = None,
    max_iter: int | None = None,
    tol: float = 1e-4,
    step_tol: float = 1e-6,
    gradient_tol: float = 1e-6,
    starts: int | Iterable[Any] = 1,
    random_state: Any = None,
    keep_iterates: bool = False,
    callback: Callable[[HistoryEntry], Any] | None = None,
    verbose: int = 0,
) -> Solution:
    """Minimise a function, a formula, an `Objective` or a mean over rows.

    A run that does not converge warns with scikit-learn's `ConvergenceWarning`, which says what to try.

    Parameters
    ----------
    function : callable, str or Objective
        What to minimise: a Python or Numba function of x that returns a number, a formula in the notation
        of `convexity.check`, or a training objective.
    x0 : number, array or dict, optional
        The starting point, which a function needs. It is optional for an `Objective` and for a formula.
        A formula's points are dicts by variable name.
    gradient, hessian : callable, optional
        The derivatives of a function, as functions of x. By default they are approximated by central
        differences.
    bounds : (low, high), optional
        Closed bounds on x. Each side is a number, an array like x, or None. SciPy's list of pairs and its
        `Bounds` are accepted too, and so is a dict of pairs by name for a formula. A starting point outside
        the bounds is moved to the nearest point inside.
    data : array or tuple of arrays, optional
        Minimise the mean over rows i of `function(x, data[0][i], data[1][i], ...)`. `gradient` takes the
        same arguments, and Numba compiles both.
    variables : dict of Variable, optional
        The shapes and bounds of a formula's variables.
    method : {"auto", "newton", "lbfgs", "gd", "nesterov", "adam", "sgd", "minibatch"}, default="auto"
        "auto" is BFGS, or Newton's method if `hessian` is given. It becomes "minibatch" if `batch_size` is
        given, and otherwise "gd" if `learning_rate` or `momentum` is. On an `Objective` with a built-in loss
        and no `bounds`, "auto" and "newton" run the estimators' own solvers.
    learning_rate : float, callable or "auto", default="auto"
        The step size. A callable is given the iteration number, which starts at 1. For "gd" and "nesterov",
        "auto" is a backtracking line search, so the value never rises. "sgd" and "minibatch" multiply the
        rate by the batch's mean gradient. For an `Objective`, that estimates the gradient of the objective
        divided by `C * n_samples`.
    momentum : float, optional
        The share of the last step that is added to the next. By default it grows towards 1 for "nesterov",
        is 0.9 for "adam", and is otherwise 0.
    batch_size : int, optional
        The number of rows for each step. The default is 32 for "minibatch", and all the rows for "adam".
    max_iter : int, optional
        The limit on iterations, which is 10,000 by default. With batches an iteration is an epoch, and the
        default is 1,000.
    tol : float, default=1e-4
        The relative distance from the minimum value that counts as converged. If no gap is proved, a search
        around the last point checks this, and the run continues if the search finds a lower point.
    step_tol, gradient_tol : float, default=1e-6
        "gd", "nesterov" and "adam" stop when the length of the step or of the gradient falls below these.
        Unless you have raised them, the run then continues if the value is not yet within `tol`.
    starts : int or list of points, default=1
        The number of runs, of which the best is returned. The first starts at `x0`, and the others at random
        points around it or inside the bounds. A list gives the starting points, in addition to any `x0`.
    random_state : int or Generator, optional
        The seed for the random starting points and for the order of the rows.
    keep_iterates : bool, default=False
        Whether to keep each iteration's `x` in `history`.
    callback : callable, optional
        A function that is called with each iteration's record, including its `x`. It ends the run by
        returning True.
    verbose : int, default=0
        A value above zero shows a progress bar.

    Returns
    -------
    Solution
        The result of the best run, with its point `x`, its `value`, and the `reason` why it ended.

    Examples
    --------
    >>> import fastconvex as fc
    >>> found = fc.minimize(lambda x: (x - 3) ** 2 + 1, x0=0.0)
    >>> print(round(found.x, 3), found.converged)
    3.0 True
    """
    steps = checked_steps(method, learning_rate, momentum, batch_size)
    for name, given in ("gradient", gradient), ("hessian", hessian), ("callback", callback):
        if given is not None and not callable(given):
            raise ValueError(f"{name} must be a function, not {reprlib.repr(given)}.")
    options = Options(
        *steps,
        arguments.count("max_iter", (1000 if steps[-1] else 10_000) if max_iter is None else max_iter),
        arguments.number("tol", tol, 0),
        arguments.number("step_tol", step_tol, 0),
        arguments.number("gradient_tol", gradient_tol, 0),
        arguments.flag("keep_iterates", keep_iterates),
        callback,
        arguments.count("verbose", verbose) > 0,
    )
    if not isinstance(starts, Integral):
        if isinstance(starts, str | dict) or not np.iterable(starts) or not (listed := list(starts)):
            raise ValueError(f"starts must be a whole number or a list of points, not {starts!r}.")
        starts = listed
    random = np.random.default_rng(random_state)
    with np.errstate(all="ignore"):  # trial points may overflow, and whatever is kept is checked
        example = starts[0] if x0 is None and isinstance(starts, list) else x0
        oracle = _oracle(
            function, example, bounds, gradient=gradient, hessian=hessian, data=data, variables=variables
        )
        points = _starting_points(oracle, x0, starts, random)
        if getattr(function, "_has_proof", False) and bounds is None and options.method in ("auto", "newton"):
            from .certified import certified_run

            objective = cast("Objective", function)
            xs = [None if example is None and point is points[0] else point.x for point in points]
            with _bar(options) as bar:
                runs = [certified_run(objective, x, History(oracle, options, bar)) for x in xs]
        else:
            bound = oracle.lower_bound(options.tol)
            runs = [_run(oracle, options, point, bound, random) for point in points]
    return _best(runs, oracle)


def _oracle(function: Any, x0: Any, bounds: Any, **given: Any) -> Oracle:
    """Oracles are imported lazily, so that a plain function loads neither Numba nor scikit-learn."""

    def only(kind: str, *names: str) -> list[Any]:
        if others := [name for name, value in given.items() if value is not None and name not in names]:
            raise ValueError(f"{others[0]}= does not apply to {kind}.")
        return [given[name] for name in names]

    if isinstance(function, str):
        from .oracles.formula import FormulaOracle

        (variables,) = only("a formula", "variables")
        return _confined(FormulaOracle(function, variables, bounds), bounds)
    if callable(function) and given["data"] is None:
        gradient, hessian = only("a function", "gradient", "hessian")
        return FunctionOracle(function, gradient, hessian, x0, bounds)
    if callable(function):
        from .oracles.finite_sum import FiniteSumOracle

        gradient, data = only("a mean over data", "gradient", "data")
        return FiniteSumOracle(function, gradient, data, x0, bounds)
    from ..objective import Objective
    from .oracles.objective import ObjectiveOracle

    if not isinstance(function, Objective):
        raise ValueError(f"minimize takes a function, a formula or an Objective, not {function!r}.")
    only("an Objective")
    return _confined(ObjectiveOracle(function), bounds)


def _confined(oracle: Oracle, bounds: Any) -> Oracle:
    oracle.confine(bounds, oracle.flat(None))
    return oracle


def _run(
    oracle: Oracle, options: Options, start: Evaluation, bound: float, random: np.random.Generator
) -> Solution:
    with _bar(options) as bar:
        run = Run(history := History(oracle, options, bar, bound), start, random)
    converged, reason = diagnosis(run)
    is_global = converged and run.is_global
    x, value = oracle.shown(run.last.x), run.last.value
    return Solution(
        x, value, history.gap(value), converged, reason, history.n_iter, is_global, history.iterates
    )


def _bar(options: Options) -> CountingBar:
    return CountingBar(options.max_iter, "epoch" if options.is_stochastic else "iteration", options.verbose)


def _best(runs: list[Solution], oracle: Oracle) -> Solution:
    runs = sorted(runs, key=lambda run: run.value)
    best = replace(runs[0], runs=runs)
    if not best.converged and best.reason != CALLBACK:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(f"minimize did not converge. {best.reason}", ConvergenceWarning, stacklevel=3)
    if best.converged and len(runs) == 1 and oracle.is_convex is False:
        doubt = "The function is not proved convex, so this may be only a local minimum: try starts=20."
        return replace(best, reason=f"{best.reason} {doubt}")
    return best


def _starting_points(oracle: Oracle, x0: Any, starts: Any, random: np.random.Generator) -> list[Evaluation]:
    if isinstance(starts, list):
        return [_checked(oracle, given) for given in ([] if x0 is None else [x0]) + starts]
    first = _checked(oracle, x0)
    spreads = np.geomspace(*SPREADS, arguments.count("starts", starts, 1) - 1)
    drawn = (_drawn(oracle, first.x, spread, random) for spread in spreads)
    return [first, *(next((point for point in tries if point.is_finite), first) for tries in drawn)]


def _checked(oracle: Oracle, given: Any) -> Evaluation:
    point = oracle.at(np.clip(oracle.flat(given), *oracle.bounds))
    if not point.is_finite:
        what = "gradient" if np.isfinite(point.value) else "function"
        raise ValueError(f"The {what} is NaN or infinite at the starting point {oracle.shown(point.x)!r}.")
    return point


def _drawn(
    oracle: Oracle, centre: Floats, spread: float, random: np.random.Generator
) -> Iterator[Evaluation]:
    """Random points, ever nearer to the centre. An entry with two bounds is uniform, and others normal."""
    low, high = oracle.low, oracle.high
    for share in 0.8 ** np.arange(60):
        x = centre + spread * np.maximum(np.abs(centre), 1) * random.normal(size=len(centre))
        x = np.where(x < low, 2 * low - x, np.where(x > high, 2 * high - x, x))
        x = np.where(np.isfinite(high - low), low + (high - low) * random.random(len(x)), x)
        yield oracle.at(np.clip(centre + share * (x - centre), low, high))
