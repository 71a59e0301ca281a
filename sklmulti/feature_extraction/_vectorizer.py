"""Tf-idf of words, pairs of words and character n-grams."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core.storage import Stored
from .._kernels.text.terms import TermLists, Vocabulary
from .._parallel.blocks import count_threads, map_on_threads
from .._solvers.interrupt import checkpoint
from .._utils.compressed import LightCsr
from .._utils.params import AUTO, N_JOBS, NONE, integer, is_auto
from .._utils.rows import row_batches
from .._utils.types import Indices, Self
from ._texts import as_texts

Arrays = tuple[NDArray[Any], ...]  # of a CSR matrix
VIEWS = "words", "pairs", "chars"
CHARS = VIEWS.index("chars")
# doc/text.rst has the trials behind these.
PAIR_WEIGHT = 0.7
SHORT_TEXT, TITLE = 400, 100  # in characters
MANY_TEXTS, MANY_TERMS = 1000, 200_000
COMMON_SHARE = 0.02
# Fewer texts take less time than starting a thread.
TEXTS_PER_THREAD = 500


class TextVectorizer(TransformerMixin, Stored, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn texts in any script into tf-idf of words, pairs and character n-grams.

    These three *views* lie side by side. Each is a sublinear tf-idf of unit length,
    times the view's weight. Text is normalised (NFKC) and lower-cased. A word is a run
    of letters, digits and combining marks; one character of a script that has no
    spaces; or any other visible character. A missing text is an empty one.

    Read more in the :ref:`user guide <text>`.

    Parameters
    ----------
    word_ngrams : {1, 2}, default=2
        The words of the whole text count. With 2, so do the pairs of words in its lead.
    char_ngrams : int or None, default=4
        The length of the character n-grams within the words of the lead, each word with
        a space at both ends. None leaves this view out.
    lead : "auto", int or None, default="auto"
        How many characters count as the start of a text; None means all. "auto" is 400
        if most training texts are no longer, and otherwise 100. It also lowers the
        weights of pairs and n-grams, the more of a typical text they leave out.
    min_df : "auto" or int, default="auto"
        A term is kept if so many training texts have it. "auto" is 1, or 2 if there are
        over 1,000 texts and 200,000 terms. If most of those texts have over 400
        characters, it also drops the character n-grams that are in over 2% of them.
    max_features : int or None, default=None
        Keep at most so many of those terms: the ones that are in the most texts.
    n_jobs : int, default=None
        The number of threads; -1 means all cores. The result does not depend on it.

    Attributes
    ----------
    idf_ : ndarray of shape (n_features,)
        ``1 + log((1 + n_texts) / (1 + the texts with the term))``.
    output_indices_ : dict
        The slice of columns of each view: "words", "pairs" and "chars".
    view_weights_ : tuple of float
        The length of a row in each of those, unless it has no term there.
    lead_ : int or None
        The lead in use.

    Examples
    --------
    >>> from sklmulti.feature_extraction import TextVectorizer
    >>> TextVectorizer().fit(["Rye?"]).get_feature_names_out().tolist()
    ['?', 'rye', 'rye ?', 'chars[ rye]', 'chars[rye ]']
    """

    _rules = {
        "word_ngrams": integer(1, 2),
        "char_ngrams": NONE | integer(1, sys.maxsize),
        "lead": AUTO | NONE | integer(1, sys.maxsize),
        "min_df": AUTO | integer(1),
        "max_features": NONE | integer(1),
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        word_ngrams: int = 2,
        char_ngrams: int | None = 4,
        lead: Any = "auto",
        min_df: Any = "auto",
        max_features: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.word_ngrams = word_ngrams
        self.char_ngrams = char_ngrams
        self.lead = lead
        self.min_df = min_df
        self.max_features = max_features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the terms and their weights from a list or a column of texts."""
        self._fit(as_texts(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_array:
        """Fit and transform, reading the texts only once."""
        parts = self._fit(as_texts(X))
        return self._stack(map_on_threads(self._weigh, parts, self.n_jobs))

    def transform(self, X: Any) -> sparse.csr_array:
        """Return the features of a list or a column of texts, as float32."""
        if not hasattr(self, "idf_"):  # the full check takes as long as a short text
            check_is_fitted(self)
        if len(texts := as_texts(X)) == 1:
            shape = 1, len(self.idf_)
            return LightCsr._make((*self._transform(texts), shape)).to_canonical()
        return self._stack(self._in_parts(self._transform, texts))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Name each column, as in "rye", "rye bread" or "chars[ rye]"."""
        check_is_fitted(self)
        lines = self._vocabulary.lines().decode().split("\n")[:-1]
        names = [f"chars[{s[1:]}]" if int(s[0]) == CHARS else s[1:] for s in lines]
        return np.array(names, dtype=object)

    def _fit(self, texts: list[str]) -> list[TermLists]:
        """Set the fitted state, and return the texts' terms by their columns."""
        for name, rule in self._rules.items():
            rule.check(name, getattr(self, name))
        if not texts:
            raise ValueError("X must hold at least one text; got 0.")
        lengths = np.fromiter(map(len, texts), np.intp)
        lead, weight, are_long = self.lead, 1.0, np.median(lengths) > SHORT_TEXT
        if is_auto(lead):
            lead = TITLE if are_long else SHORT_TEXT
            weight = float(np.cbrt(np.mean(lead / lengths.clip(lead))))
        reading = self.word_ngrams, self.char_ngrams or 0, lead or sys.maxsize
        read = partial(TermLists, vocabulary=None, rules=reading, checkpoint=checkpoint)
        parts = self._in_parts(read, texts)

        # The first part's vocabulary takes in the terms of the others.
        found, counts = parts[0].vocabulary, parts[0].count_texts()
        numbers: list[Any] = [slice(None)]
        for part in parts[1:]:
            numbers.append(found.add_lines(part.vocabulary.lines()))
            counts = np.pad(counts, (0, found.size - len(counts)))
            counts[numbers[-1]] += part.count_texts()
        kept = self._choose_terms(counts, found, len(texts), are_long)
        columns = np.full(found.size, -1, np.intc)
        columns[kept] = np.arange(len(kept))

        idf = 1 + np.log((1 + len(texts)) / (1 + counts[kept]))
        self.idf_ = idf.astype(np.float32)
        self.lead_, self._reading = lead, reading
        self.view_weights_ = 1.0, PAIR_WEIGHT * weight, weight
        self._set_terms(found.lines(kept))
        for part, own in zip(parts, numbers, strict=True):
            part.renumber(columns[own], self._vocabulary)
        return parts

    def _choose_terms(
        self, counts: NDArray[Any], found: Vocabulary, n_texts: int, are_long: Any
    ) -> Indices:
        """Return the terms to keep: by view, the commonest first, then by their bytes.

        In the order of their first use, they would spell out the training texts.
        """
        min_df, views = self.min_df, found.views()
        if is_auto(min_df):
            min_df = 2 if n_texts > MANY_TEXTS and len(counts) > MANY_TERMS else 1
            if min_df == 2 and are_long:  # these n-grams cost much, and tell little
                counts = counts * (
                    (views != CHARS) | (counts <= COMMON_SHARE * n_texts)
                )
        if len(kept := np.flatnonzero(counts >= min_df)) == 0:
            raise ValueError(
                f"No term is in {min_df} or more of the {n_texts} texts, so there are "
                "no features. Lower min_df, or check that the texts are not empty."
            )
        lines = found.lines(kept).split(b"\n")
        kept = kept[sorted(range(len(kept)), key=lines.__getitem__)]
        kept = kept[np.argsort(-counts[kept], kind="stable")][: self.max_features]
        return kept[np.argsort(views[kept], kind="stable")]

    def _set_terms(self, lines: bytes) -> None:
        """Derive what `transform` needs from the lines of a `Vocabulary`."""
        self._vocabulary = Vocabulary()
        n_terms = len(self._vocabulary.add_lines(lines))
        views = self._vocabulary.views()
        is_sorted = (views[:-1] <= views[1:]).all()
        if not (is_sorted and n_terms == len(views) == len(self.idf_)):
            raise ValueError(
                "The stored TextVectorizer is corrupt: its terms must be distinct, "
                "sorted by view, and as many as its weights."
            )
        edges = np.searchsorted(views, range(len(VIEWS) + 1)).tolist()
        self.output_indices_ = {
            v: slice(*edges[i : i + 2]) for i, v in enumerate(VIEWS)
        }
        self._ends = edges[1:]

    def _in_parts(self, function: Callable[..., Any], texts: list[str]) -> list[Any]:
        """Apply a function to each thread's share of the texts."""
        if (n_parts := len(texts) // TEXTS_PER_THREAD) < 2:
            return [function(texts)]
        size = -(-len(texts) // min(n_parts, count_threads(self.n_jobs)))
        parts = [texts[rows] for rows in row_batches(len(texts), size)]
        return map_on_threads(function, parts, self.n_jobs)

    def _transform(self, texts: list[str]) -> Arrays:
        return self._weigh(
            TermLists(texts, self._vocabulary, self._reading, checkpoint)
        )

    def _weigh(self, terms: TermLists) -> Arrays:
        return terms.weigh(self.idf_, self._ends, self.view_weights_)

    def _stack(self, parts: list[Arrays]) -> sparse.csr_array:
        blocks = [sparse.csr_array(p, (len(p[2]) - 1, len(self.idf_))) for p in parts]
        X = blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr")
        X.has_canonical_format = True
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "idf_" in state:
            state["_terms"] = np.frombuffer(state.pop("_vocabulary").lines(), np.uint8)
            del state["output_indices_"], state["_ends"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_terms" in state:
            self._set_terms(self.__dict__.pop("_terms").tobytes())
