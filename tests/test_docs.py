"""The manual's Python, shell and docstring examples run, and its links and paths lead somewhere."""

import doctest
import importlib
import os
import re
import runpy
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from platforms import import_skl2onnx

import fastconvex as fc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
PYTHON_BLOCK = r"```python\n(.*?)```(?:\n\nIt prints:\n\n```text\n(.*?)```)?"
BLOCKS = {
    f"{page.name}-{number}": block
    for page in PAGES
    for number, block in enumerate(re.findall(PYTHON_BLOCK, page.read_text("utf-8"), re.DOTALL))
}
NEEDS_A_CHECKOUT = re.compile(r"(pip |make |\.venv/|\.ci/|python (-m )?(benchmarks|examples)[/.])")
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.glob("fastconvex/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


def shell_blocks(page, in_checkout):
    """Those that install, build or measure in a checkout, or else those that a user runs anywhere."""
    blocks = re.findall(r"```(?:sh|bash|shell)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [block for block in blocks if all(map(NEEDS_A_CHECKOUT.match, block.splitlines())) == in_checkout]


def pages_with_shell_blocks(in_checkout):
    return [pytest.param(page, id=page.name) for page in PAGES if shell_blocks(page, in_checkout)]


@pytest.mark.parametrize("block", BLOCKS)
def test_code_in_the_manual(block, tmp_path, monkeypatch, capsys):
    code, output = BLOCKS[block]
    if "import skl2onnx" in code:
        import_skl2onnx()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "block.py").write_text(code, "utf-8")
    assert {"fc", "convexity", "LogisticRegression"} & set(runpy.run_path("block.py"))
    if output:
        assert capsys.readouterr().out == output


@pytest.mark.skipif(sys.platform == "win32", reason="the blocks are for a POSIX shell")
@pytest.mark.parametrize("page", pages_with_shell_blocks(in_checkout=False))
def test_shell_commands_in_the_manual(page, tmp_path):
    script = "".join(shell_blocks(page, in_checkout=False))
    assert not re.search(r"\bpip install", script), "An installation needs a block of its own."
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    shell = ["bash", "-euo", "pipefail", "-c", script]
    run = subprocess.run(shell, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", pages_with_shell_blocks(in_checkout=True))
def test_commands_for_a_checkout_name_what_it_has(page):
    script = re.sub(r"#.*", "", "".join(shell_blocks(page, in_checkout=True)))
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert set(re.findall(r"\bmake (\w+)", script)) <= set(targets)
    for names in re.findall(r"(?:\.|fastconvex)\[([\w,]+)\]", script):
        assert set(names.split(",")) <= set(extras)
    for path in re.findall(r"(?:\.ci|benchmarks|examples|tests)/[\w./-]+", script):
        assert (ROOT / path).exists(), path


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_examples_in_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name), globs={}, verbose=False)
    assert attempted > 0
    assert failed == 0


def test_the_demo_prints_accuracy_and_gap(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"))
    rows = re.findall(r"ms +(\S+) +(\S+)", capsys.readouterr().out)
    assert len(rows) == 3
    assert all(float(accuracy) > 0.9 and float(gap) <= 1e-4 for accuracy, gap in rows)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_and_tests_that_a_page_names_exist(page):
    folders = "fastconvex", "csrc", "tests", "benchmarks", "examples"
    files = [path for folder in folders for path in (ROOT / folder).rglob("*.*")]
    paths = "\n".join(path.as_posix() for path in files) + "\n"
    tests = "".join(path.read_text("utf-8") for path in files if path.match("test_*.py"))
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name in re.findall(r"\w+/[\w/]+\.(?:py|hpp|cpp)\b", prose):
        assert f"/{name}\n" in paths, name
    for name in re.findall(r"`(test_\w+)`", prose):
        assert f"def {name}(" in tests, name


def test_the_reference_names_everything_public():
    names = {*fc.__all__, *fc.convexity.__all__, *fc.losses.__all__, *fc.plot.__all__}
    assert names <= set(re.findall(r"`(?:fc\.)?(\w+)", (ROOT / "docs" / "reference.md").read_text("utf-8")))
