"""The labels of the most similar training rows, or means of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.listing import products_at
from ..._linear.weights import sparse_product
from ..._scoring.scores import SparseScores
from ..._utils.compressed import Compressed, LightCsr, compressed
from ..._utils.types import Floats, Ranking
from ..search import Index, build_index, nearest
from ..vectors import as_csr
from .base import Candidates, Columns, Source, log_share, with_gap
from .training import TrainingView

# There are two votes, which weigh a neighbour by its cosine to these powers.
BROAD, SHARP = 2, 8
# So many means vote, if the model may keep no rows.
N_MEANS = 20


@dataclass(frozen=True)
class Neighbours(Source):
    """Keeps `TrainingView.prototypes`, and lets the nearest vote."""

    index: Index
    Y: sparse.csr_array
    weight: Floats
    k: int

    @classmethod
    def fit(cls, train: TrainingView) -> Source:
        table, Y, weight = train.prototypes
        # A fold has fewer voters, so that they are as far away as those of all rows.
        k = max(round((train.n_neighbors or N_MEANS) * train.share), 1)
        k = min(k, len(weight))
        return cls(build_index(table, train.seed), Y, weight, k)

    @cached_property
    def _labels(self) -> Compressed:
        return compressed(self.Y)

    def propose(self, rows: Any, depth: int) -> tuple[Ranking, Any]:
        found, cosines = nearest(self.index, rows, self.k + 1)

        def votes(power: int) -> LightCsr:
            shares = (cosines / np.maximum(cosines[:, :1], 1e-9)) ** power
            # Neighbour k + 1 sets the zero, so a tie for place k changes nothing.
            shares = (shares - shares[:, -1:]) * self.weight[found]
            shares /= shares.sum(axis=1, keepdims=True) + 1e-3
            return as_csr((found, shares), len(self.weight))

        broad, sharp, zeros = votes(BROAD), votes(SHARP), np.zeros(self.Y.shape[1])
        totals = sparse_product(broad, self._labels, zeros)
        proposal = SparseScores(totals, zeros, rest_order=np.arange(len(zeros)))
        return proposal.top_k(depth), (broad, sharp, cosines)

    def describe(self, votes_and_cosines: Any, candidates: Candidates) -> Columns:
        *votes, cosines = votes_and_cosines
        where = self._labels, self.Y.shape[1], candidates.labels
        broad, sharp = (products_at(compressed(vote), *where) for vote in votes)
        return {
            **with_gap("vote", log_share(broad, 0.02)),
            "near vote": log_share(sharp, 0.02),
            "copy": sharp * cosines[:, :1] ** 2,
            "closest": cosines[:, :1],
            "farthest": cosines[:, -1:],
        }
