"""The graph of scikit-learn's text vectorizers.

Those of skl2onnx give other features: they split words at accents, count stop words
and single letters in n-grams, and take log(1 + tf) for 1 + log(tf).
"""

import re
from itertools import chain
from typing import Any, NoReturn

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from ._characters import (
    CASED,
    IGNORABLE,
    OTHER,
    character_class,
    replacements,
    sigma_contexts,
    translate_token_pattern,
)
from ._graph import END, MICROSOFT, Graph, Value

# Each token gets an integer code. These are for tokens outside the vocabulary.
UNKNOWN, STOP_WORD = 0, -1
# The default of a lookup, which no character's replacement can equal.
UNCHANGED = "<unchanged>"


def add_vectorizer(g: Graph, vectorizer: Any, texts: Value) -> Value:
    """Return what a `CountVectorizer` or `TfidfVectorizer` makes of some texts."""
    for name in "preprocessor", "tokenizer", "analyzer", "strip_accents":
        if callable(getattr(vectorizer, name)):
            _refuse(vectorizer, name, "ONNX cannot run Python code")
    if vectorizer.input != "content":
        _refuse(vectorizer, "input", "ONNX cannot read files")

    split = _words if vectorizer.analyzer == "word" else _letters
    n_terms = len(vectorizer.vocabulary_)

    def features(text: Value) -> Value:
        text = _preprocessed(g, vectorizer, g.Reshape(text, [1]))
        counts = _count_terms(g, vectorizer, split(g, vectorizer, text))
        terms = g.nonzero(counts)  # Only the terms that occur are weighted.
        values = g.cast(g.Gather(counts, terms), np.float64)
        values = g.Min(values, 1.0) if vectorizer.binary else values
        if isinstance(vectorizer, TfidfVectorizer):
            values = add_tfidf(g, vectorizer, values, terms)
        return g.ScatterElements(g.Expand(0.0, [n_terms]), terms, values)

    return g.map_rows(features, texts, object, n_terms)


def add_tfidf(g: Graph, step: Any, X: Value, columns: Value | None = None) -> Value:
    """Return what `TfidfTransformer.transform` does; X may have only some `columns`."""
    if step.sublinear_tf:
        present = g.cast(g.cast(X, np.bool_), np.float64)
        X = g.Add(g.Log(g.Add(X, g.Sub(1.0, present))), present)
    if step.use_idf:
        idf = np.asarray(step.idf_, np.float64)
        X = g.Mul(X, idf if columns is None else g.Gather(idf, columns))
    return X if step.norm is None else add_unit_rows(g, step.norm, X)


def add_unit_rows(g: Graph, norm: str, X: Value) -> Value:
    """Return what `Normalizer` does. That of skl2onnx makes NaN of a row of zeros."""
    if norm == "l2":  # older runtimes have no ReduceL2 or ReduceL1 for float64
        norms = g.Sqrt(g.ReduceSum(g.Mul(X, X), [-1]))
    else:
        norms = (g.ReduceSum if norm == "l1" else g.ReduceMax)(g.Abs(X), [-1])
    return g.Div(X, g.Where(g.Greater(norms, 0.0), norms, 1.0))


def _refuse(vectorizer: Any, name: str, reason: str) -> NoReturn:
    raise ValueError(
        f"Cannot export {type(vectorizer).__name__} with "
        f"{name}={getattr(vectorizer, name)!r}: {reason}. Fit it with another {name}, "
        "or export only the steps after it."
    )


def _tokenise(g: Graph, text: Value, pattern: str | None = None) -> Value:
    """Return the matches of a pattern in one text; by default its characters."""
    how = {"separators": [""]} if pattern is None else {"tokenexp": pattern}
    tokens = g.Tokenizer(
        text, domain=MICROSOFT, mark=0, mincharnum=1, pad_value="", **how
    )
    return g.strings(g.Squeeze(tokens, [0]))


def _join(g: Graph, pieces: Value) -> Value:
    """Join strings into one text, in pairs, so that each is copied log(n) times."""

    def halve(pieces: Value) -> tuple[Value, Value]:
        padded = g.Concat(pieces, [""], axis=0)
        pieces = g.StringConcat(
            g.Slice(padded, [0], [-1], [0], [2]), g.Slice(padded, [1], [END], [0], [2])
        )
        return g.Greater(g.Size(pieces), 1), pieces

    return g.repeat(halve, g.Concat(pieces, [""], axis=0), object)


