"""How similar a row is to the mean of a label's rows."""

from dataclasses import dataclass
from typing import Any

from ..vectors import dots, in_scipy, keep_largest, unit_rows
from .base import Candidates, Columns, Source, with_gap
from .training import TrainingView

# A sparse centroid keeps this many features.
MAX_FEATURES = 300


@dataclass(frozen=True)
class Centroids(Source):
    """The cosine between a row and each label's centroid."""

    table: Any  # a centroid of length 1 for each label, or zeros for a rare one

    @classmethod
    def fit(cls, train: TrainingView) -> Source:
        sums = keep_largest(train.sums(train.label_rows), MAX_FEATURES)
        return cls(in_scipy(unit_rows(sums)))

    def describe(self, rows: Any, candidates: Candidates) -> Columns:
        return with_gap("cosine", dots(rows, self.table, candidates.labels))
