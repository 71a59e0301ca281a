"""Generate text-like rows whose labels have a long tail."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils import check_random_state, gen_batches

from .._utils.params import NONE, RANDOM_STATE, integer, real
from .._utils.types import Floats

Integers = NDArray[np.integer[Any]]

_WORDS_PER_LABEL = 12
_WORDS_PER_TOPIC = 60
# The shares of a row's words that come from its labels and from their topics. They
# set how hard the problem is; the rest is background.
_LABEL_SHARE = 0.12
_TOPIC_SHARE = 0.15
_WORDS_PER_BATCH = 2**18


def make_long_tail_classification(
    n_samples: int = 1000,
    n_features: int = 2000,
    n_labels: int = 100,
    *,
    features_per_row: float | None = None,
    labels_per_row: float | None = None,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Generate a sparse, text-like multilabel problem in which most labels are rare.

    Label frequencies follow Zipf's law, and the labels of a topic occur together and
    share words. Rows are in random order, so a slice is a fair test set.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    n_features : int, default=2000
        The size of the vocabulary.
    n_labels : int, default=100
        The number of labels. Each gets a row if ``n_samples * labels_per_row`` is
        well over twice this number.
    features_per_row : float, default=None
        The mean number of non-zeros in a row of `X`, from 1 to half of `n_features`.
        By default 40, or a quarter of `n_features` if that is less.
    labels_per_row : float, default=None
        The mean number of labels of a row, from 1 to half of `n_labels`. By default
        3, or a quarter of `n_labels` if that is less. Every row has at least one.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same data on every call.

    Returns
    -------
    X : CSR matrix of shape (n_samples, n_features)
        Tf-idf rows of unit length.
    Y : CSR matrix of shape (n_samples, n_labels)
        1 where a row has a label.

    Examples
    --------
    >>> from sklmulti.datasets import make_long_tail_classification
    >>> X, Y = make_long_tail_classification(2000, 5000, 300, random_state=0)
    >>> X.shape, Y.shape
    ((2000, 5000), (2000, 300))
    >>> round(Y.nnz / 2000)
    3
    """
    sizes = {"n_samples": n_samples, "n_features": n_features, "n_labels": n_labels}
    for name, size in sizes.items():
        integer(1, 2**31 - 1).check(name, size)
    RANDOM_STATE.check("random_state", random_state)
    n_samples, n_features, n_labels = map(int, sizes.values())
    mean_words = _mean("features_per_row", features_per_row, 40, n_features)
    mean_labels = _mean("labels_per_row", labels_per_row, 3, n_labels)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))

    # Labels stand on a circle, in no order of frequency; a topic is an arc of it.
    places = rng.random(n_labels)
    n_topics = math.ceil(n_labels**0.6 / 2)
    row_sizes = _row_sizes(rng, n_samples, mean_labels, n_labels)
    Y = _draw_labels(rng, row_sizes, places, n_topics)[rng.permutation(n_samples)]

    words = _Vocabulary(rng, n_features, (places * n_topics).astype(np.intp))
    row_sizes = _row_sizes(rng, n_samples, mean_words, n_features)
    batches = gen_batches(n_samples, math.ceil(_WORDS_PER_BATCH / mean_words))
    X = sparse.vstack([words.count(Y[rows], row_sizes[rows]) for rows in batches])
    X = X.astype(np.float64)
    X = TfidfTransformer(sublinear_tf=True).fit(X).transform(X, copy=False)
    return sparse.csr_matrix(X), Y


def _mean(name: str, value: float | None, usual: int, n_columns: int) -> float:
    (NONE | real(1, math.ceil(n_columns / 2))).check(name, value)
    return max(1, min(usual, n_columns / 4)) if value is None else float(value)


def _row_sizes(rng: np.random.Generator, n: int, mean: float, most: int) -> Integers:
    """Draw `n` integers from 1 to `most`, with the given mean."""
    return 1 + rng.binomial(most - 1, (mean - 1) / max(most - 1, 1), n)


def _zipf(rng: np.random.Generator, n: int, size: Any, shift: float) -> Integers:
    """Draw ranks below `n`, with a density in proportion to 1 / (rank + shift)."""
    ranks = shift * np.expm1(rng.random(size) * math.log1p(n / shift))
    return np.minimum(ranks.astype(np.int32), n - 1)


