"""Membership against each set's definition, proofs by construction, and segments that leave a set."""

import math

import numpy as np
import pytest
from declaring import declare
from numpy.linalg import norm

from fastconvex.convexity import (
    AffineImage,
    AffinePreimage,
    Ball,
    Box,
    Halfspace,
    Hyperplane,
    Intersection,
    LineSegment,
    Polyhedron,
    Sublevel,
    Union,
    check_set,
)

SHEAR, FLATTEN = np.array([[2, 1], [0, 1]]), np.array([[1, 0, 1], [0, 1, 1]])
CONVEX = [
    (Halfspace([1, -2], 0.5), lambda x: x[0] - 2 * x[1] <= 0.5),
    (Box([-1, -np.inf], 1), lambda x: x[0] >= -1 and max(x) <= 1),
    *[(Ball([1, 0], 1.5, p), lambda x, p=p: norm(x - [1, 0], p) <= 1.5) for p in (1, 2, 3.5, np.inf)],
    (Polyhedron([[-1, 0], [0, -1], [1, 1]], [1, 1, 1]), lambda x: min(x) >= -1 and sum(x) <= 1),
    (Sublevel("y**2 - x", 0.5), lambda x: x[1] ** 2 - x[0] <= 0.5),
    (Sublevel("-x*y", -0.5, declare("x>0 y>0")), lambda x: min(x) > 0 and x[0] * x[1] >= 0.5),
    (Sublevel(lambda p: np.sqrt(norm(p, 1)), 1.2, declare("p=2")), lambda x: norm(x, 1) <= 1.44),
    (Sublevel("x**2 + y**2 <= 2"), lambda x: x @ x <= 2),
    (Sublevel("y > exp(x) - 1"), lambda x: x[1] > np.exp(x[0]) - 1),
    (Sublevel(lambda x, y: 1 - y >= abs(x)), lambda x: abs(x[0]) + x[1] <= 1),
    (Sublevel(lambda x, y: not x * x > y), lambda x: x[0] ** 2 <= x[1]),
    (Sublevel("x**2 + y**2", 3) & Sublevel("y - x"), lambda x: x @ x <= 3 and x[1] <= x[0]),
    (AffineImage(Ball([0, 0]), SHEAR, [1, 0]), lambda x: norm(np.linalg.solve(SHEAR, x - [1, 0])) <= 1),
    (AffineImage(Ball([0, 0, 0]), FLATTEN), lambda x: x @ np.linalg.solve(FLATTEN @ FLATTEN.T, x) <= 1),
    (AffineImage(Ball([0, 0, 0], norm=1), FLATTEN), lambda x: max(*abs(x), abs(x[0] - x[1])) <= 1),
    (AffinePreimage(Ball([0, 0], 2), SHEAR, [1, 0]), lambda x: norm(SHEAR @ x + [1, 0]) <= 2),
]


@pytest.mark.parametrize(("members", "definition"), CONVEX, ids=[repr(each) for each, _ in CONVEX])
def test_a_set_holds_what_its_definition_says_and_is_proved(members, definition):
    points = np.random.default_rng(0).uniform(-2, 2, (60, 2))
    expected = [bool(definition(point)) for point in points]
    assert 3 < sum(expected) < 57
    assert [members.contains(point) for point in points] == expected
    verdict = check_set(members)
    assert (verdict.is_convex, verdict.not_convex) == (True, None)
    assert verdict.proof[-1].startswith(f"{members!r} is convex: ")


def test_a_hyperplane_allows_for_rounding():
    plane = Hyperplane([1, 1, 1], 0.6)
    assert [0.1, 0.2, 0.3] in plane
    assert [0.1, 0.2, 0.300001] not in plane
    assert plane.contains([0.1, 0.2, 0.300001], tol=1e-5)
    assert check_set(plane & Box(0, [1, 1, 1])).is_convex


