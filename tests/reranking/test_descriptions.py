"""Raw rows, and descriptions of labels in the same form."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from sklmulti import RerankingClassifier, predict_top_k
from sklmulti.feature_extraction import TextVectorizer

NAMES = {name: name for name in ("bread", "cake", "fish", "rice", "soup", "tea")}


def test_a_transformer_equals_a_pipeline(questions):
    texts, tags = questions
    inside = RerankingClassifier(transformer=TfidfVectorizer()).fit(texts, tags)
    outside = make_pipeline(TfidfVectorizer(), RerankingClassifier()).fit(texts, tags)
    assert_array_equal(inside.predict_proba(texts), outside.predict_proba(texts))
    assert not hasattr(inside, "n_features_in_")
    assert not hasattr(inside.transformer, "vocabulary_")
    assert inside.tune(texts, tags).score(texts, tags) > 0.95


@pytest.mark.parametrize("exclusive", [False, True])
def test_a_label_on_no_row_is_predicted_from_its_description(questions, exclusive):
    texts, tags = questions
    y = [min(row) for row in tags] if exclusive else tags
    model = RerankingClassifier(
        transformer=HashingVectorizer(n_features=2**12, alternate_sign=False),
        label_descriptions=NAMES | {"coffee": "coffee espresso"},
    )
    model = pickle.loads(pickle.dumps(model.fit(texts, y)))
    assert model.labels_.tolist() == sorted([*NAMES, "coffee"])
    asked = ["how espresso coffee", "why salmon fillet"]
    expected = ["coffee", "fish"]
    assert list(model.predict(asked)) == (expected if exclusive else [*zip(expected)])
    top, _ = predict_top_k(model, asked, 1, names=True, tail_boost=0.5)
    assert top.ravel().tolist() == expected
    assert not any("coffee" in row for row in model.predict(texts))


def test_descriptions_help_rare_labels():
    """A row holds its label's own word, and most labels are on one row or none."""
    rng = np.random.default_rng(0)
    labels = rng.integers(300, size=500)
    texts = [
        f"w{label} " + " ".join(f"n{i}" for i in rng.integers(40, size=3))
        for label in labels
    ]
    tags = [{label} for label in labels.tolist()]

    def precision(descriptions):
        model = RerankingClassifier(
            transformer=HashingVectorizer(n_features=2**16, alternate_sign=False),
            label_descriptions=descriptions,
        )
        top, _ = predict_top_k(
            model.fit(texts[:300], tags[:300]), texts[300:], 1, names=True
        )
        return np.mean(top.ravel() == labels[300:])

    assert precision(None) < 0.7
    assert precision({label: f"w{label}" for label in range(300)}) > 0.95


def test_forms_of_descriptions_agree(small):
    X, Y = small
    rows = (X.T @ Y).T / 10
    expected = RerankingClassifier(label_descriptions=rows).fit(X, Y).predict_proba(X)
    assert not np.allclose(RerankingClassifier().fit(X, Y).predict_proba(X), expected)
    for form in (
        sparse.csc_matrix(rows),
        {j: rows[j] for j in reversed(range(7))},
        {j: sparse.csr_array(rows[[j]]) for j in range(7)},
    ):
        model = RerankingClassifier(label_descriptions=form).fit(X, Y)
        assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_each_part_of_a_frame_is_a_view(questions, frame):
    texts, tags = questions
    X = frame({"text": texts, "size": [float(len(text)) for text in texts]})
    parts = (TfidfVectorizer(), "text"), (StandardScaler(), ["size"])
    if frame is pl.DataFrame:
        parts = parts[1:]
    model = RerankingClassifier(
        transformer=make_column_transformer(*parts),
        label_descriptions={name: {"text": name, "size": 20.0} for name in NAMES},
    ).fit(X, tags)
    assert model.feature_names_in_.tolist() == ["text", "size"]
    assert sum(name.endswith(" vote gap") for name in model.evidence_names_) == len(
        parts
    )
    assert len(model.predict(X[:3])) == 3


def test_each_part_of_a_union_is_a_view(questions):
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    union = make_union(characters, TextVectorizer(char_ngrams=None))
    model = RerankingClassifier(transformer=union, label_descriptions=NAMES)
    assert model.fit(*questions).predict(["salmons"]) == [("fish",)]
    assert [name for name in model.evidence_names_ if name.endswith("strength")] == [
        f"descriptions {view} strength" for view in range(3)
    ]


@pytest.mark.parametrize(
    ("descriptions", "message"),
    [
        ({0: "bread"}, "holds texts, such as 'bread'.*transformer="),
        (np.array(list("abcdefg")), "holds texts.*transformer="),
        ({7: np.ones(20)}, "label_descriptions names the unknown label 7"),
        ({0: np.ones(3)}, "has 3 features, and X has 20"),
        ({0: np.full(20, np.nan)}, "must be like a row of X.*NaN"),
        (np.ones((6, 20)), "one row per label, 7 in all; got 6"),
        ({}, "label_descriptions must be .* not empty"),
    ],
)
def test_bad_descriptions_are_refused(small, descriptions, message):
    with pytest.raises(ValueError, match=message):
        RerankingClassifier(label_descriptions=descriptions).fit(*small)


@pytest.mark.parametrize(
    ("descriptions", "message"),
    [
        ({3: "three"}, "names the label 3, and y has labels like 'bread'"),
        ({"bread": 3.5}, "must be like a row of X"),
        (list(NAMES), "must be a dict for a target of tags"),
    ],
)
def test_bad_descriptions_of_tags_are_refused(questions, descriptions, message):
    model = RerankingClassifier(
        transformer=TfidfVectorizer(), label_descriptions=descriptions
    )
    with pytest.raises(ValueError, match=message):
        model.fit(*questions)


def test_descriptions_are_matched_by_name_and_may_be_missing(questions):
    texts, tags = questions
    Y = pd.DataFrame([{name: int(name in row) for name in NAMES} for row in tags])
    some = {name: text for name, text in NAMES.items() if name != "cake"}

    def proba(descriptions):
        model = RerankingClassifier(
            transformer=TfidfVectorizer(), label_descriptions=descriptions
        )
        return model.fit(texts, Y).predict_proba(texts)

    expected = proba(some)
    for given in pd.Series(some | {"cake": None})[::-1], list(map(some.get, NAMES)):
        assert_array_equal(proba(given), expected)
