"""`TextVectorizer` as a transformer: its parameters, its inputs and its pickle."""

import pickle
import pickletools
from contextlib import suppress

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from sklmulti import RerankingClassifier, SigmoidClassifier, SoftmaxClassifier
from sklmulti._core.storage import FORMAT_VERSION
from sklmulti._reranking.inputs import view_spans
from sklmulti.feature_extraction import TextVectorizer
from sklmulti.inspection import explain

TEXTS = ["Rye loaf?", "rye starter", "wild crème starter", "sharp 刀"] * 5
TAGS = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()] * 5


def same(A, B):
    return A.shape == B.shape and (A != B).nnz == 0


class SpelledNumbers(TextVectorizer):
    """scikit-learn's checks pass only numbers, so this writes each row as a text."""

    def spell(self, X, reset):
        if not reset:
            check_is_fitted(self)
        rows = validate_data(self, X, reset=reset)
        return [" ".join(f"{value:.1f}" for value in row) for row in rows]

    def fit(self, X, y=None):
        return super().fit(self.spell(X, True))

    def fit_transform(self, X, y=None):
        return super().fit_transform(self.spell(X, True))

    def transform(self, X):
        return super().transform(self.spell(X, False))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags = type(tags.input_tags)()
        return tags


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@parametrize_with_checks([SpelledNumbers()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_short_texts_count_whole_and_long_ones_by_their_start():
    short = TextVectorizer().fit([*TEXTS, "word " * 10_000])
    assert short.lead_ == 400
    assert short.view_weights_ == pytest.approx((1, 0.7, 1), abs=0.02)
    texts = [f"{text} {'and so on ' * 80}"[:800] for text in TEXTS]
    long = TextVectorizer()
    X = long.fit_transform(texts).toarray()
    assert long.lead_ == 100
    lengths = [np.linalg.norm(X[:, s], axis=1) for s in long.output_indices_.values()]
    assert_allclose(np.transpose(lengths), [[1, 0.35, 0.5]] * len(texts), rtol=1e-6)
    assert TextVectorizer(lead=100).fit(texts).view_weights_ == (1, 0.7, 1)


@pytest.mark.parametrize(
    ("n_texts", "n_words", "min_df", "dropped"),
    [
        (1001, 1, "auto", set()),
        (1000, 250, "auto", set()),
        (10_000, 20, "auto", {"rare"}),
        (1001, 250, "auto", {"rare", "chars[ all]"}),
        (1001, 250, 2, {"rare"}),
    ],
)
def test_only_a_large_corpus_loses_terms(n_texts, n_words, min_df, dropped):
    numbers = np.arange(n_texts * n_words).reshape(n_texts, -1).tolist()
    texts = [f"all {' '.join(map(str, row))}" for row in numbers]
    texts[:2] = "all twice rare", "all twice"
    names = TextVectorizer(min_df=min_df).fit(texts).get_feature_names_out()
    asked = {"all", "twice", "rare", "all twice", "chars[ all]", "chars[twic]"}
    assert asked - set(names) == dropped


def test_max_features_keeps_the_terms_of_most_texts():
    texts = ["x x x x", "a b c", "c b", "b c", "c b"]
    model = TextVectorizer(max_features=3).fit(texts)
    assert model.get_feature_names_out().tolist() == ["b", "c", "b c"]
    assert model.output_indices_ == {
        "words": slice(0, 2),
        "pairs": slice(2, 3),
        "chars": slice(3, 3),
    }
    assert_allclose(model.transform(["x b"]).toarray(), [[1, 0, 0]])


@pytest.mark.parametrize(
    "options",
    [
        {"word_ngrams": 3},
        {"char_ngrams": (3, 5)},
        {"char_ngrams": 2**70},
        {"lead": 0},
        {"lead": 2**70},
        {"min_df": 0.1},
        {"max_features": 0},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        TextVectorizer(**options).fit(TEXTS)


def test_only_a_successful_fit_changes_the_features():
    model = TextVectorizer()
    for method in model.transform, model.get_feature_names_out:
        with pytest.raises(NotFittedError):
            method(TEXTS)
    X = model.fit_transform(TEXTS)
    with pytest.raises(ValueError, match="No term is in 30 or more of the 20 texts"):
        model.set_params(min_df=30, lead=3, char_ngrams=2).fit(TEXTS)
    with pytest.raises(ValueError, match="at least one text"):
        model.fit([])
    assert same(model.transform(TEXTS), X)
    assert model.transform([]).shape == (0, X.shape[1])


def test_rows_share_no_memory():
    model = TextVectorizer().fit(TEXTS)
    row, expected = model.transform(TEXTS[:1]), model.transform(TEXTS)[:1]
    row.data[:] = row.indices[:] = 0
    row.resize(2, 2)
    assert same(model.transform(TEXTS[:1]), expected)


def containers(texts):
    pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
    with_nan = [np.nan if text is None else text for text in texts]
    return [
        *[with_nan, tuple(texts), iter(texts), texts],
        *[np.array(texts, object), np.array(texts, object)[:, None]],
        np.array([text or "" for text in texts]),
        *[pd.Series(texts, dtype=kind) for kind in (object, "string", "category")],
        pd.Series(texts, index=range(len(texts), 0, -1)),
        *[pl.Series(texts), pl.Series(texts, dtype=pl.Categorical)],
        *[pa.array(texts), pa.chunked_array([texts[:2], texts[2:]])],
        *[make({"text": texts}) for make in (pd.DataFrame, pl.DataFrame, pa.table)],
    ]


def test_any_column_of_texts_with_missing_ones():
    texts = [*TEXTS, None]
    X = TextVectorizer().fit_transform([*TEXTS, ""])
    for column in containers(texts):
        assert same(TextVectorizer().fit_transform(column), X), column
    assert texts == [*TEXTS, None]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("rye loaf", "single text in a list"),
        (None, "a list or a column of texts; got None"),
        ({"title": TEXTS}, "a list or a column"),
        (set(TEXTS), "a list or a column"),
        (np.array([TEXTS, TEXTS]).T, r"shape \(20, 2\).*ColumnTransformer"),
        (sparse.eye(3), "one column of texts"),
        (["rye", b"loaf"], "row 1 holds the bytes b'loaf'"),
        ([["rye", "loaf"]], "row 0 holds the list"),
        (np.arange(3), "row 0 holds the int"),
    ],
)
def test_what_is_not_a_column_of_texts(X, message):
    for method in TextVectorizer().fit, TextVectorizer().fit(TEXTS).transform:
        with pytest.raises(ValueError, match=message):
            method(X)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("key", ["title", ["title"]])
def test_a_table_is_explained_by_name(library, key):
    table = pytest.importorskip(library).DataFrame({"title": TEXTS, "year": [1] * 20})
    columns = make_column_transformer((TextVectorizer(), key), remainder="passthrough")
    tagger = make_pipeline(columns, SigmoidClassifier()).fit(table, TAGS)
    reasons = explain(tagger, table[:1], k=None)[0]["bread"]
    assert {"rye", "rye loaf", "chars[ rye]"} <= {
        name.removeprefix("textvectorizer__") for name, _ in reasons
    }


def test_a_search_finds_that_pairs_tell_the_order():
    texts, y = ["dog bites man", "man bites dog"] * 6, ["old", "news"] * 6
    pipeline = make_pipeline(TextVectorizer(), SoftmaxClassifier(threshold=None))
    search = GridSearchCV(pipeline, {"textvectorizer__word_ngrams": [1, 2]}, cv=2)
    assert_array_equal(search.fit(texts, y).cv_results_["mean_test_score"], [0.5, 1])


def test_the_reranker_compares_rows_in_each_view():
    def spans(model):
        return view_spans(model.fit(["a rye loaf"]), TEXTS, len(model.idf_))

    assert spans(TextVectorizer()) == [(0, 3), (3, 5), (5, 10)]
    assert spans(TextVectorizer(word_ngrams=1)) == [(0, 3), (3, 8)]
    names = {"bread": "loaves", "yeast": "starters"}
    model = RerankingClassifier(transformer=TextVectorizer(), label_descriptions=names)
    assert model.fit(TEXTS * 3, TAGS * 3).predict(["rye loaf"]) == [("bread",)]


def test_the_pickle_names_only_the_public_class_and_arrays():
    model = TextVectorizer(lead=np.int64(9)).fit(TEXTS)
    stored = pickle.dumps(model.set_params(lead="auto"), protocol=3)
    named = {v for op, v, _ in pickletools.genops(stored) if op.name == "GLOBAL"}
    ours = {name for name in named if not name.startswith("numpy")}
    assert ours == {"sklmulti.feature_extraction TextVectorizer"}
    n_bytes = len(" ".join(model.get_feature_names_out()).encode())
    assert len(stored) < n_bytes + 5 * len(model.idf_) + 800


def test_every_way_to_store_it(tmp_path):
    skops = pytest.importorskip("skops.io")
    model = TextVectorizer(lead=12).fit(TEXTS)
    joblib.dump(model, tmp_path / "model")
    for opened in (
        pickle.loads(pickle.dumps(model)),
        joblib.load(tmp_path / "model", mmap_mode="r"),
        skops.loads(skops.dumps(model), ["sklmulti.feature_extraction.TextVectorizer"]),
    ):
        assert vars(opened).keys() == vars(model).keys()
        assert opened.output_indices_ == model.output_indices_
        assert same(opened.transform(TEXTS), model.transform(TEXTS))
        assert_array_equal(
            opened.get_feature_names_out(), model.get_feature_names_out()
        )
    assert pickle.loads(pickle.dumps(TextVectorizer(lead=5))).lead == 5


def open_with(**changes):
    state = TextVectorizer().fit(["a b"]).__getstate__()
    assert state["_terms"].tobytes() == b"0a\n0b\n1a b\n"
    if "_terms" in changes:
        changes["_terms"] = np.frombuffer(changes["_terms"], np.uint8)
    model = TextVectorizer()
    model.__setstate__(state | changes)
    return model


@pytest.mark.parametrize(
    "changes",
    [
        {"_terms": b"0a\n0b\n"},
        {"_terms": b"0a\n0b\n1a b"},
        {"_terms": b"0a\n0a\n1a b\n"},
        {"_terms": b"0a\n1a b\n0b\n"},
        {"_terms": b"0a\n0b\n3a b\n"},
        {"_terms": b"0a\n\n1a b\n"},
        {"idf_": np.ones(2, np.float32)},
    ],
    ids=str,
)
def test_a_corrupt_state_is_refused(changes):
    with pytest.raises(ValueError, match="corrupt"):
        open_with(**changes)


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="Upgrade sklmulti"):
        open_with(_format_version=FORMAT_VERSION + 1)


@settings(max_examples=200)
@given(
    st.lists(st.binary(max_size=9) | st.just(b"a"), min_size=3, max_size=3),
    st.tuples(*[st.integers(-2, 3) | st.integers(-(2**63), 2**63 - 1)] * 3),
)
def test_no_stored_state_leads_outside_the_arrays(terms, rules):
    lines = b"".join(b"%d%b\n" % pair for pair in enumerate(terms))
    X = sparse.csr_array((1, 3))
    with suppress(ValueError):
        X = open_with(_terms=lines, _reading=rules).transform(["a ab é 😀", ""])
    X.check_format(full_check=True)