def test_a_sublevel_set_takes_points_by_name():
    members = Sublevel("norm(v) - t", 0, declare("v=2"))
    assert members.contains({"v": [3, 4], "t": 5})
    assert not members.contains({"v": [3, 4], "t": 4.9})


@pytest.mark.parametrize(
    "members",
    [
        Ball([0, 0]) | Ball([3, 0]),
        Ball([0, 0]) | Ball([0.1, 0]),
        Ball(np.zeros(10)) | Ball(np.full(10, 0.3)),
        Ball([1000, 1000], 0.01) | Ball([1000, 1001], 0.01),
        Box([0, 0], [1, 1]) | Box([1, 0], [2, 1.01]),
        Hyperplane([1, 0], 0) | Hyperplane([0, 1], 0),
        Ball([0, 0], 2) & (Halfspace([1, 0], -1) | Halfspace([0, 1], -1)),
        AffineImage(Ball([0, 0]) | Ball([3, 0]), SHEAR),
        AffinePreimage(Ball([0, 0]) | Ball([9, 0]), FLATTEN),
    ],
    ids=repr,
)
def test_a_segment_leaves_a_union(members):
    verdict = check_set(members, seconds=10)
    a, b = verdict.not_convex
    assert verdict.is_convex is False
    assert [a in members, b in members, (a + b) / 2 in members] == [True, True, False]


@pytest.mark.parametrize(
    "definition",
    [
        lambda x, y: 1 < x * x + y * y < 4,
        lambda x, y: (x > 0) | (y > 0),
        lambda x, y: x * x + y * y < 1 or (x - 0.5) ** 2 + y * y < 1,
        lambda x, y: y > math.atan(x),
    ],
)
def test_a_segment_leaves_a_membership_function(definition):
    a, b = check_set(definition, seconds=10).not_convex
    middle = {name: (a[name] + b[name]) / 2 for name in a}
    assert [definition(**point) for point in (a, b, middle)] == [True, True, False]


@pytest.mark.parametrize(
    "ring",
    [
        "abs(x**2 + y**2 - 2.5) <= 1.5",
        "abs(x**2 + y**2 - 2.5) < 1.5",
        lambda x, y: 1 < x * x + y * y < 4,
        lambda x, y: (x * x + y * y > 1) & (x * x + y * y < 4),
        lambda x, y: math.atan(abs(x * x + y * y - 2.5)) < math.atan(1.5),
    ],
)
def test_an_inequality_gives_the_points_at_which_it_is_true(ring):
    members = Sublevel(ring)
    assert [[x, 0] in members for x in (0, 1.5, 3)] == [False, True, False]
    a, b = (np.array([end["x"], end["y"]]) for end in check_set(members, seconds=10).not_convex)
    assert norm((a + b) / 2) <= 1 <= min(norm(a), norm(b)) + 1e-12


@pytest.mark.parametrize(
    ("members", "box", "is_convex"),
    [
        ("x**2 + y**2 <= 1", "", True),
        ("x**2 + y**2 == 1", "", False),
        ("1 < x**2 + y**2 < 4", "", False),
        ("x > 0 or y > 0", "", False),
        ("x != 0", "", False),
        (["(x > 1)or(x < -1)", "x < 0"], "", True),
        (["x >= 0", "y >= 0", "x*y >= 1"], "", True),
        ("x*y >= 1", "", False),
        ("x**2 <= y**2 and y >= 0", "", True),
        ("x**2 <= y**2", "", False),
        ("log(x) + log(y) >= 0", "", True),
        ("x >= 0 and sum(x) == 1", "x=3", True),
        ("norm(x) <= t", "x=2", True),
        ("lambda_min(X) >= 0", "X=2x2", True),
        (lambda x, y: x > 0 and y > 0 and x * y > 1, "", True),
        (lambda x, y: x >= 0 and y >= 0 and math.sqrt(x * y) >= 1, "", True),
        (lambda x: np.all(x >= 0) & (x @ x <= 1), "x=2", True),
    ],
)
def test_inequalities_are_checked_as_sets(members, box, is_convex):
    assert check_set(members, declare(box), seconds=10).is_convex is is_convex


