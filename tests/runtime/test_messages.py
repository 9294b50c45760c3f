"""A warning points at the user's line."""

import pytest

import fastconvex as fc
from fastconvex.runtime.messages import warn

SOURCE = """
from contextlib import contextmanager

@contextmanager
def warning_at_the_end():
    yield
    warn("late")

def call():
    with warning_at_the_end():
        pass
"""


def test_a_warning_from_a_context_manager_names_the_callers_file():
    exec(compile(SOURCE, fc.__file__, "exec"), in_the_package := {"warn": warn})
    with pytest.warns(UserWarning, match="late") as caught:
        in_the_package["call"]()
    assert caught[0].filename == __file__
