"""Softmax cross-entropy, and its extension to rows with any number of labels."""

from typing import Any

import numpy as np
from scipy import sparse, special
from tqdm.auto import tqdm

from ._base import Floats
from ._blocks import single_threaded_blas
from ._linear import LinearClassifier, warn_unless_converged
from ._params import POSITIVE
from ._public import exported_from
from ._solvers.softmax import WORK_ARRAYS, solve
from ._validation import check_memory


@exported_from("sklmulti")
class SoftmaxClassifier(LinearClassifier):
    """A linear model in which classes or labels compete."""

    _rules = LinearClassifier._rules | {"alpha": POSITIVE}

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        threshold: Any = None,
        cv: Any = 3,
        min_labels: int = 0,
        fit_intercept: bool = True,
        tol: float = 1e-3,
        max_iter: int = 200,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.threshold = threshold
        self.cv = cv
        self.min_labels = min_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit_model(self, X: Any, Y: sparse.csr_array, weight: Floats | None) -> None:
        Y = self._fitted_columns(Y)
        shape = (Y.shape[1], X.shape[1])
        check_memory(
            (WORK_ARRAYS, *shape),
            8,
            "Fitting coef_",
            "Use RobustHingeClassifier or LabelTreeClassifier, which are sparse.",
        )
        # In Fortran order, a product with sparse rows needs no copy.
        self.coef_ = np.zeros(shape, order="F")
        self.intercept_ = self._constant_intercepts()
        self.n_iter_ = np.zeros(shape[0], dtype=np.intp)
        labels = np.flatnonzero(self.intercept_ == 0)
        if len(labels) == 0:
            return

        # Two classes make a binary problem, even if y names others that have no row.
        pair = self._exclusive and len(labels) == 2
        bar = tqdm(unit="step", disable=not self.verbose)
        with bar, single_threaded_blas():
            coef, intercept, n_iter, converged = solve(
                X,
                Y[:, labels[1:] if pair else labels],
                np.ones(X.shape[0]) if weight is None else weight,
                exclusive=self._exclusive and len(labels) > 2,
                alpha=float(self.alpha),
                fit_intercept=bool(self.fit_intercept),
                tol=float(self.tol),
                max_iter=int(self.max_iter),
                on_step=bar.update,
            )
        if pair:
            halves = np.array([-0.5, 0.5])
            coef, intercept = halves[:, None] * coef, halves * intercept
        self.coef_[labels], self.intercept_[labels] = coef, intercept
        self.n_iter_[labels] = n_iter
        warn_unless_converged(self, ~((self.n_iter_ > 0) & (not converged)))

    def _raw_proba(self, X: Any) -> Floats:
        scores = self._scores(X)
        if self._exclusive and not self._binary:
            return special.softmax(scores, axis=1)
        return special.expit(scores)
