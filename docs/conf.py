"""The settings of the documentation site, which `make docs` builds."""

import sys
from pathlib import Path

import bayesreg

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = "bayesreg"
release = bayesreg.__version__

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "mathml",
    "public_names",
]
templates_path = ["_templates"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_excludepatterns = ["*.ipynb"]  # which show the outputs that they are stored with
nb_execution_timeout = 600  # a first run compiles the sampler
nb_execution_raise_on_error = True

smartquotes_action = "D"  # dashes alone, since a quoted argument such as "eb" must survive being copied
# macOS and Windows would take fit.html and Fit.html for the same file.
autosummary_filename_map = {"bayesreg.Fit": "bayesreg.Fit-class"}
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings say in words what each argument takes
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"bayesreg {release}"
html_math_renderer = "mathml"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False
