"""The labels of the most similar training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._scoring.scores import SparseScores
from ..._utils.types import Floats
from ..search import Index, build_index, nearest
from ..vectors import as_csr, values_at
from .base import Candidates, Columns, Lesson, Opinion, Source, log_share, with_gap

# A neighbour counts with its cosine to these powers.
BROAD, SHARP = 2, 8


@dataclass(frozen=True)
class Neighbours(Source):
    """Keeps the training rows, and lets the nearest vote."""

    index: Index
    Y: sparse.csr_array
    weight: Floats
    k: int

    @classmethod
    def fit(cls, lesson: Lesson) -> Source | None:
        if not lesson.n_neighbors:
            return None
        k = min(lesson.n_neighbors, len(lesson.weight))
        return cls(build_index(lesson.X, lesson.seed), lesson.Y, lesson.weight, k)

    def consult(self, rows: Any, depth: int) -> Opinion:
        found, cosines = nearest(self.index, rows, self.k + 1)
        closest = cosines[:, :1]

        def votes(power: int) -> sparse.csr_array:
            # The first row that is left out has no say, so ties decide nothing.
            say = (cosines / np.maximum(closest, 1e-9)) ** power
            say = (say - say[:, -1:]) * self.weight[found]
            say /= say.sum(axis=1, keepdims=True) + 1e-3
            return as_csr((found, say), len(self.weight)) @ self.Y

        broad, sharp = votes(BROAD), votes(SHARP)

        def describe(candidates: Candidates) -> Columns:
            near = values_at(sharp, candidates.labels)
            return {
                **with_gap(
                    "vote", log_share(values_at(broad, candidates.labels), 0.02)
                ),
                "near vote": log_share(near, 0.02),
                "copy": near * closest**2,
                "closest": closest,
                "farthest": cosines[:, -1:],
            }

        proposal = SparseScores(broad, np.zeros(self.Y.shape[1])).top_k(depth)
        return Opinion(describe, proposal)