def _preprocessed(g: Graph, vectorizer: Any, text: Value) -> Value:
    """Lower the case and strip accents."""
    if not (vectorizer.lowercase or vectorizer.strip_accents):
        return text
    old = _tokenise(g, text)
    known = "".join(chain(vectorizer.vocabulary_, vectorizer.get_stop_words() or ()))
    if vectorizer.lowercase and re.search("[σς]", known):
        old = _mark_final_sigmas(g, old)
    table = replacements(bool(vectorizer.lowercase), vectorizer.strip_accents)
    if vectorizer.strip_accents == "ascii":
        return _join(g, g.lookup(old, table, ""))
    new = g.lookup(old, table, UNCHANGED)
    return _join(g, g.Where(g.Equal(new, UNCHANGED), old, new))


def _mark_final_sigmas(g: Graph, characters: Value) -> Value:
    """Apply the one rule of `str.lower` that depends on a character's neighbours."""
    kinds = g.lookup(characters, sigma_contexts(), OTHER)
    places = g.nonzero(g.Not(g.Equal(kinds, IGNORABLE)))
    cased = g.Equal(g.Concat([OTHER], g.Gather(kinds, places), [OTHER], axis=0), CASED)
    ends_word = g.And(g.Slice(cased, [0], [-2]), g.Not(g.Slice(cased, [2], [END])))
    old = g.Gather(characters, places)
    new = g.Where(g.And(g.Equal(old, "Σ"), ends_word), "ς", old)
    return g.ScatterElements(characters, places, new)


def _words(g: Graph, vectorizer: Any, text: Value) -> Value:
    tokens = translate_token_pattern(vectorizer.token_pattern)
    if tokens is None:
        _refuse(
            vectorizer,
            "token_pattern",
            "ONNX finds the same tokens only for character classes of which the last "
            r"may repeat, such as '[^,]+', or '\b\w\w+\b' for classes within \w",
        )
    if tokens.may_hold_spaces and vectorizer.ngram_range[1] > 1:
        _refuse(vectorizer, "ngram_range", "its tokens may hold spaces, as n-grams do")
    runs = _tokenise(g, text, tokens.run)
    if tokens.separator is None:
        return g.Compress(runs, g.RegexFullMatch(runs, pattern=tokens.token), axis=0)
    separator = np.array(tokens.separator, object)  # NumPy's own strings drop a NUL.
    return _tokenise(g, _join(g, g.StringConcat(runs, separator)), tokens.token)


def _letters(g: Graph, vectorizer: Any, text: Value) -> Value:
    space, other = character_class(r"\s"), character_class(r"\S")
    if vectorizer.analyzer == "char_wb":
        # Two spaces lie between words, and no term has a space inside.
        words = g.StringConcat(
            g.StringConcat(" ", _tokenise(g, text, f"{other}+")), " "
        )
        return _tokenise(g, _join(g, words))
    letters = _tokenise(g, text, f"{space}+|{other}")
    return g.Where(g.RegexFullMatch(letters, pattern=f"{space}{{2,}}"), " ", letters)


def _split_term(vectorizer: Any, term: str) -> list[str]:
    """Return a term's tokens; none if it is in the vocabulary but can never occur."""
    shortest, longest = vectorizer.ngram_range
    if vectorizer.analyzer == "word":
        tokens = term.split(" ") if longest > 1 else [term]
    else:
        tokens = list(term)
    if vectorizer.analyzer == "char_wb":
        if not re.fullmatch(r" ?\S+ ?| ", term):
            return []
        if re.fullmatch(r" \S+ ", term):  # a whole word counts, however short
            shortest = 1
    return tokens if shortest <= len(tokens) <= longest else []


def _count_terms(g: Graph, vectorizer: Any, tokens: Value) -> Value:
    codes: dict[str, int] = {}
    grams: dict[int, list[int]] = {}
    for term, column in vectorizer.vocabulary_.items():
        parts = _split_term(vectorizer, term)
        gram = [codes.setdefault(part, len(codes) + 1) for part in parts]
        # A term that can never be counted gets a code that no token has.
        grams[int(column)] = gram or [STOP_WORD - 1 - int(column)]
    if vectorizer.analyzer == "word":
        codes |= dict.fromkeys(vectorizer.get_stop_words() or (), STOP_WORD)

    found = g.lookup(tokens, {"": UNKNOWN} | codes, UNKNOWN)
    found = g.Concat(found, [UNKNOWN], axis=0)  # so that it is never empty
    # ONNX wants the n-grams in one list by length, and where each length starts.
    columns = sorted(grams, key=lambda column: len(grams[column]))
    sizes = np.bincount([len(gram) for gram in grams.values()])
    return g.TfIdfVectorizer(
        g.Compress(found, g.Greater(found, STOP_WORD), axis=0),
        mode="TF",
        min_gram_length=1,
        max_gram_length=len(sizes) - 1,
        max_skip_count=0,
        pool_int64s=[code for column in columns for code in grams[column]],
        ngram_counts=np.cumsum(sizes * np.arange(len(sizes)))[:-1].tolist(),
        ngram_indexes=columns,
    )
