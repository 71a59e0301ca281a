"""The robust hinge, with its penalty chosen by cross-validation."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.out_of_fold import Fold, fit_folds, fold_jobs
from .._core.prediction import NativeAdapter
from .._core.tuning import Validation, validate
from .._parallel.blocks import map_on_threads
from .._parallel.threads import single_threaded_blas
from .._solvers.hinge.design import make_design
from .._solvers.hinge.solver import zeroing_alpha
from .._utils.label_weights import weight_unit
from .._utils.params import NONE, Rule, integer, real, sequence_of
from .._utils.public import exported_from
from .._utils.routing import declines_weights
from .._utils.targets import decode_target
from .._utils.types import Floats, Indices
from ..model_selection._counts import Counter
from .hinge_base import BaseRobustHinge, hinge_settings

_SCORING = Rule(
    lambda value: (
        callable(value) or (isinstance(value, str) and value in get_scorer_names())
    ),
    "a scorer, or a name from sklearn.metrics.get_scorer_names()",
)


@exported_from("sklmulti")
@with_shared_text
class RobustHingeClassifierCV(BaseRobustHinge):
    """:class:`RobustHingeClassifier`, with `alpha` chosen by cross-validation.

    Each fold solves one path from the largest `alpha` down, every value starting
    where the last one ended. The best value is then fitted on all rows.

    Read more in the :ref:`user guide <robust_hinge>`.

    Parameters
    ----------
    alphas : int or array-like, default=10
        The values to try, or their number. A number means a geometric grid, from the
        value that zeroes every weight down to the size of a typical non-zero
        feature, and over at least two decades.
    scoring : str or callable, default=None
        What to maximise. None is the mean of the labels' average precision, which
        needs no threshold and counts a rare label in full. Its ties go to the smaller
        `alpha`; those of another scorer go to the larger, unless that leaves no
        weights. A scorer gets `sample_weight` if `fit` did, and tags as a sparse
        indicator. A goal is tuned on the same out-of-fold scores that it sees, so an F1
        in `cv_scores_` is a little optimistic.
    l2 : "auto" or float, default=0.0
        The strength of the L2 penalty.
    $loss
    $pos_weight
    $unknown
    $decision
    $fit_intercept
    tol : float, default=1e-2
        A label stops when its relative :term:`duality gap` is at most this.
    max_iter : int, default=100
        The maximum number of working sets of features for each label and value.
    $threads

    Attributes
    ----------
    alpha_ : float
        The value chosen.
    alphas_ : ndarray of shape (n_alphas,)
        The values tried, descending.
    cv_scores_ : ndarray of shape (n_alphas, n_folds)
        The score of each value on each fold.
    cv_nonzeros_ : ndarray of shape (n_alphas, n_folds)
        The number of non-zero weights in each of those models.

    Notes
    -----
    It also has every attribute of :class:`RobustHingeClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklmulti import RobustHingeClassifierCV
    >>> model = RobustHingeClassifierCV([1000, 1]).fit(*load_iris(return_X_y=True))
    >>> model.alpha_
    1.0
    """

    _rules = BaseRobustHinge._rules | {
        "alphas": integer(2) | sequence_of(real(0)),
        "scoring": NONE | _SCORING,
    }

    def __init__(
        self,
        alphas: Any = 10,
        *,
        scoring: Any = None,
        l2: Any = 0.0,
        loss: str = "squared_hinge",
        pos_weight: Any = None,
        unknown: str = "error",
        threshold: Any = "auto",
        calibrate: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        max_labels: int | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-2,
        max_iter: int = 100,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alphas = alphas
        self.scoring = scoring
        self.l2 = l2
        self.loss = loss
        self.pos_weight = pos_weight
        self.unknown = unknown
        self.threshold = threshold
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _cross_validate(self, data: TrainingData) -> Iterable[Fold]:
        """Choose `alpha_`, and return the folds that were fitted with it."""
        self.alphas_ = self._grid(data)
        if data.target.kind == "tags":  # scikit-learn's scorers refuse them
            data = replace(data, target=data.target._replace(kind="sparse_array"))
        paths = list(fit_folds(self, data, partial(_fit_path, self.alphas_)))
        if not paths:
            raise ValueError("Cross-validation needs 2 rows or more; got n_samples=1.")
        by_alpha = [
            [Fold(path[i], test) for path, test in paths]
            for i in range(len(self.alphas_))
        ]
        # A user's scorer need not be safe in threads.
        n_jobs = fold_jobs(self, data) if self.scoring is None else 1
        scores = map_on_threads(partial(self._score_folds, data), by_alpha, n_jobs)
        self.cv_scores_ = np.array(scores, float)
        self.cv_nonzeros_ = np.array([[m.coef_.nnz for m, _ in f] for f in by_alpha])
        tied = _best_scores(self.cv_scores_.mean(axis=1), self.cv_nonzeros_.min(axis=1))
        # A ranking can be perfect while the margins are still too small to decide by.
        best = tied[-1 if self.scoring is None else 0]
        self.alpha_ = float(self.alphas_[best])
        return by_alpha[best]

    def _fit_model(self, data: TrainingData) -> None:
        alphas = np.array([self.alpha_])
        self._adopt(*self._solve(data.X, self._objectives(data), alphas))

    def _grid(self, data: TrainingData) -> Floats:
        if np.ndim(self.alphas):
            return np.unique(np.asarray(self.alphas, dtype=np.float64))[::-1].copy()
        goal = self._objectives(data := data.with_weight())
        settings, positives = hinge_settings(self), goal.marks.T.tocsr()
        with single_threaded_blas():
            design = make_design(data.X, goal.weight, goal.fit_intercept)
            largest = zeroing_alpha(design, settings, positives, goal.pos_weight) or 1.0
        # Below the latter, one row is enough to give most of its features a weight.
        smallest = min(largest / 100, design.row_gradient)
        return np.geomspace(largest, smallest, self.alphas)

    def _score_folds(self, data: TrainingData, folds: list[Fold]) -> list[float]:
        if self.scoring is None:
            return [_mean_average_precision(*fold) for fold in folds]
        found = Validation(None, None)
        if self._tunes:
            found = validate(data, folds, self._calibrates)
        scorer, scores = get_scorer(self.scoring), []
        for model, test in folds:
            model = copy(model)  # the fold's own model must stay uncalibrated
            model._adopt_validation(found)
            given = None if declines_weights(scorer, "score") else test.sample_weight
            weights = {} if given is None else {"sample_weight": given}
            scores.append(scorer(model, test.X, decode_target(test.target), **weights))
        return scores


def _mean_average_precision(model: BaseRobustHinge, test: TrainingData) -> float:
    """Average over the labels that have a positive row, from binned probabilities."""
    weight = test.weight / weight_unit(test.weight)
    counter = Counter(test.Y, weight, row_gains=False)
    adapter = NativeAdapter(model, test.X)
    for batch in adapter.map_scores(counter.count, test.Y, weight, test.unknown):
        counter.add(batch)
    return counter.result().mean_average_precision()


def _fit_path(
    alphas: Floats, model: BaseRobustHinge, train: TrainingData
) -> list[BaseRobustHinge]:
    """Return a model for each value, each solved from the last."""
    solutions = model._solve(train.X, model._objectives(train), alphas)
    path = [copy(model) for _ in alphas]
    for at_alpha, solution in zip(path, solutions, strict=True):
        at_alpha._adopt(solution)
    return path


def _best_scores(scores: Floats, n_weights: Indices) -> Indices:
    """Return where the score is highest; among models with weights, if there are."""
    if not np.isfinite(scores).any():
        raise ValueError(f"scoring gave no finite mean score: {scores}.")
    best = np.nanmax(scores)
    tied = scores >= best - 1e-12 * abs(best)  # rounding does not break a tie
    not_empty = tied & (n_weights > 0)
    return np.flatnonzero(not_empty if not_empty.any() else tied)
