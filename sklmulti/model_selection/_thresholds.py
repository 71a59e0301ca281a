"""Tune thresholds on out-of-fold probabilities."""

import numpy as np

GOALS = ("auto", "f1_micro", "f1_macro", "f1_samples")
PROBA_FLOOR = 0.02


class ThresholdTuner:
    """Count probabilities in bins, and cut where the micro-F1 is best."""

    def __init__(self, n_labels, goal):
        self.n_labels, self.goal = n_labels, goal
        self.listed, self.hits, self.true = np.zeros(101), np.zeros(101), 0.0

    def add(self, Y, proba, weight):
        weight = np.ones(Y.shape[0]) if weight is None else weight
        self.true += weight @ np.diff(Y.indptr)
        for total, part in (self.listed, proba), (self.hits, proba.multiply(Y)):
            part = part.tocoo()
            total += np.bincount((part.data * 100).astype(int), weight[part.row], 101)

    def thresholds(self):
        listed, hits = (np.cumsum(a[::-1])[::-1] for a in (self.listed, self.hits))
        best = np.argmax(hits / np.maximum(listed + self.true, 1e-300))
        return np.full(self.n_labels, max(best / 100, PROBA_FLOOR))
