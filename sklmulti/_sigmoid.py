"""One logistic model per label, with tuned thresholds."""

from typing import Any

import numpy as np
from scipy import sparse

from ._base import Floats
from ._blocks import map_blocks
from ._label_weights import POS_WEIGHT, positive_weights
from ._linear import LinearClassifier, warn_unless_converged
from ._links import logistic_link
from ._params import POSITIVE
from ._public import exported_from
from ._rows import row_batches
from ._solvers.sigmoid import MOST_LANES, make_problem, solve
from ._validation import check_memory


@exported_from("sklmulti")
class SigmoidClassifier(LinearClassifier):
    """One logistic regression per label, with thresholds tuned on validation folds."""

    _rules = LinearClassifier._rules | {"alpha": POSITIVE, "pos_weight": POS_WEIGHT}

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        pos_weight: Any = None,
        threshold: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        fit_intercept: bool = True,
        tol: float = 1e-3,
        max_iter: int = 200,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.pos_weight = pos_weight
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
        check_memory(shape, 8, "coef_", "Use RobustHingeClassifier, whose is sparse.")
        weight = np.ones(X.shape[0]) if weight is None else weight
        problem = make_problem(
            X,
            Y,
            weight,
            positive_weights(self.pos_weight, Y, weight),
            alpha=float(self.alpha),
            fit_intercept=bool(self.fit_intercept),
            tol=float(self.tol),
            max_iter=int(self.max_iter),
        )
        # In Fortran order, a product with sparse rows needs no copy.
        self.coef_ = np.zeros(shape, order="F")
        self.intercept_ = self._constant_intercepts()
        self.n_iter_ = np.zeros(shape[0], dtype=np.intp)
        converged = np.ones(shape[0], dtype=bool)

        # Labels of like frequency take like numbers of steps, so few wait in a block.
        labels = np.argsort(-np.diff(problem.Y.indptr), kind="stable")
        labels = labels[self.intercept_[labels] == 0]
        size = MOST_LANES * int(np.clip(len(labels) // (16 * MOST_LANES), 1, 8))
        blocks = [labels[part] for part in row_batches(len(labels), size)]
        solutions = map_blocks(
            solve, problem, blocks, n_jobs=self.n_jobs, verbose=self.verbose
        )
        for solution, block in zip(solutions, blocks, strict=True):
            self.coef_[block], self.intercept_[block] = solution[:2]
            self.n_iter_[block], converged[block] = solution[2:]
        warn_unless_converged(self, converged)

    def _raw_proba(self, X: Any) -> Floats:
        return logistic_link(self._scores(X), self._exclusive)
