"""Sphinx settings."""

import doctest
import sys
from pathlib import Path

import toptwo

sys.path.insert(0, str(Path(__file__).parent))  # for proofs_table

project = "toptwo"
author = "The toptwo developers"
copyright = "2026, the toptwo developers"
release = toptwo.__version__

extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.doctest", "numpydoc"]
extensions += ["sphinx_gallery.gen_gallery", "proofs_table"]
templates_path = ["_templates"]
exclude_patterns = ["_build", "gallery"]
smartquotes = False  # it would curl the quotes of options such as "glr"
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "gallery",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": 3600,
    "abort_on_example_error": True,
}
doctest_default_flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
doctest_global_setup = """
import contextlib, shlex, tempfile
import matplotlib
from toptwo._cli import main

matplotlib.use("agg")

def command(words, **frames):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, frame in frames.items():
            frame.to_csv(f"{name}.csv", index=False)
        assert main(shlex.split(words)) == 0
"""

html_theme = "pydata_sphinx_theme"
html_title = f"toptwo {release}"
html_show_sourcelink = False
html_theme_options = {"secondary_sidebar_items": [], "navbar_center": []}
html_static_path = ["_static"]
html_css_files = ["wide.css"]
html_sidebars = {"**": ["contents.html"]}
