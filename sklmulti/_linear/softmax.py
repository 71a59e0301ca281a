"""Softmax cross-entropy, and its extension to rows with any number of labels."""

from typing import Any

import numpy as np
from tqdm.auto import tqdm

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import FitContext, Folds
from .._core.labels import LabelFacts
from .._core.warning_log import Log
from .._parallel.blocks import thread_map
from .._scoring.links import SIGMOID, SOFTMAX
from .._solvers.newton.conjugate import WORK_ARRAYS
from .._solvers.newton.softmax import solve
from .._solvers.solution import Solution
from .._utils.compressed import drop_empty_columns
from .._utils.params import AUTO, POSITIVE, is_auto
from .._utils.validation import check_memory
from .base import LINEAR_RULES, LinearClassifier
from .penalties import AutoPenalties
from .problem import NEWTON, Problem
from .search import Search
from .sigmoid import SigmoidClassifier
from .units import equalised
from .weights import USE_SPARSE_MODEL, DenseWeights


@with_shared_text
class SoftmaxClassifier(LinearClassifier):
    """A linear model whose classes or labels compete.

    With scores ``s_ij = w_j.x_i + b_j`` and ``c_i`` the row's `sample_weight`, a 1-D
    target minimises the cross-entropy, as ``LogisticRegression`` does::

        sum_i c_i [log sum_j exp(s_ij) - s_i,y_i] + (alpha / 2) |W|^2

    and a multilabel one its extension to sets of labels (Su et al., "ZLPR"), which
    asks the true labels to score above 0 and the others below::

        sum_i c_i [log(1 + sum_{j not in Y_i} exp(s_ij))
                   + log(1 + sum_{j in Y_i} exp(-s_ij))] + (alpha / 2) |W|^2

    A label's probability is then the sigmoid of its score. Two classes share one score.

    Read more in the :ref:`user guide <sigmoid_and_softmax>`.

    Parameters
    ----------
    alpha : "auto" or float, default="auto"
        The strength of the L2 penalty: ``1 / C`` of ``LogisticRegression``. "auto"
        follows the units of the columns, and is checked on any folds; see
        :ref:`penalties`.
    $decision
    $fit_intercept
    $newton
    $threads

    Attributes
    ----------
    coef_ : ndarray of shape (n_labels, n_features)
        The weights. A binary 1-D target has one row, that of the second class.
    $intercept_
    alpha_ : float
        The penalty in use.
    $penalty_factor_
    $solver_
    n_iter_ : ndarray of shape (n_labels,)
        The Newton steps that each label took; 0 for a label that never varies.
    $attributes

    See Also
    --------
    SigmoidClassifier : Fits each label alone, in parallel and in less memory.

    Examples
    --------
    >>> from sklmulti import SoftmaxClassifier
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]]
    >>> model = SoftmaxClassifier().fit(X, ["rye", "oat", "corn", "rice"])
    >>> model.predict([[4, 0]]).tolist()
    ['rye']
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()]
    >>> model.fit(X, tags).predict([[3, 3], [0, 4]])
    [('bread', 'yeast'), ('yeast',)]
    """

    _rules = LINEAR_RULES | {"alpha": AUTO | POSITIVE}

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        threshold: Any = "auto",
        outlier_label: Any = None,
        calibrate: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        max_labels: int | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        max_iter: int = 200,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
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
        search = softmax_search(self.fit_intercept, self._labels)
        return self._search_and_fit(
            search if self._tunes else None, data, folds, context
        )

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        data, alpha = equalised(data, context), self.alpha
        problem = self._problem(data, 0.0, 0.0).in_context(context)
        if is_auto(alpha):
            auto = AutoPenalties.of(data, problem.fit_intercept, context.strength)
            alpha = auto.softmax(problem.positives[problem.varying])
        self.alpha_ = float(alpha)
        compete = self._labels.exclusive and not self._labels.binary
        solution = _solve(problem, self.alpha_, compete, context)
        link = SOFTMAX if compete else SIGMOID
        return self._set_solution(solution, NEWTON, link, context)


def softmax_search(fit_intercept: bool, labels: LabelFacts) -> Search:
    """Return the search for a softmax, in which quicker logistic models stand in."""
    probe = SigmoidClassifier(pos_weight=None, fit_intercept=fit_intercept)
    # On labels, a softmax bears less of a stronger penalty than they do.
    strengths = (1.0, 4.0, 1 / 4, 16.0) if labels.exclusive else (1.0, 2.0, 1 / 4)
    return Search(probe, strengths)


def _solve(
    problem: Problem, alpha: float, compete: bool, context: FitContext
) -> Solution:
    """Fit the labels that vary, all together. Classes `compete` in a softmax."""
    X, columns = drop_empty_columns(problem.data.X)
    labels, size = problem.varying, len(problem.class_weight)
    check_memory((size, len(columns)), 8, "coef_", USE_SPARSE_MODEL)
    work = (WORK_ARRAYS, len(labels), len(columns))
    check_memory(work, 8, "The softmax solver", USE_SPARSE_MODEL)
    coef = np.zeros((size, len(columns)), order="F")
    weights = DenseWeights.on(coef, columns, problem.data.X.shape[1])
    found = Solution.before_any_step(weights)
    if len(labels) == 0:
        return found

    # Two classes make a binary problem, even if y names others that have no row.
    pair = compete and len(labels) == 2
    with (
        tqdm(unit="step", disable=not context.workers.verbose) as bar,
        thread_map(context.workers.n_jobs) as threads,
    ):
        coef, intercept, found.n_iter[labels], found.converged[labels], _ = solve(
            X,
            problem.data.Y[:, labels[1:] if pair else labels],
            problem.weight,
            alpha,
            problem.newton_settings,
            exclusive=compete and not pair,
            parallel_map=threads,
            on_step=bar.update,
        )
    if pair:
        halves = np.array([-0.5, 0.5])
        coef, intercept = halves[:, None] * coef, halves * intercept
    weights.coef[labels], found.intercept[labels] = coef, intercept
    return found
