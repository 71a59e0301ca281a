"""How well a row matches what a label is called."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._utils.compressed import with_values
from ..._utils.rows import entry_rows, row_batches
from ..._utils.types import Floats, Indices
from ..search import Index, build_index, nearest
from ..vectors import dots, lengths, ones_in
from .base import Candidates, Columns, Lesson, Opinion, Source, log_share, with_gap

# A label's record is taken from this many best matches of each training row.
N_MATCHES = 20
BATCH_ROWS = 4096
# These let a label be proposed on a partial match, or though no match was ever right.
MIN_STRENGTH, MIN_PRECISION = 0.05, 1e-3
# The powers that make a near miss count for little.
COSINE_POWER, SHARE_POWER = 8, 3


@dataclass(frozen=True)
class Descriptions(Source):
    """The match of a row with each description, and what such a match has meant."""

    index: Index
    described: Floats
    matches: Floats  # on how many training rows each description was a match
    precision: Floats  # the share of those that had the label
    usual: Floats  # the mean cosine on the label's own rows

    @classmethod
    def fit(cls, lesson: Lesson) -> Source | None:
        table, Y = lesson.descriptions, lesson.Y
        if table is None:
            return None
        index, n_labels = build_index(table, lesson.seed, exact=True), Y.shape[1]
        matches, right, cosine = np.zeros((3, n_labels))
        for batch in row_batches(Y.shape[0], BATCH_ROWS):
            rows, weight, truth = lesson.X[batch], lesson.weight[batch], Y[batch]
            labels, cosines = nearest(index, rows, N_MATCHES)
            strength = weight[:, None] * _strength(rows, table, labels, cosines)
            at, labels = np.nonzero(strength)[0], labels[strength > 0]
            strength = strength[strength > 0]
            if len(at):
                matches += np.bincount(labels, strength, n_labels)
                hit = np.asarray(truth[at, labels]).ravel()
                right += np.bincount(labels, strength * hit, n_labels)
            at = entry_rows(truth)
            own = dots(rows[at], table, truth.indices[:, None]).ravel()
            cosine += np.bincount(truth.indices, own * weight[at], n_labels)
        # Each label's record starts with one average row.
        precision = (right + right.sum() / (matches.sum() + 1)) / (matches + 1)
        usual = (cosine + cosine.sum() / (lesson.counts.sum() + 1)) / (
            lesson.counts + 1
        )
        return cls(index, np.sign(lengths(table)), matches, precision, usual)

    def consult(self, rows: Any, depth: int) -> Opinion:
        table = self.index["table"]

        def describe(candidates: Candidates) -> Columns:
            labels = candidates.labels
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

        labels, cosines = nearest(self.index, rows, depth)
        strength = _strength(rows, table, labels, cosines) + MIN_STRENGTH
        promise = cosines * np.sqrt(strength * (self.precision[labels] + MIN_PRECISION))
        order = np.argsort(-promise, axis=1, kind="stable")
        labels = np.take_along_axis(labels, order, axis=1)
        return Opinion(describe, (labels, np.take_along_axis(promise, order, axis=1)))


def _strength(rows: Any, table: Any, labels: Indices, cosines: Floats) -> Floats:
    """Return how nearly each pair is a match, from 0 to 1.

    For sparse rows that follows from the share of the description that the row holds.
    """
    if not sparse.issparse(rows):
        best = np.maximum(cosines.max(axis=1, keepdims=True), 1e-9)
        return (np.maximum(cosines, 0) / best) ** COSINE_POWER
    return dots(ones_in(rows), with_values(table, table.data**2), labels) ** SHARE_POWER
