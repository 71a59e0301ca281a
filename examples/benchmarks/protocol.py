"""The real data sets, prepared as every benchmark and real-data test uses them.

Set SKLMULTI_DATA to the folder that holds them; doc/benchmarks.rst gives its layout.
"""

import json
import os
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler

from sklmulti.datasets import fetch_mulan, load_fasttext, load_xmc


class Split(NamedTuple):
    X: Any
    Y: Any
    X_test: Any
    Y_test: Any


def data_home():
    if "SKLMULTI_DATA" not in os.environ:
        raise SystemExit("Set SKLMULTI_DATA to the folder of the benchmark data.")
    return Path(os.environ["SKLMULTI_DATA"])


@cache
def read_tibsid(part):
    """Return the texts, subjects and names of "train", "dev" or "test"."""
    return json.loads((data_home() / "tibsid" / f"{part}.json").read_bytes())


def load_raw(name):
    """Return a data set as its files hold it, with Y in CSR or as 1-D classes."""
    folder = data_home() / name
    if name == "clinc150":
        parts = json.loads((folder / "data_full.json").read_bytes())
        (X, y), (X_test, y_test) = (
            zip(*parts[subset], strict=True) for subset in ("train", "test")
        )
        return Split(list(X), np.array(y), list(X_test), np.array(y_test))
    if name == "cooking":
        train, test = (
            load_fasttext(folder / f"cooking.{s}") for s in ("train", "valid")
        )
        tags = MultiLabelBinarizer(sparse_output=True).fit(train.target + test.target)
        Y, Y_test = tags.transform(train.target), tags.transform(test.target)
        return Split(train.data, Y, test.data, Y_test)
    if name == "tibsid":
        train, test = read_tibsid("train"), read_tibsid("test")
        parts = [read_tibsid(part)["subjects"] for part in ("train", "dev", "test")]
        tags = MultiLabelBinarizer(sparse_output=True).fit(chain(*parts))
        Y, Y_test = tags.transform(parts[0]), tags.transform(parts[2])
        return Split(train["texts"], Y, test["texts"], Y_test)
    if name.startswith("citeulike"):
        train, test = (load_xmc(folder / f"{s}.txt") for s in ("train", "test"))
    else:
        train, test = (
            fetch_mulan(name, subset=s, data_home=data_home())
            for s in ("train", "test")
        )
    return Split(train.data, train.target, test.data, test.target)


@cache
def load(name):
    """Return a data set with its features transformed, as fitted on training rows."""
    X, Y, X_test, Y_test = load_raw(source := name.removesuffix("-embeddings"))
    if source != name:
        with np.load(data_home() / "embeddings" / f"{source}.npz") as stored:
            return Split(stored["train"], Y, stored["test"], Y_test)
    if isinstance(X, list):
        transformer = TfidfVectorizer(min_df=2, sublinear_tf=name == "tibsid")
    elif name in ("emotions", "yeast"):
        transformer = StandardScaler()
        X, X_test = (
            A if isinstance(A, np.ndarray) else A.toarray() for A in (X, X_test)
        )
    else:
        transformer = TfidfTransformer()
    return Split(transformer.fit_transform(X), Y, transformer.transform(X_test), Y_test)