def test_a_line_segment_holds_the_points_between_its_ends():
    segment = LineSegment([0.1, 0], [1, 0.3])
    points = [0.1, 0], [0.4, 0.1], [1, 0.3], [1.3, 0.4], [0.4, 0.2]
    assert [point in segment for point in points] == [True, True, True, False, False]
    assert check_set(segment).is_convex
    assert check_set(segment | LineSegment([0.1, 0], [0, 1]), seconds=10).is_convex is False


def test_comparisons_inside_a_constraint_are_joined_entry_by_entry():
    x = declare("x=2")
    assert [0.5, 3] in Sublevel("sum((x > 0) & (x < 1)) >= 1", variables=x)
    assert [0.5, 3] in Sublevel("(0 < x < 1) | (x > 2)", variables=x)
    assert [0.5, 3] not in Sublevel("sum(0 < x < 1)", 0.5, x)
    assert [0.5, 0.5, 1, 1, 1] in Sublevel("0 < x < 1 and y > 0", variables=declare("x=2 y=3"))


def test_only_a_strict_inequality_leaves_out_its_boundary():
    assert [0.1, 0.2] in Sublevel("x + y <= 0.3")
    assert [-5] not in Sublevel("maximum(x, 0) > 0")


def test_a_sublevel_set_that_is_not_convex():
    a, b = check_set(Sublevel("x*y", 1)).not_convex
    assert max(a["x"] * a["y"], b["x"] * b["y"]) <= 1 < (a["x"] + b["x"]) * (a["y"] + b["y"]) / 4


@pytest.mark.parametrize(
    "members",
    [
        Ball([0, 0]) | Ball([0, 0], 2),
        Box([0, 0], [0.3, 1]) | Box([0.3, 0], [2, 1]),
        Halfspace([0.1, 0.7], 0.3) | Halfspace([-0.1, -0.7], -0.3),
        "x < 1 or x < 2",
        lambda x, y: math.atan(0.1 * x + 0.7 * y) <= 0.3,
    ],
)
def test_a_convex_set_with_no_proof_is_not_refuted(members):
    verdict = check_set(members, seconds=0.4)
    assert (verdict.is_convex, verdict.not_convex) == (None, None)
    assert str(verdict).splitlines()[0].endswith("is unknown.")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Halfspace([0, 0], 1), "all zeros"),
        (lambda: Hyperplane([1, np.nan], 1), "NaN"),
        (lambda: Box([0, 2], [1, 1]), "position 1"),
        (lambda: LineSegment([0, 0], [1]), "b has 1"),
        (lambda: check_set("a*x <= 1", declare("?a")), "Only convexity.check"),
        (lambda: Ball([0], -1), "radius"),
        (lambda: Ball([0], norm=0.5), "use Sublevel"),
        (lambda: Polyhedron([[1, 0]], [1, 2]), "1 rows"),
        (lambda: Ball([0]) & Ball([0, 0]), "dimensions differ"),
        (lambda: Sublevel("x + y") & Sublevel("x + z"), "variables differ"),
        (lambda: Sublevel("log(x)"), "Require x > 0"),
        (lambda: Sublevel("x <= 1", 2), "takes no level"),
        (lambda: AffineImage(Ball([0, 0]), FLATTEN), "2 columns"),
        (lambda: Ball([0, 0]).contains([1, 2, 3]), "2 entries"),
        (lambda: Intersection(*(Ball([k]) | Ball([-k]) for k in range(10))), "1,000 parts"),
        (Union, "one or more sets"),
        (lambda: check_set("x**2"), "use Sublevel"),
    ],
)
def test_errors_name_their_cause(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
