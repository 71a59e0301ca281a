# ruff: noqa: RUF001
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MultiLabelBinarizer

from sklmulti import RobustHingeClassifier, SigmoidClassifier, SoftmaxClassifier
from sklmulti.datasets import load_fasttext
from sklmulti.export import to_onnx
from sklmulti.feature_extraction import TextVectorizer

TEXTS = [
    "How do I make a crème brûlée at 350°F? CRÈME BRÛLÉE, the crème of crèmes!",
    "Don't over-mix: 1/2 cup, 2.5 oz or ½ lb of a self_raising flour",
    "İstanbul'da ıspanak; STRASSE, Straße, ẞ and the ﬁnest jalapen\u0303o",
    "ΟΔΟΣ ΣΟΦΟΣ. ΟΔΟΣ'Σ οδος οδοσ Σ ΑΣ.Α",
    "Борщ и БОРЩ, 寿司 の 作り方, 김치 🌶🌶 #hot #",
    "salt\tand  pepper\n\nsalt and\u00a0pepper, salt salt a\x00b <unchanged>",
    "the of and",
    "?!",
    "",
]
PIECES = st.sampled_from(sorted({*" ".join(TEXTS).split(), *"".join(TEXTS), "  "}))


def random_model(vectorizer, texts=TEXTS):
    """A tagger whose probabilities show any change in any feature."""
    y = np.eye(len(texts), 3, dtype=int)
    tagger = make_pipeline(clone(vectorizer), SoftmaxClassifier()).fit(texts, y)
    tagger[-1].coef_ = np.random.default_rng(0).normal(0, 0.1, tagger[-1].coef_.shape)
    return tagger


@pytest.mark.slow
@pytest.mark.parametrize(
    "vectorizer",
    [
        TfidfVectorizer(),
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 3), stop_words="english"),
        TfidfVectorizer(ngram_range=(2, 2), lowercase=False, norm="l1", use_idf=False),
        TfidfVectorizer(strip_accents="unicode", binary=True, norm=None),
        TfidfVectorizer(ngram_range=(1, 2), max_features=30, token_pattern=r"\S+"),
        TfidfVectorizer(analyzer="char", ngram_range=(1, 3)),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4)),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 5)),
        CountVectorizer(strip_accents="ascii", token_pattern=r"\b[a-z]{2,4}\b"),
        CountVectorizer(token_pattern=r"[^,;]+"),
        CountVectorizer(token_pattern=r"\w{2,4}", ngram_range=(1, 2)),
        CountVectorizer(token_pattern=r"[#a-c]\w{1,2}"),
        CountVectorizer(token_pattern=r"[\s\S]{3}"),
        CountVectorizer(token_pattern=r"(?u)[^\W\d]\w*", ngram_range=(1, 2)),
        CountVectorizer(
            vocabulary=["salt", "the", "a", "salt salt"], stop_words=["the"]
        ),
    ],
    ids=repr,
)
def test_any_text_has_the_same_features(exported, vectorizer):
    export = exported(random_model(vectorizer), ["salt"])
    export.check(TEXTS)
    export.check([""])
    assert [output.shape for output in export.run([])] == [(0, 3), (0, 3)]
    export.check([text.upper() for text in TEXTS])

    @settings(max_examples=10)
    @given(st.lists(st.lists(PIECES | st.text(max_size=2)).map("".join), min_size=1))
    def check(texts):
        export.check(texts)

    check()


# Characters that compose, reorder or expand, and marks of scripts without spaces.
AWKWARD = (
    "aeA Σ=ǖ…ﷺ\u0301\u0302\u0316\u0323\u0338\u0344\u0345\ufe0f\u0f71\u0f73"
    "न\u093c\u094d\u09c7\u09be\u0dd9\u0dcf\u0dcaｶﾞか\u3099ที่\u1100\u1161\u11a8가ㅏ"
    "\U00016d63\U00016d67\U0010ffff"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "vectorizer",
    [
        TextVectorizer(),
        TextVectorizer(lead=7, char_ngrams=2),
        TextVectorizer(lead=None, char_ngrams=1, word_ngrams=1),
        TextVectorizer(char_ngrams=None, min_df=2),
    ],
    ids=repr,
)
def test_our_vectorizer_has_the_same_features(exported, vectorizer):
    letters = np.random.default_rng(0).choice([*AWKWARD], (300, 12))
    texts = [*TEXTS, *map("".join, letters), "a" + "\u0301\u0316" * 40]
    export = exported(random_model(vectorizer, texts), ["salt"])
    export.check(texts, 1e-6)
    assert [output.shape for output in export.run([])] == [(0, 3), (0, 3)]

    @given(st.lists(PIECES | st.sampled_from(AWKWARD) | st.text(max_size=2)))
    def check(pieces):
        export.check(["".join(pieces)], 1e-6)

    check()


