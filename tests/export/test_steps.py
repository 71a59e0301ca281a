import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    StandardScaler,
)

from sklmulti import RobustHingeClassifier, SoftmaxClassifier
from sklmulti.export import to_onnx

# Version 1.20 cannot be imported with scikit-learn 1.10.
skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=150)
    words = np.array(["Crème", "rye", "oat", "a", "the", "salt"])
    X = pd.DataFrame(
        {
            "the text": [" ".join(words[c + rng.integers(4, size=4)]) for c in y],
            "city": words[y + rng.integers(2, size=150)].tolist(),
            "size": y + rng.integers(3, size=150),
            "price": np.where(rng.random(150) < 0.1, np.nan, y + rng.normal(size=150)),
            "weight": rng.normal(y).astype(np.float32),
            "new": rng.random(150) < y / 3,
            "label": pd.date_range("2020", periods=150),
        }
    )
    return X, y


def test_a_frame_of_mixed_columns(exported, table):
    X, y = table
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    parts = [
        ("text", TfidfVectorizer(sublinear_tf=True), "the text"),
        ("kinds", OneHotEncoder(handle_unknown="ignore"), ["size", "city"]),
        ("rank", OrdinalEncoder(), ["city"]),
        ("numbers", numbers, slice("size", "weight")),
        ("none", StandardScaler(), []),
        ("dates", "drop", ["label"]),
    ]
    columns = ColumnTransformer(
        parts, remainder="passthrough", transformer_weights={"text": 3}
    )
    model = make_pipeline(columns, RobustHingeClassifier()).fit(X, y)
    stored, known = pickle.dumps(model), skl2onnx.supported_converters()
    export = exported(model, X[X.columns[::-1]])
    assert sorted(export.inputs) == sorted(X.columns[:-1])
    export.check(X, 1e-5)
    assert [output.shape for output in export.run(X[:0])] == [(0,), (0, 3)]
    assert (pickle.dumps(model), skl2onnx.supported_converters()) == (stored, known)


@pytest.mark.parametrize(
    "key",
    [[2, 0], [-1], slice(1, None), [True, False, True], make_column_selector("w")],
)
def test_ways_to_select_columns(exported, table, key):
    X, y = table[0][["size", "weight", "new"]], table[1]
    scaler = MinMaxScaler().set_output(transform="pandas")
    columns = ColumnTransformer(
        [("some", StandardScaler(), key)], remainder=Normalizer("max")
    )
    for steps in [columns], [scaler, columns]:
        exported(make_pipeline(*steps, SoftmaxClassifier()).fit(X, y), X).check(X, 1e-5)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_a_frame_without_steps(exported, table, container):
    X = container({name: table[0][name].to_numpy() for name in ("size", "weight")})
    export = exported(SoftmaxClassifier().fit(X, table[1]), X)
    assert export.inputs == ["size", "weight"]
    export.check(X)


def test_a_search_over_nested_pipelines(exported, table):
    texts, y = table[0]["the text"], table[1]
    counts = FrozenEstimator(CountVectorizer().fit(texts))
    words = make_pipeline(
        counts, SelectKBest(chi2, k=4), TfidfTransformer(sublinear_tf=True)
    )
    letters = make_pipeline(TfidfVectorizer(analyzer="char"), TruncatedSVD(3))
    parts = [("words", words), ("letters", letters), ("unused", "drop")]
    end = make_pipeline("passthrough", Binarizer(threshold=0.3), SoftmaxClassifier())
    model = make_pipeline(FeatureUnion(parts, transformer_weights={"words": 2}), end)
    search = GridSearchCV(model, {"pipeline__softmaxclassifier__alpha": [1, 2]}, cv=2)
    exported(search.fit(texts, y), texts).check(texts)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dense_steps(exported, small, dtype):
    X, Y = small[0].toarray().astype(dtype), small[1]
    model = make_pipeline(
        StandardScaler(), PCA(8, whiten=True), RobustHingeClassifier()
    )
    exported(model.fit(X, Y), X).check(X, 1e-5)


@pytest.mark.parametrize(
    ("step", "column"),
    [
        (HashingVectorizer(n_features=8), "the text"),
        (FunctionTransformer(np.exp), ["size"]),
        (SimpleImputer(add_indicator=True), ["price"]),
        (QuantileTransformer(n_quantiles=150), ["weight"]),
    ],
)
def test_steps_without_a_converter_are_refused(table, step, column):
    X, y = table[0][column], table[1]
    with pytest.raises(ValueError, match=f"Cannot export {type(step).__name__}"):
        to_onnx(make_pipeline(step, SoftmaxClassifier()).fit(X, y), X)


def test_a_few_quantiles_are_exported(exported, table):
    X, y = table[0][["weight"]], table[1]
    model = make_pipeline(QuantileTransformer(n_quantiles=10), SoftmaxClassifier())
    exported(model.fit(X, y), X).check(X, 1e-5)


@pytest.mark.parametrize("model", [RobustHingeClassifier(), SoftmaxClassifier()])
@pytest.mark.parametrize("classes", [["a", "b"], [0.0, 1.0], [False, True], None])
def test_an_empty_batch_gives_empty_outputs(exported, small, model, classes):
    X, Y = small
    model.fit(X, Y if classes is None else np.array(classes)[Y[:, 0]])
    for sample in X, X.toarray():
        export = exported(model, sample)
        for empty, full in zip(export.run(X[:0]), export.run(X), strict=True):
            np.testing.assert_array_equal(empty, full[:0], strict=True)


def test_a_step_that_loses_digits_is_refused(table):
    y = table[1]
    X = (1.7e9 + 10.0 * y)[:, None]  # float32 has steps of 128 here
    model = make_pipeline(SimpleImputer(), StandardScaler(), SoftmaxClassifier())
    with pytest.raises(ValueError, match=r"\(SimpleImputer, StandardScaler\) change"):
        to_onnx(model.fit(X, y), X)


def test_columns_that_onnx_cannot_take(table):
    X, y = table
    missing = X[["city"]].mask(X[["size"]].to_numpy() == 0)
    model = make_pipeline(OneHotEncoder(), SoftmaxClassifier()).fit(missing, y)
    with pytest.raises(ValueError, match="'city' holds nan"):
        to_onnx(model, missing)
    named = X[["size"]].rename(columns={"size": "label"})
    with pytest.raises(ValueError, match="column named 'label'"):
        to_onnx(SoftmaxClassifier().fit(named, y), named)
