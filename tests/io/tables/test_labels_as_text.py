"""Labels and names, whatever they hold, stay text in CSV and on a terminal."""

import csv
import io
import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import table

import fastconvex as fc
from fastconvex.cli import main

CONTROLS = "\x1b]0;title\x07\x9b2J\x08\u202e"
X, Y = table(12, 2, noise=3)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", X)


@contextmanager
def terminal():
    """Its name, and a list that gets what it was sent."""
    tty = pytest.importorskip("tty", exc_type=ImportError)
    screen, device = os.openpty()
    tty.setraw(device)
    shown = []
    yield f"/dev/fd/{device}", shown
    os.write(device, b"(end)")
    content = b""
    while not content.endswith(b"(end)"):
        content += os.read(screen, 4096)
    shown.append(content.decode().removesuffix("(end)"))
    os.close(device), os.close(screen)


def is_plain(text):
    return text.replace("\n", "").isprintable()


def save_with(label):
    model = fc.LogisticRegression().fit(X, np.array(["other", label], object)[Y])
    fc.save(model, "model")
    assert len(set(model.predict(X))) == 2
    return model


@pytest.mark.parametrize("flags", [[], ["--proba"]])
@pytest.mark.parametrize(
    "label",
    [
        *("a\rb", "a\r\nb", "a\n", 'say "a"', "a,b", "", " ", "a\x0bb\u2028", CONTROLS),
        *("-1", "+1", "-.5", "+1e-3", "-5%", "+", "-", "A+", "l'été"),
    ],
)
def test_a_csv_reader_gets_the_label_back(label, flags):
    model = save_with(label)
    assert main(["predict", "model", "rows.npy", "-o", "out.csv", *flags]) == 0
    with open("out.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[1:] == [f"probability_{name}" for name in model.classes_ if flags]
    assert [row[0] for row in rows] == model.predict(X).tolist()
    frame = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert frame["prediction"].tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    ("label", "cell"),
    [("\r=A1", "'\r'=A1"), ("\x01=A1", "'\x01=A1"), ("-1+A1", "'-1+A1"), ("-e1", "'-e1"), ("+1\n", "'+1\n")],
)
def test_a_formula_in_disguise_gets_its_apostrophe(capsys, label, cell):
    save_with(label)
    assert main(["predict", "model", "rows.npy"]) == 0
    assert [cell] in list(csv.reader(io.StringIO(capsys.readouterr().out, newline="")))


def test_predictions_on_a_terminal_are_spelled_out():
    save_with(f"a\r{CONTROLS}")
    with terminal() as (name, shown):
        assert main(["predict", "model", "rows.npy", "--proba", "-o", name]) == 0
    assert is_plain(shown[0])
    assert r"a\r\x1b]0;title\x07" in shown[0]


def test_a_model_is_not_written_to_a_terminal():
    with terminal() as (name, shown), pytest.raises(ValueError, match="is a terminal"):
        fc.save(save_with(CONTROLS), name)
    assert shown == [""]


@pytest.mark.parametrize(
    "line",
    [
        "train rows.csv --test rows.csv",
        "train rows.csv --json",
        "train rows.csv --target absent",
        "evaluate model rows.csv",
        "predict model rows.csv --json --proba",
        "predict model other.csv",
        f"predict {CONTROLS} rows.csv",
    ],
    ids=repr,
)
def test_no_report_or_error_has_a_control_character(capsys, line):
    columns = {f"a{CONTROLS}": [np.nan, *X[1:, 0]], f"b{CONTROLS}": np.array(["p", CONTROLS])[Y]}
    pd.DataFrame(columns).to_csv("rows.csv", index=False)
    Path("other.csv").write_text("c,d\n1,2\n")
    assert main(["train", "rows.csv", "-o", "model"]) == 0
    capsys.readouterr()
    main(line.split())
    printed = "".join(capsys.readouterr())
    assert is_plain(printed)
    assert "]0;title" in printed


@pytest.mark.parametrize("classes", [2, 3])
def test_a_summary_prints_names_as_text_and_keeps_them_as_keys(classes):
    rows, y = table(200, 3, classes, noise=3)
    names = [f"two\nlines{CONTROLS}", "身長\u3000cm", "क्\u200cष"]
    labels = np.array([CONTROLS, f"b{CONTROLS}", "c\r"])[y]
    summary = fc.LogisticRegression(C=np.inf).fit(pd.DataFrame(rows, columns=names), labels).summary()
    shown = str(summary)
    assert r"two\nlines\x1b]0;title" in shown
    assert is_plain(shown.replace(names[1], "").replace(names[2], ""))
    assert names[1] in shown and names[2] in shown
    assert summary.names[1] == (names[0] if classes == 2 else (labels[y == 1][0], names[0]))


def test_the_names_in_an_archive_are_text_in_an_error():
    np.savez("rows.npz", **{CONTROLS: X})
    with pytest.raises(ValueError, match="title") as caught:
        fc.read_table("rows.npz")
    assert is_plain(str(caught.value))
