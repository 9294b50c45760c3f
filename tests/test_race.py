"""The race's referee is right, and the race runs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from benchmarks.race import referee
from benchmarks.race.libraries import our_model
from benchmarks.suite import synthetic
from benchmarks.suite.passes import passes_of_fit


@pytest.mark.parametrize(
    ("task", "classes"), [("logistic", 2), ("l1", 2), ("softmax", 3), ("hinge", 2), ("squared-hinge", 3)]
)
def test_the_referee_agrees_with_a_fit(task, classes):
    X, y = synthetic.raw_table(300, 4, classes)
    model = our_model(task, 0.5).fit(X, y)
    assert referee.objective(task, 0.5, X, y, model, False) == pytest.approx(model.objective_, rel=1e-10)


def test_a_penalised_intercept_is_judged_on_its_own_problem():
    X, y = synthetic.scaled_table(100, 3)
    peer = LinearSVC(tol=1e-10).fit(X + 2, y)
    own = referee.objective("squared-hinge", 1, X + 2, y, peer, True)
    assert referee.optimum("squared-hinge", 1, X + 2, y, True) == pytest.approx(own, rel=2e-6)
    assert referee.optimum("squared-hinge", 1, X + 2, y, False) < 0.999 * own


def test_every_iteration_counts_as_a_pass():
    model = our_model("logistic", 1)
    passes = passes_of_fit(model, *synthetic.text(3000, 4000))
    assert len(model.history_) <= passes <= 4 * len(model.history_) + 10


def test_the_race_prints_a_table_and_draws_it(tmp_path):
    X, y = synthetic.raw_table(500, 5)
    np.savez(tmp_path / "flights.npz", X=X, y=y)
    command = ["-m", "benchmarks.race", "logistic/fl*", "--data", tmp_path, "--chart", tmp_path / "race.svg"]
    table = subprocess.check_output([sys.executable, *command], cwd=Path(__file__).parent.parent, text=True)
    assert "sklearn newton-cholesky" in table.splitlines()[2]
    assert "logistic/flights" in (tmp_path / "race.svg").read_text("utf-8")
