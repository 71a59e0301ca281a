"""Read, write, download and generate multilabel data sets."""

from ._arff import load_arff
from ._fasttext import load_fasttext
from ._long_tail import make_long_tail_classification
from ._mulan import fetch_mulan
from ._tags import parse_tags
from ._xmc import dump_xmc, load_xmc

__all__ = [
    "dump_xmc",
    "fetch_mulan",
    "load_arff",
    "load_fasttext",
    "load_xmc",
    "make_long_tail_classification",
    "parse_tags",
]
