"""Fit and apply one robust hinge per label; shared by the two flat estimators."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._scoring.links import CERTAIN, hinge_link, hinge_tails
from .._scoring.scores import DenseScores, Scores, SparseScores
from .._solvers.hinge.design import Weights
from .._solvers.hinge.solver import (
    HingeObjectives,
    HingeSettings,
    HingeSolution,
)
from .._utils.label_weights import POS_WEIGHT
from .._utils.params import AUTO, one_of, real
from .._utils.rows import rows_per_batch
from .._utils.types import Floats
from .base import LinearClassifier, warn_if_empty, warn_unless_converged
from .objectives import Objectives
from .proximal import fit_proximal
from .sparse_weights import FEW_LABELS, WeightIndex

HINGE_RULES = {
    "l2": AUTO | real(0),
    "loss": one_of("squared_hinge", "hinge"),
    "pos_weight": POS_WEIGHT,
}


def hinge_settings(estimator: Any) -> HingeSettings:
    """Collect an estimator's parameters for the solver."""
    squared = estimator.loss == "squared_hinge"
    return HingeSettings(squared, float(estimator.tol), int(estimator.max_iter))


def check_some_penalty(alpha: Any, l2: Any) -> None:
    """Refuse parameters that leave a label with no penalty at all."""
    if l2 == 0 and not isinstance(alpha, str) and not np.all(alpha):
        raise ValueError(
            "alpha must be > 0 when l2 is 0; got 0. Without a penalty the weights of "
            "a separable label are not determined."
        )


class BaseRobustHinge(LinearClassifier):
    """A linear classifier with sparse weights, from the hinge solver."""

    _rules = LinearClassifier._rules | HINGE_RULES

    l2: Any
    loss: str
    coef_: Any
    pos_weight: Any

    def _objectives(self, data: TrainingData) -> Objectives:
        return Objectives(data, bool(self.fit_intercept), self.pos_weight)

    def _solve(
        self, X: Any, goal: Objectives, alphas: Floats, start: Weights | None = None
    ) -> list[HingeSolution]:
        """Return the models of all labels, at each column of their `alphas`."""
        check_some_penalty(alphas, self.l2)
        self.l2_ = goal.penalty(
            "l2", self.l2, lambda: goal.auto.hinge_l2(goal.positives)
        )
        self._tails = hinge_tails(goal.rates)
        alphas = np.broadcast_to(alphas, (len(self.l2_), alphas.shape[-1]))
        objectives = HingeObjectives(goal.pos_weight, alphas, self.l2_)
        settings = hinge_settings(self)
        return fit_proximal(X, goal, objectives, settings, self._workers, start)

    def _adopt(self, solution: HingeSolution) -> None:
        self.coef_, intercept, self.n_iter_, self.dual_gap_ = solution
        self.intercept_ = np.clip(intercept, -CERTAIN, CERTAIN)
        self._index = WeightIndex(self.coef_, self.intercept_)
        warn_unless_converged(self, self.dual_gap_ <= self.tol)
        warn_if_empty(self, self.coef_.nnz)

    @property
    def _coef_shape(self) -> tuple[int, ...]:
        return self.coef_.shape

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        X = super()._check_X(X, reset=reset)
        if not (reset or self._index.follows(self.coef_, self.intercept_)):
            self._index = WeightIndex(self.coef_, self.intercept_)  # it was edited
        return X

    def _batch_rows(self) -> int:
        if len(self.labels_) <= FEW_LABELS:
            return super()._batch_rows()
        # Sparse rows seldom list over a quarter of the labels.
        return rows_per_batch(max(len(self.labels_) // 4, 512))

    def _scores(self, X: Any) -> Scores:
        link = self._link(partial(hinge_link, tails=self._tails))
        index = self._index
        if sparse.issparse(X) and len(self.labels_) > FEW_LABELS:
            listed = index.scores(X)
            return SparseScores(listed, index.intercept, link, index.intercept_order)
        margins = index.margins(X)
        return DenseScores(margins * [-1, 1] if self._binary else margins, link)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_index", None)  # it is derived, and nearly as large as the model
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "coef_" in state:
            self._index = WeightIndex(self.coef_, self.intercept_)
