"""Gathers the site's sources in build/manual: the pages, the scripts that they link to, and the API.

The pages are plain Markdown whose links follow the repository, so that they read well on GitHub.
Everything that only Sphinx understands is added here.
"""

import inspect
import re
import shutil
from pathlib import Path

import fastconvex as fc

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "build" / "manual"
PAGES = [*ROOT.glob("docs/*.md"), ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
RESULTS = [
    "io.table.Table",
    "io.stream.Stream",
    "encoding.encoding.Encoding",
    "estimators.summary.Summary",
    "estimators.path.Path",
    "estimators.certify.Certificate",
    "estimators.statistics.margins.Margins",
]
LINKED_PATH = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def write(name, text):
    path = SOURCES / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def place_in_site(path):
    """Where a linked file lies among the sources. Any text but a page gets a page that lists it."""
    if path in PAGES or not path.is_file():
        return path.name  # Sphinx reports a missing one
    name = path.relative_to(ROOT).as_posix()
    if path.suffix in {".png", ".svg"}:
        return f"../../{name}"
    language = "python" if path.suffix == ".py" else "text"
    listing = f"````{language}\n{path.read_text('utf-8')}````\n"
    write(f"{name}.md", f"---\norphan: true\n---\n# `{name}`\n\n{listing}")
    return f"{name}.md"


def gather_page(page):
    text = page.read_text("utf-8")
    text = LINKED_PATH.sub(lambda link: place_in_site((page.parent / link[0]).resolve()), text)
    if page.name == "index.md":
        text += "\n" + (ROOT / "docs" / "site" / "navigation.md").read_text("utf-8")
    write(page.name, text)


def describe(module, name):
    """The directives that document one public name."""
    value = getattr(module, name)
    path = f"{module.__name__}.{name}"
    if inspect.ismodule(value):
        members = "".join(describe(value, member) for member in sorted(value.__all__, key=str.swapcase))
        return f".. py:module:: {path}\n\n{inspect.getdoc(value)}\n\n{members}"
    if inspect.isclass(value):
        return f".. autoclass:: {path}\n\n"
    if inspect.isfunction(value):
        return f".. autofunction:: {path}\n\n"
    return f".. py:data:: {name}\n\n   At the margin m, it is ``{value._formula}``.\n\n"  # a loss


def gather_results():
    classes = "".join(f".. autoclass:: fastconvex.{name}\n\n" for name in RESULTS)
    introduction = "Functions and methods return these objects. There is no need to import or construct them."
    write("api/results.rst", f"Results\n=======\n\n{introduction}\n\n{classes}")


def gather_api():
    rows = []
    for name in sorted(fc.__all__):
        write(f"api/{name}.rst", f"fc.{name}\n{'=' * (len(name) + 3)}\n\n{describe(fc, name)}")
        summary = " ".join(inspect.getdoc(getattr(fc, name)).split("\n\n")[0].split())
        rows.append(f"[`fc.{name}`]({name}.rst)\n: {summary}\n\n")
    contents = "```{toctree}\n:glob:\n:hidden:\n\n*\n```\n"
    introduction = "These pages are made from the docstrings, which `help` shows too."
    rows.append("[Results](results.rst)\n: The objects that these return, such as a table or a summary.\n\n")
    write("api/index.md", f"# API\n\n{introduction}\n\n{''.join(rows)}{contents}")


if __name__ == "__main__":
    shutil.rmtree(SOURCES, ignore_errors=True)
    for page in PAGES:
        gather_page(page)
    gather_results()
    gather_api()
