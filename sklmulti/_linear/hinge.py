"""The robust L1 hinge classifier."""

from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._scoring.links import CERTAIN
from .._solvers.hinge.solver import Weights
from .._utils.params import BOOLEAN, real
from .._utils.public import exported_from
from .._utils.validation import canonical_csr
from .hinge_base import BaseRobustHinge


@exported_from("sklmulti")
class RobustHingeClassifier(BaseRobustHinge):
    """A sparse linear model per label, from the hinge loss with an L1 penalty.

    This is Babbar and Schölkopf's method (arXiv:1803.01570), named for the penalty's
    equivalence to a worst-case shift of the features. With ``y_i = ±1``, each
    label minimises::

        sum_i c_i max(0, 1 - y_i (w.x_i + b))^2 + alpha |w|_1 + (l2 / 2) |w|^2

    where ``c_i`` is the row's `sample_weight`, times `pos_weight` on a positive row.
    It is solved by accelerated proximal gradient, to a certified duality gap.

    Read more in the :ref:`user guide <robust_hinge>`.

    Parameters
    ----------
    alpha : float, default=1.0
        Strength λ of the L1 penalty: ``1 / C`` of ``LinearSVC(penalty="l1")``.
        It may be 0 only if `l2` is not.
    l2 : float, default=0.0
        Strength of the L2 penalty, which spreads weight over related features.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        "hinge" drops the square. For it, `alpha` is exactly an adversary's budget.
    pos_weight : None, float, array-like of shape (n_labels,) or str, default=None
        Weight of each label's positive rows. "balanced" is negatives over positives;
        for a label of propensity p, "propensity" is 1/p and "unbiased" is 2/p - 1.
    threshold : None, float, array-like of shape (n_labels,) or str, default=None
        The probability above which a label is predicted, or a goal to tune it for on
        out-of-fold scores: "f1_micro", "f1_macro", "f1_samples", or "auto" (micro-
        and macro-F1 together). None is 0.5, a margin of 0. For a 1-D target, None
        and "auto" mean the arg max.
    cv : int, splitter or list of splits, default=3
        The folds for that tuning. An int means stratified folds, the same every run.
    min_labels : int, default=0
        A row with fewer labels over their thresholds is filled up with its best ones.
    fit_intercept : bool, default=True
        Whether to fit ``b``, which is never penalised.
    tol : float, default=1e-2
        A label stops when its relative duality gap is at most this. With ``l2=0``,
        the objective is then usually far closer to the optimum than the gap proves.
    max_iter : int, default=100
        The most working sets of features that a label may go through.
    warm_start : bool, default=False
        Start from the weights of the last fit, which must have the same shape.
    n_jobs : int, default=None
        Threads, over labels in `fit` and over rows in prediction. -1 means all cores.
        The model does not depend on it.
    verbose : int, default=0
        Show a progress bar over labels.

    Attributes
    ----------
    coef_ : CSR array of shape (n_labels, n_features)
        The weights. A binary 1-D target has one row, that of the second class.
    intercept_ : ndarray of shape (n_labels,)
        A label on no training row has -1e30, and one on every row 1e30.
    dual_gap_ : ndarray of shape (n_labels,)
        A bound on (objective - optimum) / objective.
    n_iter_ : ndarray of shape (n_labels,)
        The working sets that each label took; 0 for a label that never varies.
    thresholds_ : ndarray of shape (n_labels,) or None
        The probabilities that `predict` cuts at; None where it takes the arg max.
    labels_ : ndarray of shape (n_labels,)
        The class, tag or column name of each column of the scores.
    classes_ : ndarray of shape (n_classes,) or (n_labels, 2)
        The classes of a 1-D target; for a multilabel one, ``[0, 1]`` per label.
    label_counts_ : ndarray of shape (n_labels,)
        The total weight of each label's positive training rows.
    inverse_propensity_ : ndarray of shape (n_labels,)
        1/p of each label, from those counts.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if X had column names.

    See Also
    --------
    RobustHingeClassifierCV : Chooses `alpha` by cross-validation.
    LabelTreeClassifier : The same models on a tree, for very many labels.

    Examples
    --------
    >>> from sklmulti import RobustHingeClassifier
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]]
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()]
    >>> RobustHingeClassifier().fit(X, tags).predict([[3, 3], [0, 4]])
    [('bread', 'yeast'), ('yeast',)]
    """

    _rules = BaseRobustHinge._rules | {"alpha": real(0), "warm_start": BOOLEAN}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l2: float = 0.0,
        loss: str = "squared_hinge",
        pos_weight: Any = None,
        threshold: Any = None,
        cv: Any = 3,
        min_labels: int = 0,
        fit_intercept: bool = True,
        tol: float = 1e-2,
        max_iter: int = 100,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.l2 = l2
        self.loss = loss
        self.pos_weight = pos_weight
        self.threshold = threshold
        self.cv = cv
        self.min_labels = min_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit_model(self, data: TrainingData) -> None:
        problem = self._problem(data)
        start = None
        if self.warm_start and hasattr(self, "coef_"):
            start = self._last_weights((len(problem.pos_weight), data.X.shape[1]))
        self._adopt(*self._solve(problem, self.alpha, start))

    def _last_weights(self, shape: tuple[int, int]) -> Weights:
        if self.coef_.shape != shape:
            raise ValueError(
                f"warm_start needs the labels and features of the last fit, "
                f"{self.coef_.shape}; got {shape}. Set warm_start=False."
            )
        learnt = np.abs(self.intercept_) < CERTAIN
        coef = canonical_csr(sparse.csr_array(self.coef_), "coef_")
        return Weights(coef, np.where(learnt, self.intercept_, np.nan))
