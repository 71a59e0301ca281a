"""The two softmax losses, with their derivatives, on one batch of rows.

`positives` is the (rows, labels) of the ones of the target. Each loss overwrites the
scores that it is given.
"""

import numpy as np

from ..._utils.types import Floats, Indices

Entries = tuple[Indices, Indices]
# The rows, labels and shares of some entries, and where each group of them ends.
Heavy = tuple[Indices, Indices, Floats, Indices]


class ExclusiveLoss:
    """log sum_j exp(s_j) - s_y, for rows of one class each, listed in order."""

    def __init__(self, scores: Floats, positives: Entries) -> None:
        self.positives = positives
        scores -= scores.max(axis=1, keepdims=True)
        true = scores[positives]
        self.shares = np.exp(scores, out=scores)
        total = self.shares.sum(axis=1)
        self.shares *= 1 / total[:, None]
        self.values = np.log(total) - true

    def gradient(self) -> Floats:
        """Return each row's derivative by its scores."""
        gradient = self.shares.copy()
        gradient[self.positives] -= 1
        return gradient

    def diagonal(self) -> Floats:
        """Return the diagonal of each row's Hessian."""
        return self.shares * (1 - self.shares)

    def hessian_times(self, change: Floats) -> Floats:
        """Return each row's Hessian times its change of scores."""
        return _covariance_times(self.shares, change)

    def along(self, change: Floats) -> tuple[Floats, Floats]:
        """Return each row's first and second derivative along a change of scores."""
        mean, variance = _mean_and_variance(self.shares, change)
        return mean - change[self.positives], variance

    def sum_shares(self, weight: Floats) -> Floats:
        """Return each label's weighted sum of its shares."""
        return weight.astype(self.shares.dtype) @ self.shares

    def heavy(self, limit: float) -> Heavy:
        """Return the shares over a limit, in groups that compete."""
        return _over(self.shares, limit)


class MultilabelLoss:
    """log(1 + sum_{j not in Y} exp(s_j)) + log(1 + sum_{j in Y} exp(-s_j)).

    The first term's shares are a dense array, and the second's one per positive.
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
        self.shares = np.exp(scores, out=scores)
        total = np.exp(-top) + self.shares.sum(axis=1)
        self.shares *= 1 / total[:, None]
        self.values += top + np.log(total)

    def gradient(self) -> Floats:
        """Return each row's derivative by its scores."""
        gradient = self.shares.copy()
        gradient[self.positives] = -self.positive_shares
        return gradient

    def diagonal(self) -> Floats:
        """Return the diagonal of each row's Hessian."""
        diagonal = self.shares * (1 - self.shares)
        diagonal[self.positives] = self.positive_shares * (1 - self.positive_shares)
        return diagonal

    def hessian_times(self, change: Floats) -> Floats:
        """Return each row's Hessian times its change of scores."""
        rows, shares = self.positives[0], self.positive_shares
        own = change[self.positives]
        mean = np.bincount(rows, shares * own, len(change))
        product = _covariance_times(self.shares, change)
        product[self.positives] = shares * (own - mean[rows])
        return product

    def along(self, change: Floats) -> tuple[Floats, Floats]:
        """Return each row's first and second derivative along a change of scores."""
        mean, variance = _mean_and_variance(self.shares, change)
        rows, own = self.positives[0], change[self.positives]
        first, second = (
            np.bincount(rows, self.positive_shares * own**power, len(change))
            for power in (1, 2)
        )
        return mean - first, variance + second - first**2

    def sum_shares(self, weight: Floats) -> Floats:
        """Return each label's weighted sum of its shares."""
        (rows, labels), n_labels = self.positives, self.shares.shape[1]
        positive = np.bincount(labels, weight[rows] * self.positive_shares, n_labels)
        return weight.astype(self.shares.dtype) @ self.shares + positive

    def heavy(self, limit: float) -> Heavy:
        """Return the shares over a limit and those of positives, in their groups."""
        rows, labels, shares, ends = _over(self.shares, limit)
        own_rows, own_labels = self.positives
        own_ends = np.searchsorted(own_rows, np.arange(len(ends)), "right")
        return (
            np.append(rows, own_rows),
            np.append(labels, own_labels),
            np.append(shares, self.positive_shares),
            np.append(ends, len(rows) + own_ends),
        )


SoftmaxLoss = ExclusiveLoss | MultilabelLoss


def _covariance_times(shares: Floats, change: Floats) -> Floats:
    """Return (diag(p) - p p') v for each row p of `shares` and v of `change`."""
    product = change - np.einsum("ij,ij->i", shares, change)[:, None]
    product *= shares
    return product


def _mean_and_variance(shares: Floats, change: Floats) -> tuple[Floats, Floats]:
    weighted = shares * change
    mean = weighted.sum(axis=1)
    return mean, np.maximum(np.einsum("ij,ij->i", weighted, change) - mean**2, 0)


def _over(shares: Floats, limit: float) -> Heavy:
    rows, labels = np.divmod(np.flatnonzero(shares > limit), shares.shape[1])
    ends = np.searchsorted(rows, np.arange(len(shares)), "right")
    return rows, labels, shares[rows, labels].astype(np.float64), ends
