"""The site. Build it with ``sphinx-build -W docs build/site``; it needs no network."""

import inspect
import re

import skl_sls

project = "skl-sls"
release = version = skl_sls.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]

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


def keep_attribute_texts(app, what, name, obj, options, lines):
    """Keep numpydoc from replacing an attribute's description by its property's short one."""
    if what == "class":
        for _, member in inspect.getmembers(obj, lambda member: isinstance(member, property)):
            member.__doc__ = ""


def hide_private_fields(app, what, name, obj, options, signature, returns):
    """Leave a dataclass's private fields, which come last, out of its signature."""
    return signature and (re.sub(r", _\w.*\)", ")", signature), returns)


def setup(app):
    app.connect("autodoc-process-docstring", keep_attribute_texts, priority=0)
    app.connect("autodoc-process-signature", hide_private_fields)