def _count(row_sizes: Integers, columns: Integers, width: int) -> sparse.csr_matrix:
    """Give each row the next `row_sizes[row]` of the columns, and count them."""
    ends = np.append(0, np.cumsum(row_sizes))
    counts = sparse.csr_matrix(
        (np.ones(len(columns), np.int32), columns, ends),
        shape=(len(row_sizes), width),
        copy=True,
    )
    counts.sum_duplicates()
    return counts


def _fill(
    rng: np.random.Generator,
    counts: sparse.csr_matrix,
    row_sizes: Integers,
    draw: Callable[[Integers], Integers],
) -> sparse.csr_matrix:
    """Add `draw(rows)` to the counts until each row has its number of non-zeros."""
    width = counts.shape[1]
    n_rounds = 0
    while (missing := row_sizes - np.diff(counts.indptr)).any():
        rows = np.repeat(np.arange(len(missing)), missing)
        # `draw` may have nothing new left for a row, so the last few are uniform.
        columns = draw(rows) if n_rounds < 4 else rng.integers(width, size=len(rows))
        counts = counts + _count(missing, columns, width)
        n_rounds += 1
    return counts


def _draw_labels(
    rng: np.random.Generator,
    row_sizes: Integers,
    places: Floats,
    n_topics: int,
) -> sparse.csr_matrix:
    """Scatter each label's occurrences around its place on a circle of length 1.

    Each row takes the next ones along the circle, so nearby labels occur together.
    """
    n_samples, n_labels, n_uses = len(row_sizes), len(places), int(row_sizes.sum())
    once = np.arange(min(n_labels, n_uses // 2))
    ranks = np.append(once, _zipf(rng, n_labels, n_uses - len(once), shift=2))
    uses = rng.permutation(n_labels)[ranks]
    # A frequent label needs more rows than its topic has, so it spreads further.
    spread = np.maximum(0.3 / n_topics, np.bincount(uses)[uses] / n_samples)
    uses = uses[np.argsort(rng.normal(places[uses], spread) % 1)]
    starts = np.cumsum(row_sizes) - row_sizes

    def draw_nearby(rows: Integers) -> Integers:
        offsets = rng.normal(0, n_uses / n_topics, len(rows)).astype(np.intp)
        return uses[(starts[rows] + offsets) % n_uses]

    Y = _fill(rng, _count(row_sizes, uses, n_labels), row_sizes, draw_nearby)
    Y.data[:] = 1
    return Y


class _Vocabulary:
    """The words of each label and topic, and the background that all rows share."""

    def __init__(self, rng: np.random.Generator, n_words: int, topics: Integers):
        self.rng = rng
        self.topics = topics
        self.by_rank = rng.permutation(n_words).astype(np.int32)
        # A large shift keeps the commonest words from being typical of anything.
        typical = partial(_zipf, rng, n_words, shift=n_words / 20)
        self.of_label = typical((len(topics), _WORDS_PER_LABEL))
        self.of_topic = typical((topics.max() + 1, _WORDS_PER_TOPIC))

    def count(self, Y: sparse.csr_matrix, row_sizes: Integers) -> sparse.csr_matrix:
        """Return the word counts of rows with the given labels."""
        empty = sparse.csr_matrix((len(row_sizes), len(self.by_rank)), dtype=np.int32)
        return _fill(self.rng, empty, row_sizes, partial(self._draw, Y))

    def _draw(self, Y: sparse.csr_matrix, rows: Integers) -> Integers:
        ranks = _zipf(self.rng, len(self.by_rank), len(rows), shift=3)
        source = self.rng.random(len(rows))
        own = np.flatnonzero(source < _LABEL_SHARE)
        ranks[own] = self._pick(self.of_label, self._any_label(Y, rows[own]))
        shared = np.flatnonzero(source > 1 - _TOPIC_SHARE)
        topics = self.topics[self._any_label(Y, rows[shared])]
        ranks[shared] = self._pick(self.of_topic, topics)
        return self.by_rank[ranks]

    def _any_label(self, Y: sparse.csr_matrix, rows: Integers) -> Integers:
        return Y.indices[self.rng.integers(Y.indptr[rows], Y.indptr[rows + 1])]

    def _pick(self, words: Integers, owners: Integers) -> Integers:
        return words[owners, _zipf(self.rng, words.shape[1], len(owners), shift=2)]
