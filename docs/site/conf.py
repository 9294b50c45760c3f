"""Sphinx's settings for the manual. `make docs` runs gather.py, and then Sphinx on what it gathered."""

import inspect
import re

import fastconvex

project = "fastconvex"
release = fastconvex.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]

myst_heading_anchors = 4  # links to headings are spelled as on GitHub
myst_enable_extensions = ["deflist"]
smartquotes_action = "D"  # dashes only, since a quoted word in a docstring is a Python string
highlight_language = "text"

default_role = "py:obj"  # a word in backquotes is code, and a link if it is a public name
autodoc_default_options = {
    "members": True,
    # Our own base classes count, and scikit-learn's and Python's do not.
    "inherited-members": "BaseEstimator, _MetadataRequester, BaseException, tuple, object",
}
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # several may share one entry
napoleon_use_param = False
toc_object_entries_show_parents = "hide"

add_module_names = False  # or a result's heading would show its private module

html_theme = "furo"
html_title = f"fastconvex {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
copybutton_exclude = ".gp, .go"  # the prompts and the output of a docstring's example


def setup(app):
    app.connect("autodoc-skip-member", _skip_member)
    app.connect("autodoc-process-docstring", _prepare_docstring, priority=100)  # before Napoleon


def _skip_member(app, what, name, member, skip, options):
    """Our methods are listed even without a docstring. Those of metadata routing are scikit-learn's."""
    if re.fullmatch(r"set_\w+_request|get_metadata_routing", name):
        return True
    if (member.__doc__ or "").startswith("Alias for field"):  # the named tuple's docstring describes it
        return True
    if app.env.current_document.autodoc_class == "Encoding":  # the rest of it is for the readers
        return name != "feature_names"
    is_ours = inspect.isfunction(member) and member.__module__.startswith("fastconvex.")
    return False if is_ours and not name.startswith("_") else None


def _prepare_docstring(app, what, name, member, options, lines):
    """Docstrings are written for `help`, and Napoleon would misread three things in them."""
    text = "\n".join(lines)
    text = text.replace('"*.', r'"\*.')  # a pattern of file names is not an emphasis
    text = re.sub(r"\n\n(?=\S.*\.$)", "\n\n\n", text, flags=re.MULTILINE)  # a sentence ends a section
    if what == "property":
        text = f": {text}"  # Napoleon takes whatever precedes the first colon for a type
    lines[:] = text.split("\n")
