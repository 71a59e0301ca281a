"""Fit and apply one robust hinge per label; shared by the two flat estimators."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._parallel.blocks import map_blocks, split_by_cost
from .._parallel.threads import single_threaded_blas
from .._scoring.links import CERTAIN, hinge_link, hinge_tails
from .._scoring.scores import DenseScores, Scores, SparseScores, best_first
from .._solvers.hinge.design import Design, make_design
from .._solvers.hinge.solver import (
    HingeObjectives,
    HingeSettings,
    HingeSolution,
    Weights,
    solve,
)
from .._utils.compressed import drop_empty_columns, narrow_indices
from .._utils.label_weights import POS_WEIGHT
from .._utils.params import AUTO, one_of, real
from .._utils.rows import rows_per_batch
from .._utils.types import Floats, Indices
from .base import LinearClassifier, warn_if_empty, warn_unless_converged
from .objectives import Objectives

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


class HingeProblem(NamedTuple):
    """The training data as the solver reads it."""

    design: Design
    positives: sparse.csr_array  # the rows of each label
    columns: Indices  # of X, that the design has
    n_features: int


def hinge_problem(X: Any, goal: Objectives, fit_intercept: bool) -> HingeProblem:
    """Lay out the features and the labels."""
    used, columns = drop_empty_columns(X)
    with single_threaded_blas():
        design = make_design(used, goal.weight, fit_intercept)
    return HingeProblem(design, goal.Y.T.tocsr(), columns, X.shape[1])


class _Index(NamedTuple):
    """The weights arranged for prediction, and what they were arranged from."""

    coef: Any
    intercept: Floats
    by_feature: sparse.csr_array  # positions in coef_.data, so that edits there count
    intercept_order: Indices


class BaseRobustHinge(LinearClassifier):
    """A linear classifier with sparse weights, from the hinge solver."""

    _rules = LinearClassifier._rules | HINGE_RULES

    l2: Any
    loss: str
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
        self._tails = hinge_tails(goal.positives / goal.total)
        alphas = np.broadcast_to(alphas, (len(self.l2_), alphas.shape[-1]))
        objectives = HingeObjectives(goal.pos_weight, alphas, self.l2_)
        problem = hinge_problem(X, goal, bool(self.fit_intercept))
        if start is not None:
            start = Weights(start.coef[:, problem.columns], start.intercept)
        cost = np.sqrt(np.diff(problem.positives.indptr) + 1)
        # A block has a fixed price, so a small fit gets few of them.
        work = len(problem.design.by_row.data) * len(cost)
        n_blocks = int(np.clip(np.sqrt(work / 2e5), 2, 256))
        blocks = split_by_cost(cost, n_blocks)
        parts = list(
            map_blocks(
                _solve_block,
                (problem, hinge_settings(self), objectives, start),
                blocks,
                n_jobs=self.n_jobs,
                verbose=self.verbose,
            )
        )
        order = np.argsort(np.concatenate(blocks))
        return [
            _stack(at_alpha, order, problem) for at_alpha in zip(*parts, strict=True)
        ]

    def _adopt(self, solution: HingeSolution) -> None:
        self.coef_, intercept, self.n_iter_, self.dual_gap_ = solution
        self.intercept_ = np.clip(intercept, -CERTAIN, CERTAIN)
        self._index = self._make_index()
        warn_unless_converged(self, self.dual_gap_ <= self.tol)
        warn_if_empty(self, self.coef_.nnz)

    def _make_index(self) -> _Index:
        coef = sparse.csr_array(self.coef_)
        arrays = np.arange(coef.nnz, dtype=coef.indptr.dtype), coef.indices, coef.indptr
        by_feature = sparse.csr_array(arrays, coef.shape).T.tocsr()
        order = best_first(self.intercept_)
        return _Index(self.coef_, self.intercept_.copy(), by_feature, order)

    def _sparse_products(self, X: sparse.csr_array) -> tuple[sparse.csr_array, _Index]:
        """Return `X @ coef_.T`, reading only the weights of the features in X."""
        index, coef = self._index, sparse.csr_array(self.coef_)
        if not (
            index.coef is self.coef_
            and index.by_feature.nnz == coef.nnz
            and np.array_equal(index.intercept, self.intercept_)
        ):
            index = self._make_index()  # the user has changed the model
        features, columns = np.unique(X.indices, return_inverse=True)
        arrays = X.data, columns.astype(X.indices.dtype), X.indptr
        weights = index.by_feature[features]
        weights.data = coef.data[weights.data]
        return sparse.csr_array(arrays, (X.shape[0], len(features))) @ weights, index

    def _batch_rows(self) -> int:
        # Sparse rows seldom list over a quarter of the labels.
        return rows_per_batch(max(len(self.labels_) // 4, 512))

    def _scores(self, X: Any) -> Scores:
        link = self._link(partial(hinge_link, tails=self._tails))
        if not sparse.issparse(X):
            return DenseScores(self._add_intercept(X @ self.coef_.T), link)
        products, index = self._sparse_products(X)
        if self._binary:
            return DenseScores(self._add_intercept(products.toarray()), link)
        products.data += self.intercept_[products.indices]
        return SparseScores(products, self.intercept_, link, index.intercept_order)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_index", None)  # it is derived, and nearly as large as the model
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "coef_" in state:
            self._index = self._make_index()


def _solve_block(
    shared: tuple[HingeProblem, HingeSettings, HingeObjectives, Weights | None],
    labels: Indices,
) -> list[HingeSolution]:
    (design, positives, *_), settings, objectives, start = shared
    if start is not None:
        start = Weights(start.coef[labels], start.intercept[labels])
    return solve(design, settings, positives[labels], objectives.take(labels), start)


def _stack(
    parts: Sequence[HingeSolution], order: Indices, problem: HingeProblem
) -> HingeSolution:
    """Put the blocks' labels in order, and their weights in the columns of X."""
    coefs, *vectors = zip(*parts, strict=True)
    coef = sparse.vstack(coefs, format="csr")[order]
    arrays = coef.data, problem.columns[coef.indices], coef.indptr
    coef = narrow_indices(sparse.csr_array(arrays, (len(order), problem.n_features)))
    return HingeSolution(coef, *(np.concatenate(vector)[order] for vector in vectors))
