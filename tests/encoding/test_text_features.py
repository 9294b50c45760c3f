"""Free text becomes a feature for each word."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

import fastconvex as fc
from fastconvex.encoding import words

pytestmark = pytest.mark.filterwarnings("ignore:.*free text")


def reviews(rows=400, seed=0):
    """One review in eight is a complaint, and has two of six telling words among its common ones."""
    random = np.random.default_rng(seed)
    is_complaint, telling = (
        random.random(rows) < 1 / 8,
        ["broken", "refund", "late", "rude", "faulty", "lost"],
    )
    texts = [
        " ".join([*(f"w{k}" for k in random.zipf(1.3, 12) % 2000), *random.choice(telling, 2 * flag, False)])
        for flag in is_complaint
    ]
    return pd.DataFrame({"review": texts}), is_complaint


def test_the_features_are_scikit_learns_binary_tf_idf_at_length_five():
    (frame, y), (later, _) = reviews(), reviews(50, seed=1)
    frame.insert(0, "stars", np.arange(len(y)) % 5)
    later["stars"], vectorizer = 2, TfidfVectorizer(binary=True).fit(frame.review)

    def by_hand(rows):
        return np.column_stack([rows.stars, 5 * vectorizer.transform(rows.review).toarray()])

    with pytest.warns(UserWarning, match="read 'review' as free text"):
        model = fc.LogisticRegression(tol=1e-12).fit(frame, y)
    assert model.encoding_.feature_names[1:] == [f"review:{w}" for w in vectorizer.get_feature_names_out()]
    assert model.encoding_.is_numeric.nonzero()[0].tolist() == [0]
    assert_allclose(model.coef_, fc.LogisticRegression(tol=1e-12).fit(by_hand(frame), y).coef_, atol=1e-4)
    assert_allclose(model.decision_function(later), model.decision_function(by_hand(later)))


def test_a_default_fit_finds_a_rare_class_and_survives_saving(tmp_path):
    fc.save(fc.LogisticRegression().fit(*reviews()), tmp_path / "model.fcm")
    model, (later, y) = fc.load(tmp_path / "model.fcm"), reviews(seed=1)
    assert model.predict(later)[y].mean() > 0.9 > 0.01 > model.predict(later)[~y].mean()
    scores = model.decision_function([{"review": text} for text in ("BROKEN, refund!", None, "", "zebra")])
    assert scores[0] > 0
    assert_allclose(scores[1:], model.intercept_[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Win £100, WIN!", {"win", "£", "100"}),
        ("cafe\u0301 CAFÉ Straße", {"café", "strasse"}),
        ("fr\u200bee \uff46ree", {"free"}),
        ("हिन्दी भाषा", {"हिन्दी", "भाषा"}),
        ("免费ok", {"免", "费", "ok"}),
    ],
)
def test_words_in_any_script(text, expected):
    assert words.words_in(text) == expected


def test_recurring_phrases_and_declared_categories_stay_categories():
    frame, y = reviews()
    phrases = pd.DataFrame({"review": np.resize(frame.review[:10], len(y))})
    for given in phrases, frame.astype("category"):
        assert fc.LogisticRegression().fit(given, y).encoding_.feature_names[0].startswith("review=")


def test_a_vocabulary_keeps_the_common_words_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(words, "MOST_COUNTED", 100)
    monkeypatch.setattr(words, "MOST_WORDS", 3)
    vocabulary = words.Vocabulary()
    for piece in range(50):
        vocabulary.add(
            [f"often once{piece}x{k} {'seldom' * (k == 0)} {'x' * 50}" for k in range(20)], [1] * 20
        )
        assert len(vocabulary._counts) <= 100
    column = vocabulary.column("note")
    assert len(column.vocabulary) == 3
    idf = dict(zip(column.vocabulary, column.idf, strict=True))
    assert (idf["often"], idf["seldom"]) == pytest.approx((1, 1 + np.log(1001 / 51)))
