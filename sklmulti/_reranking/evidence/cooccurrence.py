"""How often a label goes with the other labels that a row probably has."""

from dataclasses import dataclass
from typing import Any

from scipy import sparse

from ..._utils.compressed import with_values
from ..._utils.rows import entry_rows
from ..._utils.types import Floats
from ..vectors import as_csr, keep_largest, values_at
from .base import Candidates, Columns, Lesson, Opinion, Source, log_share

# A label keeps its most frequent partners, and counts as on this many more rows.
MAX_PARTNERS, PRIOR_ROWS = 200, 2.0


@dataclass(frozen=True)
class Cooccurrence(Source):
    """The share of each label's rows that have each other label."""

    per_view = False

    given: sparse.csr_array  # P(column | row), without the diagonal
    counts: Floats
    total: float

    @classmethod
    def fit(cls, lesson: Lesson) -> Source | None:
        both = sparse.csr_array(lesson.Y.T.tocsr() @ lesson.weighted_Y)
        rows = entry_rows(both)
        shares = both.data * (rows != both.indices) / (lesson.counts[rows] + PRIOR_ROWS)
        given = with_values(both, shares).sorted_indices()
        given.eliminate_zeros()
        total = float(lesson.weight.sum())
        return cls(keep_largest(given, MAX_PARTNERS), lesson.counts, total)

    def consult(self, rows: Any, depth: int) -> Opinion:
        return Opinion(self._describe)

    def _describe(self, candidates: Candidates) -> Columns:
        labels, proba = candidates.labels, candidates.proba
        counts = self.counts[labels] + PRIOR_ROWS

        def spread(values: Floats) -> Floats:
            """Sum value times P(label | other) over the other candidates."""
            likely = keep_largest(as_csr((labels, values), len(self.counts)), 32)
            return values_at(likely @ self.given, labels)

        def mean(values: Floats) -> Floats:
            others = values.sum(axis=1, keepdims=True) - values
            return log_share(spread(values) / (others + 0.05), 1e-3)

        return {
            "with likely": mean(proba),
            "with best": mean(proba**3),
            # By Bayes' rule, the sum of probability times P(other | label).
            "implies likely": log_share(spread(proba * counts) / counts, 1e-2),
            "implies rare": log_share(spread(proba * counts**0.5) / counts**0.5, 1e-3),
        }
