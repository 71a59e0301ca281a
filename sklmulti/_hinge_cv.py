"""The robust hinge, with its penalty chosen by cross-validation."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer, get_scorer_names

from ._base import Floats
from ._folds import make_folds
from ._hinge_base import BaseRobustHinge, Problem
from ._multilabel import select
from ._params import NONE, Rule, integer, real, sequence_of
from ._public import exported_from
from ._targets import Target
from .metrics import top_k_scorer

_SCORING = Rule(
    lambda value: (
        callable(value) or (isinstance(value, str) and value in get_scorer_names())
    ),
    "a scorer, or a name from sklearn.metrics.get_scorer_names()",
)

FoldModels = list[tuple["RobustHingeClassifierCV", NDArray[np.intp]]]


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

    def _fit(self, X: Any, target: Target, weight: Floats | None) -> None:
        rule = self._decision_rule(target)
        problem = self._problem(*self._prepare(X, target, weight))
        self.alphas_ = self._grid(problem)
        by_alpha = self._fit_paths(X, target, weight)

        scores = []
        for models in by_alpha:
            # The default scorer of a multilabel target looks at no threshold.
            needed = self.scoring is not None or self._n_thresholds == 1
            cut = self._tuned(rule, models, X, target, weight) if needed else 0.5
            scores.append(
                [m._fold_score(cut, *select(X, target, weight, t)) for m, t in models]
            )
        self.cv_scores_ = np.array(scores, dtype=np.float64)
        self.cv_nonzeros_ = np.array([[m.coef_.nnz for m, _ in ms] for ms in by_alpha])

        best = _first_best(self.cv_scores_.mean(axis=1))
        self.alpha_ = float(self.alphas_[best])
        self._adopt(*self._solve(problem, self.alpha_))
        self._set_thresholds(self._tuned(rule, by_alpha[best], X, target, weight))

    def _grid(self, problem: Problem) -> Floats:
        if np.ndim(self.alphas):
            return np.unique(np.asarray(self.alphas, dtype=np.float64))[::-1].copy()
        largest = self._zeroing_alpha(problem) or 1.0
        # Below this, a single row is enough to give most of its features a weight.
        one_row = np.sqrt(np.median(problem.design.entry_square))
        return np.geomspace(largest, min(largest / 100, one_row), self.alphas)

    def _fit_paths(
        self, X: Any, target: Target, weight: Floats | None
    ) -> list[FoldModels]:
        """Return, for each alpha, each fold's model and test rows."""
        folds = make_folds(self.cv, X, target, weight)
        if target.kind == "tags":
            target = target._replace(kind="sparse_array")
        by_alpha: list[FoldModels] = [[] for _ in self.alphas_]
        for train, test in folds:
            fold = self._fold_copy()
            problem = fold._problem(*fold._prepare(*select(X, target, weight, train)))
            path = fold._solve(problem, self.alphas_)
            for models, solution in zip(by_alpha, path, strict=True):
                model = copy(fold)
                model._adopt(solution)
                models.append((model, test))
        return by_alpha

    def _fold_score(
        self, cut: Any, X: Any, target: Target, weight: Floats | None
    ) -> float:
        self._set_thresholds(cut)
        if self.scoring is not None:
            scorer = get_scorer(self.scoring)
        elif self._n_thresholds == 1:
            scorer = type(self).score
        else:
            scorer = top_k_scorer("ndcg", k=min(5, len(self.labels_)))
        weights = {} if weight is None else {"sample_weight": weight}
        return scorer(self, X, self._decode(target.indicator), **weights)


def _first_best(scores: Floats) -> int:
    """Return the first highest score; rounding does not break a tie."""
    if not np.isfinite(scores).any():
        raise ValueError(f"scoring gave no finite mean score: {scores}.")
    best = np.nanmax(scores)
    return int(np.argmax(scores >= best - 1e-12 * abs(best)))
