"""What a formula may not hold, the limits, and formulas that are undefined somewhere."""

import numpy as np
import pytest
from declaring import declare

import fastconvex as fc
from fastconvex.convexity import FormulaError, UndefinedError, check


@pytest.mark.parametrize(
    ("text", "box", "message"),
    [
        ("x^2", "", r"Did you mean x\*\*2"),
        ("ln(x)", "", "Did you mean log"),
        ("|x|", "", r"abs\(x\)"),
        ("2x", "", "Python's notation"),
        ("  ", "", "empty"),
        ("x", "x=3", r"shape \(3,\).*sum\(\)"),
        ("x[0]", "", "Declare the variable with a shape"),
        ("x[3]", "x=3", "out of bounds"),
        ("sum(x + y)", "x=2 y=3", "broadcast"),
        ("x @ y", "x=2 y=3", "matrix product"),
        ("log(x, 2)", "x>0", "called wrongly"),
        ("norm(X, 3)", "X=2x2", "order"),
        ("trace(x)", "x=2", "needs a matrix"),
        ("trace(A.T @ X)", "", r"fc\.Parameter\(\(2, 3\)\)"),
        ("log_det(X)", "X=2x3", "log_det needs a square matrix"),
        ("lambda_max(array([[1, 2], [3, 4]]))*x", "", "symmetric"),
        ("sum_largest(x, 4)", "x=3", "from 1 to 3"),
        ("det(X)", "X=8x8", "Use log_det"),
        ("huber(x, -1)", "", "needs -1 >= 0"),
        ("1e999*x", "", "range of a float"),
        ("9**9**9", "", "exponent is larger"),
        ("x**1001", "", "exponent is larger"),
        ("((x**1000)**1000)**1000", "", "Exponents multiply"),
        ("1e308**1000*x", "", "16,000 bits"),
        ("sum(x)", "x=1001", "limit is 1,000"),
        ("sum(x[:, None]*x)", "x=1000", "100,000 terms"),
        pytest.param("x+" * 50_001, "", "characters", id="long"),
        pytest.param("sin(" * 101 + "x" + ")" * 101, "", "nested", id="deep calls"),
        pytest.param("(" * 500 + "x" + ")" * 500, "", "nested", id="deep brackets"),
        pytest.param("-" * 50_000 + "x", "", "nested", id="deep signs"),
    ],
)
def test_errors_name_their_cause(text, box, message):
    with pytest.raises(FormulaError, match=message):
        check(text, declare(box))


@pytest.mark.parametrize(
    "text",
    [
        "open('made', 'w')",
        "__import__('pathlib').Path('made').touch()",
        "np.save('made', x)",
        "x.__class__",
        "(lambda: x)()",
        "sum([x for x in y])",
        "(y := x)",
        "f'{x}'",
        "exp(*x)",
        "exp(**x)",
        "x % 2",
        "1j*x",
        "True",
    ],
)
def test_nothing_off_the_list_is_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FormulaError):
        check(text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "box", "function", "mended"),
    [
        ("log(x**2)", "", lambda x: np.log(x**2), "x>0"),
        ("x/x", "", lambda x: x / x, "x>0"),
        ("sqrt(x**2 - 1)", "", lambda x: np.sqrt(x**2 - 1), "x>1"),
        ("1/(1 - x**2)", "", lambda x: 1 / (1 - x**2), "-1<x<1"),
        ("1/(x - 2.5)", "x>0", lambda x: 1 / (x - 2.5), "0<x<2.5"),
        ("1/sum(x)", "x=3", lambda x: 1 / x.sum(), "x=3 x>0"),
        ("sqrt(-x*y)", "", lambda x, y: np.sqrt(-x * y), "x>0 y<0"),
    ],
)
def test_an_undefined_formula_gets_a_point_and_bounds(text, box, function, mended):
    with pytest.raises(UndefinedError, match=r"undefined at x = .* needs .* Require") as caught:
        check(text, declare(box))
    with np.errstate(all="ignore"):
        assert not np.isfinite(function(*map(np.asarray, caught.value.point.values())))
    assert caught.value.bounds == declare(mended)
    assert check(text, caught.value.bounds).curvature != "unknown"


def test_a_pole_that_no_float_reaches_is_found():
    with pytest.raises(UndefinedError, match=r"near x = 1\.41421356"):
        check("1/(x**2 - 2)", declare("x>0"))


@pytest.mark.parametrize("text", ["x + 1/0", "x + log(-1)", "x + (-8)**(1/3)"])
def test_an_undefined_constant_is_named(text):
    with pytest.raises(UndefinedError, match="undefined everywhere"):
        check(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"low": 1, "high": 1}, "strictly between"),
        ({"low": np.nan}, "one number"),
        ({"high": [1, 2]}, "one number"),
        ({"shape": (2, 2, 2)}, "shape"),
        ({"shape": 0}, "shape"),
    ],
)
def test_bad_variables(options, message):
    with pytest.raises(ValueError, match=message):
        fc.Variable(**options)


def test_bad_arguments():
    with pytest.raises(TypeError, match=r"fc\.Variable"):
        check("x", {"x": (0, 1)})
    with pytest.raises(TypeError, match="a formula, a function"):
        check(3)
    with pytest.raises(ValueError, match="seconds"):
        check("x", seconds=0)


@pytest.mark.parametrize(
    ("box", "curvature"), [("x>1e308", "convex"), ("x<-1e308", "concave"), ("-1e-320<x<1e-320", "neither")]
)
def test_boxes_at_the_ends_of_the_floats(box, curvature):
    assert check("x**3", declare(box)).curvature == curvature
