"""The features of `TextVectorizer`, against plain Python."""

# ruff: noqa: RUF001
import math
import sys
import unicodedata
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from sklmulti._kernels.text import characters
from sklmulti._kernels.text.terms import Vocabulary
from sklmulti.feature_extraction import TextVectorizer

ALL = "".join(map(chr, range(sys.maxunicode + 1)))
# Characters that compose, reorder, expand, depend on their context, or are invisible.
AWKWARD = (
    "ab AB1_?'\n\0\xad\u200d\ufe0f\ud800éİẞΣς½ﬁ…ﷺ\u0301\u0316\u0323\u0338\u0344="
    "कि्\u093c\u09c7\u09be\u0f71\u0f73中ｶﾞか\u3099ที่\u1100\u1161\u11a8가ㅏ😀𝐀𐐀"
)
TEXTS = st.text(st.sampled_from(AWKWARD) | st.characters(), max_size=30)
OPTIONS = st.fixed_dictionaries(
    {
        "word_ngrams": st.integers(1, 2),
        "char_ngrams": st.none() | st.integers(1, 9),
        "lead": st.none() | st.integers(1, 20),
        "min_df": st.integers(1, 2),
    }
)


def find_words(text):
    """Return each word of a text, with the position of its end."""
    words, in_run = [], False
    for i, character in enumerate(unicodedata.normalize("NFKC", text).lower()):
        category, name = (
            unicodedata.category(character),
            unicodedata.name(character, ""),
        )
        if category in "Zs Zl Zp Cc Cf Cs" or "VARIATION SELECTOR" in name:
            continue
        unspaced = name.startswith(characters.UNSPACED)
        is_letter = category[0] in "LMN" and not unspaced
        joins = (in_run and is_letter) or (unspaced and category[0] == "M")
        before = words.pop()[0] if joins and words and words[-1][1] == i else ""
        words.append((before + character, i + 1))
        in_run = is_letter
    return words


def count_terms(text, word_ngrams, char_ngrams, lead):
    words, n = find_words(text), char_ngrams or math.inf
    start = [word for word, end in words if end <= (lead or end)]
    padded = [f" {word} " for word in start if len(word) + 2 >= n]
    return (
        Counter(word for word, _ in words),
        Counter(map(" ".join, pairwise(start)) if word_ngrams == 2 else ()),
        Counter(
            f"chars[{w[i : i + n]}]" for w in padded for i in range(len(w) - n + 1)
        ),
    )


def plain_rows(train, texts, min_df, **options):
    """Return the terms, and a dict of values for each text."""
    df = Counter(t for x in train for view in count_terms(x, **options) for t in view)
    idf = {t: 1 + math.log((1 + len(train)) / (1 + n)) for t, n in df.items()}
    rows = [{} for _ in texts]
    for row, text in zip(rows, texts, strict=True):
        for view, weight in zip(count_terms(text, **options), (1, 0.7, 1), strict=True):
            kept = [term for term in view if df[term] >= min_df]
            values = np.array([(1 + math.log(view[t])) * idf[t] for t in kept])
            row.update(zip(kept, weight * values / math.hypot(*values), strict=True))
    return {term for term in df if df[term] >= min_df}, rows


def check(train, others=(), **options):
    options = {"word_ngrams": 2, "char_ngrams": 4, "lead": None, "min_df": 1} | options
    terms, rows = plain_rows(train, [*train, *others], **options)
    model = TextVectorizer(**options)
    if not terms:
        with pytest.raises(ValueError, match="No term is in"):
            model.fit(train)
        return
    outputs = [model.fit_transform(train), *(model.transform([x]) for x in others)]
    names = model.get_feature_names_out()
    assert sorted(names) == sorted(terms)
    for part in outputs:
        assert isinstance(part, sparse.csr_array)
        assert part.dtype == np.float32
        assert part.indices.dtype == part.indptr.dtype == np.int32
        fresh = sparse.csr_array((part.data, part.indices, part.indptr), part.shape)
        assert fresh.has_canonical_format
        assert len(part.data) == len(part.indices) == part.indptr[-1]
    X = sparse.vstack(outputs, format="csr")
    assert (model.transform([*train, *others]) != X).nnz == 0
    for row, (start, stop) in zip(rows, pairwise(X.indptr), strict=True):
        found = names[X.indices[start:stop]]
        assert sorted(found) == sorted(row)
        assert_allclose(X.data[start:stop], [row[name] for name in found], rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't STIR_it?!", "don ' t stir _ it ? !"),
        ("Cre\u0300me ﬁne, ½ ＣＵＰ", "crème fine , 1 ⁄ 2 cup"),
        ("ΟΔΟΣ Σ", "οδος σ"),
        ("हिन्दी में लिखें।", "हिन्दी में लिखें ।"),
        ("用iPhone15拍照。", "用 iphone15 拍 照 。"),
        ("ｶﾞｽとラーメン", "ガ ス と ラ ー メ ン"),
        ("ที่นี่ok", "ที่ นี่ ok"),
        ("김치 찌개", "김치 찌개"),
        ("\ufeffI❤\ufe0fyou🌶", "i ❤ you 🌶"),
        ("a\0b\xa0c\u200bd\ud800e", "a b c d e"),
    ],
    ids=ascii,
)
def test_words(text, words):
    model = TextVectorizer(word_ngrams=1, char_ngrams=None).fit([text])
    assert model.get_feature_names_out().tolist() == sorted(words.split())


