"""What the L2-penalised models share: dense weights, on the columns in use."""

from typing import Any

import numpy as np

from .._scoring.links import CERTAIN
from .._solvers.newton.settings import NewtonSettings
from .._utils.types import Floats, Indices
from .._utils.validation import check_memory
from .base import LinearClassifier
from .dense_weights import DenseWeights

USE_SPARSE_MODEL = (
    "Use RobustHingeClassifier or LabelTreeClassifier, whose weights are sparse."
)


class DenseLinearClassifier(LinearClassifier):
    """A linear classifier with an L2 penalty, hence a weight for every feature."""

    _weights: DenseWeights

    @property
    def coef_(self) -> Floats:
        """The weights of all features, which are spread out when first asked for."""
        self._weights = weights = self._weights.spread(USE_SPARSE_MODEL)
        return weights.coef

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self._weights = DenseWeights(coef, None, np.shape(coef)[-1])

    @property
    def _coef_shape(self) -> tuple[int, ...]:
        return len(self._weights.coef), self._weights.n_features

    def _settings(self) -> NewtonSettings:
        return NewtonSettings(
            bool(self.fit_intercept), float(self.tol), int(self.max_iter)
        )

    def _start_model(self, columns: Indices, n_features: int) -> Indices:
        """Set up an empty model, and return the rows of it that need solving."""
        intercept = CERTAIN * (self._always.astype(np.float64) - self._absent)
        self.intercept_ = intercept[1:] if self._binary else intercept
        shape = (len(self.intercept_), len(columns))
        # The model of one fold is still alive while the next is fitted.
        needed = (2, *shape) if self._is_fold else shape
        check_memory(needed, 8, "coef_", USE_SPARSE_MODEL)
        self._weights = DenseWeights.zeros(shape[0], columns, n_features)
        self.n_iter_ = np.zeros(shape[0], dtype=np.intp)
        return np.flatnonzero(self.intercept_ == 0)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_weights" in state:
            state["_weights"] = tuple(self._weights.compact())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "_weights"):
            self._weights = DenseWeights(*self._weights)
