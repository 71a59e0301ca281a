"""The robust hinge, with its penalty chosen by cross-validation."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from .._core.data import TrainingData
from .._core.decision import count_thresholds, decision_rule, thresholds_for, tune
from .._core.out_of_fold import Fold, fit_folds
from .._utils.params import NONE, Rule, integer, real, sequence_of
from .._utils.public import exported_from
from .._utils.targets import decode_target
from .._utils.types import Floats
from ..metrics import top_k_scorer
from .hinge_base import BaseRobustHinge

_SCORING = Rule(
    lambda value: (
        callable(value) or (isinstance(value, str) and value in get_scorer_names())
    ),
    "a scorer, or a name from sklearn.metrics.get_scorer_names()",
)


@exported_from("sklmulti")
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
        What to maximise. None is nDCG@5 for a multilabel target, where accuracy says
        little, and accuracy for a 1-D one. Ties go to the larger `alpha`. The scorer
        gets `sample_weight` if `fit` did, and tag sets as a sparse indicator.
    l2 : float, default=0.0
        Strength of the L2 penalty.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The loss of each row.
    pos_weight : None, float, array-like of shape (n_labels,) or str, default=None
        Weight of each label's positive rows; see :class:`RobustHingeClassifier`.
    threshold : None, float, array-like of shape (n_labels,) or str, default=None
        As in :class:`RobustHingeClassifier`. A goal is tuned on the same out-of-fold
        scores that `scoring` sees, so an F1 in `cv_scores_` is then a little
        optimistic.
    cv : int, splitter or list of splits, default=3
        The folds. An int means stratified folds, the same on every run.
    min_labels : int, default=0
        A row with fewer labels over their thresholds is filled up with its best ones.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalised.
    tol : float, default=1e-2
        A label stops when its relative duality gap is at most this.
    max_iter : int, default=100
        The most working sets of features that a label may go through, per value.
    n_jobs : int, default=None
        Threads, over labels in `fit` and over rows in prediction. -1 means all cores.
    verbose : int, default=0
        Show a progress bar over labels.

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
        l2: float = 0.0,
        loss: str = "squared_hinge",
        pos_weight: Any = None,
        threshold: Any = None,
        cv: Any = 3,
        min_labels: int = 0,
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
        self.threshold = threshold
        self.cv = cv
        self.min_labels = min_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _cross_validate(self, data: TrainingData) -> Iterable[Fold]:
        """Choose `alpha_`, and return the folds that were fitted with it."""
        self.alphas_ = self._grid(data)
        rule = decision_rule(self, data.target)
        if data.target.kind == "tags":  # scikit-learn's scorers refuse them
            data = replace(data, target=data.target._replace(kind="sparse_array"))
        paths = list(fit_folds(self, data, partial(_fit_path, self.alphas_)))
        by_alpha = [
            [Fold(path[i], test) for path, test in paths]
            for i in range(len(self.alphas_))
        ]
        self.cv_scores_ = np.array(
            [self._score_folds(rule, f) for f in by_alpha], float
        )
        self.cv_nonzeros_ = np.array([[m.coef_.nnz for m, _ in f] for f in by_alpha])
        best = _first_best(self.cv_scores_.mean(axis=1))
        self.alpha_ = float(self.alphas_[best])
        return by_alpha[best]

    def _fit_model(self, data: TrainingData) -> None:
        self._adopt(*self._solve(self._problem(data), self.alpha_))

    def _grid(self, data: TrainingData) -> Floats:
        if np.ndim(self.alphas):
            return np.unique(np.asarray(self.alphas, dtype=np.float64))[::-1].copy()
        problem = self._problem(data.with_weight())
        largest = self._zeroing_alpha(problem) or 1.0
        # Below this, a single row is enough to give most of its features a weight.
        one_row = np.sqrt(np.median(problem.design.entry_square))
        return np.geomspace(largest, min(largest / 100, one_row), self.alphas)

    def _score_folds(self, rule: Any, folds: list[Fold]) -> list[float]:
        scorer: Any
        if self.scoring is None and count_thresholds(self) > 1:
            # This scorer looks at no threshold.
            scorer, cuts = top_k_scorer("ndcg", k=min(5, len(self.labels_))), None
        else:
            scorer = get_scorer(self.scoring) or type(self).score
            cuts = tune(self, rule, folds)
        scores = []
        for model, test in folds:
            model.thresholds_ = thresholds_for(model, cuts)
            given = test.sample_weight
            weights = {} if given is None else {"sample_weight": given}
            scores.append(scorer(model, test.X, decode_target(test.target), **weights))
        return scores


def _fit_path(
    alphas: Floats, model: BaseRobustHinge, train: TrainingData
) -> list[BaseRobustHinge]:
    """Return a model for each value, each solved from the last."""
    path = [copy(model) for _ in alphas]
    solutions = model._solve(model._problem(train), alphas)
    for at_alpha, solution in zip(path, solutions, strict=True):
        at_alpha._adopt(solution)
    return path


def _first_best(scores: Floats) -> int:
    """Return the first highest score; rounding does not break a tie."""
    if not np.isfinite(scores).any():
        raise ValueError(f"scoring gave no finite mean score: {scores}.")
    best = np.nanmax(scores)
    return int(np.argmax(scores >= best - 1e-12 * abs(best)))
