"""How similar a row is to the mean of a label's rows."""

from dataclasses import dataclass
from typing import Any

from scipy import sparse

from ..vectors import dots, keep_largest, unit_rows
from .base import Candidates, Columns, Lesson, Opinion, Source, with_gap

# A sparse centroid keeps this many features.
MAX_FEATURES = 300


@dataclass(frozen=True)
class Centroids(Source):
    """The cosine between a row and each label's centroid."""

    table: Any

    @classmethod
    def fit(cls, lesson: Lesson) -> Source:
        sums = lesson.weighted_Y.T.tocsr() @ lesson.X
        sums = sums.sorted_indices() if sparse.issparse(sums) else sums
        table = unit_rows(keep_largest(sums, MAX_FEATURES))
        return cls(table.astype(lesson.X.dtype, copy=False))

    def consult(self, rows: Any, depth: int) -> Opinion:
        def describe(candidates: Candidates) -> Columns:
            return with_gap("cosine", dots(rows, self.table, candidates.labels))

        return Opinion(describe)
