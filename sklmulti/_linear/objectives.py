"""The weights and penalties of each label's objective, from the parameters and data."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .._core.data import TrainingData
from .._utils.label_weights import positive_weights
from .._utils.params import is_auto, per_label
from .._utils.types import Floats
from .penalties import AutoPenalties


class Objectives:
    """What an estimator with one model per column of `Y` minimises.

    `Y` has one column for two classes, that of the second. `marks` is `Y` with -1 where
    a label is unknown, and `total` is the weight of the rows where it is known.
    """

    def __init__(
        self, data: TrainingData, fit_intercept: bool, pos_weight: Any = None
    ) -> None:
        self._data, self.fit_intercept = data, fit_intercept
        self.Y, self.weight, unknown = data.Y, data.weight, data.unknown
        if data.target.is_binary:
            if isinstance(pos_weight, str) and pos_weight != "balanced":
                # Each class has a propensity, so that neither name is favoured.
                factors = positive_weights(pos_weight, self.Y, self.weight)
                self.weight, pos_weight = self.weight * factors[self.Y.indices], None
            self.Y = self.Y[:, [1]]
        n_rows, n_labels = self.Y.shape
        self.pos_weight = positive_weights(pos_weight, self.Y, self.weight, unknown)
        self.positives = (data.Y.T @ data.weight)[-n_labels:]
        self.marks = self.Y if unknown is None else self.Y - unknown
        self.total = data.known_weight[-n_labels:]
        if unknown is not None:  # rounding must not leave it below the positives
            self.total = np.maximum(self.total, self.positives)
        n_positive, n_marked = (
            np.bincount(A.indices, minlength=n_labels) for A in (self.Y, self.marks)
        )
        self.varying = np.flatnonzero((n_positive > 0) & (n_marked < n_rows))

    @property
    def rates(self) -> Floats:
        """The share of its known rows that each label is on."""
        return self.positives / np.where(self.positives > 0, self.total, 1.0)

    @cached_property
    def auto(self) -> AutoPenalties:
        """The rules for "auto" on this data."""
        return AutoPenalties.of(self._data, self.fit_intercept)

    def penalty(self, name: str, value: Any, auto: Callable[[], Any]) -> Floats:
        """Resolve the parameter `name` into one penalty per label."""
        return per_label(name, auto() if is_auto(value) else value, self.Y.shape[1])
