"""The graph of `TextVectorizer`, and of scikit-learn's text vectorizers.

For those, skl2onnx gives other features: it splits words at accents, counts stop words
and single letters in n-grams, and takes log(1 + tf) for 1 + log(tf).
"""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Any, NoReturn

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from ..feature_extraction import TextVectorizer
from ._characters import (
    CASED,
    IGNORABLE,
    OTHER,
    character_class,
    nfkc_tables,
    replacements,
    sigma_contexts,
    translate_token_pattern,
    word_pattern,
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
    terms = [_split_term(vectorizer, t) for t in vectorizer.get_feature_names_out()]
    stop_words = vectorizer.analyzer == "word" and vectorizer.get_stop_words()

    def features(text: Value) -> Value:
        text = _preprocessed(g, vectorizer, g.Reshape(text, [1]))
        tokens = split(g, vectorizer, text)
        columns, values = _count_terms(g, tokens, terms, stop_words or ())
        values = g.Min(values, 1.0) if vectorizer.binary else values
        if isinstance(vectorizer, TfidfVectorizer):
            values = add_tfidf(g, vectorizer, values, columns)
        return g.ScatterElements(g.Expand(0.0, [len(terms)]), columns, values)

    return g.map_rows(features, texts, object, len(terms))


def add_text_vectorizer(g: Graph, step: TextVectorizer, texts: Value) -> Value:
    """Return what a `TextVectorizer` makes of some texts."""
    names, spans = step.get_feature_names_out(), step.output_indices_
    tfidf = TfidfTransformer(sublinear_tf=True)
    tfidf.idf_ = step.idf_

    def features(text: Value) -> Value:
        # A space comes first, so that every mark has a character before it.
        text = g.StringConcat(" ", g.Reshape(text, [1]))
        characters = _mark_final_sigmas(g, _nfkc(g, text))
        text = _replace(g, characters, replacements(True, None))
        words = lead = _tokenise(g, text, word_pattern())
        if step.lead_ is not None:
            start = _join(g, g.Slice(_tokenise(g, text), [0], [step.lead_ + 1]))
            lead = _tokenise(g, start, word_pattern())
            is_whole = g.Equal(lead, g.Slice(words, [0], g.Shape(lead)))
            lead = g.Compress(lead, is_whole, axis=0)
        row = g.Expand(0.0, [len(names)])
        for (view, span), weight in zip(spans.items(), step.view_weights_, strict=True):
            if span.start == span.stop:
                continue
            if view == "chars":
                tokens = _padded_letters(g, lead)
                terms = [list(name[len("chars[") : -1]) for name in names[span]]
            else:
                tokens = words if view == "words" else lead
                terms = [name.split(" ") for name in names[span]]
            columns, counts = _count_terms(g, tokens, terms)
            columns = g.Add(columns, span.start)
            values = g.Mul(add_tfidf(g, tfidf, counts, columns), weight)
            row = g.ScatterElements(row, columns, values)
        return row

    return g.map_rows(features, texts, object, len(names))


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
    return _replace(g, old, table)


def _replace(g: Graph, characters: Value, table: dict[str, str]) -> Value:
    """Join characters into a text, with those in the table replaced."""
    new = g.lookup(characters, table, UNCHANGED)
    return _join(g, g.Where(g.Equal(new, UNCHANGED), characters, new))


def _nfkc(g: Graph, text: Value) -> Value:
    """Return the characters of a text's NFKC form, by Unicode's Annex 15."""
    decompositions, combining_classes, pairs = nfkc_tables()

    def classify(characters: Value) -> tuple[Value, Value]:
        """Return each one's class, and how many starters (class 0) lead up to it."""
        classes = g.lookup(characters, combining_classes, 0)
        return classes, g.CumSum(g.cast(g.Equal(classes, 0), np.int64), 0)

    def compose(characters: Value) -> tuple[Value, Value]:
        """Compose each starter with the first character after it that can be."""
        classes, n_starters = classify(characters)
        before = g.Max(g.Range(-1, g.Sub(g.Size(classes), 1), 1), 0)
        starters = g.nonzero(g.Equal(classes, 0))
        bases = g.Gather(starters, g.Sub(g.Gather(n_starters, before), 1))
        new = g.lookup(
            g.StringConcat(g.Gather(characters, bases), characters), pairs, ""
        )
        is_free = g.Less(g.Gather(classes, before), g.Max(classes, 1))
        composes = g.And(is_free, g.Not(g.Equal(new, "")))
        places = g.nonzero(g.And(composes, g.Not(g.Gather(composes, bases))))
        bases, first = g.Unique(g.Gather(bases, places), n_outputs=2)
        places = g.Gather(places, first)
        characters = g.ScatterElements(characters, bases, g.Gather(new, places))
        characters = g.ScatterElements(
            characters, places, g.Expand("", g.Shape(places))
        )
        characters = g.Compress(characters, g.Not(g.Equal(characters, "")), axis=0)
        return g.Greater(g.Size(places), 0), characters

    characters = _tokenise(g, _replace(g, _tokenise(g, text), decompositions))
    classes, n_starters = classify(characters)
    keys = g.Add(g.Mul(n_starters, 256), classes)
    _, order = g.TopK(keys, g.Shape(keys), largest=0, n_outputs=2)  # a stable sort
    return g.repeat(compose, g.Gather(characters, order), object)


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
        return _padded_letters(g, _tokenise(g, text, f"{other}+"))
    letters = _tokenise(g, text, f"{space}+|{other}")
    return g.Where(g.RegexFullMatch(letters, pattern=f"{space}{{2,}}"), " ", letters)


def _padded_letters(g: Graph, words: Value) -> Value:
    # Two spaces lie between words, and no term has a space inside.
    return _tokenise(g, _join(g, g.StringConcat(g.StringConcat(" ", words), " ")))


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


def _count_terms(
    g: Graph, tokens: Value, terms: list[list[str]], stop_words: Iterable[str] = ()
) -> tuple[Value, Value]:
    """Return the columns of the terms that occur among the tokens, and their counts."""
    codes: dict[str, int] = {}
    grams: dict[int, list[int]] = {}
    for column, parts in enumerate(terms):
        gram = [codes.setdefault(part, len(codes) + 1) for part in parts]
        # A term that can never be counted gets a code that no token has.
        grams[column] = gram or [STOP_WORD - 1 - column]
    codes |= dict.fromkeys(stop_words, STOP_WORD)

    found = g.lookup(tokens, {"": UNKNOWN} | codes, UNKNOWN)
    found = g.Concat(found, [UNKNOWN], axis=0)  # so that it is never empty
    # ONNX wants the n-grams in one list by length, and where each length starts.
    columns = sorted(grams, key=lambda column: len(grams[column]))
    sizes = np.bincount([len(gram) for gram in grams.values()])
    counts = g.TfIdfVectorizer(
        g.Compress(found, g.Greater(found, STOP_WORD), axis=0),
        mode="TF",
        min_gram_length=1,
        max_gram_length=len(sizes) - 1,
        max_skip_count=0,
        pool_int64s=[code for column in columns for code in grams[column]],
        ngram_counts=np.cumsum(sizes * np.arange(len(sizes)))[:-1].tolist(),
        ngram_indexes=columns,
    )
    # The first column is always listed, as older runtimes cannot sum an empty vector.
    present = g.nonzero(g.ScatterElements(counts, [0], np.ones(1, np.float32)))
    return present, g.cast(g.Gather(counts, present), np.float64)
