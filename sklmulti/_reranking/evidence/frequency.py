"""How common a label is, and how many labels its rows have."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.types import Floats
from .base import Candidates, Columns, Lesson, Opinion, Source


@dataclass(frozen=True)
class Frequency(Source):
    """Lets the ranker trust each kind of evidence more or less for rare labels."""

    per_view = False

    counts: Floats
    total: float
    company: Floats  # the mean number of labels on a label's rows

    @classmethod
    def fit(cls, lesson: Lesson) -> Source:
        sizes, total = np.diff(lesson.Y.indptr), float(lesson.weight.sum())
        usual = lesson.weight @ sizes / total
        company = (lesson.weighted_Y.T @ sizes + usual) / (lesson.counts + 1)
        return cls(lesson.counts, total, company)

    def consult(self, rows: Any, depth: int) -> Opinion:
        def describe(candidates: Candidates) -> Columns:
            counts = self.counts[candidates.labels]
            return {
                # Frequent labels keep their value from a fold to the fit on all rows.
                "rate": np.log((counts + 1) / (self.total + 1)),
                "rarity": 1 / (counts + 1),
                "company": np.log1p(self.company[candidates.labels]),
            }

        return Opinion(describe)
