import subprocess
import sys

import pytest
from samples import table
from sklearn.datasets import dump_svmlight_file

import fastconvex as fc
from fastconvex._kernels import native
from fastconvex.cli import main


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.svm").write_text("1 0:1 1:2\n1 1:3\n-1 2:2\n-1 2:3 3:1\n")


@pytest.mark.parametrize(("name", "estimator"), [("logistic", fc.LogisticRegression), ("svm", fc.LinearSVM)])
def test_train_reports_the_librarys_fit(name, estimator):
    X, y = table(300, classes=3)
    dump_svmlight_file(X[:200], y[:200], "train.svm")
    dump_svmlight_file(X[200:], y[200:], "test.svm")
    command = [
        sys.executable,
        "-m",
        "fastconvex",
        "train",
        "train.svm",
        "--model",
        name,
        "-C",
        "2",
        "--test",
        "test.svm",
    ]
    report = {
        line[:16].strip(): line[16:] for line in subprocess.check_output(command, text=True).splitlines()
    }
    model = estimator(C=2).fit(X[:200], y[:200])
    assert float(report["objective"]) == pytest.approx(model.objective_, rel=1e-4)
    assert float(report["proved gap"]) <= 1e-4
    assert report["test accuracy"].startswith(f"{model.score(X[200:], y[200:]):.4f}")
    assert report["kernels"].startswith(native.simd_levels()[-1])


@pytest.mark.parametrize("content", ["1 1:3\n-1 2:3\n", "1 1:3 70:5\n-1 2:3\n"], ids=["fewer", "more"])
def test_a_test_file_takes_the_training_files_base_and_width(tmp_path, capsys, content):
    (tmp_path / "test.svm").write_text(content)
    assert main(["train", "train.svm", "--test", "test.svm"]) == 0
    assert "test accuracy   1.0000 (2 of 2)" in capsys.readouterr().out


def test_unknown_test_labels_are_pointed_out(tmp_path, capsys):
    (tmp_path / "test.svm").write_text("0 2:3\n")
    assert main(["train", "train.svm", "--test", "test.svm"]) == 0
    assert "warning: test.svm has labels that the model lacks, such as 0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "No such file"), ("1 1:1\n1 1:2\n", "one class"), ("age,dose\n", "line 1")],
)
def test_an_error_is_one_line(tmp_path, capsys, content, message):
    if content:
        (tmp_path / "bad.svm").write_text(content)
    assert main(["train", "bad.svm"]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
