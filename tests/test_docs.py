"""The manual's code, the demo and the benchmark all run."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCKS = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("block", BLOCKS)
def test_code_in_the_manual(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "block.py").write_text(BLOCKS[block])
    assert {"fc", "convexity", "LogisticRegression"} & set(runpy.run_path("block.py"))


def test_the_demo_prints_accuracy_and_gap(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"))
    rows = re.findall(r"ms +(\S+) +(\S+)", capsys.readouterr().out)
    assert len(rows) == 3
    assert all(float(accuracy) > 0.9 and float(gap) <= 1e-4 for accuracy, gap in rows)


def test_the_benchmark_prints_a_row_to_each_model(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["fit_speed.py", "--rows", "500", "--columns", "5"])
    runpy.run_path(str(ROOT / "benchmarks" / "fit_speed.py"), run_name="__main__")
    assert len(capsys.readouterr().out.splitlines()) == 7
