"""Count true, predicted and rightly predicted labels."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils.indicators import Target
from .._utils.types import Floats
from .._utils.validation import check_same_length


def ratio(numerator: Any, denominator: Any) -> Floats:
    """Divide by non-negative numbers, with 0 where there is nothing to divide by."""
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.inf, denominator))


class Counts(NamedTuple):
    """The true, predicted and rightly predicted labels: in all, by label or by row."""

    true: Any
    predicted: Any
    right: Any

    @classmethod
    def per_label(
        cls, true: Target, predicted: sparse.csr_array, weight: Floats
    ) -> "Counts":
        """Sum the weights of the rows, leaving out the unknown entries."""
        indicators = overlap(true.indicator, predicted, true.unknown)
        return cls(*(Y.T @ weight for Y in indicators))

    def precision(self) -> Floats:
        return ratio(self.right, self.predicted)

    def recall(self) -> Floats:
        return ratio(self.right, self.true)

    def f_score(self, beta: float = 1.0) -> Floats:
        return ratio((1 + beta**2) * self.right, beta**2 * self.true + self.predicted)

    def pooled(self, which: Any = slice(None)) -> "Counts":
        return Counts(*(count[which].sum() for count in self))


def known_weight(target: Target, weight: Floats) -> Floats:
    """Return for each label the total weight of the rows on which it is known."""
    total = np.full(target.indicator.shape[1], weight.sum())
    if target.unknown is None:
        return total
    return np.maximum(total - target.unknown.T @ weight, 0)


def overlap(
    true: sparse.csr_array,
    predicted: sparse.csr_array,
    unknown: sparse.csr_array | None = None,
) -> list[sparse.csr_array]:
    """Return two indicators, widened to the same columns, and their intersection.

    Predictions are dropped where the truth is `unknown`.
    """
    check_same_length(
        "The true and predicted labels", true.shape[0], predicted.shape[0]
    )
    shape = true.shape[0], max(true.shape[1], predicted.shape[1])
    true, predicted = (
        sparse.csr_array((Y.data, Y.indices, Y.indptr), shape)
        for Y in (true, predicted)
    )
    if unknown is not None:
        predicted = predicted - predicted.multiply(unknown)
    return [true, predicted, true.multiply(predicted)]
