"""An ONNX graph finds the same category as `predict` for any spelling of it."""

import random
import unicodedata
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from platforms import import_skl2onnx

import fastconvex as fc
from fastconvex.encoding.encoding import Column, Encoding
from fastconvex.io.models import onnx_columns

pytestmark = pytest.mark.filterwarnings("ignore:.*(training never saw|missing cell)")

WORDS = [
    "clay",
    "Red loam",
    "New York City",
    "Löss",
    "Straße",
    "Οδός",
    "İzmir",
    "Москва",
    "東京",
    "서울",
    "<=50K",
]
CODES = ["Co", "CO", "AAA", "Aaa", "B+", "no", "OK", "aBc3", "McDonald", "tcp", "TCP", "NA", "null", "none"]
NUMERALS = ["7", "0420", "420", "-3", "0", "3.1", "3.10", "0.2", "12.0", "7,5", "2,0"]
SYMBOLS = ["a|b", "(x)*", "c:\\d", "[a-z]", "St. Ives.", "...", "etc ."]
SPACES = ["", "", " ", "   ", "\t", "\r\n", "\N{NO-BREAK SPACE}", "\N{IDEOGRAPHIC SPACE}"]


def model_of(categories, version=2):
    """Its prediction is the number of the category, from 1, or 0 for an unseen one."""
    model = fc.Ridge().fit(np.eye(len(categories)), np.arange(len(categories)))
    model.coef_, model.intercept_ = np.arange(1.0, len(categories) + 1), 0.0
    encoding = Encoding.of([Column("soil", categories=tuple(categories))])
    model.encoding_ = replace(encoding, version=version, decimal=",", missing=("unknown", "-999"))
    return model


def misspelt(word, rng):
    def wide(text):
        return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" and rng.random() < 0.5 else c for c in text)

    changes = [
        *(str.lower, str.upper, str.title, str.swapcase, str.casefold, wide),
        lambda text: "".join(rng.choice([letter, letter.upper()]) for letter in text),
        lambda text: text.replace(" ", rng.choice(SPACES)),
        lambda text: text + rng.choice([".", "...", " .", ".0", ".00", "0", "s"]),
        lambda text: rng.choice("+0-") + text,
        lambda text: text[:-1],
        lambda text: unicodedata.normalize("NFD", text),
    ]
    for change in rng.sample(changes, rng.randrange(3)):
        word = change(word)
    return rng.choice(SPACES) + word + rng.choice(SPACES)


def predictions(exported, cells):
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    shape = (-1, 1)[: len(session.get_inputs()[0].shape)]
    return session.run(None, {"soil": np.array(cells, object).reshape(shape)})[0].ravel()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("categories", [[*WORDS, *CODES, *NUMERALS, *SYMBOLS, None], ["clay", "NA", "7"]])
def test_any_spelling(categories, version):
    rng, model = random.Random(0), model_of(categories, version)
    words = [*filter(None, categories), "peat", "N/A", "?", "", "unknown", "-999", "7.5", "2"]
    cells = {misspelt(word, rng) for word in words for _ in range(150)} | {"0.20000000298023224 "}
    cells = sorted(cells - {"None", "420.0"})  # the graph takes these two for Python's None and a float
    exported = fc.to_onnx(model, raw_columns=True)
    expected = model.predict(pd.DataFrame({"soil": cells}))
    assert set(expected) == set(range(len(categories) + 1))
    pairs = zip(cells, predictions(exported, cells), expected, strict=True)
    assert not (wrong := [cell for cell, found, wanted in pairs if found != wanted]), wrong
    assert predictions(exported, ["clay"]) == [1]
    assert not len(predictions(exported, []))


def test_a_model_of_a_file_with_many_categories_also_through_skl2onnx(tmp_path):
    skl2onnx = import_skl2onnx()
    names = [f"Plot {number}" for number in range(300)]
    pd.DataFrame({"soil": names * 3, "y": np.arange(900) % 300 + 0.5}).to_csv(tmp_path / "a.csv", index=False)
    model = fc.Ridge().fit(fc.read_table(tmp_path / "a.csv", "y"))
    rows = pd.DataFrame({"soil": [f"  PLOT\t{number}. " for number in range(310)]})
    expected = model.predict(rows)
    assert (np.diff(expected[:300]) > 0.5).all()
    for exported in fc.to_onnx(model, raw_columns=True), skl2onnx.to_onnx(model, rows[:1]):
        assert_allclose(predictions(exported, rows["soil"]), expected, rtol=1e-6)


def test_a_graph_that_knows_only_the_usual_spellings_comes_with_a_warning(monkeypatch):
    skl2onnx = import_skl2onnx()
    model, cells = model_of(["clay", "Red loam", None]), ["CLAY", "red loam ", "N/A", "peat"]
    with pytest.warns(UserWarning, match="usual spellings of the categories of 'soil'.*opset is below 20"):
        old = skl2onnx.to_onnx(model, pd.DataFrame({"soil": ["clay"]}), target_opset=17)
    monkeypatch.setattr(onnx_columns, "MOST_REGEX_LETTERS", 10)
    with pytest.warns(UserWarning, match="over 10 characters"):
        large = fc.to_onnx(model, raw_columns=True)
    for exported in old, large:
        assert predictions(exported, cells).tolist() == [1, 2, 3, 0]
