"""What `verbose` shows in a terminal, a pipe and a notebook."""

import io
import os
import re
import subprocess
import sys
import threading
from contextlib import redirect_stderr, suppress

import pytest
from samples import table
from scipy.optimize import rosen

import fastconvex as fc
from fastconvex.runtime.progress import Bar
from fastconvex.runtime.workers import Workers

SCRIPT = """
import multiprocessing, sys, threading, fastconvex as fc
model = fc.LogisticRegression(verbose={}).fit([[0.0], [1.0], [2.0], [3.0]], [0, 1, 0, 1])
multiprocessing.set_start_method("spawn")
print(f"{{model.gap_:.1e}}", "tqdm" in sys.modules, threading.active_count())
"""


class Notebook(io.TextIOBase):
    """As ipykernel's stderr: a text stream that is neither a terminal nor a file."""

    text = ""

    def write(self, text):
        self.text += text

    @property
    def last_frames(self):
        return [line.split("\r")[-1] for line in self.text.split("\n")[:-1]]


def in_a_terminal(verbose, size=(24, 80)):
    termios = pytest.importorskip("termios")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, size)
    out = subprocess.check_output([sys.executable, "-c", SCRIPT.format(verbose)], stderr=terminal, text=True)
    shown = b""
    os.set_blocking(screen, False)
    with suppress(BlockingIOError):
        while True:
            shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    return out.split(), shown.decode()


@pytest.mark.parametrize("size", [(24, 80), (0, 0)])
def test_a_terminal_shows_the_gap_and_the_process_is_left_as_it_was(size):
    (gap, _, threads), shown = in_a_terminal(1, size)
    assert f"gap <= {gap}" in shown.rstrip().split("\r")[-1]
    assert threads == "1"


def test_without_verbose_nothing_is_drawn_or_imported():
    (_, is_imported, _), shown = in_a_terminal(0)
    assert (is_imported, shown) == ("False", "")


def test_a_pipe_gets_nothing():
    ended = subprocess.run([sys.executable, "-c", SCRIPT.format(1)], capture_output=True, check=True)
    assert (ended.stdout.split()[1], ended.stderr) == (b"False", b"")


@pytest.mark.parametrize(
    ("run", "status"),
    [
        (lambda: fc.LinearSVM(verbose=1, n_jobs=3).fit(*table(classes=4)), r"iteration \d+, gap <= "),
        (lambda: fc.OneVsOneClassifier(fc.LinearSVM(), verbose=1).fit(*table(classes=3)), "model ./3, gap"),
        (lambda: fc.SGDClassifier(verbose=1, max_iter=3, tol=None).fit(*table()), "epoch 3, objective "),
        (lambda: fc.minimize(rosen, [0, 0], callback=lambda r: r.iteration == 3, verbose=1), "iteration 3"),
    ],
    ids=["fit", "wrapper", "sgd", "minimize"],
)
def test_a_notebook_gets_one_bar(run, status):
    with redirect_stderr(Notebook()) as notebook:
        run()
    (frame,) = notebook.last_frames
    assert re.match(f"100%.*{status}", frame)


@pytest.mark.filterwarnings("ignore:.*edge of the grid")
def test_a_search_shows_the_fold_and_C():
    with redirect_stderr(Notebook()) as notebook:
        model = fc.LogisticRegressionCV(Cs=[0.01, 0.25], cv=3, verbose=1, n_jobs=1).fit(*table())
    assert f"fold 3/3, C=0.25, gap <= {model.gaps_[2, 0, 1]:.1e}" in notebook.last_frames[0]


def test_threads_lose_none_of_the_work_and_a_failure_leaves_the_bar_unfinished():
    threads = set(threading.enumerate())
    with redirect_stderr(Notebook()) as notebook, suppress(KeyboardInterrupt), Bar(8000, True) as bar:
        with Workers(4) as workers:
            workers.map(lambda _: [bar.advance(1, "working") for _ in range(1000)], range(4))
        raise KeyboardInterrupt
    assert notebook.last_frames[0].startswith(" 50%")
    assert set(threading.enumerate()) <= threads
