"""What the L2-penalised models share: a dense `coef_` and the solver's settings."""

import numpy as np
from numpy.typing import NDArray

from ._base import Floats
from ._linear import LinearClassifier
from ._links import CERTAIN
from ._params import POSITIVE
from ._solvers.newton import Settings
from ._validation import check_memory

USE_SPARSE_MODEL = (
    "Use RobustHingeClassifier or LabelTreeClassifier, whose weights are sparse."
)


class DenseLinearClassifier(LinearClassifier):
    """A linear classifier with an L2 penalty, hence a weight for every feature."""

    _rules = LinearClassifier._rules | {"alpha": POSITIVE}

    alpha: float

    def _settings(self) -> Settings:
        return Settings(
            float(self.alpha),
            bool(self.fit_intercept),
            float(self.tol),
            int(self.max_iter),
        )

    def _constant_intercepts(self) -> Floats:
        """Per row of `coef_`: ±CERTAIN if its label never varies, otherwise 0."""
        intercept = CERTAIN * (self._always.astype(np.float64) - self._absent)
        return intercept[1:] if self._binary else intercept

    def _start_model(self, n_features: int) -> NDArray[np.intp]:
        """Set up an empty model, and return the rows of it that need solving."""
        self.intercept_ = self._constant_intercepts()
        shape = (len(self.intercept_), n_features)
        # The model of one fold is still alive while the next is fitted.
        needed = (2, *shape) if self._is_fold else shape
        check_memory(needed, 8, "coef_", USE_SPARSE_MODEL)
        # In Fortran order, a product with sparse rows needs no copy.
        self.coef_ = np.zeros(shape, order="F")
        self.n_iter_ = np.zeros(shape[0], dtype=np.intp)
        return np.flatnonzero(self.intercept_ == 0)
