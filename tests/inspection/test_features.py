import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklmulti import (
    LabelTreeClassifier,
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    RobustHingeClassifierCV,
    SigmoidClassifier,
    SoftmaxClassifier,
)
from sklmulti.inspection import explain, top_features

MODELS = [
    RobustHingeClassifier(),
    RobustHingeClassifierCV(alphas=3),
    SigmoidClassifier(),
    SoftmaxClassifier(),
    OneVsAllClassifier(),
    OneVsAllClassifier(LinearSVC()),
    OneVsAllClassifier(SigmoidClassifier()),
]
TEXTS = ["Rye loaf", "rye starter", "wild starter", "sharp knife"] * 5
TAGS = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()] * 5


def margins(model, X):
    scores = model.decision_function(X)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


def as_vector(terms, size):
    vector = np.zeros(size)
    for name, value in terms:
        vector[int(name[1:])] = value
    return vector


def first_names(model):
    return {label: terms[0][0] for label, terms in top_features(model).items()}


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("target", ["labels", "classes", "binary"])
def test_terms_add_up_to_the_margins(request, small, model, target):
    X, Y = small
    X = sparse.hstack([sparse.csr_array((120, 2)), X], format="csr")  # never seen
    Y = np.column_stack([Y, np.zeros(120, int), np.ones(120, int)])
    y = {"labels": Y, "classes": Y[:, 0] + Y[:, 1], "binary": Y[:, 0]}[target]
    model = clone(model).fit(X, y)
    stored = pickle.dumps(model)
    request.getfixturevalue("small_batches")
    intercept = margins(model, np.zeros((1, 22)))[0]
    coef = (margins(model, np.eye(22)) - intercept).T

    weights = top_features(model, k=None)
    assert list(weights) == list(range(len(coef)))
    for label, terms in weights.items():
        np.testing.assert_allclose(as_vector(terms, 22), coef[label], atol=1e-12)

    rows = X.toarray()[:40]
    rows[::2, 0] = 1
    predicted, scores = model.predict(rows), margins(model, rows)
    for given_rows in rows, sparse.coo_matrix(rows):
        found = explain(model, given_rows, k=None)
        assert len(found) == 40
        for i, row in enumerate(found):
            expected = np.flatnonzero(predicted[i]) if y.ndim == 2 else [predicted[i]]
            assert list(row) == list(expected)
            for label, terms in row.items():
                values = [value for _, value in terms]
                assert values == sorted(values, reverse=True)
                assert 0 not in values
                assert sum(values) + intercept[label] == pytest.approx(scores[i, label])
                np.testing.assert_allclose(
                    as_vector(terms, 22), coef[label] * rows[i], atol=1e-12
                )
    short = [{label: terms[:2] for label, terms in row.items()} for row in found]
    assert explain(model, rows, k=2) == short
    assert pickle.dumps(model) == stored


@pytest.mark.parametrize("cls", [RobustHingeClassifier, SigmoidClassifier])
@given(seed=st.integers(0, 1000), k=st.integers(1, 8))
def test_edited_weights_against_sorting(cls, seed, k):
    model = cls(alpha=0.1, threshold=None).fit(np.eye(3, 6), np.eye(3))
    coef = np.random.default_rng(seed).integers(-2, 3, (3, 6)).astype(float)
    model.coef_ = sparse.csr_array(coef) if cls is RobustHingeClassifier else coef
    for label, terms in top_features(model, k).items():
        every = [(f"x{j}", weight) for j, weight in enumerate(coef[label]) if weight]
        assert terms == sorted(every, key=lambda term: -term[1])[:k]


def test_names_pass_through_nested_pipelines_and_searches():
    clean = FunctionTransformer(lambda texts: [text.strip() for text in texts])
    inner = make_pipeline("passthrough", StandardScaler(with_mean=False), MODELS[2])
    tagger = make_pipeline(make_pipeline(clean, TfidfVectorizer()), inner)
    search = GridSearchCV(tagger, {}, cv=2).fit(TEXTS, TAGS)
    assert first_names(search) == {"bread": "rye", "yeast": "starter"}
    found = explain(search, ["Rye!", "sharp knife"])
    assert [name for name, _ in found[0]["bread"]] == ["rye"]
    assert found[1] == {}
    assert explain(search, ["sharp knife"]) == [{}]


def test_names_of_selected_columns_of_a_frame():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=[*"abcd"])
    y = np.where(X["d"] > 0, "up", "down")
    for steps in [], [SelectKBest(k=2), StandardScaler()]:
        model = make_pipeline(*steps, SoftmaxClassifier()).fit(X, y)
        found = top_features(model)
        assert found["up"][0][0] == "d"
        assert found["down"] == [(name, -weight) for name, weight in found["up"][::-1]]


@pytest.mark.parametrize("after", [[], [StandardScaler(with_mean=False)]])
def test_columns_beside_hashed_text_keep_their_names(after):
    X = pd.DataFrame({"text": TEXTS, "rise": [0, 3, 3, 0] * 5, "id": range(20)})
    hasher = HashingVectorizer(n_features=64, alternate_sign=False)
    parts = [("words", hasher, "text"), ("numbers", "passthrough", ["rise"])]
    model = make_pipeline(ColumnTransformer(parts), *after, SigmoidClassifier())
    rye = hasher.transform(["rye"]).indices[0]
    names = first_names(model.fit(X, TAGS))
    assert names["bread"] == f"x{rye}"
    assert "numbers__rise" in dict(top_features(model)["yeast"])


@pytest.mark.parametrize("cls", [RobustHingeClassifier, SigmoidClassifier])
def test_hashed_columns_are_not_spread_out(cls):
    texts, tags = [f"w{i % 100}" for i in range(300)], [{i % 100} for i in range(300)]
    hasher = HashingVectorizer(alternate_sign=False)
    model = make_pipeline(hasher, cls(alpha=0.01, threshold=None)).fit(texts, tags)
    tracemalloc.start()
    weights, found = top_features(model), explain(model, texts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * 2**20  # all the weights would take 800 MiB
    assert weights[7][0][0] == f"x{hasher.transform(['w7']).indices[0]}"
    assert found[7] == {7: weights[7][:1]}


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (LabelTreeClassifier(), "LabelTreeClassifier"),
        (LogisticRegression(), "LogisticRegression"),
        (OneVsAllClassifier(SVC()), "OneVsAllClassifier over SVC"),
        (OneVsOneClassifier(), "OneVsOneClassifier"),
        (OneVsAllClassifier(DecisionTreeClassifier()), "OneVsAll.* over DecisionTree"),
    ],
)
def test_other_models_are_refused(small, model, name):
    X, Y = small
    model.fit(X, Y[:, 0] + Y[:, 1])
    with pytest.raises(ValueError, match=f"top_features .*SigmoidClass.*got {name}"):
        top_features(model)
    with pytest.raises(ValueError, match=f"explain .*SigmoidClass.*got {name}"):
        explain(model, X)


def test_bad_arguments(small):
    X, Y = small
    with pytest.raises(NotFittedError):
        top_features(SigmoidClassifier())
    model = SigmoidClassifier(threshold=None).fit(X, Y)
    for k in 0, 2.0, True:
        with pytest.raises(ValueError, match="k must be"):
            top_features(model, k)
        with pytest.raises(ValueError, match="k must be"):
            explain(model, X, k)
    with pytest.raises(ValueError, match="has 3 features"):
        explain(model, X[:, :3])
