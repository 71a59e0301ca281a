"""What a goal for thresholds is, and the goals that maximise an F-score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._parallel.threads import single_threaded_blas
from .._utils.params import POSITIVE, Rule, one_of
from .._utils.types import Floats, Indices
from ..metrics._counts import ratio
from ._counts import CUTS, ROW_BETAS, BinnedCounts
from ._smoothing import SmoothedCounts


class Goal:
    """An immutable rule that chooses thresholds from validation counts."""

    fallback = 0.5  # the threshold if no validation row has a label

    def _choose_bins(self, counts: BinnedCounts) -> Indices:
        """Return each label's lowest bin that is predicted; `N_BINS` for none."""
        raise NotImplementedError

    def __sklearn_clone__(self) -> "Goal":
        return self


def meet_goal(goal: Goal, counts: BinnedCounts) -> Floats:
    """Return each label's threshold, in the units of the probabilities counted."""
    if not counts.true.any():
        return np.full(len(counts.true), goal.fallback)
    with single_threaded_blas():
        return CUTS[goal._choose_bins(counts)]  # noqa: SLF001 (users must not see it)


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
        smooth = SmoothedCounts(counts, pooled=self.average == "micro")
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
    """Cut each label where it adds most to the score, if the others share one cut."""
    pooled = smooth.pooled.f_score(beta)
    common = smooth.best(pooled)
    bins = np.full(len(counts.true), smooth.cuts[common])
    # The average label's part in the denominator of the pooled score.
    size = beta**2 * smooth.pooled.true + smooth.pooled.predicted[common]
    size /= len(smooth.labels)
    for labels, own, allowed in smooth.by_label():
        gain = np.where(allowed, 0.0, -np.inf)
        if micro:  # the change in the pooled score, to first order
            gain += ((1 + beta**2) * own.right - pooled[common] * own.predicted) / size
        if macro:
            gain += own.f_score(beta)
        bins[labels] = smooth.cuts[smooth.best(gain, smooth.cuts[common])]
    return bins


def _best_for_rows(
    counts: BinnedCounts, smooth: SmoothedCounts, beta: float
) -> Indices:
    """Find the common cut with the best mean F-score of the rows, and refine it.

    Each label is then cut where the precision of its next rows falls to that of the
    rows around the common cut.
    """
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
            gain = np.where(allowed, own.right - break_even * own.predicted, -np.inf)
            bins[labels] = smooth.cuts[smooth.best(gain, smooth.cuts[common])]
    return bins


BOTH_F1 = BothF1()
_SHORT_NAMES: dict[str, Goal] = {
    "auto": BOTH_F1,
    **{f"f1_{name}": FScore(1.0, name) for name in ("micro", "macro", "samples")},
}
GOAL = one_of(*_SHORT_NAMES) | Rule(
    lambda value: isinstance(value, Goal), "a goal from sklmulti.model_selection"
)


def as_goal(value: Any) -> Goal | None:
    """Return the goal that a parameter names, or None if it is something else."""
    if isinstance(value, str):
        return _SHORT_NAMES.get(value)
    return value if isinstance(value, Goal) else None
