"""The labels of the most similar training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._scoring.scores import SparseScores
from ..._utils.rows import values_at
from ..._utils.types import Floats, Ranking
from ..search import Index, build_index, nearest
from ..vectors import as_csr
from .base import Candidates, Columns, Source, TrainingView, log_share, with_gap

# There are two votes, which weigh a neighbour by its cosine to these powers.
BROAD, SHARP = 2, 8


@dataclass(frozen=True)
class Neighbours(Source):
    """Keeps the training rows, and lets the nearest vote."""

    index: Index
    Y: sparse.csr_array
    weight: Floats
    k: int

    @classmethod
    def fit(cls, train: TrainingView) -> Source | None:
        if not train.n_neighbors:
            return None
        k = min(train.n_neighbors, len(train.weight))
        return cls(build_index(train.X, train.seed), train.Y, train.weight, k)

    def propose(self, rows: Any, depth: int) -> tuple[Ranking, Any]:
        found, cosines = nearest(self.index, rows, self.k + 1)

        def votes(power: int) -> sparse.csr_array:
            shares = (cosines / np.maximum(cosines[:, :1], 1e-9)) ** power
            # Neighbour k + 1 sets the zero, so a tie for place k changes nothing.
            shares = (shares - shares[:, -1:]) * self.weight[found]
            shares /= shares.sum(axis=1, keepdims=True) + 1e-3
            return as_csr((found, shares), len(self.weight)) @ self.Y

        broad, sharp = votes(BROAD), votes(SHARP)
        proposal = SparseScores(broad, np.zeros(self.Y.shape[1])).top_k(depth)
        return proposal, (broad, sharp, cosines)

    def describe(self, votes_and_cosines: Any, candidates: Candidates) -> Columns:
        *votes, cosines = votes_and_cosines
        broad, sharp = (values_at(vote, candidates.labels) for vote in votes)
        return {
            **with_gap("vote", log_share(broad, 0.02)),
            "near vote": log_share(sharp, 0.02),
            "copy": sharp * cosines[:, :1] ** 2,
            "closest": cosines[:, :1],
            "farthest": cosines[:, -1:],
        }
