"""One logistic model per label, with tuned thresholds."""

from typing import Any

import numpy as np

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import FitContext, Folds
from .._core.warning_log import Log
from .._utils.label_weights import POS_WEIGHT
from .._utils.params import AUTO, POSITIVE, for_labels
from .base import LINEAR_RULES, LinearClassifier
from .penalties import AutoPenalties, given_alpha
from .search import Search, probe_like
from .units import equalised


@with_shared_text
class SigmoidClassifier(LinearClassifier):
    """One logistic regression per label, with thresholds tuned on validation folds.

    With ``y_i = ±1``, each label minimises the binary cross-entropy::

        sum_i c_i log(1 + exp(-y_i (w.x_i + b))) + (alpha / 2) |w|^2

    where ``c_i`` is the row's `sample_weight`, times `pos_weight` on a positive row.
    For a 1-D target, each class stands against the rest, and the probabilities are
    scaled to sum to 1.

    Read more in the :ref:`user guide <sigmoid_and_softmax>`.

    Parameters
    ----------
    alpha : "auto", float, array-like of shape (n_labels,) or dict, default="auto"
        The strength of the L2 penalty: ``1 / C`` of ``LogisticRegression``. "auto"
        follows the units of the columns, and is checked on any folds; see
        :ref:`penalties`.
    $pos_weight
    $unknown
    $decision
    $fit_intercept
    $newton
    $threads

    Attributes
    ----------
    coef_ : ndarray of shape (n_labels, n_features)
        The weights. A binary 1-D target has one row, that of the second class.
    $intercept_
    alpha_ : ndarray of shape (n_labels,)
        The penalty in use.
    $penalty_factor_
    $solver_
    n_iter_ : ndarray of shape (n_labels,)
        The Newton steps that each label took; 0 for a label that never varies.
    $attributes

    See Also
    --------
    SoftmaxClassifier : Makes classes or labels compete.
    RobustHingeClassifier : Has sparse weights, and so suits more labels.

    Examples
    --------
    >>> from sklmulti import SigmoidClassifier
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]] * 5
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()] * 5
    >>> SigmoidClassifier().fit(X, tags).predict([[3, 3], [0, 4]])
    [('bread', 'yeast'), ('yeast',)]
    """

    _rules = LINEAR_RULES | {
        "alpha": AUTO | for_labels(POSITIVE),
        "pos_weight": POS_WEIGHT,
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        pos_weight: Any = "propensity",
        unknown: str = "error",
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
        search = None  # the formula is close enough to spare a fit without folds
        if self._tunes:
            search = Search(
                probe_like(self, SigmoidClassifier), (1.0, 4.0, 1 / 4, 16.0)
            )
        return self._search_and_fit(search, data, folds, context)

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        data, alpha = equalised(data, context), given_alpha(self.alpha, self._labels)
        if np.isnan(alpha).any():
            auto = AutoPenalties.of(data, bool(self.fit_intercept), context.strength)
            weighted = self.pos_weight is not None
            alpha = np.where(np.isnan(alpha), auto.logistic(weighted), alpha)
        self.alpha_ = alpha
        return self._solve(self._problem(data, 0.0, alpha), context)
