"""Single features that imply a label, or that nearly all its rows have."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from ..._kernels.reranking.similarity import shared_sums
from ..._utils.compressed import compressed, with_values
from ..._utils.rows import entry_rows
from ..._utils.types import Floats
from ..vectors import keep_largest, ones_in
from .base import Candidates, Columns, Source, TrainingView, log_share, with_gap

# A label keeps this many of its most significant features. `PRIOR_ROWS` is added to the
# denominators of precision and recall, which shrinks those of rare keywords and labels.
MAX_KEYWORDS, PRIOR_ROWS = 100, 3.0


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
        if not sparse.issparse(train.X):
            return None
        present, total = ones_in(train.X), float(train.weight.sum())
        both = sparse.csr_array(train.weighted_Y.T.tocsr() @ present).sorted_indices()
        features = train.weight @ present
        expected = train.counts[entry_rows(both)] * features[both.indices] / total
        significance = with_values(both, _deviance(both.data, expected))
        kept = keep_largest(significance, MAX_KEYWORDS) > 1e-6
        both = sparse.csr_array(both.multiply(kept).tocsr())
        return cls(both, train.counts, features, total)

    def describe(self, rows: Any, candidates: Candidates) -> Columns:
        labels, picks = np.unique(candidates.labels, return_inverse=True)
        picks, table = picks.reshape(candidates.labels.shape), self.both[labels]
        label_of = entry_rows(table)
        n_label = self.label_counts[labels][label_of]
        n_feature = self.feature_counts[table.indices]
        expected = n_label * n_feature / self.total
        deviance = _deviance(table.data, expected)
        precision = (table.data - expected) / (n_feature + PRIOR_ROWS)
        recall = table.data / (n_label + PRIOR_ROWS)
        # Minus the log of the likelihood ratio of a row that lacks the keyword.
        need = np.maximum(np.log((1.001 - n_feature / self.total) / (1 - recall)), 0)

        quality = precision * recall
        # Each term is summed over the keywords that the row has, times the row's value
        # to the given power. The root of a sum of high powers is a smooth maximum.
        terms = {
            "surest": (precision**4, 0),
            "precision": (precision**2, 0),
            "weighted": (precision**2, 2),
            "cosine": (deviance, 1),
            "strength": (deviance**2, 0),
            "quality": (quality, 0),
            "top quality": (quality**2, 0),
            "need": (need**2, 0),
        }
        values, powers = zip(*terms.values(), strict=True)
        sums = shared_sums(
            compressed(rows),
            compressed(table),
            rows.shape[1],
            picks,
            np.column_stack(values),
            np.array(powers, np.intp),
        )
        present = dict(zip(terms, np.moveaxis(sums, 2, 0), strict=True))

        def of_all(name: str) -> Any:
            return np.bincount(label_of, terms[name][0], len(labels))[picks] + 1e-9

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
