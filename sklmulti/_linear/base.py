"""What the linear estimators share: coefficients, margins and convergence."""

import reprlib
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core.base import BaseClassifier
from .._utils.params import BOOLEAN, POSITIVE, integer
from .._utils.types import Floats, Mask

SOLVER_RULES = {
    "fit_intercept": BOOLEAN,
    "tol": POSITIVE,
    "max_iter": integer(1, 2**31 - 1),
}


class LinearClassifier(BaseClassifier):
    """A classifier whose scores are `X @ coef_.T + intercept_`.

    For a binary target `coef_` has one row, that of the second class.
    """

    _rules = BaseClassifier._rules | SOLVER_RULES
    _fits_on_threads = True

    fit_intercept: bool
    tol: float
    max_iter: int
    intercept_: Floats

    def decision_function(self, X: Any) -> Floats:
        """Return the margin of each class or label.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_labels) or (n_samples,)
            For a binary 1-D target, the margin of the second class.
        """
        return self._margins(X)

    @property
    def _coef_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        X = super()._check_X(X, reset=reset)
        if not reset:  # the user may have changed the model
            shape = (1 if self._binary else len(self.labels_), X.shape[1])
            if (self._coef_shape, np.shape(self.intercept_)) != (shape, shape[:1]):
                raise ValueError(
                    f"coef_ and intercept_ must have the shapes {shape} and "
                    f"{shape[:1]}, as after fit; got {self._coef_shape} and "
                    f"{np.shape(self.intercept_)}."
                )
        return X

    def _add_intercept(self, products: Floats) -> Floats:
        """Turn `X @ coef_.T` into scores, in place unless the target is binary."""
        products += self.intercept_
        return np.hstack([-products, products]) if self._binary else products


def warn_unless_converged(
    estimator: Any, converged: Mask, unit: str = "labels"
) -> None:
    """Give one warning for all the labels that stopped short of `tol`."""
    if not (converged.all() or estimator._is_fold):
        warnings.warn(
            f"{type(estimator).__name__} stopped short of tol={estimator.tol} on "
            f"{np.count_nonzero(~converged)} of {len(converged)} {unit}. Raise "
            f"max_iter (now {estimator.max_iter}), tol or alpha, or scale the "
            "features.",
            ConvergenceWarning,
            stacklevel=5,
        )


def warn_if_empty(estimator: Any, n_weights: int) -> None:
    """Warn of a model that has no weights, though some label varies."""
    if not (
        n_weights or estimator._is_fold or (estimator._absent | estimator._always).all()
    ):
        name = "alphas" if hasattr(estimator, "alphas") else "alpha"
        value = reprlib.repr(getattr(estimator, name))
        warnings.warn(
            f"{type(estimator).__name__} has no non-zero weight, so it scores every "
            f"row alike. Lower {name}={value}, unless the features say nothing of the "
            "labels.",
            stacklevel=5,
        )
