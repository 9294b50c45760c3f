"""`train`, `predict` and `evaluate`, held against the library and scikit-learn's metrics."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from model_zoo import trees
from numpy.testing import assert_allclose
from platforms import WINDOWS, needs_unix
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import cross_val_score

import fastconvex as fc
from fastconvex._kernels import native
from fastconvex.cli import main
from fastconvex.cli.parser import parse
from fastconvex.io.readers import svmlight_reader

X, Y = trees(3)
COMMAND = [sys.executable, "-m", "fastconvex"]
SGD = {"alpha": 1 / (2 * len(Y)), "random_state": 0}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.svm").write_text("1 0:1 1:2\n1 1:3\n-1 2:2\n-1 2:3 3:1\n")
    X.assign(kind=Y).to_csv("trees.csv", index=False)


@pytest.mark.parametrize(
    ("flags", "make"),
    [
        ("-C 2", lambda: fc.LogisticRegression(C=2)),
        ("-C 2 --stream", lambda: fc.LogisticRegression(C=2)),
        ("--l1-ratio 0.5 --balanced", lambda: fc.LogisticRegression(l1_ratio=0.5, class_weight="balanced")),
        ("--cv", lambda: fc.LogisticRegressionCV(Cs="auto")),
        ("--model svm -C 2", lambda: fc.LinearSVM(C=2)),
        ("--model svm --stream --loss squared_hinge", fc.LinearSVC),
        ("--model svm --loss squared_hinge --l1-ratio 1", lambda: fc.LinearSVC(penalty="l1")),
        ("--model svm --cv --probability", lambda: fc.LinearSVMCV("auto", probability=True)),
        ("--model svm --multiclass one-vs-one", lambda: fc.OneVsOneClassifier(fc.LinearSVM())),
        ("--multiclass one-vs-rest", lambda: fc.OneVsRestClassifier(fc.LogisticRegression())),
        ("--model sgd -C 2", lambda: fc.SGDClassifier(**SGD)),
        ("--model sgd -C 2 --loss log_loss --tol 0.1", lambda: fc.SGDClassifier("log_loss", tol=0.1, **SGD)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore:.*widen Cs")
def test_train_saves_the_librarys_fit(results, flags, make):
    found, model = (
        results(f"train trees.csv --target kind -o m --no-standardize {flags}"),
        make().fit(X.to_numpy(), Y),
    )
    saved = fc.load("m")
    assert_allclose(saved.decision_function(X.to_numpy()), model.decision_function(X.to_numpy()), atol=0.05)
    assert hasattr(saved, "predict_proba") == hasattr(model, "predict_proba")
    assert found["train"]["accuracy"] == pytest.approx(np.mean(saved.predict(X.to_numpy()) == Y))
    assert (found["rows"], found["features"], found["classes"]) == (60, 3, sorted(set(Y)))
    if "sgd" not in flags:
        assert found["objective"] == pytest.approx(model.objective_, rel=1e-4)
        assert found["gap"] <= 1e-4


def test_a_model_without_a_path_is_cross_validated_on_a_grid(results):
    def accuracy(C):
        return cross_val_score(
            fc.OneVsOneClassifier(fc.LogisticRegression(C=C, standardize=True)), X, Y
        ).mean()

    chosen = results("train trees.csv --multiclass one-vs-one --cv -o m")["C"]
    assert chosen == fc.load("m").estimator.C
    assert accuracy(chosen) >= max(accuracy(chosen * 10.0**power) for power in (-2, -1, 1))


@pytest.mark.parametrize("flags", ["--multiclass one-vs-one", "--model ridge"])
@pytest.mark.parametrize(
    ("labels", "weights"),
    [([0, 1] * 3, 1), ([0] * 19 + [1], 1), ([0, 1] * 10, [0] * 8 + [1] * 12)],
    ids=["small classes", "a class of one row", "a fold without weight"],
)
def test_cross_validation_skips_folds_that_cannot_be_used(results, flags, labels, weights):
    rows = pd.DataFrame({"x": np.add(labels, np.arange(len(labels)) / 100), "w": weights, "y": labels})
    rows.to_csv("rows.csv", index=False)
    assert results(f"train rows.csv --weight w --cv {flags}")["gap"] <= 1e-4


def test_sgd_trains_on_a_stream_and_claims_no_proof(run):
    assert "proved gap      none" in run("train trees.csv --model sgd --stream -o m").out
    assert fc.load("m").score(X.to_numpy(), Y) > 0.9 * fc.LinearSVM().fit(X, Y).score(X, Y)


def test_the_report_for_people(run):
    report = {
        line[:16].strip(): line[16:] for line in run("train trees.csv --test trees.csv").out.splitlines()
    }
    model = fc.LogisticRegression(standardize=True).fit(X, Y)
    assert float(report["objective"]) == pytest.approx(model.objective_, rel=1e-4)
    assert float(report["proved gap"]) <= 1e-4
    assert report["test accuracy"].startswith(f"{model.score(X, Y):.4f}")
    assert report["kernels"].startswith(native.simd_level())


def test_evaluate_agrees_with_scikit_learn_across_pieces(run, results, monkeypatch):
    monkeypatch.setattr(svmlight_reader, "PIECE_BYTES", 200)
    rows, y = X.to_numpy(), np.unique(Y, return_inverse=True)[1] * 5 - 1
    dump_svmlight_file(rows[:30], y[:30], "train.svm")
    dump_svmlight_file(rows[30:], y[30:], "test.svm")
    trained, found = results("train train.svm -o m --test test.svm"), results("evaluate m test.svm")
    model, rows, y = fc.load("m"), rows[30:], y[30:]
    matrix = metrics.confusion_matrix(y, model.predict(rows)).tolist()
    assert found == trained["test"] | {"notes": []}
    assert (found["labels"], found["confusion_matrix"]) == ([-1, 4, 9], matrix)
    assert found["accuracy"] == pytest.approx(model.score(rows, y))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, model.predict_proba(rows)))
    shown = [list(map(int, line.split()[1:])) for line in run("evaluate m test.svm").out.splitlines()[-3:]]
    assert shown == matrix


def test_long_labels_are_numbered_in_the_confusion_matrix(run):
    X.assign(kind=np.char.add(Y, " of the northern slopes")).to_csv("long.csv", index=False)
    head, first, *_ = run("train long.csv --test long.csv").out.splitlines()[-4:]
    assert head.split()[-3:] == ["(1)", "(2)", "(3)"]
    assert first.startswith("(1) ash of the northern slopes")


def test_predict_matches_columns_by_name_and_keeps_every_row(run, results):
    run("train trees.csv -o m")
    later = X.assign(kind=None, remark="new").iloc[:, ::-1]
    later.loc[0, "age"] = np.nan
    later.to_csv("later.csv", index=False, sep=";", decimal=",")
    rows, model = later[X.columns].fillna(X.mean()).to_numpy(), fc.load("m")
    printed = run("predict m later.csv --proba")
    written = pd.read_csv(io.StringIO(printed.out))
    assert list(written) == ["prediction", *(f"probability_{label}" for label in model.classes_)]
    assert written["prediction"].tolist() == model.predict(rows).tolist()
    assert_allclose(written.iloc[:, 1:], model.predict_proba(rows))
    assert "note: filled 1 missing number" in printed.err
    assert run("predict m later.csv --proba -o out.csv").out == ""
    assert Path("out.csv").read_text("utf-8") == printed.out
    found = results("predict m later.csv --proba")
    assert found["predictions"] == written["prediction"].tolist()
    assert_allclose(found["probabilities"], written.iloc[:, 1:])


@pytest.mark.parametrize("rows", [X, X.to_numpy()], ids=["names", "no names"])
def test_a_model_saved_from_python_needs_no_encoding(results, rows):
    model = fc.LinearSVM().fit(rows, Y)
    fc.save(model, "m")
    found = results("evaluate m trees.csv")
    assert (found["accuracy"], found["log_loss"]) == (pytest.approx(model.score(rows, Y)), None)


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("+cmd|x", "'+cmd|x"),
        ("-2+3", "'-2+3"),
        (" =A1", "' =A1"),
        ("a;=A1", "a;'=A1"),
        ("a\t=A1", "a\t'=A1"),
        ("-3", "-3"),
        ("well-fed, =", "well-fed, ="),
    ],
)
def test_a_label_never_becomes_a_formula(run, results, label, cell):
    fc.save(fc.LinearSVM(C=10, probability=True).fit([[1]] * 5 + [[-1]] * 5, [label] * 5 + ["~"] * 5), "m")
    Path("one.svm").write_text("0 1:1\n")
    header, row = csv.reader(io.StringIO(run("predict m one.svm --proba").out))
    assert (row[0], header[1]) == (cell, f"probability_{cell.removeprefix(chr(39))}")
    assert results("predict m one.svm")["predictions"] == [label]


@pytest.mark.parametrize("content", ["1 1:3\n-1 2:3\n", "1 1:3 70:5\n-1 2:3\n"], ids=["fewer", "more"])
def test_a_test_file_takes_the_training_files_base_and_width(run, content):
    Path("test.svm").write_text(content)
    assert "test accuracy   1.0000 (2 of 2)" in run("train train.svm --test test.svm -o m").out
    assert run("predict m test.svm").out == "prediction\n1\n-1\n"


def test_a_test_file_that_may_count_from_zero_is_pointed_out(run):
    Path("from1.svm").write_text("1 1:3\n-1 2:3\n")
    assert "found the index 0" in run("train from1.svm --test train.svm").err


def test_unknown_test_labels_count_as_wrong(run):
    Path("test.svm").write_text("0 2:3\n1 1:3\n")
    printed = run("train train.svm --test test.svm --json")
    found = json.loads(printed.out)["test"]
    assert "warning: test.svm has labels that the model lacks, such as 0" in printed.err
    assert (found["accuracy"], found["log_loss"], found["labels"]) == (0.5, None, [-1, 1, 0])


@pytest.mark.parametrize(
    ("line", "content", "cause"),
    [
        ("train absent", "", "absent: " if WINDOWS else "absent: No such file"),
        ("train bad", "1 1:1\n1 1:2\n", "one class"),
        ("train bad", "1 1:1\n0 1:x\n", "bad, line 2"),
        ("train bad", "x,name\n" + "".join(f"{n % 2},n{n}\n" for n in range(30)), "'name' does not look"),
        ("train trees.csv --target age", "", "'age' does not look like classes"),
        ("train trees.csv --test bad -o new", "girth,höhe,age\n1,2,3\n", "bad has no column 'kind'"),
        ("train trees.csv -o trees.csv", "", "would overwrite"),
        ("train trees.csv -o absent/m", "", "cannot be written"),
        ("train absent -C 0", "", "-C must be above 0"),
        ("train absent --loss hinge", "", "--model logistic has no --loss hinge"),
        ("train absent --multiclass one-vs-one --offset age", "", "--offset cannot be combined"),
        ("train bad --lower 0=1", "1 1:1\n0 2:2\n", "no feature '0'. Its indices run from 1 to 2"),
        ("train bad --cv --multiclass one-vs-one", "1 1:1\n0 2:2\n", "--cv needs more rows"),
        ("train absent -o m.onnx", "", "cannot write a .onnx file"),
        ("predict m trees.csv -o out.csv.gz", "", "predict writes uncompressed CSV"),
        ("train absent --stream --cv", "", "Leave out --stream"),
        ("predict bad trees.csv", "x,y\n", "not a fastconvex model"),
        ("predict m trees.csv --proba", "", "gives no probabilities"),
        ("predict m bad -o new", "girth,höhe,age\n1,2,3\n1,\x1b[2J,3\n", r"row 2, column 'höhe': '\x1b[2J'"),
        ("evaluate m bad", "girth,höhe,age\n1,2,3\n", "has no labels"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_is_one_line_and_leaves_no_file(capsys, line, content, cause):
    Path("bad").write_text(content, "utf-8")
    fc.save(fc.LinearSVC().fit(X, Y), "m")
    before = set(Path().iterdir())
    assert main(line.split()) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), set(Path().iterdir())) == ("", 1, before)
    assert cause in err


@pytest.mark.parametrize("line", ["", "train", "train a --cv -C 2", "predict m a --prob"])
def test_a_misuse_is_one_line(capsys, line):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert capsys.readouterr().err.count("\n") == 1


def test_help_waits_for_no_library():
    code = "import sys; sys.modules.update(numpy=None, pyarrow=None, flint=None); import fastconvex.__main__"
    shown = subprocess.check_output([sys.executable, "-c", code, "train", "--help"], text=True)
    assert "--target COLUMN" in shown


@needs_unix
def test_progress_goes_only_to_a_terminal(run):
    assert run("train train.svm").err == ""
    screen, terminal = os.openpty()
    out = subprocess.check_output([*COMMAND, "train", "train.svm", "--json"], stderr=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"reading train.svm" in shown.read(4096)
    assert json.loads(out)["converged"] is True


def test_a_closed_pipe_ends_quietly(run):
    run("train train.svm -o m")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        ended = subprocess.run(
            [*COMMAND, "predict", "m", "train.svm"], stdout=pipe, stderr=subprocess.PIPE, check=False
        )
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_a_dash_as_the_output_is_standard_output():
    assert parse(["train", "rows.csv", "-o", "-"]).output == "/dev/stdout"
    assert parse(["predict", "model", "rows.csv", "-o", "-"]).output is None
