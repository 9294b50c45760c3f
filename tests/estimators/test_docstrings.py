"""The estimators' docstrings are their API pages, so they must cover every argument and attribute."""

import inspect
import re

import pytest
from samples import table
from sklearn.base import BaseEstimator

import fastconvex as fc

ESTIMATORS = [
    kind
    for name in fc.__all__
    if name[0].isupper() and inspect.isclass(kind := getattr(fc, name)) and issubclass(kind, BaseEstimator)
]


def entries(documented, section):
    """The names that a section of a NumPy-style docstring describes."""
    found = re.search(
        rf"^{section}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(documented), re.MULTILINE | re.DOTALL
    )
    heads = re.findall(r"^(\S[^:\n]*).*\n {4}\S", found[1] if found else "", re.MULTILINE)
    return {name for head in heads for name in re.findall(r"\w+", head)}


@pytest.mark.parametrize("kind", ESTIMATORS, ids=lambda kind: kind.__name__)
def test_every_argument_is_described(kind):
    assert entries(kind, "Parameters") == set(inspect.signature(kind).parameters)
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if name[0] != "_" and method.__module__.startswith("fastconvex."):
            assert entries(method, "Parameters") == set(inspect.signature(method).parameters) - {"self"}, name


@pytest.mark.filterwarnings("ignore:.*edge of the grid")
@pytest.mark.parametrize("kind", ESTIMATORS, ids=lambda kind: kind.__name__)
def test_every_fitted_attribute_is_described(kind):
    model = kind(fc.LinearSVC()) if "estimator" in inspect.signature(kind).parameters else kind()
    fitted = {name for name in vars(model.fit(*table(60, 2))) if name[0] != "_" and name[-1] == "_"}
    assert fitted <= entries(kind, "Attributes")
