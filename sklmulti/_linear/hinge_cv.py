"""The robust hinge, with its penalty chosen by cross-validation."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import FitContext, Folds
from .._core.labels import LabelFacts
from .._core.scorer import BatchScorer
from .._core.tuning import Validation, validate
from .._core.warning_log import Log
from .._parallel.blocks import map_on_threads
from .._parallel.threads import single_threaded_blas
from .._scoring.links import hinge_link
from .._solvers.hinge.design import make_design
from .._solvers.hinge.solver import zeroing_alpha
from .._utils.label_weights import weight_unit
from .._utils.params import NONE, Rule, integer, real, sequence_of
from .._utils.routing import declines_weights
from .._utils.targets import decode_target
from .._utils.types import Floats, Indices
from ..model_selection._counts import Counter
from .base import LINEAR_RULES, LinearClassifier
from .hinge import HINGE_RULES
from .labelwise import fit_proximal
from .penalties import hinge_penalties
from .problem import PROXIMAL
from .search import auto_context
from .units import equalised

# The models of the folds at one value of alpha, each with its test rows.
Fitted = list[tuple["RobustHingeClassifierCV", TrainingData]]

_SCORING = Rule(
    lambda value: (
        callable(value) or (isinstance(value, str) and value in get_scorer_names())
    ),
    "a scorer, or a name from sklearn.metrics.get_scorer_names()",
)


@with_shared_text
class RobustHingeClassifierCV(LinearClassifier):
    """:class:`RobustHingeClassifier`, with `alpha` chosen by cross-validation.

    Each fold solves one path from the largest `alpha` down, every value starting
    where the last one ended. The best value is then fitted on all rows.

    Read more in the :ref:`user guide <robust_hinge>`.

    Parameters
    ----------
    alphas : int or array-like, default=10
        The values to try, or their number. A number means a geometric grid, from the
        value that zeroes every weight down to the size of a typical non-zero
        feature, and over at least two decades. Columns in unrelated units are then
        :ref:`equalised <penalties>`.
    scoring : str or callable, default=None
        What to maximise. None is the mean of the labels' average precision, which
        needs no threshold and counts a rare label in full. Its ties go to the smaller
        `alpha`; those of another scorer go to the larger, unless that leaves no
        weights. A scorer gets `sample_weight` if `fit` did, and tags as a sparse
        indicator. A goal is tuned on the same out-of-fold scores that it sees, so an F1
        in `cv_scores_` is a little optimistic.
    l2 : None, "auto" or float, default=None
        The strength of the L2 penalty. None is 0.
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

    _rules = {
        **LINEAR_RULES,
        **HINGE_RULES,
        "alphas": integer(2) | sequence_of(real(0)),
        "scoring": NONE | _SCORING,
    }

    def __init__(
        self,
        alphas: Any = 10,
        *,
        scoring: Any = None,
        l2: Any = None,
        loss: str = "squared_hinge",
        pos_weight: Any = None,
        unknown: str = "error",
        threshold: Any = "auto",
        outlier_label: Any = None,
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
        self.outlier_label = outlier_label
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, data: TrainingData, folds: Folds, context: FitContext) -> Log:
        """Choose `alpha_`, and tune on the folds that were fitted with it."""
        if not np.ndim(self.alphas):
            context = auto_context(data, folds, context, self.fit_intercept)
        self.alphas_ = self._grid(equalised(data, context))
        if (target := folds.data.target).kind == "tags":
            target = target._replace(kind="sparse_array")  # scorers may refuse tags
        folds = Folds(self.cv, replace(folds.data, target=target), "threads")
        paths = list(folds.fit(self._fit_path, context))
        if not paths:
            raise ValueError("Cross-validation needs 2 rows or more; got n_samples=1.")
        by_alpha = [
            [(path[i], test) for path, test in paths] for i in range(len(self.alphas_))
        ]
        # A user's scorer need not be safe in threads.
        n_jobs = folds.count_threads(context.workers) if self.scoring is None else 1
        scores = map_on_threads(partial(self._score, folds.data), by_alpha, n_jobs)
        self.cv_scores_ = np.array(scores, float)
        self.cv_nonzeros_ = np.array([[m.coef_.nnz for m, _ in f] for f in by_alpha])
        tied = _best_scores(self.cv_scores_.mean(axis=1), self.cv_nonzeros_.min(axis=1))
        # A ranking can be perfect while the margins are still too small to decide by.
        best = tied[-1 if self.scoring is None else 0]
        self.alpha_ = float(self.alphas_[best])
        log = self._fit_model(data, context)
        self._set_validation(self._validate(folds.data, by_alpha[best]))
        return log

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        data = equalised(data, context)
        alpha, self.l2_ = hinge_penalties(self, self.alpha_, data, self._labels)
        return self._solve(self._problem(data, alpha, self.l2_), context)

    def _fit_path(self, data: TrainingData, context: FitContext) -> list[Any]:
        """Return a model for each of `alphas_`, each solved from the last."""
        data, labels = equalised(data, context), LabelFacts.of(data)
        _, l2 = hinge_penalties(self, self.alphas_[-1], data, labels)
        problem = self._problem(data, 0.0, l2)
        path = problem.objectives._replace(alphas=np.tile(self.alphas_, (len(l2), 1)))
        settings, link = problem.hinge_settings, hinge_link(labels.model_rates)
        return [
            self._with_solution(labels, found, PROXIMAL, link, context)
            for found in fit_proximal(data.X, problem, path, settings, context.workers)
        ]

    def _grid(self, data: TrainingData) -> Floats:
        if np.ndim(self.alphas):
            return np.unique(np.asarray(self.alphas, dtype=np.float64))[::-1].copy()
        problem = self._problem(data, 0.0, 0.0)
        labels = problem.marks.T.tocsr(), problem.objectives.pos_weight
        with single_threaded_blas():
            design = make_design(data.X, problem.weight, problem.fit_intercept)
            largest = zeroing_alpha(design, problem.hinge_settings, *labels) or 1.0
        # Below the latter, one row is enough to give most of its features a weight.
        smallest = min(largest / 100, design.row_gradient)
        return np.geomspace(largest, smallest, self.alphas)

    def _validate(self, data: TrainingData, fitted: Fitted) -> Validation:
        if not self._tunes:
            return Validation()
        held_out = [(model._scorer(), test) for model, test in fitted]  # noqa: SLF001 (our own class)
        return validate(data, held_out, self._calibrates)

    def _score(self, data: TrainingData, fitted: Fitted) -> list[float]:
        """Return the score of each fold."""
        if self.scoring is None:
            return [_mean_average_precision(m._scorer(), test) for m, test in fitted]  # noqa: SLF001 (our own class)
        found, scorer = self._validate(data, fitted), get_scorer(self.scoring)
        scores = []
        for fold_model, test in fitted:
            model: RobustHingeClassifierCV = copy(fold_model)  # that stays as it is
            model._set_validation(found)
            given = None if declines_weights(scorer, "score") else test.sample_weight
            weights = {} if given is None else {"sample_weight": given}
            scores.append(scorer(model, test.X, decode_target(test.target), **weights))
        return scores


def _mean_average_precision(scorer: BatchScorer, test: TrainingData) -> float:
    """Average over the labels that have a positive row, from binned probabilities."""
    weight = test.weight / weight_unit(test.weight)
    counter = Counter(test.Y, weight)
    for batch in scorer.map(test.X, counter.count, test.Y, weight, test.unknown):
        counter.add(batch)
    return counter.result().mean_average_precision()


def _best_scores(scores: Floats, n_weights: Indices) -> Indices:
    """Return where the score is highest; among models with weights, if there are."""
    if not np.isfinite(scores).any():
        raise ValueError(f"scoring gave no finite mean score: {scores}.")
    best = np.nanmax(scores)
    tied = scores >= best - 1e-12 * abs(best)  # rounding does not break a tie
    not_empty = tied & (n_weights > 0)
    return np.flatnonzero(not_empty if not_empty.any() else tied)