@pytest.mark.slow
def test_our_vectorizer_reads_every_character_alike(exported):
    characters = map(chr, range(sys.maxunicode + 1))
    known = [c for c in characters if unicodedata.category(c) not in "Cn Co Cs"]
    words = [f"{c} a{unicodedata.normalize('NFD', c)}b" for c in known]
    texts = [" ".join(words[i : i + 500]) for i in range(0, len(words), 500)]
    vectorizer = TextVectorizer(word_ngrams=1, char_ngrams=None)
    exported(random_model(vectorizer, texts), ["salt"]).check(texts, 1e-6)


def test_our_vectorizer_on_long_texts_in_a_table(exported):
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame({"body": [text * 20 for text in TEXTS], "size": 1.0})
    columns = make_column_transformer(
        (TextVectorizer(), "body"), remainder="passthrough"
    )
    tagger = random_model(columns, table)
    assert tagger[0].transformers_[0][1].lead_ == 100
    exported(tagger, table).check(table, 1e-6)


@pytest.mark.parametrize(
    "pattern", [r"\b\w{2,15}\b", r"\w{2,100}", r"\b[^\W\d]{2,30}\b", r"[^\W\d]\w{1,30}"]
)
def test_counted_repeats_print_nothing(exported, capfd, pattern):
    exported(random_model(CountVectorizer(token_pattern=pattern)), TEXTS).check(TEXTS)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "options",
    [
        {"tokenizer": str.split, "token_pattern": None},
        {"preprocessor": str.lower},
        {"analyzer": str.split},
        {"strip_accents": str.strip},
        {"token_pattern": r"\w+|\w+'\w+"},
        {"token_pattern": r"\b[\w-]+\b"},
        {"token_pattern": r"\w*"},
        {"token_pattern": r"\w+?"},
        {"token_pattern": r"[a-z]{1,2000}"},
        {"ngram_range": (1, 2), "token_pattern": "[^,]+"},
    ],
    ids=str,
)
def test_what_would_differ_is_refused(options):
    with pytest.raises(ValueError, match=f"Vectorizer with {next(iter(options))}="):
        to_onnx(random_model(CountVectorizer(**options)), TEXTS)


@pytest.mark.parametrize(
    "model", [RobustHingeClassifier(), SigmoidClassifier()], ids=repr
)
def test_cooking(exported, data_home, model):
    train, test = (
        load_fasttext(data_home / "cooking" / f"cooking.{part}")
        for part in ("train", "valid")
    )
    words = TfidfVectorizer(min_df=2, sublinear_tf=True, ngram_range=(1, 2))
    tagger = make_pipeline(words, clone(model).set_params(min_labels=1, max_labels=3))
    tagger.fit(train.data, MultiLabelBinarizer().fit_transform(train.target))
    exported(tagger, train.data).check(list(test.data))


def test_only_other_steps_need_a_skl2onnx_that_can_be_imported(
    exported, monkeypatch, tmp_path
):
    (tmp_path / "skl2onnx.py").write_text("from sklearn import removed_name")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "skl2onnx", raising=False)
    exported(random_model(TfidfVectorizer()), TEXTS).check(TEXTS)
    scaled = random_model(make_pipeline(TfidfVectorizer(), MaxAbsScaler()))
    with pytest.raises(
        ImportError, match=r"MaxAbsScaler .* scikit-learn .*removed_name"
    ):
        to_onnx(scaled, TEXTS)
