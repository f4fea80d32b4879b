"""The settings with which Sphinx builds the manual."""

from functools import partial
from importlib import metadata

from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

project = html_title = "verbgym"
release = metadata.version(project)
copyright = "The verbgym contributors"

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
exclude_patterns = ["tutorial.ipynb"]  # a copy of tutorial.md
html_theme = "furo"
html_static_path = ["style.css"]
html_css_files = ["style.css"]

myst_heading_anchors = 4  # links to headings are written as on GitHub

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 300  # seconds for one cell, which may have to compile the envs' rules
# The kernel warns unless its connection is encrypted, and MyST-NB has no setting for that.
NotebookClient.kernel_manager_class = staticmethod(partial(AsyncKernelManager, transport_encryption="auto"))

default_role = "literal"  # docstrings put code between single backticks
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autodoc_preserve_defaults = True
toc_object_entries_show_parents = "hide"
