"""Build the manual: `sphinx-build -W doc doc/_build/html`, or `-b doctest`."""

import doctest
import pkgutil
import re

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx_gallery.sorting import ExplicitOrder

import sklmulti

project = "sklmulti"
copyright = "The sklmulti developers"
release = sklmulti.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.doctest",
    "sphinx.ext.extlinks",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "literal"

SKLEARN_DOCS = "https://scikit-learn.org/stable"
extlinks = {
    "sklearn": (f"{SKLEARN_DOCS}/%s", None),
    "arxiv": ("https://arxiv.org/abs/%s", "arXiv:%s"),
}

autodoc_typehints = "none"
numpydoc_show_class_members = False
doctest_default_flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": r"compare\.py",
    "within_subsection_order": ExplicitOrder(
        [
            "plot_csv_to_tagger.py",
            "plot_text_pipeline.py",
            "plot_grid_search.py",
            "plot_suite.py",
            "plot_digits.py",
            "plot_head_and_tail.py",
            "plot_reliability.py",
            "plot_robustness.py",
            "plot_reranking.py",
            "*",
            "dask_cluster.py",
        ]
    ),
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),
}

html_theme = "pydata_sphinx_theme"
html_title = project
# Without a right sidebar, code and tables fit their column.
html_theme_options = {"secondary_sidebar_items": []}
html_sidebars = {
    "index": [],
    "getting_started": [],
    "benchmarks": [],
    "architecture": [],
}
# Browsers draw MathML themselves; Sphinx's default loads MathJax from the network.
html_math_renderer = "mathml"


def write_mathml(translator, node):
    block = isinstance(node, nodes.math_block)
    # docutils knows \bigl and \bigr but no bare \big; MathML sizes brackets itself.
    source = re.sub(r"\\[bB]igg?\b", "", node.astext())
    for formula in source.split("\n\n"):
        mathml = tex2mathml(formula, block)
        translator.body.append(f"<p>{mathml}</p>" if block else mathml)
    raise nodes.SkipNode


def link_to_sklearn(app, env, node, text):
    """Link scikit-learn's classes and functions; intersphinx would need the network."""
    name = node["reftarget"]
    if node["reftype"] not in ("class", "func") or not name.startswith("sklearn."):
        return None
    pkgutil.resolve_name(name)  # a wrong name fails the build
    address = f"{SKLEARN_DOCS}/modules/generated/{name}.html"
    return nodes.reference("", "", text, internal=False, refuri=address)


def setup(app):
    app.connect("missing-reference", link_to_sklearn)
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
