"""Choose a threshold per label from counts of out-of-fold probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._base import Floats
from .._rows import entry_rows, row_batches
from ..metrics._counts import ratio
from ._histogram import BIN_WIDTH, LOWER_EDGES, N_BINS, PROBA_FLOOR, Histogram, bin_of

__all__ = ["GOALS", "PROBA_FLOOR", "ThresholdTuner"]

GOALS = ("auto", "f1_micro", "f1_macro", "f1_samples")

# doc/thresholds.rst gives the evidence for these.
_PRIOR_POSITIVES = 50.0  # a label with so many trusts itself and its peers equally
_BLUR = 0.3  # in log-odds
_BLUR_PER_SPREAD = 0.25  # for a model whose probabilities lie close together


class ThresholdTuner:
    """Collect out-of-fold probabilities, then choose the thresholds for a goal.

    Each label maximises its share of the goal, on counts that are blurred along the
    probability axis, and shrunk towards the labels of like frequency, its peers.
    """

    def __init__(self, n_labels: int, goal: str) -> None:
        # With one label, no row's F1 suffers from a false positive.
        self._goal = "f1_micro" if n_labels == 1 else goal
        self._true = np.zeros(n_labels)
        self._listed = Histogram(n_labels)
        self._right = Histogram(n_labels)
        self._row_gain = Histogram(n_labels)

    def add(
        self, Y: sparse.csr_array, proba: sparse.csr_array, weight: Floats | None
    ) -> None:
        """Count a batch of rows. `proba` lists the entries above `PROBA_FLOOR`."""
        weight = np.ones(Y.shape[0]) if weight is None else weight
        np.add.at(self._true, Y.indices, weight[entry_rows(Y)])
        right = proba.multiply(Y)
        self._right.add(right.indices, bin_of(right.data), weight[entry_rows(right)])
        bins, weights = bin_of(proba.data), weight[entry_rows(proba)]
        self._listed.add(proba.indices, bins, weights)
        if self._goal == "f1_samples":
            gains = _row_f1_gains(Y, proba, bins)
            self._row_gain.add(proba.indices, bins, weights * gains)

    def thresholds(self) -> Floats:
        """Return a threshold per label; the best common one if it had no positive."""
        seen = np.flatnonzero(self._true)
        if seen.size == 0:
            return np.full(len(self._true), 0.5)
        true = self._true[seen]
        listed, right = self._listed.table()[seen], self._right.table()[seen]
        blur = _choose_blur(right.sum(axis=0))
        # How much of each bin counts as predicted under each threshold.
        passes = special.ndtr((_DISTANCES + BIN_WIDTH / 2) / blur)
        peers = _Peers(true, listed, blur)
        if self._goal == "f1_samples":
            gain = self._row_gain.table()[seen]
            common = _best(gain.sum(axis=0) @ passes / true.sum(), 0.0)
            gain, scale = peers.shrink(gain), true.mean()
        else:
            size = true.sum() + listed.sum(axis=0) @ passes
            micro = 2 * right.sum(axis=0) @ passes / size
            common = _best(micro, 0.0)
            missed = peers.shrink_total(true - right.sum(axis=1))
            right = peers.shrink(right)
            true = right.sum(axis=1) + missed
            # To first order, each label's share of the micro-F1 at `common`.
            gain, scale = 2 * right - micro[common] * listed, size[common] / len(seen)

        cuts = np.full(len(self._true), common)
        for chunk in row_batches(len(seen), 512):
            merit = 0.0 if self._goal == "f1_macro" else gain[chunk] @ passes / scale
            if self._goal in ("auto", "f1_macro"):
                sizes = true[chunk, None] + listed[chunk] @ passes
                merit += ratio(2 * right[chunk] @ passes, sizes)
            cuts[seen[chunk]] = _best(np.asarray(merit), LOWER_EDGES[common])
        return np.maximum(special.expit(LOWER_EDGES[cuts]), PROBA_FLOOR)


_DISTANCES = LOWER_EDGES[:, None] - LOWER_EDGES


class _Peers:
    """Blend a label's counts with what labels of like frequency lead one to expect."""

    def __init__(self, true: Floats, listed: sparse.csr_array, blur: float) -> None:
        self._true, self._listed = true, listed
        self._trust = true / (true + _PRIOR_POSITIVES)
        self._kernel = np.exp(-0.5 * (_DISTANCES / blur) ** 2)
        # Each label belongs to the two powers of 3 around its count, so that a small
        # change in a count makes a small change in the result.
        band, part = np.divmod(np.log(true) / np.log(3), 1)
        columns = (band - band.min()).astype(np.intp)[:, None] + [0, 1]
        shares = np.column_stack([1 - part, part])
        indptr = np.arange(0, shares.size + 1, 2)
        self._bands = sparse.csr_array((shares.ravel(), columns.ravel(), indptr))

    def shrink(self, table: sparse.csr_array) -> sparse.csr_array:
        """Move each cell towards its listed entries times the peers' rate there."""
        sums, listed = (
            (self._bands.T @ counts).toarray() @ self._kernel
            for counts in (table, self._listed)
        )
        parts = []
        for chunk in row_batches(len(self._true), 512):
            bands, trust = self._bands[chunk], self._trust[chunk]
            expected, own = self._listed[chunk], table[chunk]
            cells = entry_rows(expected), expected.indices
            rate = ratio((bands @ sums)[cells], (bands @ listed)[cells])
            expected.data = expected.data * rate * (1 - trust[cells[0]])
            own.data = own.data * trust[entry_rows(own)]
            parts.append(own + expected)
        return sparse.csr_array(sparse.vstack(parts, format="csr"))

    def shrink_total(self, counts: Floats) -> Floats:
        """Move a count per label towards its positives times the peers' rate."""
        sums, true = (
            self._bands @ (self._bands.T @ part) for part in (counts, self._true)
        )
        return self._trust * counts + (1 - self._trust) * self._true * sums / true


def _choose_blur(right: Floats) -> float:
    """Return the blur, given the histogram of all true labels' probabilities."""
    if not right.any():
        return _BLUR
    mean = np.average(LOWER_EDGES, weights=right)
    spread = np.sqrt(np.average((LOWER_EDGES - mean) ** 2, weights=right))
    return float(np.clip(_BLUR_PER_SPREAD * spread, BIN_WIDTH / 4, _BLUR))


def _best(merit: Floats, preferred: float | Floats) -> NDArray[np.intp]:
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

    def earlier_in_row(counts: NDArray[np.intp]) -> NDArray[np.intp]:
        before = np.cumsum(counts) - counts
        return before - before[first_of_row]

    size = np.diff(Y.indptr)[step_rows] + earlier_in_row(n_added)
    n_right = np.bincount(step_of[right], minlength=len(steps))
    f1 = ratio(2 * earlier_in_row(n_right), size)
    return (2 * right - f1[step_of]) / (size + n_added)[step_of]
