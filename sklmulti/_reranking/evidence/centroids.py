"""How similar a row is to the mean of a label's rows."""

from dataclasses import dataclass
from typing import Any

from scipy import sparse

from ..vectors import dots, keep_largest, unit_rows
from .base import Candidates, Columns, Source, TrainingView, with_gap

# A sparse centroid keeps this many features.
MAX_FEATURES = 300


@dataclass(frozen=True)
class Centroids(Source):
    """The cosine between a row and each label's centroid."""

    table: Any  # a centroid of length 1 for each label

    @classmethod
    def fit(cls, train: TrainingView) -> Source:
        sums = train.weighted_Y.T.tocsr() @ train.X
        sums = sums.sorted_indices() if sparse.issparse(sums) else sums
        table = unit_rows(keep_largest(sums, MAX_FEATURES))
        return cls(table.astype(train.X.dtype, copy=False))

    def describe(self, rows: Any, candidates: Candidates) -> Columns:
        return with_gap("cosine", dots(rows, self.table, candidates.labels))
