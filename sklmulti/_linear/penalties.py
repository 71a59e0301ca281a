"""The penalties that "auto" stands for. doc/evidence.rst has the trials behind them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.data import TrainingData
from .._core.labels import LabelFacts
from .._solvers.repeats import row_unit
from .._utils.params import is_auto, per_label
from .._utils.types import Floats
from .feature_scale import feature_scale, scales_of_known_rows

# The hinge's penalties are these factors times a label's positives to a power: the
# noise in its gradient grows with them.
HINGE_GROWTH = 0.25
HINGE_L1_ALONE, HINGE_L1_BESIDE_L2, HINGE_L2 = 0.5, 0.17, 1.2
# L1 alone fits a label's few rows too closely, so it counts this many more.
HINGE_EXTRA_POSITIVES = 15
# A numeric L2 penalty takes over up to this share of its work, at the size of one row.
HINGE_L1_RELIEF = 0.3
# The plain hinge's gradient is smaller, and rare labels would get no weights.
PLAIN_HINGE_SHARE = 0.3


@dataclass(frozen=True)
class Saturating:
    """A penalty that rises with a count m, as `limit * (m + start) / (m + half)`."""

    limit: float
    start: float
    half: float

    def at(self, count: Any) -> Any:
        return self.limit * (count + self.start) / (count + self.half)


# Of the number of rows, so that no label's model depends on the other labels.
LOGISTIC_L2 = Saturating(limit=0.15, start=50, half=600)
WEIGHTED_LOGISTIC_L2 = Saturating(limit=0.4, start=50, half=2000)
# Of the mean number of positives per label.
SOFTMAX_L2 = Saturating(limit=0.5, start=3, half=170)
# A tree's L1 penalty rises with the rows, and follows the size of one feature, so that
# a label's only row keeps some weights however long it is. Its L2 penalty grows with a
# model's positives.
TREE_L1 = Saturating(limit=3.2, start=100, half=2000)
TREE_MIN_VALUES = 16  # added to a row's, or very short rows would be left no weight
TREE_L2, TREE_GROWTH = 0.35, 0.35


@dataclass(frozen=True)
class AutoPenalties:
    """Penalties in the units of the data, so that rescaling it changes no prediction.

    An L1 penalty is proportional to `scale`, and an L2 one to its square. With unknown
    entries, `scale` and `total` are arrays, from the known rows of each label.
    """

    scale: Any  # the typical length of a row of X
    unit: float  # the weight that counts as one row
    total: Any  # the weight of all rows

    @classmethod
    def of(cls, data: TrainingData, centred: bool) -> "AutoPenalties":
        """Measure the data. Without an intercept, its columns are not `centred`."""
        X, weight, unknown = data.X, data.weight, data.unknown
        unit, total = row_unit(X, weight), float(weight.sum())
        if unknown is None:
            return cls(feature_scale(X, weight, centred), unit, total)
        known = np.maximum(data.known_weight, weight.min())
        return cls(scales_of_known_rows(X, weight, centred, unknown), unit, known)

    def hinge_l1(self, positives: Floats, l2: float | str, squared: bool) -> Floats:
        """Return `alpha` for labels whose positive rows have these weights."""
        factor, count = HINGE_L1_BESIDE_L2, self._count(positives)
        if not isinstance(l2, str):
            factor, count = HINGE_L1_ALONE, count + HINGE_EXTRA_POSITIVES
            factor *= 1 - HINGE_L1_RELIEF * np.minimum(l2 / self._l2_unit, 1)
        factor *= 1 if squared else PLAIN_HINGE_SHARE
        return factor * self.unit * self.scale * count**HINGE_GROWTH

    def hinge_l2(self, positives: Floats) -> Floats:
        """Return `l2` for labels whose positive rows have these weights."""
        return HINGE_L2 * self._l2_unit * self._count(positives) ** HINGE_GROWTH

    def tree_l1(self, values_per_row: float) -> float:
        """Return `alpha` for a label tree, given the non-zeros in a row of X."""
        one_value = self.scale / (values_per_row + TREE_MIN_VALUES) ** 0.5
        return TREE_L1.at(self.total / self.unit) * self.unit * one_value

    def tree_l2(self, positives: Floats) -> Floats:
        """Return `l2` for models of a tree whose positive rows have these weights."""
        return TREE_L2 * self._l2_unit * self._count(positives) ** TREE_GROWTH

    def logistic(self, weighted: bool) -> Any:
        """Return `alpha` of a logistic model, whose positives may be `weighted`."""
        rule = WEIGHTED_LOGISTIC_L2 if weighted else LOGISTIC_L2
        return self._l2_unit * rule.at(self.total / self.unit)

    def softmax(self, positives: Floats) -> float:
        """Return `alpha` of a softmax over the labels that vary."""
        counts = self._count(positives) if len(positives) else np.ones(1)
        return self._l2_unit * SOFTMAX_L2.at(float(np.sort(counts).mean()))

    @property
    def _l2_unit(self) -> Any:
        return self.unit * self.scale**2

    def _count(self, positives: Floats) -> Floats:
        """For a rare label this is its count, and it is the same for the complement."""
        return np.maximum(positives * (1 - positives / self.total) / self.unit, 1.0)


def hinge_penalties(
    hinge: Any, alpha: Any, data: TrainingData, labels: LabelFacts
) -> tuple[Floats, Floats]:
    """Return the L1 and the L2 penalty of each model, under a hinge's parameters."""
    l2, positives = hinge.l2, labels.counts[int(labels.binary) :]
    check_some_penalty(alpha, l2)
    if is_auto(alpha) or is_auto(l2):
        auto = AutoPenalties.of(data, bool(hinge.fit_intercept))
        if is_auto(alpha):
            alpha = auto.hinge_l1(positives, l2, hinge.loss == "squared_hinge")
        l2 = auto.hinge_l2(positives) if is_auto(l2) else l2
    return per_label("alpha", alpha, len(positives)), per_label(
        "l2", l2, len(positives)
    )


def check_some_penalty(alpha: Any, l2: Any) -> None:
    """Refuse parameters that leave a label with no penalty at all."""
    if l2 == 0 and not isinstance(alpha, str) and not np.all(alpha):
        raise ValueError(
            "alpha must be > 0 when l2 is 0; got 0. Without a penalty the weights of "
            "a separable label are not determined."
        )
