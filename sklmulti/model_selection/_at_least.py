"""The goals that fix precision or recall, and maximise the other."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels.binning import N_BINS
from .._utils.params import one_of, real
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats, Indices
from ..metrics._counts import Counts
from ._counts import LOWEST_CUT, BinnedCounts, from_bin_up
from ._goals import Goal
from ._smoothing import SmoothedCounts

# A label's recall curve is shrunk towards the pooled one, by this many positives.
RECALL_PRIOR_POSITIVES = 5.0
# A precision that leaves less recall than this gets a warning.
MIN_USEFUL_RECALL = 0.05


@dataclass(frozen=True)
class _AtLeast(Goal):
    value: float
    average: str = "micro"

    def __post_init__(self) -> None:
        real(0, 1, strict=True).check("value", self.value)
        one_of("micro", "macro").check("average", self.average)


class PrecisionAtLeast(_AtLeast):
    """The goal of the most recall at a given precision.

    What cannot reach that precision on the validation rows is not predicted, and there
    is a warning if that leaves a recall under 5%. On new rows the precision varies
    around the value, above all if few labels are predicted.

    Read more in the :ref:`user guide <thresholds>`.

    Parameters
    ----------
    value : float
        The share of the predicted labels that must be right, above 0 and at most 1.
    average : {"micro", "macro"}, default="micro"
        Whether that holds over all decisions, or for each label.

    Examples
    --------
    >>> from sklmulti.model_selection import PrecisionAtLeast, tune_thresholds
    >>> y, proba = [0, 1, 0, 1, 1], [0.1, 0.3, 0.5, 0.7, 0.9]
    >>> (proba > tune_thresholds(y, proba, PrecisionAtLeast(0.9))).tolist()
    [False, False, False, True, True]
    """

    fallback = 1.0

    def _choose_bins(self, counts: BinnedCounts) -> Indices:
        bins = self._lowest_precise_bins(counts)
        if (recall := counts.totals_from(bins).recall()) < MIN_USEFUL_RECALL:
            warnings.warn(
                f"{self!r} leaves a recall of only {recall:.1%} on the validation "
                "rows, so few labels will be predicted, and how many is a matter of "
                "chance. Lower the value.",
                stacklevel=2,
            )
        return bins

    def _lowest_precise_bins(self, counts: BinnedCounts) -> Indices:
        bins = np.full(len(counts.true), N_BINS)
        if self.average == "micro" or len(bins) == 1:
            listed, right = (
                from_bin_up(table.sum(axis=0))
                for table in (counts.listed, counts.kept_right())
            )
            common = self._most_recall(Counts(None, listed, right), True)
            return np.maximum(np.where(common < 0, N_BINS, common), counts.floor)
        smooth = SmoothedCounts(counts)
        for labels, own, allowed in smooth.by_label():
            # Under half a predicted row is only the smoothing of the bins below.
            best = self._most_recall(own, allowed & (own.predicted >= 0.5))
            bins[labels] = np.where(best < 0, N_BINS, smooth.cuts[best])
        return bins

    def _most_recall(self, counts: Counts, allowed: Any) -> Indices:
        """Return the cut with the most recall of those that are precise enough, or -1.

        Ties go to the most precise cuts, and then to the middle one of those.
        """
        precision = counts.precision()
        recall = np.where(allowed & (precision >= self.value - 1e-12), counts.right, 0)
        most = recall.max(axis=-1, keepdims=True)
        best = (recall > 0) & (recall >= (1 - 1e-9) * most)
        best &= precision >= (precision * best).max(axis=-1, keepdims=True) - 1e-9
        middle = np.argmax(2 * best.cumsum(axis=-1) >= best.sum(axis=-1)[..., None], -1)
        return np.where(best.any(axis=-1), middle, -1)


class RecallAtLeast(_AtLeast):
    """The goal of the most precision at a given recall.

    Labels that a model rules out cannot be recalled: those on no training row, and
    those outside a tree's beam. If they are too many, there is a warning, and the
    thresholds give the highest recall that is possible.

    Read more in the :ref:`user guide <thresholds>`.

    Parameters
    ----------
    value : float
        The share of the true labels that must be predicted, above 0 and at most 1.
    average : {"micro", "macro"}, default="micro"
        Whether that holds over all decisions, or for each label.

    Examples
    --------
    >>> from sklmulti.model_selection import RecallAtLeast, tune_thresholds
    >>> y, proba = [0, 1, 0, 1, 1], [0.1, 0.3, 0.5, 0.7, 0.9]
    >>> (proba > tune_thresholds(y, proba, RecallAtLeast(0.9))).tolist()
    [False, True, True, True, True]
    """

    def _choose_bins(self, counts: BinnedCounts) -> Indices:
        pooled = from_bin_up(counts.right.sum(axis=0)) / counts.true.sum()
        if pooled[LOWEST_CUT] < self.value - 1e-12:
            warnings.warn(
                f"{self!r} cannot be met: the recall is at most "
                f"{pooled[LOWEST_CUT]:.3f}, since the model rules out the other true "
                "labels. Very many labels may be predicted. Lower the value, or set "
                "max_labels.",
                stacklevel=2,
            )
        bins = np.full(len(counts.true), self._highest_cut(pooled))
        if self.average == "macro":
            labels = np.flatnonzero(counts.true)
            for batch in row_batches(len(labels), rows_per_batch(8 * N_BINS)):
                part = labels[batch]
                found = from_bin_up(counts.right[part].toarray())
                found += RECALL_PRIOR_POSITIVES * pooled
                true = counts.true[part, None] + RECALL_PRIOR_POSITIVES
                bins[part] = self._highest_cut(found / true)
        return bins

    def _highest_cut(self, recall: Floats) -> Indices:
        needed = np.minimum(self.value, recall[..., LOWEST_CUT, None])
        return np.count_nonzero(recall >= needed - 1e-12, axis=-1) - 1
