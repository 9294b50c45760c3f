"""Row counters are no features, while measurements and categories that recur are."""

import numpy as np
import pandas as pd
import pytest

import fastconvex as fc
from fastconvex.io.tables.columns import inference, serial_numbers

pytestmark = pytest.mark.filterwarnings("ignore:(read_table|stream) ")

RANDOM = np.random.default_rng(5)
COUNTER = np.arange(1, 151)


@pytest.fixture
def features(tmp_path):
    """What becomes of a column, which has a part in each file."""

    def written_and_read(*parts, name="v", **options):
        for number, part in enumerate(parts):
            rows = np.arange(len(part))
            frame = pd.DataFrame({name: part, "other": rows % 3, "y": rows % 2})
            frame.to_csv(tmp_path / f"{number:02}.csv", index=False)
        return fc.read_table(sorted(tmp_path.iterdir()), "y", **options).feature_names[:-1]

    return written_and_read


SERIALS = {
    "gaps": [np.delete(COUNTER, [3, 40, 41, 99])],
    "offset": [COUNTER + 7_000_000],
    "descending": [COUNTER[::-1]],
    "shuffled": [RANDOM.permutation(COUNTER)],
    "sampled": [RANDOM.choice(600, 150, replace=False)],
    "long steps": [RANDOM.integers(1, 25, 150).cumsum()],
    "steps of 100": [COUNTER * 100 + 1000],
    "down in steps of 70": [COUNTER[:30] * -70],
    "thin sample": [np.sort(np.random.default_rng(1).choice(50_000, 150, replace=False))],
    "again in one file": [np.r_[COUNTER, COUNTER[:90]]],
    "long steps again in each file": [COUNTER[:30] * 500] * 4,
    "long steps through files": np.split(COUNTER * 500, 30),
    "two ranges": [np.r_[COUNTER[:70], COUNTER[70:] + 10**6]],
    "copied rows": [np.r_[COUNTER, 5, 60]],
    "empty cells": [np.where(COUNTER % 50, COUNTER, np.nan)],
    "through files": np.split(COUNTER, 30),
    "dealt to files": [COUNTER[start::3] for start in range(3)],
    "again in each file": [RANDOM.permutation(40) for _ in range(4)],
    "text": [[f"INV-{number}" for number in [*COUNTER, 5, 60]]],
    "twenty digits": [[str(10**19 + int(number)) for number in COUNTER]],
}


@pytest.mark.parametrize("kind", SERIALS)
def test_serial_numbers_are_left_out(features, kind):
    assert features(*SERIALS[kind]) == []


def test_a_counter_longer_than_the_window_is_found(features, monkeypatch):
    monkeypatch.setattr(serial_numbers, "WINDOW", 50)
    assert features(*np.split(RANDOM.permutation(900), 3)) == []


@pytest.mark.parametrize(
    ("name", "cells"),
    [("invoice_no", RANDOM.choice(10**8, 90)), ("", np.tile(np.arange(40), 3)), ("No", np.tile(COUNTER, 3))],
)
def test_a_name_settles_what_the_values_leave_open(features, name, cells):
    assert features(cells, name=name) == []


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("income", RANDOM.choice(200_000, 150, replace=False)),
        ("rooms", np.sort(COUNTER % 40)),
        ("angle", COUNTER % 36 * 10),
        ("day_of_year", np.arange(1000) % 365),
        ("score", RANDOM.integers(0, 300, 150)),
        ("hour", COUNTER % 24),
        ("week_no", COUNTER % 52),
        ("year", 1870 + COUNTER),
        ("depth", COUNTER / 2),
    ],
)
def test_measurements_are_kept(features, name, cells):
    assert features(cells, name=name) == [name]


def test_a_counter_can_be_asked_for(features):
    assert features(COUNTER, numeric="v") == ["v"]


def test_categories_are_kept_though_the_first_files_show_no_repeat(features, monkeypatch):
    monkeypatch.setattr(inference, "MOST_JUDGED", (30, 10**6))
    shops = np.array([f"s{number:03}" for number in range(200)])
    assert features(*np.split(np.tile(shops, 2), 10)) == [f"v={shop}" for shop in shops]


@pytest.mark.parametrize("n_hamlets", [80, 600])
def test_a_long_tail_does_not_cost_the_common_categories(features, n_hamlets):
    towns = ["Rome", "Oslo"] * 20 + [f"hamlet{number}" for number in range(n_hamlets)]
    assert {"v=Rome", "v=Oslo"} < set(features(towns))


def test_many_recurring_ids_are_categories(features):
    assert features(np.tile(np.arange(1200), 3), name="shop_id") == [f"shop_id={k}" for k in range(1200)]


def test_too_many_categories_are_refused(features, monkeypatch):
    monkeypatch.setattr(inference, "MOST_CATEGORIES", 10)
    with pytest.raises(ValueError, match="'v' has over 10 categories"):
        features(COUNTER, categorical="v")
