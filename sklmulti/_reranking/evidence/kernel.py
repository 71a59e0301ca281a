"""Kernel ridge regression, which sees what linear models miss in dense rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from ..._kernels.ranking import top_of_dense
from ..._scoring.links import MarginLink, apply_link, hinge_link
from ..._utils.rows import row_batches, rows_per_batch
from ..._utils.types import Floats, Indices, Ranking
from ..vectors import is_dense, unit_rows
from .base import Source
from .training import TrainingView

# These limits keep the cost linear in the rows, and the model small.
MAX_LANDMARKS, MAX_LABELS = 1024, 2000
# The kernel is exp(GAMMA * (cosine - 1)), which is an RBF on rows of length 1.
GAMMA, RIDGE = 3.0, 1.0
# Few means span too few functions. So they are joined by copies with noise this long.
NOISE = 0.7


@dataclass(frozen=True)
class Kernel(Source):
    """Estimates each label's probability from a row's kernel with some landmarks.

    This is the Nyström method, with `TrainingView.prototypes` as the landmarks.
    """

    is_model = True

    landmarks: Floats
    labels: Indices  # the commonest
    coef: Floats  # landmarks by those labels
    rates: Floats  # of those labels
    link: MarginLink

    @classmethod
    def fit(cls, train: TrainingView) -> Source | None:
        if not is_dense(train.X):
            return None
        landmarks = _landmarks(train)
        labels, size = np.argsort(-train.counts, kind="stable"), len(landmarks)
        labels = labels[:MAX_LABELS]
        Y, rates = train.Y[:, labels], train.counts[labels] / train.weight.sum()
        gram = RIDGE * (_kernel(landmarks, landmarks) + 1e-4 * np.eye(size))
        moments = np.zeros((size, len(labels)))
        for batch in row_batches(len(train.X), rows_per_batch(size)):
            root = np.sqrt(train.weight[batch, None])
            K = root * _kernel(train.X[batch], landmarks)
            gram += K.T @ K
            K *= root
            moments += (Y[batch].T @ K).T - np.outer(K.sum(axis=0), rates)
        coef = linalg.cho_solve(linalg.cho_factor(gram), moments) * train.common[labels]
        return cls(landmarks, labels, coef, rates, hinge_link(rates))

    def propose(self, rows: Any, depth: int) -> tuple[Ranking, None]:
        estimates = _kernel(rows, self.landmarks) @ self.coef + self.rates
        best, values = top_of_dense(estimates, min(depth, len(self.labels)))
        # Like a squared hinge's, these estimates can lie outside (0, 1).
        return (self.labels[best], apply_link(self.link, 2 * values - 1)), None


def _landmarks(train: TrainingView) -> Floats:
    table = train.prototypes[0]
    table = table[:: -(-len(table) // MAX_LANDMARKS)].astype(np.float64)
    n_copies = max(min(MAX_LANDMARKS, len(train.X)) - len(table), 0)
    copies = np.resize(table, (n_copies, table.shape[1]))
    spread = NOISE / np.sqrt(table.shape[1])
    copies += np.random.RandomState(train.seed).normal(0, spread, copies.shape)
    return np.vstack([table, unit_rows(copies)])


def _kernel(rows: Any, landmarks: Floats) -> Floats:
    return np.exp(GAMMA * (rows @ landmarks.T - 1))
