"""Sphinx's settings for `make docs`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

project = html_title = "nd4jpy"
extensions = ["myst_parser", "sphinx.ext.autodoc", "tools.api_reference"]
html_theme = "furo"
html_show_copyright = html_copy_source = False

myst_heading_anchors = 3  # the anchors that GitHub makes, so that a link works in both places
smartquotes = False  # "--fetch" must keep its hyphens
highlight_language = "text"

default_role = "code"  # docstrings put code in single backticks
add_module_names = False
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"
