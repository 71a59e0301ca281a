"""Measure how strong an automatic penalty should be, on held-out rows.

Clean classes want a weaker penalty than noisy tags, and no count of rows or labels can
tell them apart. So a few strengths compete, on a sample of the labels.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.base import fit_untuned_scorer
from .._core.data import TrainingData
from .._core.folds import FitContext, Folds
from .._parallel.blocks import map_on_threads
from .._scoring.scores import Scores
from .._utils.types import Floats, Indices
from .units import penalty_factors

# The sample has so many labels, or one in so many of a larger number, up to a limit.
MIN_LABELS, ONE_LABEL_IN, MAX_LABELS = 16, 64, 64
# No more folds are used once so many rows have been held out.
ENOUGH_ROWS = 1000
# The rows of a fold are thinned out to about this many if there are few labels, where
# the search would otherwise cost more than the fit.
MAX_ROWS, FEW_LABELS = 4000, 128
# Strengths tie if their average precisions are this close.
TIE = 0.001
# To beat the fallback, a strength must also gain more than so many positives could.
LUCKY_POSITIVES = 1.5


class Search(NamedTuple):
    """An estimator with an automatic penalty, and the strengths to try it at."""

    probe: Any
    strengths: tuple[float, ...]  # in order of preference
    fallback: float = 1.0  # is taken if the sample has too few positives to judge by
    min_positives: int = 300  # with fewer, the strength of an L2 penalty hardly matters
    margin: float = 0.003  # of average precision, by which the fallback must be beaten


def probe_like(estimator: Any, cls: type) -> Any:
    """Return an estimator of this class with the same objective, for any labels."""
    names = {"loss", "fit_intercept", "tol", "max_iter", "pos_weight"}
    names &= cls().get_params().keys()
    params = {name: getattr(estimator, name, None) for name in names}
    if not isinstance(params["pos_weight"], str):  # numbers belong to certain labels
        params["pos_weight"] = None
    return cls(**params)


def auto_context(
    data: TrainingData,
    folds: Folds,
    context: FitContext,
    centred: bool,
    search: Search | None = None,
) -> FitContext:
    """Return the context of a fit whose penalty follows the data."""
    factors = penalty_factors(data.X, data.weight, bool(centred))
    context = replace(context, penalty_factor=factors)
    if search is None:
        return context
    return replace(context, strength=_best_strength(search, folds, context))


def _best_strength(search: Search, folds: Folds, context: FitContext) -> float:
    """Return the strength at which the probe ranks held-out rows best."""
    probe, strengths, fallback, min_positives, margin = search
    if folds.data.Y.nnz < min_positives:  # which spares the smallest fits any work
        return fallback
    distinct, binary = folds.distinct, folds.data.target.is_binary
    labels = _sample_labels(distinct.Y, binary)
    if (n_positives := distinct.Y[:, labels].nnz) < min_positives or not folds.splits:
        return fallback
    sample = folds.data.of_labels(labels)

    splits = folds.first_splits(ENOUGH_ROWS)
    n_rows = distinct.Y.shape[0] * (1 - min(distinct.Y.shape[1] / FEW_LABELS, 1))
    step = max(round(n_rows / MAX_ROWS), 1)
    parts = [
        [sample.take(folds.thinned(rows, step)) for rows in split] for split in splits
    ]

    def precision_at(strength: float) -> float:
        quiet = context.workers._replace(verbose=0)
        own = replace(context, workers=quiet, is_fold=True, strength=strength)
        entries: list[Floats] = []
        for train, test in parts:
            scorer = fit_untuned_scorer(probe, train, own)
            entries += scorer.map(test.X, _entries, test.marks, test.weight)
        return average_precision(*np.hstack(entries))

    n_jobs = folds.count_threads(context.workers)
    merits = map_on_threads(precision_at, strengths, n_jobs)
    merits[strengths.index(fallback)] += margin + LUCKY_POSITIVES / n_positives
    return strengths[np.argmax(merits >= np.max(merits) - TIE)]


def _sample_labels(Y: sparse.csr_array, binary: bool) -> Indices:
    """Take labels of all frequencies, in proportion to the root of their counts.

    A label needs a positive on both sides of a split. Of two classes, the rarer one is
    judged. The choice does not depend on the order of the labels.
    """
    counts = np.bincount(Y.indices, minlength=Y.shape[1])
    labels = np.lexsort((Y.T @ np.cos(np.arange(Y.shape[0])), counts))
    most = counts.min() if binary else Y.shape[0] - 1
    labels = labels[(counts[labels] >= 2) & (counts[labels] <= most)]
    size = int(np.clip(len(labels) // ONE_LABEL_IN, MIN_LABELS, MAX_LABELS))
    if len(labels) <= size:
        return labels
    reach = np.cumsum(np.sqrt(counts[labels]))
    chosen = np.searchsorted(reach, (np.arange(size) + 0.5) * reach[-1] / size)
    return labels[np.unique(chosen)]


def _entries(scores: Scores, marks: sparse.csr_array, weight: Floats) -> Floats:
    """Return the score of each entry, its weight, and its weight if it is positive."""
    marked = marks.toarray()
    weights = (marked >= 0) * weight[:, None], (marked > 0) * weight[:, None]
    return np.reshape([scores.to_dense(), *weights], (3, -1))


def average_precision(scores: Floats, weight: Floats, positive: Floats) -> float:
    """Return the mean precision at the scores of the positive entries."""
    scores = scores.round(6)  # so that rounding errors break no tie
    cuts = np.unique(scores[positive > 0])
    bins = np.searchsorted(cuts, scores, side="right")
    found, predicted = (np.bincount(bins, w)[:0:-1] for w in (positive, weight))
    precision = found.cumsum() / predicted.cumsum()
    return float(found @ precision / max(found.sum(), 1e-300))
