"""What thresholds can be tuned for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels.binning import N_BINS
from .._utils.params import POSITIVE, Rule, one_of, real
from .._utils.public import exported_from
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats, Indices
from ..metrics._counts import Counts, ratio
from ._counts import CUTS, LOWEST_CUT, ROW_BETAS, BinnedCounts, from_bin_up
from ._smoothing import SmoothedCounts

# A label with few positives pools them with this many, spread as those of all labels.
RECALL_PRIOR_POSITIVES = 5.0


class Goal:
    """An immutable aim, which is met on validation counts."""

    def _choose_bins(self, counts: BinnedCounts) -> Indices:
        """Return each label's lowest bin that is predicted; `N_BINS` for none."""
        raise NotImplementedError

    def _thresholds(self, counts: BinnedCounts) -> Floats:
        if not counts.true.any():
            return np.full(len(counts.true), 0.5)
        return CUTS[self._choose_bins(counts)]

    def __sklearn_clone__(self) -> "Goal":
        return self


@exported_from("sklmulti.model_selection")
@dataclass(frozen=True)
class FScore(Goal):
    """The goal of the highest F-score, as a `threshold` or for `tune_thresholds`.

    Read more in the :ref:`user guide <thresholds>`.

    Parameters
    ----------
    beta : float, default=1.0
        How many times as much recall matters as precision.
    average : {"micro", "macro", "samples"}, default="micro"
        Pool all decisions, or average the scores of the labels, or of the rows. The
        strings "f1_micro", "f1_macro" and "f1_samples" are short for these at beta=1.

    Examples
    --------
    >>> from sklmulti import SigmoidClassifier
    >>> from sklmulti.model_selection import FScore
    >>> SigmoidClassifier(threshold=FScore(2))
    SigmoidClassifier(threshold=FScore(beta=2, average='micro'))
    """

    beta: float = 1.0
    average: str = "micro"

    def __post_init__(self) -> None:
        POSITIVE.check("beta", self.beta)
        one_of("micro", "macro", "samples").check("average", self.average)

    def _choose_bins(self, counts: BinnedCounts) -> Indices:
        smooth = SmoothedCounts(counts)
        # With one label, no row's score suffers from a false positive.
        if self.average == "samples" and len(counts.true) > 1:
            return _best_for_rows(counts, smooth, self.beta)
        macro = self.average == "macro"
        return _best_f(counts, smooth, self.beta, micro=not macro, macro=macro)


class BothF1(Goal):
    """The sum of micro- and macro-F1, which "auto" stands for."""

    def _choose_bins(self, counts: BinnedCounts) -> Indices:
        return _best_f(counts, SmoothedCounts(counts), 1.0, micro=True, macro=True)


def _best_f(
    counts: BinnedCounts, smooth: SmoothedCounts, beta: float, micro: bool, macro: bool
) -> Indices:
    """Let each label maximise its share of the goal, given the best common cut."""
    pooled = smooth.pooled.f_score(beta)
    common = smooth.best(pooled)
    bins = np.full(len(counts.true), smooth.cuts[common])
    # The average label's part in the denominator of the pooled score.
    size = beta**2 * smooth.pooled.true + smooth.pooled.predicted[common]
    size /= len(smooth.labels)
    for labels, own, allowed in smooth.by_label():
        merit = np.where(allowed, 0.0, -np.inf)
        if micro:  # the change in the pooled score, to first order
            merit += ((1 + beta**2) * own.right - pooled[common] * own.predicted) / size
        if macro:
            merit += own.f_score(beta)
        bins[labels] = smooth.cuts[smooth.best(merit, smooth.cuts[common])]
    return bins


def _best_for_rows(
    counts: BinnedCounts, smooth: SmoothedCounts, beta: float
) -> Indices:
    """Cut each label where its precision equals that of all at the best common cut."""
    position = np.interp(np.log(beta), np.log(ROW_BETAS), np.arange(len(ROW_BETAS)))
    shares = np.maximum(1 - np.abs(np.arange(len(ROW_BETAS)) - position), 0)
    gains = (shares @ counts.row_gains)[smooth.cuts]
    common = smooth.best(gains @ smooth.passes / smooth.pooled.true)
    near = [max(common - 1, 0), min(common + 1, len(smooth.cuts) - 1)]
    _, predicted, right = smooth.pooled
    break_even = ratio(np.ptp(right[near]), np.ptp(predicted[near]))
    bins = np.full(len(counts.true), smooth.cuts[common])
    if 0.01 < break_even < 0.99:  # otherwise the common cut separates the labels
        for labels, own, allowed in smooth.by_label():
            merit = np.where(allowed, own.right - break_even * own.predicted, -np.inf)
            bins[labels] = smooth.cuts[smooth.best(merit, smooth.cuts[common])]
    return bins


@dataclass(frozen=True)
class _AtLeast(Goal):
    value: float
    average: str = "micro"

    def __post_init__(self) -> None:
        real(0, 1, strict=True).check("value", self.value)
        one_of("micro", "macro").check("average", self.average)


@exported_from("sklmulti.model_selection")
class PrecisionAtLeast(_AtLeast):
    """The goal of the most recall at a given precision.

    What cannot reach that precision on the validation rows is never predicted. On new
    rows the precision varies around the value, the more the fewer labels are predicted.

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

    def _choose_bins(self, counts: BinnedCounts) -> Indices:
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
            # Less than half a row is only the blur of those further down.
            best = self._most_recall(own, allowed & (own.predicted >= 0.5))
            bins[labels] = np.where(best < 0, N_BINS, smooth.cuts[best])
        return bins

    def _most_recall(self, counts: Counts, allowed: Any) -> Indices:
        """Return the middle of the cuts with most recall and precision; -1 if none."""
        precision = ratio(counts.right, counts.predicted)
        recall = np.where(allowed & (precision >= self.value - 1e-12), counts.right, 0)
        best = (recall >= (1 - 1e-9) * recall.max(axis=-1, keepdims=True)) & (
            recall > 0
        )
        best &= precision >= (precision * best).max(axis=-1, keepdims=True) - 1e-9
        middle = np.argmax(2 * best.cumsum(axis=-1) >= best.sum(axis=-1)[..., None], -1)
        return np.where(best.any(axis=-1), middle, -1)


@exported_from("sklmulti.model_selection")
class RecallAtLeast(_AtLeast):
    """The goal of the most precision at a given recall.

    Labels that a model rules out, such as those outside a tree's beam, cannot be
    recalled. If they are too many, all others are predicted.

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
        enough = np.count_nonzero(recall >= self.value - 1e-12, axis=-1)
        return np.maximum(enough - 1, LOWEST_CUT)


_SHORT_NAMES: dict[str, Goal] = {
    "auto": BothF1(),
    **{f"f1_{name}": FScore(1.0, name) for name in ("micro", "macro", "samples")},
}
GOAL = one_of(*_SHORT_NAMES) | Rule(
    lambda value: isinstance(value, Goal), "a goal from sklmulti.model_selection"
)


def as_goal(value: Any) -> Goal | None:
    """Return the goal that a parameter names, or None if it is something else."""
    if isinstance(value, str):
        return _SHORT_NAMES[value]
    return value if isinstance(value, Goal) else None
