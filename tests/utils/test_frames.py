"""Data frames of each library, as y and as X."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import get_tags

import sklmulti
from sklmulti._utils.targets import decode_target, encode_target

X = np.random.default_rng(0).normal(size=(45, 3))
Y = (X > 0).astype(int)
DEFAULTS = [getattr(sklmulti, n)() for n in sklmulti.__all__ if "Classifier" in n]
MODELS = [
    *DEFAULTS,
    sklmulti.OneVsAllClassifier(GaussianNB(), threshold="auto"),
    sklmulti.OneVsOneClassifier(GaussianNB()),
    sklmulti.LabelPowersetClassifier(GaussianNB(), threshold="auto"),
]


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def frame(request):
    """A function from named columns to a data frame."""
    library, name = request.param.split(".")
    return getattr(pytest.importorskip(library), name)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_every_estimator_gives_what_it_gives_on_arrays(model, frame):
    rows = frame(dict(zip("uvw", X.T, strict=True)))
    if get_tags(model).classifier_tags.multi_label:
        plain, names = Y, ["a", "b", "c"]
        y = frame(dict(zip(names, Y.T, strict=True)))
    else:
        plain, names = X.argmax(axis=1), [0, 1, 2]
        y = frame({"y": plain})["y"]
    expected, model = clone(model).fit(X, plain), clone(model).fit(rows, y)
    assert model.labels_.tolist() == names
    assert_allclose(model.predict_proba(rows), expected.predict_proba(X), atol=1e-6)
    assert model.score(rows, y) == expected.score(X, plain)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [[["b", "a"], [], ["b"]], [["a", "b"], ["b", "c"]]])
def test_one_column_of_lists_is_tags(frame, rows):
    table = frame({"tags": rows})
    for y in (table, table["tags"], np.asarray(table)):
        assert decode_target(encode_target(y)) == [tuple(sorted(row)) for row in rows]


def test_lists_of_a_fixed_length_are_read_like_other_lists():
    pl = pytest.importorskip("polars")
    column = pl.Series([["b", "a"], ["c", None]], dtype=pl.Array(pl.String, 2))
    for y in (column, column.to_frame(), column.cast(pl.Array(pl.Categorical, 2))):
        assert decode_target(encode_target(y)) == [("a", "b"), ("c",)]
    matrix = pl.Series(Y.tolist(), dtype=pl.Array(pl.Int8, 3))
    assert_array_equal(decode_target(encode_target(matrix)), Y)


@pytest.mark.parametrize("model", DEFAULTS, ids=repr)
def test_texts_in_a_column_are_pointed_to_a_vectorizer(model, frame):
    table = frame({"size": [1, 2, 3], "text": [None, "sour dough", "soup"]})
    for texts in table, table["text"]:
        with pytest.raises(ValueError, match=r"X holds texts.*TextVectorizer"):
            clone(model).fit(texts, [0, 1, 0])


def test_a_sparse_frame_stays_sparse():
    Y = sparse.eye(20_000, 300, dtype=np.int64, format="csr")
    y = pd.DataFrame.sparse.from_spmatrix(Y).add_prefix("tag ")
    tracemalloc.start()
    try:
        target = encode_target(y)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20_000 * 300 / 2
    assert target.labels[7] == "tag 7"
    assert (decode_target(target) != Y).nnz == 0


def test_what_a_sparse_frame_leaves_out_counts():
    y = pd.DataFrame(Y).astype(pd.SparseDtype(int, 1))
    assert_array_equal(encode_target(y).indicator.toarray(), Y)
    y = pd.DataFrame(np.where(Y, 1, np.nan)).astype(pd.SparseDtype())
    with pytest.raises(ValueError, match=r"fillna\(0\)"):
        encode_target(y, unknown="ignore")
    assert_array_equal(encode_target(y.fillna(0)).indicator.toarray(), Y)


def test_repeated_column_names_are_refused():
    with pytest.raises(ValueError, match="unique column names"):
        encode_target(pd.DataFrame(Y, columns=["a", "b", "a"]))
