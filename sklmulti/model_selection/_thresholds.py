"""Choose a threshold per label from counts of out-of-fold probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._utils.rows import entry_rows, row_batches, rows_per_batch
from .._utils.types import Floats, Indices
from .._utils.validation import canonical_csr
from ..metrics._counts import ratio
from ._histogram import (
    BIN_WIDTH,
    LOWER_EDGES,
    N_BINS,
    PROBA_FLOOR,
    BinnedCounts,
    Histogram,
    bin_of,
)

GOALS = ("auto", "f1_micro", "f1_macro", "f1_samples")

# doc/thresholds.rst gives the evidence for these.
_PRIOR_POSITIVES = 50.0  # a label with so many trusts itself and its peers equally
_BLUR = 0.3  # in log-odds
_BLUR_PER_SPREAD = 0.25  # for a model whose probabilities lie close together

_DISTANCES = LOWER_EDGES[:, None] - LOWER_EDGES


class ThresholdTuner:
    """Collect out-of-fold probabilities, then choose the thresholds for a goal.

    Each label maximises its share of the goal, on counts that are blurred along the
    probability axis, and shrunk towards the labels of like frequency, its peers.
    """

    def __init__(self, n_labels: int, goal: str) -> None:
        # With one label, no row's F1 suffers from a false positive.
        self._goal = "f1_micro" if n_labels == 1 else goal
        self._counts = BinnedCounts(n_labels)
        self._row_gain = Histogram(n_labels)

    def add(self, Y: sparse.csr_array, proba: sparse.csr_array, weight: Floats) -> None:
        """Count a batch of rows. `proba` lists the entries above `PROBA_FLOOR`."""
        self._counts.add(Y, proba, weight)
        if self._goal == "f1_samples":
            gains = _row_f1_gains(Y, proba, bin_of(proba.data))
            self._row_gain.add(proba, weight[entry_rows(proba)] * gains)

    def thresholds(self) -> Floats:
        """Return a threshold per label; the best common one if it had no positive."""
        seen = self._counts.true > 0
        if not seen.any():
            return np.full(len(seen), 0.5)
        listed, right = self._counts.listed.table(), self._counts.right.table()
        blur = _choose_blur(right.sum(axis=0))
        # How much of each bin counts as predicted under each threshold.
        passes = special.ndtr((_DISTANCES + BIN_WIDTH / 2) / blur)
        if self._goal == "f1_samples":
            reward = self._row_gain.table()
            sizes = np.full(N_BINS, self._counts.true.sum())
        else:
            reward = 2 * right
            sizes = self._counts.true.sum() + (listed.T @ seen) @ passes
        pooled = (reward.T @ seen) @ passes / sizes
        common = _best(pooled, 0.0)

        peers = _Peers(self._counts.true, listed, reward, blur)
        missed = peers.shrink_missed(self._counts.true - right.sum(axis=1))
        labels, cuts = np.flatnonzero(seen), np.full(len(seen), common)
        # The average label's part in the denominator of the pooled score.
        mean_size = sizes[common] / len(labels)
        for batch in row_batches(len(labels), rows_per_batch(8 * N_BINS)):
            chunk = labels[batch]
            shrunk = peers.shrink_reward(chunk)
            gain = shrunk @ passes
            if self._goal == "f1_samples":
                merit = gain / mean_size
            else:
                predicted = listed[chunk] @ passes
                merit = np.zeros_like(gain)
                if self._goal != "f1_macro":  # its share of micro-F1, to first order
                    merit += (gain - pooled[common] * predicted) / mean_size
                if self._goal != "f1_micro":  # its own F1
                    true = shrunk.sum(axis=1) / 2 + missed[chunk]
                    merit += ratio(gain, true[:, None] + predicted)
            cuts[chunk] = _best(merit, LOWER_EDGES[common])
        return np.maximum(special.expit(LOWER_EDGES[cuts]), PROBA_FLOOR)


class _Peers:
    """Blend a label's counts with what labels of like frequency lead one to expect."""

    def __init__(
        self,
        true: Floats,
        listed: sparse.csr_array,
        reward: sparse.csr_array,
        blur: float,
    ) -> None:
        self._true, self._listed, self._reward = true, listed, reward
        self._trust = true / (true + _PRIOR_POSITIVES)
        self._bands = _frequency_bands(true)
        kernel = np.exp(-0.5 * (_DISTANCES / blur) ** 2)
        self._band_listed, self._band_reward = (
            (self._bands.T.tocsr() @ table).toarray() @ kernel
            for table in (listed, reward)
        )

    def shrink_reward(self, labels: Indices) -> sparse.csr_array:
        """Move each bin towards its listed entries times the peers' reward on one."""
        bands, trust = self._bands[labels], self._trust[labels]
        expected, own = self._listed[labels], self._reward[labels]
        cells = entry_rows(expected), expected.indices
        rate = ratio(
            (bands @ self._band_reward)[cells], (bands @ self._band_listed)[cells]
        )
        expected.data *= rate * (1 - trust[cells[0]])
        own.data *= trust[entry_rows(own)]
        return own + expected

    def shrink_missed(self, missed: Floats) -> Floats:
        """Move each label's share of unlisted positives towards that of its peers."""
        sums = (self._bands @ (self._bands.T @ n) for n in (missed, self._true))
        return self._trust * missed + (1 - self._trust) * self._true * ratio(*sums)


