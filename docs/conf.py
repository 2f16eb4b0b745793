"""Sphinx settings."""

import sys
from pathlib import Path

import toptwo

sys.path.insert(0, str(Path(__file__).parent))  # for proofs_table

project = "toptwo"
author = "The toptwo developers"
copyright = "2026, the toptwo developers"
release = toptwo.__version__

extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.doctest", "numpydoc"]
extensions.append("proofs_table")
templates_path = ["_templates"]
exclude_patterns = ["_build"]
smartquotes = False  # it would curl the quotes of options such as "glr"
autodoc_typehints = "none"
numpydoc_show_class_members = False
doctest_global_setup = """
import contextlib, runpy, shlex
import matplotlib
from toptwo._cli import main

matplotlib.use("agg")

def run(name):
    runpy.run_path(f"docs/examples/{name}")

def command(words):
    with contextlib.chdir("docs/examples"):
        assert main(shlex.split(words)) == 0
"""

html_theme = "pydata_sphinx_theme"
html_title = f"toptwo {release}"
html_show_sourcelink = False
html_theme_options = {"secondary_sidebar_items": []}
html_static_path = ["_static"]
html_css_files = ["wide.css"]
html_sidebars = {"index": []}
