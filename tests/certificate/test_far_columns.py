"""Columns near 1e9 cancel nine digits of every score, which plain doubles would lose from the proof."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from reference import exact_scores, objective
from samples import table

import fastconvex as fc
from fastconvex._kernels import native


def rational_scores(X, coef, intercept):
    rational = np.vectorize(Fraction, otypes=[object])
    return (rational(X) @ rational(coef).T + rational(intercept)).astype(float)


@pytest.mark.parametrize("outputs", [1, 3])
def test_intercepts_are_shifted_without_cancellation(outputs):
    random = np.random.default_rng(0)
    shift, coef = 1e9 * random.normal(size=40), random.normal(size=(outputs, 40))
    intercept = random.normal(size=outputs) - coef @ shift
    expected, theta = rational_scores(shift[None], coef, intercept), np.vstack([coef.T, intercept]).copy()
    assert abs(coef @ shift + intercept - expected).max() > 1e-8
    native.shift_intercepts(shift, theta)
    assert abs(theta[-1] - expected).max() < 1e-13
    for store in np.asarray, sp.csr_array:
        assert (exact_scores(store(shift[None]), coef, intercept) == expected).all()


@pytest.mark.usefixtures("simd_level")
def test_column_totals_keep_what_large_terms_hide():
    terms, totals = np.array([[1e30, 1.0, -1e30, 0.5] * 25]).T, np.empty(1)
    native.column_totals(terms, totals)
    assert totals[0] == 37.5


@pytest.mark.parametrize("seed", range(3))
def test_the_gap_covers_the_excess_of_the_returned_model(seed):
    """The hinge feels an error in the intercept to first order, where a smooth loss would hide it."""
    X, y = table(200, 20)
    offset = 1e9 * np.random.default_rng(seed).uniform(1, 2, 20)
    far = X + offset
    near = far - offset
    fitted, best = fc.LinearSVM(tol=1e-7).fit(far, y), fc.LinearSVM(tol=1e-11).fit(near, y)
    reached, optimum = objective(fitted, far, y), objective(best, near, y)
    assert fitted.objective_ == pytest.approx(reached, rel=1e-12)
    assert reached - optimum <= (fitted.gap_ + 1e-12) * optimum
