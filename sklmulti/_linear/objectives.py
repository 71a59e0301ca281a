"""The weights and penalties of each label's objective, from the parameters and data."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from .._core.data import TrainingData
from .._utils.label_weights import positive_weights
from .._utils.params import is_auto, per_label
from .._utils.types import Floats
from .penalties import AutoPenalties


class Objectives:
    """What an estimator with one model per column of `Y` minimises.

    `Y` has one column for two classes, that of the second.
    """

    def __init__(
        self, data: TrainingData, fit_intercept: bool, pos_weight: Any = None
    ) -> None:
        self._data, self._centred = data, fit_intercept
        self.Y, self.weight = data.Y, data.weight
        if data.target.is_binary:
            if isinstance(pos_weight, str) and pos_weight != "balanced":
                # Each class has a propensity, so that neither name is favoured.
                factors = positive_weights(pos_weight, self.Y, self.weight)
                self.weight, pos_weight = self.weight * factors[self.Y.indices], None
            self.Y = self.Y[:, [1]]
        self.pos_weight = positive_weights(pos_weight, self.Y, self.weight)
        self.total = float(data.weight.sum())
        self.positives = (data.Y.T @ data.weight)[-self.Y.shape[1] :]

    @cached_property
    def auto(self) -> AutoPenalties:
        """The rules for "auto" on this data."""
        return AutoPenalties.of(self._data, self._centred)

    def penalty(self, name: str, value: Any, auto: Callable[[], Any]) -> Floats:
        """Resolve the parameter `name` into one penalty per label."""
        return per_label(name, auto() if is_auto(value) else value, self.Y.shape[1])
