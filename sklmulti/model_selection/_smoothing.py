"""Estimate what each threshold would do on new rows, from few validation positives.

The counts are blurred along the axis of bins with a Gaussian kernel. Each label's are
also shrunk towards those of its peers, the labels of similar frequency.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from .._kernels.binning import BIN_WIDTH, MIDDLE_BIN, N_BINS
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats, Indices, Mask
from .._utils.validation import canonical_csr
from ..metrics._counts import Counts, ratio
from ._counts import LOWEST_CUT, BinnedCounts

# doc/evidence.rst compares the result with simpler rules.
# A label with this many positives gives equal weight to its own counts and its peers'.
PRIOR_POSITIVES = 50.0
# The kernel's standard deviation, in bins. If the positives' probabilities lie close
# together, it is only `BLUR_PER_SPREAD` times their own, but at least `MIN_BLUR`.
BLUR, BLUR_PER_SPREAD, MIN_BLUR = 0.3 / BIN_WIDTH, 0.25, 0.25
# Blur biases the best cut upwards, so with many positives it is cut to this share.
LEAST_SHARE_OF_BLUR = 1 / 3
# Cuts are tried up to this many bins beyond those in use.
MARGIN = 24


class LabelCurves(NamedTuple):
    """For some labels, the expected counts under each cut."""

    labels: Indices
    counts: Counts  # `true` is one column, and the others have one for each cut
    allowed: Mask  # false below a label's floor, where nothing was counted


class SmoothedCounts:
    """Counts as functions of the cut, which is one of the bins in `cuts`.

    Only labels that had a positive row take part; there must be one. For a goal that
    is `pooled`, and so decided by the frequent labels, more positives mean less blur.
    """

    def __init__(self, counts: BinnedCounts, pooled: bool = False) -> None:
        self.labels = np.flatnonzero(counts.true)
        self._true, self._floor = counts.true[self.labels], counts.floor[self.labels]
        listed, right = counts.listed[self.labels], counts.kept_right()[self.labels]
        used = listed.indices if listed.nnz else [MIDDLE_BIN]
        first, stop = max(np.min(used) - MARGIN, LOWEST_CUT), np.max(used) + MARGIN
        self.cuts = np.arange(first, min(stop + 1, N_BINS))
        window = slice(self.cuts[0], self.cuts[-1] + 1)
        self._listed, self._right = listed[:, window], right[:, window]

        blur = _choose_blur(self._right.sum(axis=0))
        if pooled:
            share = np.sqrt(PRIOR_POSITIVES / self._true.mean())
            blur = min(blur, BLUR * max(share, LEAST_SHARE_OF_BLUR))
        offsets = np.arange(-len(self.cuts), len(self.cuts))
        distance = self.cuts[:, None] - self.cuts + len(self.cuts)
        # How much of each bin counts as predicted under each cut.
        self.passes = special.ndtr((offsets + 0.5) / blur)[distance]
        self._kernel = np.exp(-0.5 * np.minimum((offsets / blur) ** 2, 400))[distance]
        self.pooled = Counts(
            self._true.sum(),
            self._listed.sum(axis=0) @ self.passes,
            self._right.sum(axis=0) @ self.passes,
        )

    def best(self, gain: Floats, preferred: Any = MIDDLE_BIN) -> Indices:
        """Return the position in `cuts` of the top gain; ties go near `preferred`."""
        distance = (self.cuts - preferred - 0.25) * BIN_WIDTH
        return np.argmax(gain - 1e-9 * distance**2, axis=-1)

    def by_label(self) -> Iterator[LabelCurves]:
        """Yield the curves of all labels, a few at a time."""
        true, listed, right = self._true, self._listed, self._right
        trust, bands = true / (true + PRIOR_POSITIVES), _frequency_bands(true)
        band_listed, band_right = (
            (bands.T.tocsr() @ table).toarray() @ self._kernel
            for table in (listed, right)
        )
        # The positives below a label's floor are shrunk too, as a share of all.
        missed = true - right.sum(axis=1)
        peers_miss = ratio(*(bands @ (bands.T @ n) for n in (missed, true)))
        missed = trust * missed + (1 - trust) * true * peers_miss

        for part in row_batches(len(true), rows_per_batch(8 * len(self.cuts))):
            rows, own = listed[part].toarray(), right[part].toarray()
            rate = ratio(bands[part] @ band_right, bands[part] @ band_listed)
            own += (1 - trust[part, None]) * (rate * rows - own)
            expected = (own.sum(axis=1) + missed[part])[:, None]
            counts = Counts(expected, rows @ self.passes, own @ self.passes)
            allowed = self.cuts >= self._floor[part, None]
            yield LabelCurves(self.labels[part], counts, allowed)


def _frequency_bands(true: Floats) -> sparse.csr_array:
    """Return each label's membership of the two powers of 3 around its count.

    So a small change in a count makes a small change in the label's peers.
    """
    band, part = np.divmod(np.log(true) / np.log(3), 1)
    lower = (band - band.min()).astype(np.intp)
    cells = np.tile(np.arange(len(true)), 2), np.concatenate([lower, lower + 1])
    shares, shape = np.concatenate([1 - part, part]), (len(true), lower.max() + 2)
    # 32-bit indices, or a product would widen those of the whole table.
    return canonical_csr(sparse.coo_array((shares, cells), shape), "bands")


def _choose_blur(right: Floats) -> float:
    """Return the blur, given the histogram of all true labels' probabilities."""
    if not right.any():
        return BLUR
    bins = np.arange(len(right))
    mean = np.average(bins, weights=right)
    spread = np.sqrt(np.average((bins - mean) ** 2, weights=right))
    return float(np.clip(BLUR_PER_SPREAD * spread, MIN_BLUR, BLUR))
