"""How often a label goes with the other labels that a row probably has."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from scipy import sparse

from ..._kernels.listing import products_at
from ..._utils.compressed import Compressed, compressed, with_values
from ..._utils.rows import entry_rows
from ..._utils.types import Floats
from ..vectors import as_csr, keep_largest
from .base import Candidates, Columns, Source, log_share
from .training import TrainingView

# A label keeps the labels that it most often occurs with, up to this number. Its count
# is raised by `PRIOR_ROWS`, which shrinks the shares of rare labels.
MAX_PARTNERS, PRIOR_ROWS = 200, 2.0
# The sums over a row's other candidates take only this many of the largest terms.
MAX_LIKELY = 32


@dataclass(frozen=True)
class Cooccurrence(Source):
    """The share of each label's rows that have each other label."""

    per_view = False

    given: sparse.csr_array  # P(label j | label i) at (i, j), without the diagonal
    counts: Floats

    @classmethod
    def fit(cls, train: TrainingView) -> Source | None:
        both = sparse.csr_array(train.label_rows @ train.Y)
        rows = entry_rows(both)
        shares = both.data * (rows != both.indices) / (train.counts[rows] + PRIOR_ROWS)
        # Either way round, a rare label's shares would list the labels of its rows.
        shares *= train.common[rows] & train.common[both.indices]
        given = with_values(both, shares).sorted_indices()
        given.eliminate_zeros()
        return cls(keep_largest(given, MAX_PARTNERS).tocsr(), train.counts)

    @cached_property
    def _given(self) -> Compressed:
        return compressed(self.given)

    def describe(self, rows: Any, candidates: Candidates) -> Columns:
        labels, proba = candidates.labels, candidates.proba
        counts = self.counts[labels] + PRIOR_ROWS
        given, n_labels = self._given, len(self.counts)

        def total(values: Floats) -> Floats:
            """Sum value times P(label | other) over the other candidates."""
            likely = keep_largest(as_csr((labels, values), n_labels), MAX_LIKELY)
            return products_at(compressed(likely), given, n_labels, labels)

        def mean(values: Floats) -> Floats:
            others = values.sum(axis=1, keepdims=True) - values
            return log_share(total(values) / (others + 0.05), 1e-3)

        return {
            "with likely": mean(proba),
            "with best": mean(proba**3),
            # By Bayes' rule, the sum of probability times P(other | label).
            "implies likely": log_share(total(proba * counts) / counts, 1e-2),
            "implies rare": log_share(total(proba * counts**0.5) / counts**0.5, 1e-3),
        }
