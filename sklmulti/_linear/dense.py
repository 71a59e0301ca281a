"""What the L2-penalised models share: a dense `coef_` and the solver's settings."""

import numpy as np

from .._scoring.links import CERTAIN
from .._solvers.newton.steps import NewtonSettings
from .._utils.types import Indices
from .._utils.validation import check_memory
from .base import LinearClassifier

USE_SPARSE_MODEL = (
    "Use RobustHingeClassifier or LabelTreeClassifier, whose weights are sparse."
)


class DenseLinearClassifier(LinearClassifier):
    """A linear classifier with an L2 penalty, hence a weight for every feature."""

    def _settings(self) -> NewtonSettings:
        return NewtonSettings(
            bool(self.fit_intercept),
            float(self.tol),
            int(self.max_iter),
        )

    def _start_model(self, n_features: int) -> Indices:
        """Set up an empty model, and return the rows of it that need solving."""
        intercept = CERTAIN * (self._always.astype(np.float64) - self._absent)
        self.intercept_ = intercept[1:] if self._binary else intercept
        shape = (len(self.intercept_), n_features)
        # The model of one fold is still alive while the next is fitted.
        needed = (2, *shape) if self._is_fold else shape
        check_memory(needed, 8, "coef_", USE_SPARSE_MODEL)
        # In Fortran order, a product with sparse rows needs no copy.
        self.coef_ = np.zeros(shape, order="F")
        self.n_iter_ = np.zeros(shape[0], dtype=np.intp)
        return np.flatnonzero(self.intercept_ == 0)
