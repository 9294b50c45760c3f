"""The readers give a regression its target and its offset."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model

import fastconvex as fc
from fastconvex.io.tables.formats import csv_file
from fastconvex.io.tables.reader import TableReader

pytestmark = pytest.mark.filterwarnings("ignore:(read_table|stream) ")
READERS = fc.read_table, fc.stream


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def houses(rows=200):
    random = np.random.default_rng(0)
    area, age = random.uniform(30, 200, rows).round(1), random.uniform(0, 80, rows).round(1)
    price = (5e4 + 2000 * area - 300 * age + random.normal(0, 1e4, rows)).round(2)
    return pd.DataFrame({"area": area, "age": age, "price": price})


def policies(rows=400):
    random = np.random.default_rng(0)
    power, years = random.normal(size=rows), random.uniform(0.1, 3, rows)
    return pd.DataFrame({"power": power, "years": years, "claims": random.poisson(years * np.exp(power / 2))})


def targets(data):
    return data.y if isinstance(data, tuple) else np.concatenate([y for _, y in data.pieces()])


def written(cells, name="rows.csv"):
    with open(name, "w", encoding="utf-8") as file:
        file.writelines(["x;y\n", *(f"{row % 7};{cell}\n" for row, cell in enumerate(cells))])
    return name


WRITERS = {
    "csv": lambda frame, name: frame.to_csv(name, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "jsonl": lambda frame, name: frame.to_json(name, orient="records", lines=True),
    "svm": lambda frame, name: fc.write_svmlight(frame.iloc[:, :2], frame["price"], name),
    "npy": lambda frame, name: np.save(name, frame),
    "npz": lambda frame, name: np.savez(name, X=frame.iloc[:, :2], y=frame["price"]),
}


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_fits_a_regressor_and_is_refused_by_a_classifier(suffix, read):
    frame = houses()
    WRITERS[suffix](frame, name := f"houses.{suffix}")
    data, (X, y) = read(name), (frame.iloc[:, :2], frame["price"])
    model, peer = fc.Ridge(tol=1e-10).fit(data), linear_model.Ridge().fit(X, y)
    assert_allclose(model.coef_, peer.coef_, rtol=1e-6)
    assert model.score(data) == pytest.approx(peer.score(X, y))
    assert data.encoding.labels == ()
    assert not any("label" in note for note in data.notes)
    for classifier in fc.LogisticRegression(), fc.SGDClassifier():
        with pytest.raises(ValueError, match="continuous"):
            classifier.fit(data)


SPELLINGS = {
    "plain": "{:.2f}".format,
    "decimal comma": lambda price: f"{price:.2f}".replace(".", ","),
    "money": "${:,.2f}".format,
    "euros": lambda price: f"{price:,.2f} €".translate(str.maketrans(".,", ",.")),
    "uneven zeros": lambda price: f"{price:.2f}" if price % 2 < 1 else repr(price),
}


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_targets_are_parsed_as_numeric_columns_are(spelling, read):
    prices = houses()["price"].tolist()
    data = read(written(["NA", "-", *map(SPELLINGS[spelling], prices), ""]), "y")
    assert_array_equal(targets(data), prices)
    assert "left out 3 rows without a number in 'y'" in data.notes


@pytest.mark.parametrize("rows", [30, 15_000])
def test_a_stray_word_is_named_unless_the_target_is_listed_as_numeric(rows):
    prices = houses(rows)["price"].tolist()
    name = written([*prices, "on request"])
    with pytest.raises(ValueError, match=f"row {rows + 1}, column 'y': 'on request' is not a finite number"):
        fc.read_table(name, "y")
    assert_array_equal(fc.read_table(name, "y", numeric=["y"]).y, prices)


def test_a_numeric_target_is_found_in_the_first_piece(monkeypatch):
    monkeypatch.setattr(csv_file, "PIECE_BYTES", 1)
    sizes, take_rows = [], TableReader._rows
    monkeypatch.setattr(TableReader, "_rows", lambda *a: sizes.append(len(a[-1].rows)) or take_rows(*a))
    assert len(fc.read_table(written(houses(5000)["price"]), "y").y) == 5000
    assert 5000 < sum(sizes) < 6000


@pytest.mark.parametrize("read", READERS)
def test_a_few_recurring_numerals_serve_both_kinds_of_model(read):
    cells, values = ["0,5", "1,5", "4"] * 20, np.array([0.5, 1.5, 4] * 20)
    data = read(written(cells), "y")
    assert fc.LogisticRegression().fit(data).classes_.tolist() == ["0,5", "1,5", "4"]
    expected = linear_model.Ridge().fit(np.arange(60)[:, None] % 7, values)
    assert fc.Ridge(tol=1e-10).fit(data).intercept_ == pytest.approx(expected.intercept_)
    with pytest.raises(ValueError, match="needs numbers, but the target 'y' has 'cat', 'dog'"):
        fc.Ridge().fit(read(written(["cat", "dog"] * 5), "y"))


def test_an_offset_and_an_exposure_add_up_and_one_can_be_renamed():
    frame = policies().eval("prior = power / 3")
    table = fc.read_table(frame, "claims", offset="prior", exposure="years")
    later = fc.read_table(frame.rename(columns={"years": "span"}), encoding=table.encoding, exposure="span")
    assert_allclose([table.offset, later.offset], 2 * [frame["prior"] + np.log(frame["years"])])


def test_a_point_groups_thousands_beside_a_decimal_comma():
    table = fc.read_table(written(["250.000", "900", "300.000"] * 9), "y", decimal=",")
    assert table.y[:3].tolist() == [250_000, 900, 300_000]


def test_whole_numbers_are_classes_while_they_recur():
    assert fc.read_table(written([*range(30)] * 3), "y").encoding.labels == (*range(30),)
    assert fc.read_table(written([0] * 60 + [1] * 20 + [2] * 5 + [7]), "y").notes == []
    with pytest.raises(ValueError, match=r"'y' is continuous.*categorical="):
        fc.LogisticRegression().fit(fc.read_table(written(range(30)), "y"))
    assert fc.read_table(written(range(30)), "y", categorical=["y"]).encoding.labels == (*range(30),)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("count", [3, 12_000])
def test_later_targets_may_be_whole_or_not_whatever_they_were_in_training(read, count):
    whole, fractions = np.arange(30) % 3, np.arange(count) + 0.5
    commas = [str(value).replace(".", ",") for value in fractions]
    for cells, later_cells, later in (whole, commas, fractions), (commas, whole, whole):
        training = read(written(cells), "y")
        model = fc.Ridge().fit(training)
        assert model.encoding_.labels == ()
        assert_array_equal(targets(read(written(later_cells), encoding=model.encoding_)), later)
    encoding = read(written(whole), "y").encoding
    assert_array_equal(targets(read(written(fractions), encoding=encoding)), fractions)


def test_each_block_of_a_stream_meets_its_own_targets_and_offsets(monkeypatch):
    monkeypatch.setattr("fastconvex.problem.block_set.MOST_BYTES", 2**14)
    monkeypatch.setattr("fastconvex.io.stream.BLOCK_BYTES", (2**14, 2**14))
    frame = policies(5000).eval("claims = claims * 1.1")
    frame.to_parquet("policies.parquet")
    model = fc.PoissonRegressor(alpha=0.01, tol=1e-8).fit(fc.stream("policies.parquet", exposure="years"))
    peer = linear_model.PoissonRegressor(alpha=0.01 / frame["years"].mean(), tol=1e-10)
    peer.fit(frame[["power"]], frame["claims"] / frame["years"], frame["years"])
    assert model.solvers_ == ("block Newton",)
    assert_allclose(model.coef_, peer.coef_, rtol=1e-4)


def test_a_stream_keeps_no_target_in_memory():
    np.save("rows.npy", np.column_stack([np.ones(400_000), np.arange(400_000)]))
    tracemalloc.start()
    data = fc.stream("rows.npy")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 400_000
    assert_array_equal(targets(data), np.arange(400_000))


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("role", ["offset", "exposure"])
def test_an_offset_travels_with_the_encoding(read, role):
    frame = policies()
    X, y, offset = frame[["power"]], frame["claims"], np.log(frame["years"])
    frame = frame.assign(years=offset) if role == "offset" else frame
    frame.to_csv("policies.csv", index=False)
    expected = fc.PoissonRegressor(alpha=0, tol=1e-10).fit(X, y, offset=offset)
    fc.save(fc.PoissonRegressor(alpha=0, tol=1e-10).fit(read("policies.csv", **{role: "years"})), "model")
    model = fc.load("model")
    assert_allclose(model.coef_, expected.coef_, rtol=1e-6)
    later = read("policies.csv", encoding=model.encoding_)
    for rows in later, frame, frame.to_dict("records"):
        assert_allclose(model.predict(rows), expected.predict(X, offset=offset), rtol=1e-6)
    assert model.score(later) == pytest.approx(expected.score(X, y, offset=offset))
    assert model.score(frame, y) == pytest.approx(model.score(later))
    assert_allclose(model.predict(later, offset=0), expected.predict(X, offset=0), rtol=1e-6)

    frame.drop(columns="years").to_csv("bare.csv", index=False)
    bare = read("bare.csv", encoding=model.encoding_)
    assert "found no column 'years'" in bare.notes[0]
    with pytest.warns(UserWarning, match="as if it were zero"):
        model.predict(bare)
    with pytest.raises(ValueError, match="fitted with an offset"):
        model.score(bare)


@pytest.mark.parametrize("read", READERS)
def test_a_classifier_uses_a_column_of_offsets_or_refuses_it(read):
    frame = policies().eval("claims = claims > 0")
    frame.to_parquet("policies.parquet")
    data, given = read("policies.parquet", "claims", offset="years"), (frame[["power"]], frame["claims"])
    expected = fc.LogisticRegression().fit(*given, offset=frame["years"])
    assert fc.LogisticRegression().fit(data).score(data) == expected.score(*given, offset=frame["years"])
    with pytest.raises((ValueError, TypeError), match=r"cannot be used here|needs its data in memory"):
        fc.OneVsOneClassifier(fc.LinearSVM()).fit(data)
    sgd = partial(fc.SGDClassifier, "log_loss", batch_size=len(frame), max_iter=3, tol=None, shuffle=False)
    assert_allclose(sgd().fit(data).coef_, sgd().fit(*given, offset=frame["years"]).coef_)
    by_table, by_argument = sgd(), sgd()
    for _ in range(2):
        by_table.partial_fit(data, classes=[False, True])
        by_argument.partial_fit(*given, classes=[False, True], offset=frame["years"])
    assert_allclose(by_table.coef_, by_argument.coef_)
    with pytest.raises(ValueError, match="brings its own offset"):
        fc.LogisticRegression().fit(data, offset=frame["years"])


@pytest.mark.filterwarnings("ignore:.*edge of the grid")
def test_searches_paths_certificates_and_summaries_use_a_tables_offset():
    frame = policies().eval("any = claims > 0")
    X, offset = frame[["power"]], np.log(frame["years"])
    for model, target in (fc.ElasticNetCV(alphas=5), "claims"), (fc.LogisticRegressionCV(Cs=3), "any"):
        table = fc.read_table(frame[["power", "years", target]], target, exposure="years")
        expected = model.fit(X, frame[target], offset=offset).score(X, frame[target], offset=offset)
        assert model.fit(table).score(table) == pytest.approx(expected)
    table = fc.read_table(frame.drop(columns="any"), "claims", exposure="years")
    model = fc.PoissonRegressor(alpha=0).fit(table)
    assert fc.certify(model, table).gap < 1e-4
    assert_allclose(fc.path(model, table, alphas=[1e-9])[0].coef_, model.coef_, rtol=1e-3)
    summary = model.summary(table, covariance="robust")
    assert_array_equal(summary.predict(table), summary.predict(table, offset=offset))


@pytest.mark.parametrize("cell", ["0", "-1", "", "soon"])
def test_a_bad_exposure_is_named(cell):
    with open("rows.csv", "w") as file:
        file.write(f"x,years,y\n1,1,0\n2,{cell},3\n")
    with pytest.raises(ValueError, match=f"row 2, column 'years': '{cell}' is not a valid exposure"):
        fc.read_table("rows.csv", exposure="years")
    with pytest.raises(ValueError, match="two roles"):
        fc.read_table("rows.csv", "years", exposure="years")
