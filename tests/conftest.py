import itertools
import os

import numpy as np
import pytest
from counting_clock import CountingClock
from in_blocks import SMALL_BLOCKS, SMALL_SAMPLE, as_stream

from fastconvex._kernels import native
from fastconvex.convexity import limits
from fastconvex.solvers import table


@pytest.fixture(autouse=True, scope="session")
def counting_clock():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "time", CountingClock())
        yield


@pytest.fixture(params=native.simd_levels())
def simd_level(request):
    """Runs a test once at each level that this CPU has."""
    usual = native.simd_level()
    native.force_simd_level(request.param)
    yield request.param
    native.force_simd_level(usual)


@pytest.fixture
def small_sample(monkeypatch):
    """Makes a few hundred rows more than a fit may hold, so that CVXPY can check the blockwise solvers."""
    for name, value in SMALL_SAMPLE.items():
        monkeypatch.setattr(name, value)


@pytest.fixture
def streamed(small_sample, monkeypatch, tmp_path):
    """Turns arrays into a stream of small blocks."""
    for name, value in SMALL_BLOCKS.items():
        monkeypatch.setattr(name, value)
    paths = (tmp_path / f"rows-{number}.npz" for number in itertools.count())
    return lambda X, y: as_stream(X, y, next(paths))


@pytest.fixture
def without_solver(monkeypatch):
    def remove(name):
        assert name in [solver.name for solver in table.SOLVERS]
        monkeypatch.setattr(table, "SOLVERS", [solver for solver in table.SOLVERS if solver.name != name])

    return remove


def pytest_runtest_setup():
    np.random.seed(0)  # noqa: NPY002  (estimators with random_state=None draw from this generator)


def pytest_configure(config):
    os.environ["MPLBACKEND"] = "agg"  # on a desktop, pictures would open windows
    # Small random classes often overlap that much. The tests of this warning ask for it by name.
    config.addinivalue_line("filterwarnings", "ignore:.*optimum at w = 0:UserWarning")
