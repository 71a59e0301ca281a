"""How well a row matches what a label is called."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._kernels.ranking import top_of_dense
from ..._utils.compressed import holding
from ..._utils.rows import entry_rows, row_batches
from ..._utils.types import Floats, Indices, Ranking
from ..search import Index, build_index, nearest
from ..vectors import as_csr, dots, is_dense, lengths, ones_in
from .base import Candidates, Columns, Source, log_share, with_gap
from .training import TrainingView

# How often a match is right is counted on this many best matches of each training row.
N_MATCHES = 20
BATCH_ROWS = 4096
# These let a label be proposed on a partial match, or though no match was ever right.
MIN_STRENGTH, MIN_PRECISION = 0.05, 1e-3
# Cosines and shares are raised to these powers, so that partial matches count little.
COSINE_POWER, SHARE_POWER = 8, 3


@dataclass(frozen=True)
class Descriptions(Source):
    """How well a row matches each description, and how often a match was right."""

    index: Index
    described: Floats  # 1 for a label that has a description, and else 0
    matches: Floats  # on how many training rows each description was a match
    precision: Floats  # the share of those that had the label
    usual: Floats  # the mean cosine on the label's own rows

    @classmethod
    def fit(cls, train: TrainingView) -> Source | None:
        table, Y = train.descriptions, train.Y
        if table is None:
            return None
        index, n_labels = build_index(table, train.seed, exact=True), Y.shape[1]
        matches, n_rows, right, cosine = np.zeros((4, n_labels))
        for batch in row_batches(Y.shape[0], BATCH_ROWS):
            rows, weight, truth = train.X[batch], train.weight[batch], Y[batch]
            labels, cosines = nearest(index, rows, N_MATCHES)
            strength = weight[:, None] * _strength(rows, table, labels, cosines)
            matched = as_csr((labels, strength), n_labels).tocsr()
            n_rows += train.is_first[batch].astype(float) @ (matched > 0)
            matches += matched.sum(axis=0)
            right += matched.multiply(truth).sum(axis=0)
            at = entry_rows(truth)
            own = dots(rows[at], table, truth.indices[:, None]).ravel()
            cosine += np.bincount(truth.indices, own * weight[at], n_labels)
        matches, right = train.may_summarise(n_rows) * [matches, right]
        right, cosine, counts = train.common * [right, cosine, train.counts]
        # Each label is shrunk towards the mean of all labels, by the weight of one row.
        precision = (right + right.sum() / (matches.sum() + 1)) / (matches + 1)
        usual = (cosine + cosine.sum() / (counts.sum() + 1)) / (counts + 1)
        return cls(index, np.sign(lengths(table)), matches, precision, usual)

    def propose(self, rows: Any, depth: int) -> tuple[Ranking, Any]:
        labels, cosines = nearest(self.index, rows, depth)
        strength = _strength(rows, self.index["table"], labels, cosines) + MIN_STRENGTH
        scores = cosines * np.sqrt(strength * (self.precision[labels] + MIN_PRECISION))
        order, scores = top_of_dense(scores, depth)
        return (np.take_along_axis(labels, order, axis=1), scores), rows

    def describe(self, rows: Any, candidates: Candidates) -> Columns:
        table, labels = self.index["table"], candidates.labels
        cosines = dots(rows, table, labels)
        strength = _strength(rows, table, labels, cosines)
        return {
            **with_gap("cosine", cosines),
            "strength": strength,
            "precision": log_share(self.precision[labels], 0.01),
            "expected": log_share(strength * self.precision[labels], 0.01),
            "matches": np.log1p(self.matches[labels]),
            "usual": self.usual[labels],
            "described": self.described[labels],
        }


def _strength(rows: Any, table: Any, labels: Indices, cosines: Floats) -> Floats:
    """Return how nearly each pair is a match, from 0 to 1.

    For sparse rows that follows from the share of the description that the row holds.
    """
    if is_dense(rows):
        best = np.maximum(cosines.max(axis=1, keepdims=True), 1e-9)
        return (np.maximum(cosines, 0) / best) ** COSINE_POWER
    return dots(ones_in(rows), holding(table, table.data**2), labels) ** SHARE_POWER
