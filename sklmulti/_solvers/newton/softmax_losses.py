"""The two softmax losses, with their derivatives, on one batch of rows.

`positives` is the (rows, labels) of the ones of the target. Each loss overwrites the
scores that it is given.
"""

from typing import Any

import numpy as np

from ..._utils.types import Floats, Indices

Entries = tuple[Indices, Indices]
# The rows, labels and shares of some entries, and where each group of them ends.
Heavy = tuple[Indices, Indices, Floats, Indices]


class ExclusiveLoss:
    """log sum_j exp(s_j) - s_y, for rows of one class each, listed in order."""

    def __init__(self, scores: Floats, positives: Entries) -> None:
        self.positives, self.positive_shares = positives, np.ones(len(scores))
        scores -= scores.max(axis=1, keepdims=True)
        true = scores[positives]
        self.values = self._set_shares(scores, 0.0) - true

    def _set_shares(self, scores: Floats, extra: Floats | float) -> Floats:
        """Take the softmax, with an `extra` term in its sum. Return the log of that."""
        self.shares = np.exp(scores, out=scores)
        total = extra + self.shares.sum(axis=1)
        self.shares *= 1 / total[:, None]
        return np.log(total)

    def _over_positives(self, values: Floats) -> Any:
        """Return each row's sum of a value for each positive, times its share."""
        terms = self.positive_shares * values
        return np.bincount(self.positives[0], terms, len(self.shares))

    def gradient(self) -> Floats:
        """Return each row's derivative by its scores."""
        gradient = self.shares.copy()
        gradient[self.positives] -= self.positive_shares
        return gradient

    def diagonal(self) -> Floats:
        """Return the diagonal of each row's Hessian."""
        return self.shares * (1 - self.shares)

    def hessian_times(self, change: Floats) -> Floats:
        """Return each row's Hessian, diag(p) - p p', times its change of scores."""
        product = change - np.einsum("ij,ij->i", self.shares, change)[:, None]
        product *= self.shares
        return product

    def along(self, change: Floats) -> tuple[Floats, Floats]:
        """Return each row's first and second derivative along a change of scores."""
        weighted = self.shares * change
        mean = weighted.sum(axis=1)
        variance = np.maximum(np.einsum("ij,ij->i", weighted, change) - mean**2, 0)
        return mean - self._over_positives(change[self.positives]), variance

    def sum_shares(self, weight: Floats) -> Floats:
        """Return each label's weighted sum of its shares."""
        return weight.astype(self.shares.dtype) @ self.shares

    def heavy(self, limit: float) -> Heavy:
        """Return the shares over a limit, in groups that compete."""
        n_rows, n_labels = self.shares.shape
        rows, labels = np.divmod(np.flatnonzero(self.shares > limit), n_labels)
        ends = np.searchsorted(rows, np.arange(n_rows), "right")
        return rows, labels, self.shares[rows, labels].astype(np.float64), ends


class MultilabelLoss(ExclusiveLoss):
    """log(1 + sum_{j not in Y} exp(s_j)) + log(1 + sum_{j in Y} exp(-s_j)).

    The second term is a softmax among each row's positives, whose curvature the methods
    here add to that of the first.
    """

    def __init__(self, scores: Floats, positives: Entries) -> None:
        self.positives, rows = positives, positives[0]
        lacking = -scores[positives]
        top = np.zeros(len(scores))
        np.maximum.at(top, rows, lacking)
        shares = np.exp(lacking - top[rows])
        total = np.exp(-top) + np.bincount(rows, shares, len(scores))
        self.positive_shares = shares / total[rows]
        self.values = top + np.log(total)

        scores[positives] = -np.inf
        top = scores.max(axis=1, initial=0.0)
        scores -= top[:, None]
        self.values += top + self._set_shares(scores, np.exp(-top))

    def diagonal(self) -> Floats:
        diagonal = super().diagonal()
        diagonal[self.positives] = self.positive_shares * (1 - self.positive_shares)
        return diagonal

    def hessian_times(self, change: Floats) -> Floats:
        product, own = super().hessian_times(change), change[self.positives]
        mean = self._over_positives(own)[self.positives[0]]
        product[self.positives] = self.positive_shares * (own - mean)
        return product

    def along(self, change: Floats) -> tuple[Floats, Floats]:
        (slope, variance), own = super().along(change), change[self.positives]
        mean, square = self._over_positives(own), self._over_positives(own**2)
        return slope, variance + square - mean**2

    def sum_shares(self, weight: Floats) -> Floats:
        (rows, labels), n_labels = self.positives, self.shares.shape[1]
        positive = np.bincount(labels, weight[rows] * self.positive_shares, n_labels)
        return super().sum_shares(weight) + positive

    def heavy(self, limit: float) -> Heavy:
        rows, labels, shares, ends = super().heavy(limit)
        own_rows, own_labels = self.positives
        own_ends = np.searchsorted(own_rows, np.arange(len(ends)), "right")
        return (
            np.append(rows, own_rows),
            np.append(labels, own_labels),
            np.append(shares, self.positive_shares),
            np.append(ends, len(rows) + own_ends),
        )
