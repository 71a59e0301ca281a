"""Single features that imply a label, or that nearly all its rows have."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, special

from ..._kernels.reranking.similarity import shared_sums
from ..._utils.compressed import compressed, holding, narrow_indices
from ..._utils.rows import entry_rows
from ..._utils.types import Floats
from ..vectors import is_dense, keep_largest, ones_in
from .base import Candidates, Columns, Source, log_share, with_gap
from .training import TrainingView

# A label keeps this many of its most significant features. `PRIOR_ROWS` is added to the
# denominators of precision and recall, which shrinks those of rare keywords and labels.
MAX_KEYWORDS, PRIOR_ROWS = 50, 3.0
# Each term of a keyword is summed over those that the row has, times the row's value to
# this power. The root of a sum of high powers is a smooth maximum.
POWERS = {
    "surest": 0,
    "precision": 0,
    "weighted": 2,
    "cosine": 1,
    "strength": 0,
    "quality": 0,
    "top quality": 0,
    "need": 0,
}


@dataclass(frozen=True)
class Keywords(Source):
    """Which of a label's keywords a row has, and which it lacks.

    A label's keywords are the features that are on more of its rows than by chance.
    """

    both: sparse.csr_array  # the weight of the rows with a label and its keyword
    label_counts: Floats
    feature_counts: Floats
    total: float

    @classmethod
    def fit(cls, train: TrainingView) -> Source | None:
        if is_dense(train.X):
            return None
        present, total = ones_in(train.X).tocsr(), float(train.weight.sum())
        both = (train.label_rows @ present).multiply(train.sharing(train.label_rows))
        both = sparse.csr_array(both).sorted_indices()
        features = train.weight @ present
        expected = train.counts[entry_rows(both)] * features[both.indices] / total
        significance = holding(both, _deviance(both.data, expected))
        kept = keep_largest(significance, MAX_KEYWORDS).tocsr() > 1e-6
        both = narrow_indices(both.multiply(kept).tocsr())
        return cls(both, train.counts, features, total)

    @cached_property
    def _terms(self) -> tuple[Floats, Columns]:
        """The terms of `POWERS` for each keyword, and their sums for each label."""
        table, label_of = self.both, entry_rows(self.both)
        n_label = self.label_counts[label_of]
        n_feature = self.feature_counts[table.indices]
        expected = n_label * n_feature / self.total
        deviance = _deviance(table.data, expected)
        precision = (table.data - expected) / (n_feature + PRIOR_ROWS)
        recall = table.data / (n_label + PRIOR_ROWS)
        # Minus the log of the likelihood ratio of a row that lacks the keyword.
        need = np.maximum(np.log((1.001 - n_feature / self.total) / (1 - recall)), 0)
        quality = precision * recall
        terms = [precision**4, precision**2, precision**2, deviance, deviance**2]
        terms += [quality, quality**2, need**2]
        sums: Any = [
            np.bincount(label_of, term, table.shape[0]) + 1e-9 for term in terms
        ]
        return np.column_stack(terms), dict(zip(POWERS, sums, strict=True))

    def describe(self, rows: Any, candidates: Candidates) -> Columns:
        (terms, totals), labels = self._terms, candidates.labels
        table, powers = compressed(self.both), np.array([*POWERS.values()], np.intp)
        sums = shared_sums(
            compressed(rows), table, rows.shape[1], labels, terms, powers
        )
        present = dict(zip(POWERS, sums.transpose(2, 0, 1), strict=True))

        def of_all(name: str) -> Floats:
            return totals[name][labels]

        def lacked(name: str) -> Floats:
            return np.sqrt(np.maximum(of_all(name) - present[name], 0) + 1e-4)

        strength = of_all("strength")
        return {
            **with_gap("surest", log_share(present["surest"] ** 0.25, 0.02)),
            **with_gap("cosine", log_share(present["cosine"] / strength**0.5, 0.01)),
            "precision": log_share(present["precision"] ** 0.5, 0.02),
            "weighted": log_share(present["weighted"] ** 0.5, 0.005),
            "share": present["strength"] / strength,
            "quality": log_share(of_all("top quality"), 1e-4),
            "quality share": present["quality"] / of_all("quality"),
            "quality lacked": lacked("top quality"),
            "need lacked": lacked("need"),
        }


def _deviance(count: Floats, expected: Floats) -> Floats:
    """Return half the Poisson deviance, or 0 for a count that is below expectation."""
    return np.where(count > expected, special.kl_div(count, expected), 0)