def _frequency_bands(true: Floats) -> sparse.csr_array:
    """Share out each label with a positive between the powers of 3 around its count.

    So a small change in a count makes a small change in the label's peers.
    """
    labels = np.flatnonzero(true)
    band, part = np.divmod(np.log(true[labels]) / np.log(3), 1)
    lower = (band - band.min()).astype(np.intp)
    cells = np.tile(labels, 2), np.concatenate([lower, lower + 1])
    shape = len(true), lower.max() + 2
    shares = np.concatenate([1 - part, part])
    # 32-bit indices, or a product would widen those of the whole histogram.
    return canonical_csr(sparse.coo_array((shares, cells), shape), "bands")


def _choose_blur(right: Floats) -> float:
    """Return the blur, given the histogram of all true labels' probabilities."""
    if not right.any():
        return _BLUR
    mean = np.average(LOWER_EDGES, weights=right)
    spread = np.sqrt(np.average((LOWER_EDGES - mean) ** 2, weights=right))
    return float(np.clip(_BLUR_PER_SPREAD * spread, BIN_WIDTH / 4, _BLUR))


def _best(merit: Floats, preferred: float | Floats) -> Indices:
    """Return the best bin. Log-odds near `preferred` win ties, not rounding errors."""
    return np.argmax(merit - 1e-9 * (LOWER_EDGES - preferred) ** 2, axis=-1)


def _row_f1_gains(
    Y: sparse.csr_array, proba: sparse.csr_array, bins: NDArray[np.int32]
) -> Floats:
    """Return what each entry adds to its row's F1, as a common threshold falls.

    Entries of a row that share a bin are one step, so their order does not matter.
    """
    rows = entry_rows(proba)
    right = np.isin(
        rows * Y.shape[1] + proba.indices, entry_rows(Y) * Y.shape[1] + Y.indices
    )
    steps, step_of, n_added = np.unique(
        rows * N_BINS + (N_BINS - 1 - bins), return_inverse=True, return_counts=True
    )
    step_rows = steps // N_BINS
    first_of_row = np.searchsorted(step_rows, step_rows)

    def earlier_in_row(counts: Indices) -> Indices:
        before = np.cumsum(counts) - counts
        return before - before[first_of_row]

    size = np.diff(Y.indptr)[step_rows] + earlier_in_row(n_added)
    n_right = np.bincount(step_of[right], minlength=len(steps))
    f1 = ratio(2 * earlier_in_row(n_right), size)
    return (2 * right - f1[step_of]) / (size + n_added)[step_of]
