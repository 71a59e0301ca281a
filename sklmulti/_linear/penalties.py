"""The penalties that "auto" stands for. doc/evidence.rst has the trials behind them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._core.labels import LabelFacts
from .._solvers.repeats import row_unit
from .._utils.params import is_auto
from .._utils.types import Floats
from .units import feature_scale, scales_of_known_rows

# The hinge's penalties are these factors times a label's positives to a power: the
# noise in its gradient grows with them.
HINGE_GROWTH = 0.25
HINGE_L1_ALONE, HINGE_L1_BESIDE_L2, HINGE_L2 = 0.5, 0.17, 1.2
# L1 alone fits a label's few rows too closely, so it counts this many more.
HINGE_EXTRA_POSITIVES = 15
# Beside L2, it is lowered for rows of over so many non-zeros, as each says little.
HINGE_MANY_VALUES = 100
# It is lowered too below so many rows, which cannot tell the useful features.
HINGE_FEW_ROWS = 400
# The plain hinge's gradient is smaller, and rare labels would get no weights.
PLAIN_HINGE_SHARE = 0.3
# In place of a strength of both penalties: the rule for L1 alone, and no L2 penalty.
L1_ALONE = 0.0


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
    values_per_row: float  # the mean number of non-zeros
    strength: float  # of all penalties, as a search has found it
    # Rows of more non-zeros than there are rows hardly overlap. New ones then get small
    # scores, which a full penalty would leave below the differences of the intercepts.
    easing: float = 1.0

    @classmethod
    def of(
        cls, data: TrainingData, centred: bool, strength: float = 1.0
    ) -> "AutoPenalties":
        """Measure the data. Without an intercept, its columns are not `centred`."""
        X, weight, unknown = data.X, data.weight, data.unknown
        sizes = np.diff(X.indptr) if sparse.issparse(X) else np.count_nonzero(X, axis=1)
        unit, size = row_unit(X, weight), np.average(sizes, weights=weight)
        others = size, strength, min(weight.sum() / unit / max(size, 1.0), 1.0)
        if unknown is None:
            return cls(feature_scale(X, weight, centred), unit, weight.sum(), *others)
        known = np.maximum(data.known_weight, weight.min())
        return cls(
            scales_of_known_rows(X, weight, centred, unknown), unit, known, *others
        )

    def hinge_l1(self, positives: Floats, beside_l2: bool, squared: bool) -> Floats:
        """Return `alpha` for labels whose positive rows have these weights."""
        count = self._count(positives)
        if beside_l2:
            crowding = self.values_per_row / HINGE_MANY_VALUES
            factor = HINGE_L1_BESIDE_L2 / max(crowding, 1.0) ** 0.5
            factor *= np.minimum((self._n_rows + 100) / (HINGE_FEW_ROWS + 100), 1.0)
        else:
            factor, count = HINGE_L1_ALONE, count + HINGE_EXTRA_POSITIVES
        factor *= self.strength * (1 if squared else PLAIN_HINGE_SHARE)
        return factor * self.unit * self.scale * count**HINGE_GROWTH

    def hinge_l2(self, positives: Floats) -> Floats:
        """Return `l2` for labels whose positive rows have these weights."""
        return HINGE_L2 * self._l2_unit * self._count(positives) ** HINGE_GROWTH

    def tree_l1(self) -> float:
        """Return `alpha` for a label tree."""
        one_value = self.scale / (self.values_per_row + TREE_MIN_VALUES) ** 0.5
        factor = self.easing * self.strength * self.unit
        return factor * one_value * TREE_L1.at(self._n_rows)

    def tree_l2(self, positives: Floats) -> Floats:
        """Return `l2` for models of a tree whose positive rows have these weights."""
        growth = self._count(positives) ** TREE_GROWTH
        return TREE_L2 * self.easing * self._l2_unit * growth

    def logistic(self, weighted: bool) -> Any:
        """Return `alpha` of a logistic model, whose positives may be `weighted`."""
        rule = WEIGHTED_LOGISTIC_L2 if weighted else LOGISTIC_L2
        return self.easing * self._l2_unit * rule.at(self._n_rows)

    def softmax(self, positives: Floats) -> float:
        """Return `alpha` of a softmax over the labels that vary."""
        counts = self._count(positives) if len(positives) else np.ones(1)
        mean = float(np.sort(counts).mean())  # the same in any order of the labels
        return self.easing * self._l2_unit * SOFTMAX_L2.at(mean)

    @property
    def _n_rows(self) -> Any:
        return self.total / self.unit

    @property
    def _l2_unit(self) -> Any:
        return self.strength * self.unit * self.scale**2

    def _count(self, positives: Floats) -> Floats:
        """For a rare label this is its count, and it is the same for the complement."""
        return np.maximum(positives * (1 - positives / self.total) / self.unit, 1.0)


def hinge_penalties(
    hinge: Any,
    alpha: Any,
    data: "TrainingData | AutoPenalties",
    labels: LabelFacts,
    strength: float = 1.0,
) -> tuple[Floats, Floats]:
    """Return the L1 and the L2 penalty of each model, under a hinge's parameters.

    The data may have been measured already.
    """
    l2, positives = hinge.l2, labels.counts[int(labels.binary) :]
    if l2 is None:
        l2 = "auto" if is_auto(alpha) and strength != L1_ALONE else 0.0
    alpha = given_alpha(alpha, labels)
    check_some_penalty(alpha, l2)
    if np.isnan(alpha).any() or is_auto(l2):
        auto = data
        if isinstance(auto, TrainingData):
            auto = AutoPenalties.of(auto, bool(hinge.fit_intercept), strength or 1.0)
        l1 = auto.hinge_l1(positives, is_auto(l2), hinge.loss == "squared_hinge")
        alpha = np.where(np.isnan(alpha), l1, alpha)
        l2 = auto.hinge_l2(positives) if is_auto(l2) else l2
    return alpha, labels.per_model("l2", l2)


def given_alpha(alpha: Any, labels: LabelFacts) -> Floats:
    """Return each model's `alpha`; NaN for "auto", and where a dict has none."""
    return labels.per_model("alpha", np.nan if is_auto(alpha) else alpha, np.nan)


def check_some_penalty(alpha: Any, l2: Any) -> None:
    """Refuse parameters that leave a label with no penalty at all."""
    if l2 == 0 and not isinstance(alpha, str) and not np.all(alpha):
        raise ValueError(
            "alpha must be > 0 when l2 is 0; got 0. Without a penalty the weights of "
            "a separable label are not determined."
        )
