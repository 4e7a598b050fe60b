"""The site. Build it with ``sphinx-build -W docs build/site``; it needs no network."""

import re

import skl_sls

project = "skl-sls"
release = version = skl_sls.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = ["_templates"]
exclude_patterns = ["_templates", "search.md"]

# Headings get GitHub's anchors, so that a link works in the repository and on the site.
myst_heading_anchors = 3

# A name in single backticks becomes a link if the reference has it, and is code otherwise.
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False
# Lines of 100 characters then fit.
html_theme_options = {"light_css_variables": {"code-font-size": "0.73rem"}}


def setup(app):
    """Lead links to search.md to maximize.md, which includes it: Sphinx reserves that name."""

    def redirect(*arguments):
        text = arguments[-1]
        text[0] = re.sub(r"(\]\([\w./]*)\bsearch\.md", r"\1maximize.md", text[0])

    app.connect("source-read", redirect)
    app.connect("include-read", redirect)
