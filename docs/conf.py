"""Sphinx settings. The build uses no network."""

import re
from pathlib import Path

import asdkit

project = "asdkit"
author = "The asdkit developers"
copyright = f"2027, {author}"
version = release = asdkit.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "py:obj"
myst_heading_anchors = 3
smartquotes = False  # Docstrings quote values, and edge names hold "--".

# Every reference to asdkit must resolve. Other projects' would need a download.
nitpicky = True
nitpick_ignore_regex = [("py:.*", r"(?!asdkit\.).*")]

autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": r"example_data\.py",
    "within_subsection_order": "FileNameSortKey",
    "backreferences_dir": "generated/examples",
    "doc_module": ("asdkit",),
    "download_all_examples": False,
    "notebook_extensions": set(),
    "write_computation_times": False,
    "ignore_repr_types": r"matplotlib\.",
    "abort_on_example_error": True,
}

html_theme = "pydata_sphinx_theme"
html_title = f"asdkit {version}"
html_static_path = ["_static"]
html_css_files = ["asdkit.css"]
html_show_sourcelink = False
html_sidebars = {page.stem: [] for page in Path(__file__).parent.glob("*.md")}
html_theme_options = {
    "header_links_before_dropdown": 7,
    "navbar_align": "left",
    "secondary_sidebar_items": ["page-toc"],
    "footer_start": ["copyright"],
    "footer_end": ["research-only"],
}


def escape_shapes(app, what, name, obj, options, lines):
    """Keep ``n_iter_`` in "of shape (n_iter_,)" from being read as a link."""
    for number, line in enumerate(lines):
        if " of shape " in line:
            lines[number] = re.sub(r"_(?=[,)])", r"\\_", line)


def setup(app):
    app.connect("autodoc-process-docstring", escape_shapes, priority=600)
