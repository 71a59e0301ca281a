"""Single features that give a label away, or that its rows seldom lack."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.reranking.similarity import shared_sums
from ..._utils.compressed import compressed, with_values
from ..._utils.rows import entry_rows
from ..._utils.types import Floats
from ..vectors import keep_largest, ones_in
from .base import Candidates, Columns, Lesson, Opinion, Source, log_share, with_gap

# A label keeps its most significant features. Every count has this many more rows.
MAX_KEYWORDS, PRIOR_ROWS = 100, 3.0


@dataclass(frozen=True)
class Keywords(Source):
    """What a linear model cannot say: that one feature suffices, or that it is missing.

    A label's keywords are the features that are on more of its rows than by chance.
    """

    both: sparse.csr_array  # the rows that have a label and its keyword
    label_counts: Floats
    feature_counts: Floats
    total: float

    @classmethod
    def fit(cls, lesson: Lesson) -> Source | None:
        if not sparse.issparse(lesson.X):
            return None
        present, total = ones_in(lesson.X), float(lesson.weight.sum())
        both = sparse.csr_array(lesson.weighted_Y.T.tocsr() @ present).sorted_indices()
        features = lesson.weight @ present
        chance = lesson.counts[entry_rows(both)] * features[both.indices] / total
        significance = with_values(both, _deviance(both.data, chance))
        kept = keep_largest(significance, MAX_KEYWORDS) > 1e-6
        both = sparse.csr_array(both.multiply(kept).tocsr())
        return cls(both, lesson.counts, features, total)

    def consult(self, rows: Any, depth: int) -> Opinion:
        return Opinion(lambda candidates: self._describe(rows, candidates))

    def _describe(self, rows: Any, candidates: Candidates) -> Columns:
        labels, picks = np.unique(candidates.labels, return_inverse=True)
        picks, table = picks.reshape(candidates.labels.shape), self.both[labels]
        owner = entry_rows(table)
        n_label = self.label_counts[labels][owner]
        n_feature = self.feature_counts[table.indices]
        chance = n_label * n_feature / self.total
        deviance = _deviance(table.data, chance)
        precision = (table.data - chance) / (n_feature + PRIOR_ROWS)
        recall = table.data / (n_label + PRIOR_ROWS)
        # Minus the log of the likelihood ratio of a row that lacks the keyword.
        need = np.maximum(np.log((1.001 - n_feature / self.total) / (1 - recall)), 0)

        quality = precision * recall
        # What is summed over a label's keywords, times the row's value to a power.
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
        held = dict(zip(terms, np.moveaxis(sums, 2, 0), strict=True))

        def of_all(name: str) -> Any:
            return np.bincount(owner, terms[name][0], len(labels))[picks] + 1e-9

        def lacked(name: str) -> Floats:
            return np.sqrt(np.maximum(of_all(name) - held[name], 0) + 1e-4)

        strength = of_all("strength")
        return {
            **with_gap("surest", log_share(held["surest"] ** 0.25, 0.02)),
            **with_gap("cosine", log_share(held["cosine"] / strength**0.5, 0.01)),
            "precision": log_share(held["precision"] ** 0.5, 0.02),
            "weighted": log_share(held["weighted"] ** 0.5, 0.005),
            "share": held["strength"] / strength,
            "quality": log_share(of_all("top quality"), 1e-4),
            "quality share": held["quality"] / of_all("quality"),
            "quality lacked": lacked("top quality"),
            "need lacked": lacked("need"),
        }


def _deviance(count: Floats, chance: Floats) -> Floats:
    """Return half the Poisson deviance of counts above chance, and 0 for the others."""
    return np.where(count > chance, count * np.log(count / chance) - count + chance, 0)