def test_each_view_is_scikit_learns_tfidf():
    texts = ["rye bread and rye starter", "bread knife", "wild wild starter", "rye"]
    model = TextVectorizer()
    X, names = model.fit_transform(texts).toarray(), model.get_feature_names_out()
    for view, weight, options in [
        ("words", 1, {}),
        ("pairs", 0.7, {"ngram_range": (2, 2)}),
        ("chars", 1, {"ngram_range": (4, 4), "analyzer": "char_wb"}),
    ]:
        span = model.output_indices_[view]
        order = np.argsort(names[span])
        expected = TfidfVectorizer(sublinear_tf=True, **options).fit_transform(texts)
        assert_allclose(X[:, span][:, order], weight * expected.toarray(), rtol=1e-6)


@settings(max_examples=300)
@given(st.lists(TEXTS, min_size=1, max_size=6), st.lists(TEXTS, max_size=3), OPTIONS)
def test_any_texts(train, others, options):
    check(train, [*others, "".join(train)], **options)


@pytest.mark.slow
def test_every_character():
    assigned = [c for c in ALL if unicodedata.category(c) not in "Cn Co"]
    check([f"{c} a{c}b{c}" for c in assigned], word_ngrams=1, char_ngrams=None)
    check([ALL], word_ngrams=1, char_ngrams=None)


@pytest.mark.slow
def test_every_composition():
    """A character that composes with the one before must not be normalised alone."""
    composed = [c for c in ALL if not unicodedata.is_normalized("NFD", c)]
    parts = [unicodedata.normalize("NFD", c) for c in composed]
    halves = [unicodedata.normalize("NFC", part[:-1]) + part[-1] for part in parts]
    check(parts + halves, word_ngrams=1, char_ngrams=None)


@given(st.text("\u0301\u0316\u0323\u0344\u0f71\u0f73\u093eﾞ…=\u0338", min_size=32))
def test_long_runs_of_marks_are_sorted_before_normalisation(run):
    text = f"Ậ{run}b"
    assert characters.normalise(text) == unicodedata.normalize("NFKC", text).lower()


def test_python_is_given_no_long_run_of_unsorted_marks(monkeypatch):
    """It would sort them by insertion, in quadratic time."""
    normalize, longest = unicodedata.normalize, []

    def spy(form, text):
        classes = [unicodedata.combining(normalize("NFKD", c)[0]) for c in text]
        longest.append(sum(a > b > 0 for a, b in pairwise(classes)))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", spy)
    TextVectorizer().fit(["a" + "\u0301\u0316" * 500, "a" + "\u0301ﾞ" * 500])
    assert max(longest) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "texts",
    [
        ["ab" * 40_000],
        ["so " * 70_000 + "what"],
        ["😀" * 300, "𠀀" * 70_000],
        [" ".join(map(str, range(15_000)))],
        ["a" * n for n in range(40)] + [f"{'a' * 64}{i}" for i in range(2000)],
        ["", " ", "\0"] * 3 + ["a"],
    ],
    ids=["word", "repeats", "four bytes", "distinct", "alike", "blank"],
)
def test_extreme_shapes(texts):
    check(texts, [texts[0][::-1]])


def test_terms_with_one_hash_stay_apart():
    """Among so many terms, about thirty pairs share their 32-bit hash."""
    n_terms = 500_000
    numbers = np.random.default_rng(0).choice(2**32, n_terms, replace=False)
    lines = b"".join(b"0%08x\n" % number for number in numbers.tolist())
    assert (Vocabulary().add_lines(lines) == np.arange(n_terms)).all()


@pytest.mark.parametrize("n_jobs", [2, 3, -1])
def test_threads_change_nothing(monkeypatch, parallel_jobs, n_jobs):
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    rng = np.random.default_rng(0)
    texts = [" ".join(map(hex, rng.zipf(1.3, rng.integers(9)))) for _ in range(2001)]
    one, many = (TextVectorizer(min_df=2, n_jobs=n) for n in (1, n_jobs))
    X = one.fit_transform(texts)
    assert parallel_jobs == []
    for result in many.fit_transform(texts), many.transform(texts):
        assert (result != X).nnz == 0
        assert result.indices.dtype == result.indptr.dtype == np.int32
    assert (one.get_feature_names_out() == many.get_feature_names_out()).all()
    assert n_jobs == -1 or parallel_jobs == ["team"] * 3


def test_requests_may_share_a_vectorizer():
    texts = [f"{chr(0x5000 + i)} word{i % 50} é{i % 7}" for i in range(500)]
    model = TextVectorizer().fit(texts[:100])
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda text: model.transform([text]), texts))
    assert (sparse.vstack(rows) != model.transform(texts)).nnz == 0


def test_the_order_of_the_terms_spells_out_no_text():
    texts = ["zoe owes me money", "me and you", "you and zoe and me"]
    first, second = (
        TextVectorizer(char_ngrams=None).fit(given).get_feature_names_out().tolist()
        for given in (texts, texts[::-1])
    )
    assert first == second
    assert first[:6] == ["me", "and", "you", "zoe", "money", "owes"]
