"""How common a label is, and how many labels its rows have."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.types import Floats
from .base import Candidates, Columns, Source
from .training import TrainingView


@dataclass(frozen=True)
class Frequency(Source):
    """Lets the ranker trust each kind of evidence more or less for rare labels."""

    per_view = False

    counts: Floats
    total: float
    company: Floats  # the mean number of labels on a label's rows

    @classmethod
    def fit(cls, train: TrainingView) -> Source:
        sizes, total = np.diff(train.Y.indptr), float(train.weight.sum())
        mean_size = train.weight @ sizes / total
        sums, counts = train.common * [train.label_rows @ sizes, train.counts]
        company = (sums + mean_size) / (counts + 1)
        return cls(train.counts, total, company)

    def describe(self, rows: Any, candidates: Candidates) -> Columns:
        counts = self.counts[candidates.labels]
        return {
            # Unlike a count, a rate is about the same in a fold and on all rows.
            "rate": np.log((counts + 1) / (self.total + 1)),
            "rarity": 1 / (counts + 1),
            "company": np.log1p(self.company[candidates.labels]),
        }
